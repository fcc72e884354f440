"""Loads views and folds, skipping those that a rewind or a lost tail has undone."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from precompact_policies.entries import entry_of, is_message, surviving, undone
from precompact_policies.errors import StoreError
from precompact_policies.events import Cursor, Opened, Rewind, Setup, Stored
from precompact_policies.messages import DEFAULT_AGENT, Entry
from precompact_policies.records import Briefing, Fold, Reach, Summary, Swap
from precompact_policies.tokens import TokenCounter, count
from precompact_policies.view import View
from precompact_store.log import Log
from precompact_store.slots import briefing_slot, fold_slot, swap_slot


@dataclass(frozen=True, slots=True)
class Loaded:
    view: View
    version: int  # Of the swap slot, which the view's own swap trails after a deep rewind.
    events: list[Stored]  # The unbroken run that ends the log.
    briefing: Briefing | None


def opening_of(log: Log, conversation: str) -> Opened | None:
    found = log.landmarks(conversation, Opened)
    return found[0].event if found and isinstance(found[0].event, Opened) else None


def briefing_of(log: Log, conversation: str) -> Briefing:
    _, briefing = briefing_slot(log.backend, conversation).get()
    if briefing is None:
        raise StoreError(f"the handoff that opened conversation {conversation!r} did not finish")
    return briefing


def load_view(
    log: Log,
    conversation: str,
    agent: str | None,
    *,
    counter: TokenCounter | None = None,
    number: int | None = None,
    until: int | None = None,
) -> Loaded:
    """The view now, or under swap `number` and as far as position `until`.

    With no agent named, it is the receiver's if a handoff opened the conversation.
    """
    opened = opening_of(log, conversation)
    briefing = briefing_of(log, conversation) if opened else None
    agent = agent or (opened.stamp.agent if opened else DEFAULT_AGENT)
    slot = swap_slot(log.backend, conversation, agent)
    version, swap = slot.get(number) if number != 0 else (0, None)
    head = log.head(conversation).position if until is None else until
    while swap and not is_sound(log, conversation, swap, head):
        swap = slot.get(swap.number - 1)[1] if swap.number > 1 else None
    if swap is None:
        text = briefing.brief.summary if briefing else ""
        swap = Swap(summary=Summary(text, count(text)), memory=briefing.memory if briefing else b"")
    picked = {stored.position: stored for stored in log.pick(conversation, [*swap.standing, *swap.kept])}
    events = log.read(conversation, swap.start, head)
    before = max(0, swap.head.position - swap.start + 1)
    view = View(
        agent,
        swap,
        [picked[position] for position in swap.standing if position in picked],
        [picked[position] for position in swap.kept if position in picked] + events[:before],
        opening=briefing.brief.opening if briefing else "",
        counter=counter,
    )
    view.catch_up(events[before:])
    return Loaded(view, version, events, briefing)


def is_sound(log: Log, conversation: str, reach: Reach, head: int | None = None) -> bool:
    rewinds = _rewinds_after(log, conversation, reach.head)
    if rewinds is None:
        return False
    rewinds = [stored for stored in rewinds if head is None or stored.position <= head]
    return not undone(rewinds, made_at=reach.head.position, through=reach.through)


def load_fold(
    log: Log, conversation: str, setup: Setup, newest: int | None = None, tail: Sequence[Stored] = ()
) -> tuple[int, Fold | None]:
    """The slot's version, and the newest fold whose memory still stands.

    Its summary is left out if only the recent turns that it draws on were rewound. A reader that has
    just seen the slot's `newest` version and the log's `tail` saves trips to the store.
    """
    slot = fold_slot(log.backend, conversation, setup)
    version, fold = slot.get(newest or None)
    if newest and fold is None:
        version, fold = slot.get()
    newest = version
    while fold:
        rewinds = _rewinds_after(log, conversation, fold.head, tail)
        made_at = fold.head.position
        if rewinds is not None and not undone(rewinds, made_at=made_at, through=fold.covered):
            outdated = undone(rewinds, made_at=made_at, through=fold.through)
            return newest, fold.without_summary() if outdated else fold
        version -= 1
        fold = slot.get(version)[1] if version else None
    return newest, None


def _rewinds_after(
    log: Log, conversation: str, prefix: Cursor, tail: Sequence[Stored] = ()
) -> list[Stored] | None:
    """None if the log no longer has that prefix."""
    if tail and tail[0].position <= prefix.position <= tail[-1].position:
        last, *later = islice(tail, prefix.position - tail[0].position, None)
        return [stored for stored in later if type(stored.event) is Rewind] if last.cursor == prefix else None
    rewinds = log.landmarks(conversation, Rewind, prefix.position)
    return rewinds if log.holds(conversation, prefix) else None


def messages_between(log: Log, conversation: str, first: int, last: int, base: int) -> list[Entry]:
    if first > last:
        return []
    events = after_rewinds(log.read(conversation, first, last), log.landmarks(conversation, Rewind, last))
    return [entry_of(stored, base) for stored in events if is_message(stored)]


def after_rewinds(events: Sequence[Stored], later_rewinds: Sequence[Stored]) -> list[Stored]:
    last = events[-1].position if events else 0
    return surviving([*events, *(rewind for rewind in later_rewinds if rewind.position > last)])
