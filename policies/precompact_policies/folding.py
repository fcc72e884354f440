"""The steps of a fold that need no summarizer: choosing its span, and writing its text."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from precompact_policies import planning
from precompact_policies.events import Cursor, Handoff, Phase, Stored
from precompact_policies.messages import Entry
from precompact_policies.notes import Revision
from precompact_policies.planning import Plan
from precompact_policies.records import Fold, Summary, pack
from precompact_policies.summary import Memory, absorb, extracted_notes, render, revise

_MODELLED_RANGES = 32


class Step(Struct, frozen=True):
    """What the next fold takes in."""

    entries: Sequence[Entry]  # From the last fold's start.
    span: list[Entry]
    covered: int
    start: int
    complete: bool  # False if `max_span` cut it short.
    urgent: bool  # It goes towards a phase change or a handoff.
    ended: tuple[int, Phase] | None  # The phase change that it reaches.
    handoffs: dict[int, Handoff]  # Those that it reaches, by position.

    @property
    def tokens(self) -> int:
        return sum(entry.tokens for entry in self.span)

    def fits(self, handoff: Handoff) -> bool:
        """Whether it holds nothing that came after the handoff."""
        return not _any_between(self.entries, handoff.upto, self.covered)


def next_step(
    fold: Fold, events: Sequence[Stored], entries: Sequence[Entry], plan: Plan, max_span: int
) -> Step:
    """Up to the next phase change or handoff, or else up to the recent turns."""
    phases = [(s.position, s.event) for s in events if type(s.event) is Phase and s.position > fold.boundary]
    handoffs = {s.position: s.event for s in events if type(s.event) is Handoff and s.position > fold.briefed}
    until = min(
        [*(position for position, _ in phases), *(event.upto for event in handoffs.values())], default=0
    )
    index = planning.recent_start(entries, plan, [entry for entry in entries if plan.is_payload(entry)])
    start = entries[index].position if index < len(entries) else fold.start
    covered, complete = max(fold.covered, until or start - 1), True
    span: list[Entry] = []
    tokens = 0
    for index, entry in enumerate(entries):
        if fold.covered < entry.position <= covered:
            if span and tokens + entry.tokens > max_span and planning.may_cut_before(entries, index):
                covered, complete = entry.position - 1, False
                break
            span.append(entry)
            tokens += entry.tokens
    ended = phases[0] if phases and phases[0][0] <= covered else None
    reached = {at: event for at, event in handoffs.items() if not _any_between(entries, covered, event.upto)}
    # A phase's last turns go with it. A sender keeps its own after a handoff.
    start = covered + 1 if ended else min(start, covered + 1)
    return Step(entries, span, covered, start, complete, bool(phases or handoffs), ended, reached)


def tokens_until_due(fold: Fold, step: Step, plan: Plan, min_span: int) -> int:
    """How much more must be said before that step is worth taking. 0 if it is now."""
    unread = [
        entry for entry in step.entries if entry.position > fold.covered and entry.position != fold.first
    ]
    until_start = (
        int(planning.WORK_STARTS * plan.trigger) - fold.tokens - sum(entry.tokens for entry in unread)
    )
    if step.urgent:
        return 0
    if until_start > 0:
        return until_start
    if not step.complete or (fold.covered and not fold.summary.text):
        return 0
    if plan.policy.refresh_every:
        turns = sum(planning.starts_turn(step.span, index) for index in range(len(step.span)))
        return 0 if turns >= plan.policy.refresh_every else 1
    arrived = max(step.tokens, sum(entry.tokens for entry in unread if entry.position > fold.head.position))
    return max(0, int(planning.SEGMENT * plan.trigger) - arrived, min_span - step.tokens)


def rewording(fold: Fold, step: Step, plan: Plan) -> Step | None:
    """A step that reads nothing, if the fold's text lacks a new payload and so cannot be swapped in."""
    lacking = (
        entry for entry in step.entries if plan.is_payload(entry) and entry.position not in fold.clipped
    )
    if not (fold.summary.text and any(lacking)):
        return None
    return replace(step, span=[], covered=fold.covered, start=fold.start)


def stride(plan: Plan, min_span: int) -> int:
    return 1 if plan.policy.refresh_every else max(1, min_span, int(planning.STRIDE * plan.trigger))


def advanced(old: Fold, step: Step, memory: Memory, head: Cursor, by_model: bool) -> Fold:
    """The next fold, still without its text. `memory` has absorbed the step."""
    requests = [e.position for e in step.entries if e.reading.role == "user" and e.position != old.first]
    request = max((position for position in requests if position < step.start), default=old.request)
    fold = replace(
        old.without_summary(),
        head=head,
        start=step.start,
        covered=step.covered,
        through=step.covered,
        memory=pack(memory),
        tokens=old.tokens + sum(entry.tokens for entry in step.span if entry.position != old.first),
        request=request,
        holds_request=bool(request) and request >= max(requests, default=0),
        modelled=_with_range(old, step) if by_model else old.modelled,
        briefed=max(step.handoffs, default=old.briefed),
    )
    if step.ended is None:
        return fold
    position, phase = step.ended
    fold = replace(fold, boundary=position)
    return replace(fold, phase=phase.name, phase_clock=memory.clock) if phase.name else fold


def written(fold: Fold, step: Step, memory: Memory, plan: Plan, beside: Sequence[Entry]) -> Fold:
    """The fold with the text that an agent can swap in as it stands, `beside` the requests that stay."""
    recent = [entry for entry in step.entries if entry.position >= step.start]
    shown = [*beside, *(entry for entry in recent if not plan.is_payload(entry))]
    payloads = [entry for entry in recent if plan.is_payload(entry)]
    unabsorbed = [entry for entry in payloads if entry.position > fold.covered]
    limit = max(planning.MIN_PHASE_SUMMARY, int(planning.PHASE_SUMMARY * fold.tokens)) if step.ended else None
    return replace(
        fold,
        summary=summary_of(memory, plan, shown=shown, clipped=unabsorbed, limit=limit),
        clipped={entry.position: planning.clip(entry) for entry in payloads},
        through=max([fold.covered, *(entry.position for entry in payloads)]),
    )


def absorb_without_model(memory: Memory, entries: Sequence[Entry], plan: Plan) -> None:
    absorb(memory, entries, plan.strategy, plan.trigger)
    if plan.strategy.summarizes:
        revise(memory, Revision(added=tuple(extracted_notes(entries))), plan.trigger)


def summary_of(
    memory: Memory,
    plan: Plan,
    *,
    shown: Sequence[Entry] = (),
    clipped: Sequence[Entry] = (),
    limit: int | None = None,
    since: int = 0,
) -> Summary:
    """May change `memory`."""
    omit = [entry.pointer for entry in shown if entry.reading.role == "user"]
    rendered = render(
        memory, plan.strategy, plan.trigger, limit=limit, shown=shown, clipped=clipped, omit=omit, since=since
    )
    return Summary(rendered.text, rendered.tokens, rendered.tiers, rendered.user_text_evicted)


def _any_between(entries: Sequence[Entry], after: int, last: int) -> bool:
    return any(after < entry.position <= last for entry in entries)


def _with_range(fold: Fold, step: Step) -> list[tuple[int, int]]:
    ranges, first = list(fold.modelled), fold.covered + 1
    if ranges and ranges[-1][1] == fold.covered:
        first = ranges.pop()[0]
    return [*ranges, (first, step.covered)][-_MODELLED_RANGES:]
