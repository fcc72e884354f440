"""The steps of a fold that need no summarizer: choosing its span, and writing its text."""

from collections.abc import Sequence

from msgspec import Struct

from precompact_policies import planning
from precompact_policies.messages import Entry
from precompact_policies.notes import Revision
from precompact_policies.planning import Plan
from precompact_policies.records import Fold, Summary
from precompact_policies.summary import Memory, absorb, extracted_notes, render, revise


class Step(Struct, frozen=True):
    """What the next fold takes in."""

    span: list[Entry]
    covered: int
    start: int
    complete: bool  # False if `max_span` cut it short.


def next_step(fold: Fold, entries: Sequence[Entry], plan: Plan, max_span: int, until: int = 0) -> Step:
    """Up to the recent turns, or up to position `until`. `entries` run from the fold's start."""
    payloads = [entry for entry in entries if plan.is_payload(entry)]
    index = planning.recent_start(entries, plan, payloads)
    start = entries[index].position if index < len(entries) else fold.start
    covered = max(fold.covered, until or start - 1)
    span: list[Entry] = []
    tokens = 0
    for index, entry in enumerate(entries):
        if fold.covered < entry.position <= covered:
            if span and tokens + entry.tokens > max_span and planning.may_cut_before(entries, index):
                return Step(span, entry.position - 1, min(start, entry.position), complete=False)
            span.append(entry)
            tokens += entry.tokens
    return Step(span, covered, min(start, covered + 1), complete=True)


def tokens_until_due(fold: Fold, entries: Sequence[Entry], step: Step, plan: Plan, min_span: int) -> int:
    """How much more must be said before that step is worth taking. 0 if it is now."""
    unread = sum(
        entry.tokens for entry in entries if entry.position > fold.covered and entry.position != fold.first
    )
    until_start = int(planning.WORK_STARTS * plan.trigger) - fold.tokens - unread
    if until_start > 0:
        return until_start
    if not step.complete:
        return 0
    if plan.policy.refresh_every:
        turns = sum(planning.starts_turn(step.span, index) for index in range(len(step.span)))
        return 0 if turns >= plan.policy.refresh_every else 1
    arrived = sum(entry.tokens for entry in entries if entry.position > fold.head.position)
    return max(0, segment_size(plan, 0) - arrived, min_span - sum(entry.tokens for entry in step.span))


def segment_size(plan: Plan, min_span: int) -> int:
    return 1 if plan.policy.refresh_every else max(1, min_span, int(planning.SEGMENT * plan.trigger))


def phase_summary_size(fold: Fold) -> int:
    return max(planning.MIN_PAYLOAD_CUTOFF, int(planning.PHASE_SUMMARY * fold.tokens))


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
