"""Matches a caller's own list of messages against what the log holds."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct

from precompact_policies.events import Stored, Turn
from precompact_policies.formats.base import NO_RESULT_YET
from precompact_policies.messages import Message
from precompact_policies.summary import SUMMARY_OPENING
from precompact_policies.view import View

# How precompact's own messages begin. It takes a comparison with the view to be sure.
OWN_OPENINGS = (
    SUMMARY_OPENING,
    NO_RESULT_YET,
    "<pinned>",
    "<tool_result>",
    "<agent_message>",
    "<system_notice>",
)
_CACHE_MARKERS = ("cache_control", "prompt_cache_breakpoint")


class Known(Struct, frozen=True, gc=False):
    """A message that the caller may hold, and the agent's own logged messages that it stands for."""

    message: Message
    own: tuple[Stored, ...] = ()
    settled: bool = False  # Written by precompact, or behind the summary: a cache marker on it is no edit.
    summary: bool = False

    @property
    def originals(self) -> list[Message]:
        return [stored.event.message for stored in self.own if isinstance(stored.event, Turn)]

    def matches(self, message: Message) -> bool:
        return (
            message == self.message
            or self.originals == [message]
            or (self.settled and _unmarked(message) == _unmarked(self.message))
        )


class Difference(Struct, frozen=True):
    matched: int  # How many of the caller's messages.
    removed: Stored | None  # The first of the agent's messages that the caller no longer has.
    new: list[Message]


def known_raw(messages: Sequence[Stored]) -> list[Known]:
    return [Known(stored.event.message, (stored,)) for stored in messages if isinstance(stored.event, Turn)]


def known_output(view: View) -> list[Known]:
    own = {stored.position: stored for stored in (*view.standing.events(), *view.events) if view.owns(stored)}
    summary, known = view.standing.format.note(view.swap.summary.text), []
    for line in view.transcript.lines:
        item = Known(line.message, tuple(own[source] for source in line.sources if source in own))
        settled = item.originals != [line.message] or item.own[0].position < view.swap.start
        known.append(Known(item.message, item.own, settled, line.message == summary))
    shown = {stored.position for item in known for stored in item.own}
    # Results and messages that an open call still holds back.
    held = [stored for stored in own.values() if stored.position > view.swap.head.position]
    return known + known_raw([stored for stored in held if stored.position not in shown])


def difference(
    history: Sequence[Message],
    known: Sequence[Known],
    summarized: Callable[[Stored], Sequence[Stored]] = lambda _: (),
) -> Difference:
    """The caller may lack whatever is not its own: pins, placeholders, other agents' messages.

    `summarized` gives the messages after one that the summary stands for. They are published again if
    an edit before them takes them along, since the caller still holds the summary.
    """
    matched = reached = 0
    for index, item in enumerate(known):
        if matched < len(history) and item.matches(history[matched]):
            matched, reached = matched + 1, index + 1
        elif item.own:
            break
    rest = known[reached:]
    removed = min((stored for item in rest for stored in item.own), key=_position, default=None)
    if removed is None:
        return Difference(matched, None, list(history[matched:]))
    shown = {stored.position for item in known for stored in item.own}
    behind = [stored for stored in summarized(removed) if stored.position not in shown]
    # Lines may stand out of log order, so the rewind can take some that did match.
    taken = [stored for item in known[:reached] for stored in item.own if stored.position > removed.position]
    if any(item.summary for item in known[:reached]):
        taken = sorted(taken + behind, key=_position)
    new = [item.message for item in known_raw(taken)]
    ours = [item for item in rest if item.originals != [item.message]]
    for message in history[matched:]:
        line = next((item for item in ours if item.matches(message)), None)
        if line is None:
            new.append(message)
        else:
            new += (item.message for item in known_raw(behind if line.summary else line.own))
    return Difference(matched, removed, new)


def _position(stored: Stored) -> int:
    return stored.position


def _unmarked(value: Any) -> Any:
    """Without cache markers, and without the text block that a marker needs around a string."""
    if isinstance(value, dict):
        return {key: _unmarked(item) for key, item in value.items() if key not in _CACHE_MARKERS}
    if not isinstance(value, list):
        return value
    match [_unmarked(item) for item in value]:
        case [{"type": "text" | "input_text", "text": text, **others}] if not others:
            return text
        case items:
            return items
