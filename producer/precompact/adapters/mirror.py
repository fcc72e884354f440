"""A framework's history as wire messages, each converted once, and a context as the framework's messages."""

import copy
import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, groupby, islice
from operator import eq
from typing import Any

from pydantic import BaseModel

from precompact_policies.formats import DEFAULT_FORMAT
from precompact_policies.messages import Message
from precompact_policies.transcript import Transcript
from precompact_policies.view import View

Place = tuple[int, int]  # A framework's message, and one of the wire messages that it became.
_END = (None,)  # So that two runs of states differ if their lengths do.


class Dialect(ABC):
    """What is particular to one framework's messages. No method changes the message that it is given."""

    format = DEFAULT_FORMAT
    sent_fields: tuple[str, ...] = ()  # Those of a state that can change in place, if not all can.

    @abstractmethod
    def states(self, messages: Iterable[Any]) -> Iterable[Any]:
        """Plain values that change when a message does. Called on the whole history at every turn."""

    def snapshot(self, state: Any) -> Any:
        if not self.sent_fields:
            return frozen(state)
        return state | {field: frozen(state[field]) for field in self.sent_fields if field in state}

    @abstractmethod
    def convert(self, message: Any) -> list[Message]: ...

    @abstractmethod
    def rebuild(self, original: Any, shown: Mapping[int, Message | None]) -> Any:
        """The message with only the pieces that are shown: changed, or None for one as it was."""

    @abstractmethod
    def make(self, message: Message, tool: str) -> Any:
        """precompact's own text: a note, or a placeholder for a result of `tool`."""

    def outlasting(self, messages: Sequence[Any], shown: set[Place]) -> list[Any]:
        """Messages with the framework's own records, which must stay when their place is evicted."""
        return []


def frozen(value: Any) -> Any:
    """A copy that equals the value until that is changed in place. It shares strings and opaque objects."""
    kind = type(value)
    if kind is dict:
        return {
            key: item if item is None or type(item) is str else frozen(item) for key, item in value.items()
        }
    if kind is list or kind is tuple:
        return kind(map(frozen, value))
    if isinstance(value, BaseModel) or (dataclasses.is_dataclass(kind) and hasattr(value, "__dict__")):
        twin = copy.copy(value)
        vars(twin).update(frozen(vars(value)))
        return twin
    return value


class Mirror:
    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self.wire: list[Message] = []
        self.leading = 0  # System messages at the start of `wire`, which are pinned.
        self._places: list[Place] = []  # Of each wire message.
        self._known: list[Any] = []
        self._ends = [(0, 0)]  # The lengths of `_known` and `wire` before each message, and after the last.
        self._transcript: Transcript | None = None
        self._laid_out = 0
        self._layout: list[Any] = []  # The index of an original, or a message that was built.

    def is_start_of(self, messages: Sequence[Any]) -> bool:
        """One pass with no list made, as this is most of a turn's cost on a long history."""
        count = len(self._ends) - 1
        states = chain(self._dialect.states(islice(messages, count)), _END)
        return count <= len(messages) and all(map(eq, states, chain(self._known, _END)))

    def update(self, messages: Sequence[Any]) -> None:
        dialect = self._dialect
        if not self.is_start_of(messages):
            self._keep_unchanged(messages)
        for index in range(len(self._ends) - 1, len(messages)):
            pieces = dialect.convert(messages[index])
            self._known += map(dialect.snapshot, dialect.states([messages[index]]))
            self.wire += pieces
            self._places += [(index, piece) for piece in range(len(pieces))]
            self._ends.append((len(self._known), len(self.wire)))
        while self.leading < len(self.wire) and self.wire[self.leading].get("role") in (
            "system",
            "developer",
        ):
            self.leading += 1
            self._transcript = None

    def present(self, messages: Sequence[Any], view: View) -> list[Any]:
        """The view's transcript. What it shows verbatim is the caller's own object."""
        transcript = view.transcript
        if transcript is not self._transcript:
            self._transcript, self._laid_out, self._layout = transcript, 0, []
        self._lay_out(messages, view)
        return [messages[step] if type(step) is int else step for step in self._layout]

    def _keep_unchanged(self, messages: Sequence[Any]) -> None:
        count, ends = 0, self._ends
        for message, (start, _), (end, _) in zip(messages, ends, ends[1:], strict=False):
            if list(self._dialect.states([message])) != self._known[start:end]:
                break
            count += 1
        known, wire = ends[count]
        del self._known[known:], self.wire[wire:], self._places[wire:], ends[count + 1 :]
        self.leading, self._transcript = min(self.leading, wire), None

    def _lay_out(self, messages: Sequence[Any], view: View) -> None:
        lines, start = view.transcript.messages, self._laid_out
        found = self._sources(view)
        rows: list[tuple[int | None, int, Message | None]] = []
        if not self._layout:
            rows += [(*place, None) for place in self._places[: self.leading]]
        for number in range(start, len(lines)):
            line, at = lines[number], found.get(number)
            # A result that came late is quoted in a note.
            if at is None or line.get("role") == "user" != self.wire[at].get("role"):
                rows.append((None, number, line))
            else:
                rows.append((*self._places[at], None if line == self.wire[at] else line))
        for index, group in groupby(rows, key=lambda row: row[0]):
            shown = {piece: line for _, piece, line in group}
            if index is None:
                self._layout += [self._dialect.make(lines[at], _tool_of(lines, at)) for at in shown]
            elif len(shown) == self._ends[index + 1][1] - self._ends[index][1] and not any(shown.values()):
                self._layout.append(index)
            else:
                self._layout.append(self._dialect.rebuild(messages[index], shown))
        if not start and view.swap.number:
            places = {(index, piece) for index, piece, _ in rows if index is not None}
            self._layout[1:1] = self._dialect.outlasting(messages, places)
        self._laid_out = len(lines)

    def _sources(self, view: View) -> dict[int, int]:
        """For the new lines that show one of the framework's messages: its index in `wire`."""
        lines, first, found = view.transcript.lines, view.standing.first, {}
        new = [(lines[at].sources[0], at) for at in range(self._laid_out, len(lines)) if lines[at].sources]
        end = len(self.wire)
        for position, number in sorted(new, reverse=True):
            is_first = first is not None and position == first.position
            entry = first if is_first else view.entries.get(position)
            if entry is None or entry.agent != view.agent:
                continue
            # Runs repeat messages, so the search goes by order too.
            for at in range(self.leading, end) if is_first else range(end - 1, self.leading - 1, -1):
                if self.wire[at] == entry.message:
                    found[number] = at
                    end = end if is_first else at
                    break
        return found


def _tool_of(lines: Sequence[Message], at: int) -> str:
    call_id = lines[at].get("tool_call_id")
    calls = (
        call for line in reversed(lines[:at] if call_id else ()) for call in line.get("tool_calls") or ()
    )
    return next((call["function"]["name"] for call in calls if call["id"] == call_id), "")
