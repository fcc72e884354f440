"""Loads views and folds, skipping those that a rewind or a lost tail has undone."""

from collections.abc import Sequence
from dataclasses import dataclass

from precompact_policies.entries import entry_of, is_message, surviving, undone
from precompact_policies.errors import StoreError
from precompact_policies.events import Opened, Rewind, Setup, Stored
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
    rewinds = log.landmarks(conversation, Rewind, reach.head.position)
    rewinds = [stored for stored in rewinds if head is None or stored.position <= head]
    return not undone(rewinds, made_at=reach.head.position, through=reach.through) and log.holds(
        conversation, reach.head
    )


def load_fold(log: Log, conversation: str, setup: Setup) -> tuple[int, Fold | None]:
    """The slot's version, and the newest fold whose memory still stands.

    Its summary is left out if only the recent turns that it draws on were rewound.
    """
    slot = fold_slot(log.backend, conversation, setup)
    newest, fold = slot.get()
    version = newest
    while fold:
        made_at = fold.head.position
        rewinds = log.landmarks(conversation, Rewind, made_at)
        if not undone(rewinds, made_at=made_at, through=fold.covered) and log.holds(conversation, fold.head):
            return newest, fold.without_summary() if undone(
                rewinds, made_at=made_at, through=fold.through
            ) else fold
        version -= 1
        fold = slot.get(version)[1] if version else None
    return newest, None


def messages_between(log: Log, conversation: str, first: int, last: int, base: int) -> list[Entry]:
    if first > last:
        return []
    events = after_rewinds(log.read(conversation, first, last), log.landmarks(conversation, Rewind, last))
    return [entry_of(stored, base) for stored in events if is_message(stored)]


def after_rewinds(events: Sequence[Stored], later_rewinds: Sequence[Stored]) -> list[Stored]:
    last = events[-1].position if events else 0
    return surviving([*events, *(rewind for rewind in later_rewinds if rewind.position > last)])
