"""Limits, pauses and a circuit breaker for calls to a provider, shared by all workers through the store.

All of the state is in groups whose members expire, so a killed worker leaves nothing to clean up.
"""

import math
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from precompact_policies.errors import StoreError, SummarizerError
from precompact_store.backend import Backend
from precompact_store.forks import after_fork
from precompact_worker.settings import Settings
from precompact_worker.summarizers.base import CallFailed, Draft, Summarizer, SummaryRequest

T = TypeVar("T")

FAILURES_TO_TRIP = 5  # In a row, across all workers.
_FAILURE_MEMORY = 600.0
_DEFAULT_PAUSE = 2.0
_LONGEST_PAUSE = 300.0
_POLL = 0.05
# These answers are useless, but they show that the provider is alive.
_SIGNS_OF_LIFE = frozenset({"refusal", "cut_off", "empty", "invalid", "too_long"})


class Gate:
    def __init__(self, backend: Backend, settings: Settings, provider: str) -> None:
        self._backend = backend
        self._settings = settings
        self._permits, self._starts, self._pauses, self._failures, self._probes = (
            f"summarizer:{provider}:{group}"
            for group in ("permits", "starts", "pauses", "failures", "probes")
        )
        self._new_queue()
        after_fork(self, Gate._new_queue)

    def _new_queue(self) -> None:
        self._queue = threading.Lock()

    def call(self, work: Callable[[], T], deadline: float = math.inf) -> T:
        """Runs `work` once it is admitted, which is by `deadline` on the monotonic clock or never."""
        ticket = uuid.uuid4().hex
        try:
            self._enter(ticket, min(deadline, time.monotonic() + self._settings.summarizer_wait))
        except StoreError:
            raise CallFailed("the store that holds the summarizer's limits is down", "store") from None
        try:
            result = work()
        except Exception as error:
            with suppress(StoreError):
                self._record(error, ticket)
            raise
        else:
            with suppress(StoreError):
                self._forget_failures()
            return result
        finally:
            with suppress(StoreError):
                self._return_permit(ticket)

    def _enter(self, ticket: str, deadline: float) -> None:
        obstacle = self._admit(ticket, deadline)
        if not obstacle:
            return
        # Only the first in line polls, so hundreds of waiting threads cost the store no more than one.
        if self._queue.acquire(timeout=max(0, deadline - time.monotonic())):
            try:
                while (obstacle := self._admit(ticket, deadline)) and time.monotonic() + _POLL < deadline:
                    time.sleep(_POLL)
            finally:
                self._queue.release()
        if obstacle:
            raise CallFailed(f"the summarizer is {obstacle}", obstacle)

    def _admit(self, ticket: str, deadline: float) -> str:
        """Takes what a call needs, or names what is worth waiting for."""
        backend, settings = self._backend, self._settings
        if pauses := backend.holders(self._pauses):
            if max(map(float, pauses.values())) - time.time() > deadline - time.monotonic():
                raise CallFailed("the provider asked for a pause", "paused")
            return "paused"
        tripped = len(backend.holders(self._failures)) >= FAILURES_TO_TRIP
        if tripped and not backend.hold(self._probes, ticket, settings.summarizer_cooldown, limit=1):
            raise CallFailed("the provider keeps failing, so calls to it have stopped", "breaker_open")
        limit, rate = settings.summarizer_concurrency, settings.summarizer_rpm
        if limit and not backend.hold(self._permits, ticket, settings.summarizer_timeout, limit=limit):
            return "busy"
        if rate and not backend.hold(self._starts, ticket, 60, limit=rate):
            self._return_permit(ticket)
            return "throttled"
        return ""

    def _return_permit(self, ticket: str) -> None:
        if self._settings.summarizer_concurrency:
            self._backend.drop(self._permits, ticket)

    def _record(self, error: Exception, ticket: str) -> None:
        backend = self._backend
        kind = error.kind if isinstance(error, SummarizerError) else "error"
        if kind in _SIGNS_OF_LIFE:
            self._forget_failures()
        elif kind == "rate_limit":
            asked = error.retry_after if isinstance(error, CallFailed) else None
            seconds = min(asked or _DEFAULT_PAUSE, _LONGEST_PAUSE)
            # Named by length, so that a short pause never cuts a long one short.
            backend.hold(self._pauses, str(math.ceil(seconds)), seconds, data=str(time.time() + seconds))
        else:
            backend.hold(self._probes, "cooldown", self._settings.summarizer_cooldown)
            if not backend.hold(self._failures, ticket, _FAILURE_MEMORY, limit=FAILURES_TO_TRIP):
                for failure in backend.holders(self._failures):
                    backend.hold(self._failures, failure, _FAILURE_MEMORY)

    def _forget_failures(self) -> None:
        for failure in self._backend.holders(self._failures):
            self._backend.drop(self._failures, failure)


class GatedSummarizer:
    """A user's summarizer, with each `summarize` counted as one call."""

    def __init__(self, summarizer: Summarizer, gate: Gate) -> None:
        self._summarizer = summarizer
        self._gate = gate
        for bound in ("min_span", "max_span"):
            if hasattr(summarizer, bound):
                setattr(self, bound, getattr(summarizer, bound))

    def summarize(self, request: SummaryRequest) -> Draft:
        try:
            return self._gate.call(lambda: self._summarizer.summarize(request))
        except SummarizerError:
            raise
        except Exception as error:  # Its text may quote the transcript.
            raise CallFailed(f"the summarizer raised {type(error).__name__}") from None
