"""Stores each writer's events once and in order, however many workers receive them.

An event is appended only when its writer's counter is one short of it, and the log drops a repeat.
An early one is parked in the store. Whoever appends or parks then looks for the next, so one of any
two racing workers sees what the other did. A `Gap` takes the counter past what never came.
"""

import time
from collections import Counter
from collections.abc import Callable

from precompact_policies.errors import NotFound, PrecompactError, StoreUnavailable
from precompact_policies.events import Gap, Stamp
from precompact_store.backend import Stall
from precompact_store.log import Log
from precompact_store.slots import briefing_slot
from precompact_worker.ingest.schema import MAX_COUNTER, BrokerEvent, parse_event
from precompact_worker.ingest.storing import store_event, writer_of
from precompact_worker.logs import logger

_HANDOFF_PATIENCE = 2  # In gap timeouts, as the handoff may itself wait behind a gap.


class Sequencer:
    """`bury` takes a body and the reason why it cannot be stored. `wake` says that a fold is due."""

    def __init__(
        self, log: Log, gap_seconds: float, bury: Callable[[bytes, str], None], wake: Callable[[], None]
    ) -> None:
        self._log, self._backend, self._gap_seconds = log, log.backend, gap_seconds
        self._bury, self._wake = bury, wake
        self._tally: Counter[str] = Counter()

    def receive(self, body: bytes) -> None:
        """When it returns, the event is stored, parked or buried, or is a duplicate."""
        try:
            event = parse_event(body)
        except Exception as error:
            self._refuse(body, error)
            return
        conversation, writer = event.conversation, writer_of(event)
        reached = self._backend.counter(conversation, writer)
        if event.counter > reached + 1 or self._awaits_handoff(event):
            self._backend.park(conversation, writer, event.counter, body)
        else:
            self._settle(event, body, reached)
        self._advance(conversation, writer)

    def sweep(self, listened: float) -> None:
        """Gives up on missing events. Only the seconds that this worker has `listened` count as waiting."""
        for stall in self._backend.stalls():
            waited = min(stall.waited, listened)
            if waited >= self._gap_seconds:
                self._record_gap(stall, waited)
            self._advance(stall.conversation, stall.writer)
        self.flush_tally()

    def flush_tally(self) -> None:
        if self._tally:
            self._backend.tally(self._tally)
            self._tally.clear()

    def _advance(self, conversation: str, writer: str) -> None:
        while True:
            reached = self._backend.counter(conversation, writer)
            body = self._backend.first_parked(conversation, writer, reached + 1)
            if body is None or self._awaits_handoff(event := parse_event(body)):
                return
            self._settle(event, body, reached)
            self._backend.unpark(conversation, writer, event.counter)

    def _record_gap(self, stall: Stall, waited: float) -> None:
        conversation, writer = stall.conversation, stall.writer
        body = self._backend.first_parked(conversation, writer, stall.counter)
        if body is None or (event := parse_event(body)).counter != stall.counter:
            return  # Something has arrived since.
        if self._awaits_handoff(event):
            if waited >= _HANDOFF_PATIENCE * self._gap_seconds:
                self._abandon(event)
            return
        first, last = self._backend.counter(conversation, writer) + 1, stall.counter - 1
        gap = Gap(Stamp(writer, last, event.agent or "", round(time.time(), 3)), writer, first, last)
        if first <= last and self._log.append(conversation, [gap]).placed[0]:
            logger.warning("event_gap", conversation=conversation, writer=writer, first=first, last=last)
            self._tally["event_gaps"] += 1

    def _abandon(self, event: BrokerEvent) -> None:
        conversation, writer = event.conversation, writer_of(event)
        while body := self._backend.first_parked(conversation, writer, MAX_COUNTER):
            event = parse_event(body)
            self._refuse(body, NotFound("the handoff that should open its conversation never came"), event)
            self._backend.unpark(conversation, writer, event.counter)

    def _settle(self, event: BrokerEvent, body: bytes, reached: int) -> None:
        try:
            outcome = self._store(event, reached)
        except StoreUnavailable:
            raise
        except Exception as error:  # Whatever is wrong with one event must not stop the queue.
            self._refuse(body, error, event)
        else:
            self._tally[f"events:{outcome}"] += 1

    def _store(self, event: BrokerEvent, reached: int) -> str:
        if event.counter > reached and self._append(event):
            return "stored"
        if not self._was_given_up(event):
            return "duplicate"
        if not event.late:
            raise NotFound("it came after it was recorded as missing; resending it stores it out of order")
        return "late" if self._append(event, late=True) else "duplicate"

    def _was_given_up(self, event: BrokerEvent) -> bool:
        gaps = (stored.event for stored in self._log.landmarks(event.conversation, Gap))
        return any(
            isinstance(gap, Gap) and gap.writer == writer_of(event) and gap.first <= event.counter <= gap.last
            for gap in gaps
        )

    def _append(self, event: BrokerEvent, *, late: bool = False) -> bool:
        synced = store_event(self._log, event, late=late)
        if synced.wake:
            self._wake()
        return synced.placed[0] is not None

    def _awaits_handoff(self, event: BrokerEvent) -> bool:
        if not event.after_handoff:
            return False
        name = briefing_slot(self._backend, event.conversation).name
        return self._backend.sync(event.conversation, None, watch=[name]).versions == [0]

    def _refuse(self, body: bytes, error: Exception, event: BrokerEvent | None = None) -> None:
        kind = type(error).__name__
        reason = f"{kind}: {error}" if isinstance(error, PrecompactError) else kind
        if event:
            reason += f" ({event.type} {event.counter} of {event.writer!r} in {event.conversation!r})"
        self._bury(body, reason)
        logger.warning("event_refused", error=kind)
        self._tally["events:dead"] += 1
