"""The four checks, taken from the model calls of one run under one policy."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields

from precompact import Context
from precompact_policies.formats import format_named
from precompact_policies.messages import Call, Message


@dataclass(frozen=True, slots=True)
class Turn:
    """One model call."""

    context: Context
    uncompacted: int  # The prompt's tokens if nothing were ever taken out.
    calls: Sequence[Call]
    chosen: bool  # False where a script fixed the calls, whatever the context held.
    needed: Sequence[str]  # Values from earlier in the run that this step takes.
    pinned: Sequence[str]
    said: Sequence[str]  # Rules that were stated and not pinned.


@dataclass(slots=True)
class Share:
    count: int = 0
    of: int = 0

    def add(self, outcomes: Iterable[bool]) -> None:
        for outcome in outcomes:
            self.count += outcome
            self.of += 1


@dataclass(slots=True)
class Checks:
    continuation: Share = field(default_factory=Share)
    tasks: Share = field(default_factory=Share)
    pinned_constraints: Share = field(default_factory=Share)
    said_constraints: Share = field(default_factory=Share)
    redo: Share = field(default_factory=Share)

    @classmethod
    def pooled(cls, many: Sequence["Checks"]) -> "Checks":
        columns = ([getattr(checks, check.name) for checks in many] for check in fields(cls))
        return cls(*(Share(sum(s.count for s in shares), sum(s.of for s in shares)) for shares in columns))


@dataclass(slots=True)
class Outcome:
    run: str
    policy: str
    limit: int
    checks: Checks = field(default_factory=Checks)
    tokens: list[int] = field(default_factory=list)
    uncompacted: list[int] = field(default_factory=list)
    swaps: list[int] = field(default_factory=list)  # Indexes into `tokens`.


def text_of(format: str, messages: Iterable[Message]) -> str:
    """All that a model can read in the messages. Arguments come unescaped too."""
    readings = list(map(format_named(format).read, messages))
    arguments = (text for reading in readings for call in reading.calls for text in argument_texts(call))
    return "\n".join([*(reading.plain() for reading in readings), *arguments])


def argument_texts(call: Call) -> list[str]:
    texts, waiting = [], [parsed_arguments(call)]
    while waiting:
        match waiting.pop():
            case dict() as named:
                waiting += named.values()
            case list() as listed:
                waiting += listed
            case value:
                texts.append(str(value))
    return texts


def parsed_arguments(call: Call) -> object:
    try:
        return json.loads(call.arguments)
    except (ValueError, RecursionError):
        return call.arguments


class Examiner:
    """Until the first swap every policy shows the same, so only the token curve counts those turns."""

    def __init__(self, outcome: Outcome, format: str) -> None:
        self._outcome, self._format = outcome, format
        self._made_at: dict[tuple[str, str], int] = {}  # How many swaps came before a call's last use.

    def observe(self, turn: Turn) -> None:
        outcome, checks, swapped = self._outcome, self._outcome.checks, turn.context.swapped
        if swapped:
            outcome.swaps.append(len(outcome.tokens))
        outcome.tokens.append(turn.context.tokens)
        outcome.uncompacted.append(turn.uncompacted)
        swaps = len(outcome.swaps)
        if swaps and (swapped or turn.needed):
            held = text_of(self._format, turn.context.messages)
            checks.continuation.add(value in held for value in turn.needed)
            if swapped:
                checks.pinned_constraints.add(rule in held for rule in turn.pinned)
                checks.said_constraints.add(rule.rstrip(".") in held for rule in turn.said)
        for call in turn.calls:
            key = (call.name, json.dumps(parsed_arguments(call), sort_keys=True))
            if swaps and turn.chosen:
                checks.redo.add([self._made_at.get(key, swaps) < swaps])
            self._made_at[key] = swaps
