"""The refresh job: one step of folding for one leased conversation.

A job is bounded, so one huge conversation takes turns with the rest. A late or repeated job changes
nothing, since its commit is a compare-and-set under the lease.
"""

import time
from collections.abc import Sequence

from msgspec.structs import replace

from precompact_policies import folding, planning
from precompact_policies.entries import entry_of, is_message
from precompact_policies.events import Handoff, Phase, Rewind, Setup, Stored
from precompact_policies.folding import Step
from precompact_policies.messages import Entry
from precompact_policies.planning import Plan
from precompact_policies.records import Audit, Fold, PhaseSummary, pack, unpack, unpack_gist
from precompact_policies.summary import Memory, absorb, revise
from precompact_store.backend import Lease
from precompact_store.log import Log
from precompact_store.notices import Notice, announce
from precompact_store.slots import audit_slot, fingerprint, fold_slot, phase_slot
from precompact_store.views import after_rewinds, briefing_of, is_sound, load_fold, opening_of
from precompact_worker.handoffs import improve_brief, with_budget
from precompact_worker.logs import logger
from precompact_worker.notetaking import MAX_SPAN, Notetaker, Notetaking

FOLD_BUCKETS = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, float("inf"))  # Seconds.
_MODELLED_RANGES = 32


def refresh(log: Log, notetaker: Notetaker, lease: Lease) -> int:
    """Advances each of the conversation's folds. Gives the tokens to wait for, or 0 if work is left."""
    landmarks = log.landmarks(lease.conversation, Setup)
    newest = {
        stored.event.stamp.agent: stored.event for stored in landmarks if isinstance(stored.event, Setup)
    }
    setups = [setup for setup in newest.values() if setup.budget] or [
        with_budget(next(iter(newest.values()), None))
    ]
    tightest = {fingerprint(setup): setup for setup in sorted(setups, key=lambda setup: setup.reserved)}
    is_watched = any(setup.budget for setup in newest.values())
    return min(_Folder(log, notetaker, lease, setup).advance(is_watched) for setup in tightest.values())


class _Folder:
    def __init__(self, log: Log, notetaker: Notetaker, lease: Lease, setup: Setup) -> None:
        self._log, self._notetaker, self._lease, self._setup = log, notetaker, lease, setup
        self._conversation, self._began = lease.conversation, time.perf_counter()
        self._plan = Plan.of(setup, setup.reserved)
        summarizes = self._plan.strategy.summarizes
        self._min_span = notetaker.min_span if summarizes else 0
        self._max_span = notetaker.max_span if summarizes else MAX_SPAN
        opened = opening_of(log, lease.conversation)
        self._base, self._inherits = (opened.base, True) if opened else (0, False)

    def advance(self, is_watched: bool) -> int:
        version, fold = load_fold(self._log, self._conversation, self._setup)
        fold = fold or self._seed()
        events, read_all = self._read(fold.start)
        entries = [entry_of(stored, self._base) for stored in events if is_message(stored)]
        if not (fold.first or self._inherits):
            fold = replace(fold, first=next((e.position for e in entries if e.reading.role == "user"), 0))
        phases = [
            stored for stored in events if type(stored.event) is Phase and stored.position > fold.boundary
        ]
        handoffs = [
            stored for stored in events if type(stored.event) is Handoff and stored.position > fold.briefed
        ]
        until = min((_reach(stored) for stored in (*phases[:1], *handoffs[:1])), default=0)
        step = folding.next_step(fold, entries, self._plan, self._max_span, until)
        if not (phases or handoffs) and read_all:
            if wait := folding.tokens_until_due(fold, entries, step, self._plan, self._min_span):
                return wait
            if not is_watched:
                return self._plan.trigger
        ended = phases[0] if phases and phases[0].position <= step.covered else None
        if ended:
            step = replace(step, start=step.covered + 1)
        served = [stored for stored in handoffs if not _any_between(entries, step.covered, _reach(stored))]
        committed = self._fold(version, fold, entries, step, ended, served)
        finished = read_all and step.complete and not until
        return folding.segment_size(self._plan, self._min_span) if committed and finished else 0

    def _seed(self) -> Fold:
        if not self._inherits:
            return Fold()
        briefing = briefing_of(self._log, self._conversation)
        return Fold(memory=briefing.memory, phase_clock=briefing.clock)

    def _read(self, start: int) -> tuple[list[Stored], bool]:
        """Enough for one step, and whether that is all there is."""
        head = self._lease.head.position
        rewinds = self._log.landmarks(self._conversation, Rewind, start - 1)
        events: list[Stored] = []
        tokens = 0
        for page in self._log.pages(self._conversation, start, head):
            kept = after_rewinds(page, rewinds)
            events += kept
            tokens += sum(getattr(stored.event, "tokens", 0) for stored in kept if is_message(stored))
            if tokens > self._max_span + self._plan.trigger and page[-1].position < head:
                return events, False
        return events, True

    def _fold(
        self,
        version: int,
        old: Fold,
        entries: list[Entry],
        step: Step,
        ended: Stored | None,
        served: list[Stored],
    ) -> bool:
        plan, notes = self._plan, Notetaking()
        if step.span and plan.strategy.summarizes:
            notes = self._notetaker.take_notes(self._conversation, step.span, unpack_gist(old.memory))
        memory = unpack(old.memory)  # Only now, since hundreds of jobs may be waiting for a model.
        absorb(memory, step.span, plan.strategy, plan.trigger)
        revise(memory, notes.revision, plan.trigger)
        requests = (e.position for e in entries if e.position < step.start and e.reading.role == "user")
        fold = replace(
            old,
            head=self._lease.head,
            start=step.start,
            covered=step.covered,
            memory=pack(memory),
            tokens=old.tokens + sum(entry.tokens for entry in step.span if entry.position != old.first),
            request=max((position for position in requests if position != old.first), default=old.request),
            modelled=_with_range(old, step) if notes.by_model else old.modelled,
            briefed=served[-1].position if served else old.briefed,
        )
        if ended and isinstance(ended.event, Phase):
            fold = replace(fold, boundary=ended.position)
            if ended.event.name:
                fold = replace(fold, phase=ended.event.name, phase_clock=memory.clock)
        fold = self._written(
            fold, memory, [entry for entry in entries if entry.position >= step.start], ended
        )
        if notes.tally:  # The calls were paid for, whatever becomes of the fold.
            self._log.backend.tally(notes.tally)
        if not is_sound(self._log, self._conversation, fold):
            return False
        frozen = self._freeze_phase(old, fold) if fold.phase_clock > old.phase_clock else ""
        for stored in served if notes.by_model else ():
            if isinstance(stored.event, Handoff) and not _any_between(
                entries, stored.event.upto, fold.covered
            ):
                improve_brief(self._log, stored.event, fold.memory)
        return self._commit(version, fold, step, notes, frozen)

    def _written(self, fold: Fold, memory: Memory, recent: Sequence[Entry], ended: Stored | None) -> Fold:
        """The fold with the text that an agent can swap in as it stands."""
        holds_request = bool(fold.request) and not any(entry.reading.role == "user" for entry in recent)
        beside = [position for position in (fold.first, fold.request if holds_request else 0) if position]
        shown = [entry_of(stored, self._base) for stored in self._log.pick(self._conversation, beside)]
        shown += (entry for entry in recent if not self._plan.is_payload(entry))
        payloads = [entry for entry in recent if self._plan.is_payload(entry)]
        unabsorbed = [entry for entry in payloads if entry.position > fold.covered]
        limit = folding.phase_summary_size(fold) if ended else None
        return replace(
            fold,
            summary=folding.summary_of(memory, self._plan, shown=shown, clipped=unabsorbed, limit=limit),
            clipped={entry.position: planning.clip(entry) for entry in payloads},
            through=max([fold.covered, *(entry.position for entry in payloads)]),
            holds_request=holds_request,
        )

    def _freeze_phase(self, old: Fold, fold: Fold) -> str:
        summary = folding.summary_of(unpack(fold.memory), self._plan, since=old.phase_clock)
        frozen = PhaseSummary(old.phase, summary.text, summary.tokens, fold.head, fold.covered)
        slot = phase_slot(self._log.backend, self._conversation, old.phase)
        slot.put(frozen, expected=slot.get()[0], at=fold.head, lease=self._lease)
        return old.phase

    def _commit(self, version: int, fold: Fold, step: Step, notes: Notetaking, frozen: str) -> bool:
        backend, seconds = self._log.backend, time.perf_counter() - self._began
        tokens = sum(entry.tokens for entry in step.span)
        tally = {"folds": 1, "fold_seconds": seconds, "folded_tokens": tokens}
        tally[f"folds_within:{next(bound for bound in FOLD_BUCKETS if seconds <= bound)}"] = 1
        slot = fold_slot(backend, self._conversation, self._setup)
        if not slot.put(fold, expected=version, at=fold.head, lease=self._lease, tally=tally):
            return False
        if rejections := notes.revision.rejections if notes.tally else ():
            audit = audit_slot(backend, self._conversation)
            record = Audit(fold.head, fold.covered, len(notes.revision.added), rejections)
            audit.put(record, expected=audit.get()[0], at=fold.head, lease=self._lease)
        announce(backend, Notice("summary_ready", self._conversation, phase=frozen))
        logger.info(
            "fold",
            conversation=self._conversation,
            version=version + 1,
            covered=fold.covered,
            tokens_read=tokens,
            summary_tokens=fold.summary.tokens,
            by_model=notes.by_model,
            rejected=len(notes.revision.rejections),
            waited_ms=round(self._lease.waited * 1000),
            duration_ms=round(seconds * 1000, 2),
        )
        return True


def _reach(boundary: Stored) -> int:
    return boundary.event.upto if isinstance(boundary.event, Handoff) else boundary.position


def _any_between(entries: Sequence[Entry], after: int, last: int) -> bool:
    return any(after < entry.position <= last for entry in entries)


def _with_range(fold: Fold, step: Step) -> list[tuple[int, int]]:
    ranges, first = list(fold.modelled), fold.covered + 1
    if ranges and ranges[-1][1] == fold.covered:
        first = ranges.pop()[0]
    return [*ranges, (first, step.covered)][-_MODELLED_RANGES:]
