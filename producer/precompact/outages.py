"""Keeps agents off a store that is down, and delivers their buffers when it is back."""

import atexit
import threading
import time
from typing import Protocol

from precompact_policies.errors import BufferFull, StoreError, StoreUnavailable, UndeliveredEvents
from precompact_store.backend import Backend
from precompact_worker.logs import logger

_FIRST_PROBE_SECONDS = 0.05
_LAST_PROBE_SECONDS = 1.0


class Troubled(Protocol):
    def recover(self) -> None:
        """Delivers what is buffered, or raises `StoreError`."""


class Outages:
    """Only the call that meets an outage pays a timeout. A thread probes from then on."""

    def __init__(self, backend: Backend, buffer_bytes: int) -> None:
        self._backend, self._capacity = backend, buffer_bytes
        self._buffered: dict[Troubled, int] = {}  # Bytes.
        self._lock = threading.Lock()
        self._probing = False
        self._cause: StoreError | None = None
        self.down: StoreUnavailable | None = None

    def report(self, channel: Troubled, error: StoreError) -> None:
        with self._lock:
            if isinstance(error, StoreUnavailable) and self.down is None:
                self.down = error
                logger.warning("store_unavailable", cause=str(error))
            self._cause = error
            self._buffered.setdefault(channel, 0)
            if not self._probing:
                self._probing = True
                atexit.register(self._flush_at_exit)
                threading.Thread(target=self._probe, name="precompact-outage", daemon=True).start()

    def reserve(self, channel: Troubled, size: int, *, may_refuse: bool) -> None:
        with self._lock:
            if may_refuse and sum(self._buffered.values()) + size > self._capacity:
                raise BufferFull(
                    f"the outage buffer of {self._capacity / 2**20:g} MB is full ({self._cause}); "
                    "nothing of this call was taken"
                )
            self._buffered[channel] = self._buffered.get(channel, 0) + size

    def recovered(self, channel: Troubled) -> None:
        with self._lock:
            self._buffered.pop(channel, None)

    def flush(self, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        while any(list(self._buffered.values())):
            if time.monotonic() >= deadline:
                waiting = sum(1 for size in list(self._buffered.values()) if size)
                raise UndeliveredEvents(
                    f"{waiting} conversation(s) hold events that are not stored: {self._cause}"
                )
            time.sleep(_FIRST_PROBE_SECONDS / 5)

    def abandon(self) -> None:
        """Ends the probing: after `close`, and in a forked child, whose parent delivers the buffers."""
        self._buffered, self._lock, self.down = {}, threading.Lock(), None

    def _probe(self) -> None:
        pause = _FIRST_PROBE_SECONDS
        while True:
            time.sleep(pause)
            pause = min(pause * 2, _LAST_PROBE_SECONDS)
            with self._lock:
                if not self._buffered and self.down is None:
                    self._probing = False
                    atexit.unregister(self._flush_at_exit)
                    return
            self._try_all()

    def _try_all(self) -> None:
        try:
            self._backend.ping()
        except StoreError:
            return
        if self.down:
            self.down = None
            logger.info("store_available")
        for channel in list(self._buffered):
            try:
                channel.recover()
            except StoreUnavailable as error:
                self.report(channel, error)
                return
            except Exception as error:  # One conversation's trouble must not end the probing for the rest.
                self._cause = error if isinstance(error, StoreError) else StoreError(type(error).__name__)

    def _flush_at_exit(self) -> None:
        self.flush(_LAST_PROBE_SECONDS * 2)
