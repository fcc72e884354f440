"""Matches a caller's own list of messages against what the log holds."""

from collections.abc import Sequence
from dataclasses import dataclass

from precompact_policies.events import Stored, Turn
from precompact_policies.messages import Message
from precompact_policies.view import View


@dataclass(frozen=True, slots=True)
class Known:
    """A message that the caller may hold, and the agent's own logged messages that it stands for."""

    message: Message
    own: tuple[Stored, ...] = ()
    summary: bool = False


@dataclass(frozen=True, slots=True)
class Difference:
    matched: int  # How many of the caller's messages.
    removed: Stored | None  # The first of the agent's messages that the caller no longer has.
    new: list[Message]


def originals(known: Known) -> list[Message]:
    return [stored.event.message for stored in known.own if isinstance(stored.event, Turn)]


def known_raw(messages: Sequence[Stored]) -> list[Known]:
    return [Known(stored.event.message, (stored,)) for stored in messages if isinstance(stored.event, Turn)]


def known_output(view: View) -> list[Known]:
    own = {stored.position: stored for stored in (*view.standing.events(), *view.events) if view.owns(stored)}
    summary = view.standing.format.note(view.swap.summary.text)
    known = [
        Known(
            line.message,
            tuple(own[source] for source in line.sources if source in own),
            line.message == summary,
        )
        for line in view.transcript.lines
    ]
    shown = {stored.position for item in known for stored in item.own}
    # Results and messages that an open call still holds back.
    held = [
        stored
        for position, stored in own.items()
        if position > view.swap.head.position and position not in shown
    ]
    return known + known_raw(held)


def difference(history: Sequence[Message], known: Sequence[Known]) -> Difference:
    """The caller may lack whatever is not its own: pins, placeholders, other agents' messages."""
    matched = reached = 0
    for index, item in enumerate(known):
        if matched < len(history) and (
            history[matched] == item.message or originals(item) == [history[matched]]
        ):
            matched, reached = matched + 1, index + 1
        elif item.own:
            break
    rest = known[reached:]
    removed = min((stored for item in rest for stored in item.own), key=_position, default=None)
    if removed is None:
        return Difference(matched, None, list(history[matched:]))
    # Lines may stand out of log order, so the rewind can take some that did match.
    taken = [stored for item in known[:reached] for stored in item.own if stored.position > removed.position]
    new = [item.message for item in known_raw(taken)]
    derived = [item for item in rest if originals(item) != [item.message] and not item.summary]
    for message in history[matched:]:
        ours = next((item for item in derived if item.message == message), None)
        new += [message] if ours is None else originals(ours)
    return Difference(matched, removed, new)


def _position(stored: Stored) -> int:
    return stored.position
