"""From a log's events to its messages."""

from collections.abc import Iterable

from precompact_policies.events import Deferred, Rewind, Stored, Turn
from precompact_policies.formats import format_named
from precompact_policies.messages import Entry, Reading
from precompact_policies.pointers import nest_pointers, pointer_of
from precompact_policies.tokens import TokenCounter


def entry_of(
    stored: Stored, base: int, counter: TokenCounter | None = None, reading: Reading | None = None
) -> Entry:
    """`base` is where the conversation's pointers start. `reading` saves reading the message again."""
    turn = stored.event
    assert isinstance(turn, Turn)
    pointer = pointer_of(stored, base)
    reading = reading or format_named(turn.format).read(turn.message)
    if turn.report:
        reading = Reading("report", nest_pointers(reading.text, pointer), name=turn.report.agent)
    tokens = reading.tokens(counter) if counter else turn.tokens
    return Entry(stored.position, pointer, turn.stamp.agent, turn.format, turn.message, reading, tokens)


def is_message(stored: Stored) -> bool:
    """True for the transcript's messages, which system prompts are not."""
    return type(stored.event) is Turn and not stored.event.prompt


def removes(rewind: Stored, stored: Stored) -> bool:
    assert isinstance(rewind.event, Rewind)
    event, by = stored.event, rewind.event.stamp
    return (
        rewind.event.to <= stored.position < rewind.position
        and event.stamp.agent == by.agent
        and (type(event) is Deferred or (type(event) is Turn and not event.prompt and not event.report))
        and not (event.stamp.writer == by.writer and event.stamp.counter < rewind.event.spares)
    )


def surviving(events: Iterable[Stored]) -> list[Stored]:
    """The events, in order, less the rewinds among them and what those remove."""
    kept: list[Stored] = []
    for stored in events:
        if type(stored.event) is not Rewind:
            kept.append(stored)
            continue
        first = len(kept)
        while first and kept[first - 1].position >= stored.event.to:
            first -= 1
        kept[first:] = [later for later in kept[first:] if not removes(stored, later)]
    return kept


def undone(rewinds: Iterable[Stored], *, made_at: int, through: int) -> bool:
    """Whether a rewind after position `made_at` reaches what was summarized `through` a position."""
    return any(
        type(stored.event) is Rewind and stored.position > made_at and stored.event.to <= through
        for stored in rewinds
    )
