"""Notices as they come, so that a receiver need not poll."""

import math
import threading
import time
from collections import deque
from collections.abc import Iterator
from typing import get_args

from precompact.runtime import Runtime
from precompact_policies.errors import ConfigurationError, StoreUnavailable
from precompact_store.notices import Notice, NoticeKind, notices_after

_WAIT_SECONDS = 0.5


class Subscription:
    """The notices from the moment that it was made, or from an earlier one's `bookmark`.

    It rides out store outages. The store keeps about the newest 10,000 notices.
    """

    def __init__(
        self,
        runtime: Runtime,
        kind: str | None,
        agent: str | None,
        conversation: str | None,
        after: str | None,
    ) -> None:
        if kind not in (None, *get_args(NoticeKind)):
            raise ConfigurationError(f"kind must be one of {', '.join(get_args(NoticeKind))}, not {kind!r}")
        given = {"kind": kind, "agent": agent, "conversation": conversation}
        self._wanted = {field: value for field, value in given.items() if value is not None}
        self._runtime, self._waiting = runtime, deque[Notice]()
        self._fetching = threading.Lock()
        self._fetched = after or notices_after(runtime.log.backend, None, 0)[0]
        self.bookmark = self._fetched  # Resuming from it misses nothing, and may repeat the last few.

    def get(self, timeout: float | None = None) -> Notice | None:
        """The next notice, or None after `timeout` seconds."""
        return self._waiting.popleft() if self.wait(timeout) else None

    def wait(self, timeout: float | None = None) -> bool:
        """Whether there is a notice to get."""
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        while not self._waiting:
            with self._fetching:
                fetched = bool(self._waiting) or self._fetch(min(_WAIT_SECONDS, deadline - time.monotonic()))
            if not fetched and time.monotonic() >= deadline:
                return False
        return True

    def _fetch(self, wait: float) -> bool:
        self._runtime.require_open()
        self.bookmark, wait = self._fetched, max(0.0, wait)
        try:
            self._fetched, notices = notices_after(self._runtime.log.backend, self._fetched, wait)
        except StoreUnavailable:
            time.sleep(wait)
            return False
        self._waiting += filter(self._wants, notices)
        return bool(notices)

    def __iter__(self) -> Iterator[Notice]:
        return iter(self.get, None)

    def _wants(self, notice: Notice) -> bool:
        return all(getattr(notice, field) == value for field, value in self._wanted.items())
