"""Runs refresh jobs on threads: claims, lease renewal and the sweep, for Celery and embedded alike."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

from precompact_policies.errors import StoreError, StoreUnavailable
from precompact_store.backend import Lease
from precompact_store.deletion import expire
from precompact_store.log import Log
from precompact_worker.logs import logger
from precompact_worker.notetaking import Notetaker
from precompact_worker.refresh import refresh
from precompact_worker.settings import Settings
from precompact_worker.summarizers import ExtractiveSummarizer, Summarizer

_RETRY_AFTER_TOKENS = 1_000
_EXPIRY_SECONDS = 60.0
# Jobs that may compute at once. More would share the interpreter, and hold work that other workers could do.
_COMPUTING = 4


class _Stopped(BaseException):
    """Ends a job whose summarizer has outlasted the runner, before it touches a store that is closed."""


class Runner:
    """Its threads are daemons, so a hung summarizer cannot keep a process alive."""

    def __init__(self, log: Log, summarizer: Summarizer, settings: Settings) -> None:
        self._log, self._settings = log, settings
        self._notetaker = Notetaker(summarizer, self._waiting)
        # A fold that fails after its model call would pay for the same span at every retry.
        self._failing: set[str] = set()
        self._free_notetaker = Notetaker(ExtractiveSummarizer(), self._waiting)
        self._leases: dict[str, Lease] = {}
        self._busy = 0
        self._computing = threading.Semaphore(_COMPUTING)
        self._admitting = threading.Lock()
        self._changed = threading.Condition()
        self._stopping = threading.Event()
        self._stopped = threading.Event()

    @property
    def busy(self) -> int:
        return self._busy

    def start(self) -> None:
        self._spawn(self._keep_leases)
        self._spawn(self._keep_sweeping)
        if self._settings.expire_days:
            self._spawn(self._keep_expiring)

    def look_for_work(self) -> None:
        if self._busy < self._settings.concurrency:
            self._spawn(self.work)

    def refuse_work(self) -> None:
        self._stopping.set()

    def stop(self, wait: float) -> bool:
        """Takes no more work, and waits for the running jobs. Those that outlast the wait are given back."""
        self.refuse_work()
        with self._changed:
            drained = self._changed.wait_for(lambda: not self._busy, wait)
        self._stopped.set()
        with contextlib.suppress(StoreUnavailable):
            for lease in list(self._leases.values()):
                self._log.backend.release(lease, None, again=True)
        return drained

    def work(self, conversation: str | None = None) -> bool:
        """Runs jobs on this thread while any are due: the most urgent first, or one conversation's.

        False if that conversation is known to need no more.
        """
        with self._changed:
            if self._busy >= self._settings.concurrency or self._stopping.is_set():
                return True  # Each busy thread looks for more when it is done.
            self._busy += 1
        try:
            while not self._stopping.is_set():
                with self._admitted():
                    lease = self._log.backend.claim(self._settings.lease_seconds, conversation)
                    if lease is None:
                        break
                    self._run(lease)
            return conversation is None or self._log.backend.is_due(conversation)
        except _Stopped:
            return True
        except StoreUnavailable as error:  # The lease lapses, and a sweep takes the work up again.
            if not self._stopping.is_set():
                logger.warning("store_unavailable", cause=str(error))
            return True
        finally:
            with self._changed:
                self._busy -= 1
                self._changed.notify_all()

    def _run(self, lease: Lease) -> None:
        self._leases[lease.token] = lease
        notetaker = self._free_notetaker if lease.conversation in self._failing else self._notetaker
        try:
            wait = refresh(self._log, notetaker, lease)
            self._failing.discard(lease.conversation)
        except StoreUnavailable:
            raise
        except Exception as error:  # One conversation's trouble must not stop the others.
            logger.error("fold_failed", conversation=lease.conversation, error=type(error).__name__)
            self._log.backend.tally({f"fold_errors:{type(error).__name__}": 1})
            self._failing.add(lease.conversation)
            wait = _RETRY_AFTER_TOKENS
        finally:
            del self._leases[lease.token]
        self._log.backend.release(lease, lease.weight + wait if wait else None, again=not wait)

    @contextlib.contextmanager
    def _admitted(self) -> Iterator[None]:
        """New jobs queue one at a time, so that those back from a model finish first."""
        with self._admitting:
            self._computing.acquire()
        try:
            yield
        finally:
            self._computing.release()

    @contextlib.contextmanager
    def _waiting(self) -> Iterator[None]:
        self._computing.release()
        try:
            yield
        finally:
            self._computing.acquire()
            if self._stopped.is_set():
                raise _Stopped

    def _sweep(self) -> None:
        free = self._settings.concurrency - self._busy
        for _ in range(min(free, self._log.backend.backlog().waiting)):
            self._spawn(self.work)

    def _keep_sweeping(self) -> None:
        while not self._stopping.is_set():
            with contextlib.suppress(StoreUnavailable):
                self._sweep()
            self._pause()

    def _pause(self) -> None:
        self._stopping.wait(self._settings.sweep_seconds)

    def _keep_expiring(self) -> None:
        lifetime = (self._settings.expire_days or 0) * 86_400
        while not self._stopping.is_set():
            expired = 0
            try:
                expired = expire(self._log, time.time() - lifetime)
            except StoreError as error:
                logger.warning("expiry_failed", cause=str(error))
            if not expired:
                self._stopping.wait(max(self._settings.sweep_seconds, min(_EXPIRY_SECONDS, lifetime)))

    def _keep_leases(self) -> None:
        while not self._stopped.wait(self._settings.lease_seconds / 4):
            if leases := list(self._leases.values()):
                with contextlib.suppress(StoreUnavailable):
                    self._log.backend.renew(leases, self._settings.lease_seconds)

    def _spawn(self, target: Callable[..., object], *arguments: str) -> None:
        threading.Thread(target=target, args=arguments, name="precompact-runner", daemon=True).start()
