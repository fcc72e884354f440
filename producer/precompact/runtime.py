"""What all of a client's conversations share: the store, outage state, and a way to wake workers."""

import threading
import time
from typing import TYPE_CHECKING

from precompact.outages import Outages
from precompact.swaplog import SwapLog
from precompact_policies.errors import ConfigurationError
from precompact_policies.tokens import encoding
from precompact_store.connect import is_embedded
from precompact_store.forks import after_fork
from precompact_worker.embedded import EmbeddedRunner
from precompact_worker.plugins import load_plugins
from precompact_worker.settings import Settings
from precompact_worker.stores import open_log
from precompact_worker.summarizers import Summarizer, build_summarizer

if TYPE_CHECKING:
    from precompact_worker.wakeups import Waker

_SETTLE_POLL_SECONDS = 0.001


class Runtime:
    def __init__(self, settings: Settings, summarizer: Summarizer | None, workers: bool | None) -> None:
        load_plugins(settings)
        self.settings, self.log = settings, open_log(settings)
        if workers is None:
            workers = is_embedded(settings.url) or summarizer is not None
        self._summarizer = (summarizer or build_summarizer(settings, self.log.backend)) if workers else None
        self._closed, self.lock = False, threading.Lock()
        encoding()  # Now, and not in the first turn.
        self._outages: Outages | None = self._begin()
        after_fork(self, Runtime._leave_to_the_parent)

    def _leave_to_the_parent(self) -> None:
        if self._outages:
            self._outages.abandon()
        self._outages, self.lock = None, threading.Lock()

    def _begin(self) -> Outages:
        """Threads do not survive a fork, so a child starts its own at its first call."""
        path = self.settings.swap_log
        self.swap_log = SwapLog(self.log, path, self.settings) if path else None
        self._waker: EmbeddedRunner | Waker | None = None
        if self._summarizer:
            self._waker = EmbeddedRunner(self.log, self._summarizer, self.settings)
            self._waker.start()
        elif not is_embedded(self.settings.url):
            from precompact_worker import wakeups

            self._waker = wakeups.Waker(self.settings)
        return Outages(self.log.backend, int(self.settings.buffer_mb * 2**20))

    def require_open(self) -> None:
        if self._closed:
            raise ConfigurationError("this client is closed")

    @property
    def outages(self) -> Outages:
        self.require_open()
        if self._outages is None:
            with self.lock:
                self._outages = self._outages or self._begin()
        return self._outages

    def wake(self, conversation: str) -> None:
        if self._waker:
            self._waker.wake(conversation)

    def adopt(self, conversation: str) -> None:
        """An embedded runner also takes up work that another process left due."""
        if isinstance(self._waker, EmbeddedRunner):
            self._waker.wake(conversation)

    def settle(self, conversations: list[str], timeout: float) -> bool:
        deadline, pause = time.monotonic() + timeout, _SETTLE_POLL_SECONDS
        self.outages.flush(timeout)
        for conversation in conversations:
            while self.log.backend.is_due(conversation):
                if time.monotonic() >= deadline:
                    return False
                if isinstance(self._waker, EmbeddedRunner):
                    self._waker.wake(conversation)
                    self._waker.hurry()
                time.sleep(pause)
                pause = min(pause * 1.2, 0.05)
        return True

    def close(self, timeout: float) -> None:
        if self._closed:
            return
        self.outages.flush(timeout)
        self.outages.abandon()
        self._closed = True
        if self._waker:
            self._waker.close()
        if self.swap_log:
            self.swap_log.close()
        self.log.backend.close()
