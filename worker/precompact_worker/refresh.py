"""The refresh job: one step of folding for one leased conversation.

A job is bounded, so one huge conversation takes turns with the rest. A late or repeated job changes
nothing, since its commit is a compare-and-set under the lease.
"""

import time

from msgspec.structs import replace

from precompact_policies import folding
from precompact_policies.entries import entry_of, is_message
from precompact_policies.events import Rewind, Setup, Stored
from precompact_policies.folding import Step
from precompact_policies.planning import Plan
from precompact_policies.records import Audit, Fold, PhaseSummary, unpack, unpack_gist
from precompact_policies.summary import absorb, revise
from precompact_store.backend import Lease
from precompact_store.log import Log
from precompact_store.notices import Notice, announce
from precompact_store.slots import audit_slot, fingerprint, fold_slot, phase_slot
from precompact_store.views import after_rewinds, briefing_of, is_sound, load_fold, opening_of
from precompact_worker.handoffs import improve_brief, with_budget
from precompact_worker.logs import logger
from precompact_worker.notetaking import MAX_SPAN, Notetaker, Notetaking
from precompact_worker.setups import setups_of

FOLD_BUCKETS = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, float("inf"))  # Seconds.


def refresh(log: Log, notetaker: Notetaker, lease: Lease) -> int:
    """Advances each of the conversation's folds. Gives the tokens to wait for, or 0 if work is left."""
    newest = setups_of(log, lease.conversation)
    budgeted = sorted((setup for setup in newest.values() if setup.budget), key=lambda setup: setup.reserved)
    if not budgeted:  # Nobody takes contexts, so only phases and handoffs need a fold.
        setup = with_budget(next(iter(newest.values()), None))
        return _Folder(log, notetaker, lease, setup).advance(routine=False)
    tightest = {fingerprint(setup): setup for setup in budgeted}
    return min(_Folder(log, notetaker, lease, setup).advance(routine=True) for setup in tightest.values())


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

    def advance(self, routine: bool) -> int:
        version, fold = load_fold(self._log, self._conversation, self._setup)
        fold = fold or self._seed()
        events, read_all = self._read(fold.start)
        entries = [entry_of(stored, self._base) for stored in events if is_message(stored)]
        if not (fold.first or self._inherits):
            fold = replace(fold, first=next((e.position for e in entries if e.reading.role == "user"), 0))
        step = folding.next_step(fold, events, entries, self._plan, self._max_span)
        if read_all and (wait := folding.tokens_until_due(fold, step, self._plan, self._min_span)):
            if (reworded := folding.rewording(fold, step, self._plan)) is None:
                return wait
            step = reworded
        if read_all and not (routine or step.urgent):
            return self._plan.trigger
        fold = fold.without_summary()  # Hundreds of jobs may hold theirs while they wait for a model.
        caught_up = read_all and step.complete
        committed = self._fold(version, fold, step, with_text=caught_up)
        return (
            folding.stride(self._plan, self._min_span) if committed and caught_up and not step.urgent else 0
        )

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

    def _fold(self, version: int, old: Fold, step: Step, with_text: bool) -> bool:
        plan, notes = self._plan, Notetaking()
        if step.span and plan.strategy.summarizes:
            notes = self._notetaker.take_notes(self._conversation, step.span, unpack_gist(old.memory))
        if notes.tally:  # The calls were paid for, whatever becomes of the fold.
            self._log.backend.tally(notes.tally)
        memory = unpack(old.memory)  # After that wait, as it is large.
        absorb(memory, step.span, plan.strategy, plan.trigger)
        revise(memory, notes.revision, plan.trigger)
        fold = folding.advanced(old, step, memory, self._lease.head, notes.by_model)
        if with_text:
            positions = [position for position in (fold.first, fold.holds_request * fold.request) if position]
            beside = [
                entry_of(stored, self._base) for stored in self._log.pick(self._conversation, positions)
            ]
            fold = folding.written(fold, step, memory, plan, beside)
        if not is_sound(self._log, self._conversation, fold):
            return False
        frozen = self._freeze_phase(old, fold) if fold.phase_clock > old.phase_clock else ""
        for handoff in step.handoffs.values():
            if notes.by_model and step.fits(handoff):
                improve_brief(self._log, handoff, fold.memory)
        return self._commit(version, fold, step, notes, frozen)

    def _freeze_phase(self, old: Fold, fold: Fold) -> str:
        summary = folding.summary_of(unpack(fold.memory), self._plan, since=old.phase_clock)
        frozen = PhaseSummary(old.phase, summary.text, summary.tokens, fold.head, fold.covered)
        slot = phase_slot(self._log.backend, self._conversation, old.phase)
        slot.put(frozen, expected=slot.get()[0], at=fold.head, lease=self._lease)
        return old.phase

    def _commit(self, version: int, fold: Fold, step: Step, notes: Notetaking, frozen: str) -> bool:
        backend, seconds = self._log.backend, time.perf_counter() - self._began
        tally = {"folds": 1, "fold_seconds": seconds, "folded_tokens": step.tokens}
        tally[f"folds_within:{next(bound for bound in FOLD_BUCKETS if seconds <= bound)}"] = 1
        slot = fold_slot(backend, self._conversation, self._setup)
        if not slot.put(fold, expected=version, at=fold.head, lease=self._lease, tally=tally):
            return False
        if rejections := notes.revision.rejections if notes.tally else ():
            audit = audit_slot(backend, self._conversation)
            record = Audit(fold.head, fold.covered, len(notes.revision.added), rejections)
            audit.put(record, expected=audit.get()[0], at=fold.head, lease=self._lease)
        if fold.summary.text or frozen:
            announce(backend, Notice("summary_ready", self._conversation, phase=frozen))
        logger.info(
            "fold",
            conversation=self._conversation,
            version=version + 1,
            covered=fold.covered,
            tokens_read=step.tokens,
            summary_tokens=fold.summary.tokens,
            by_model=notes.by_model,
            rejected=len(notes.revision.rejections),
            waited_ms=round(self._lease.waited * 1000),
            duration_ms=round(seconds * 1000, 2),
        )
        return True
