"""The runs that every contender plays, cut into turns."""

import itertools
import json
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from precompact_policies.tokens import count

Message = dict[str, Any]
Run = dict[str, Any]
_VERBS = ("read", "check", "parse", "retry", "merge", "flush", "render", "settle", "index", "route")
_NOUNS = ("order", "invoice", "cache", "queue", "schema", "ledger", "session", "refund", "report", "token")


@dataclass(frozen=True)
class Turn:
    """What is said between two model calls: the reply, then tool results or the user's next message."""

    messages: list[Message]
    sizes: list[int]

    @classmethod
    def of(cls, messages: list[Message]) -> "Turn":
        return cls(messages, [_tokens(message) for message in messages])

    @classmethod
    def joined(cls, turns: Sequence["Turn"]) -> "Turn":
        return cls([m for turn in turns for m in turn.messages], [n for turn in turns for n in turn.sizes])

    @property
    def tokens(self) -> int:
        return sum(self.sizes)


def _tokens(message: Message) -> int:
    calls = [call["function"] for call in message.get("tool_calls") or []]
    texts = [str(message.get("content") or ""), *(call["name"] + call["arguments"] for call in calls)]
    return 3 + sum(map(count, texts))


def turns_of(run: Run) -> list[Turn]:
    messages = run["messages"]
    calls = [index for index, message in enumerate(messages) if message["role"] == "assistant"]
    return [Turn.of(messages[start:end]) for start, end in itertools.pairwise([0, *calls]) if end]


def families_in(corpus: Path) -> dict[str, list[Run]]:
    families: dict[str, list[Run]] = {}
    for path in sorted(corpus.glob("*/*.json")):
        families.setdefault(path.parent.name, []).append(json.loads(path.read_bytes()))
    return families


def endless(runs: Sequence[list[Turn]]) -> Iterator[Turn]:
    """The runs one after another, again and again, as one conversation. Call ids stay unique."""
    for lap, turns in enumerate(itertools.cycle(runs)):
        for turn in turns:
            kept = [i for i, message in enumerate(turn.messages) if not lap or message["role"] != "system"]
            yield Turn([_in_lap(turn.messages[i], lap) for i in kept], [turn.sizes[i] for i in kept])


def _in_lap(message: Message, lap: int) -> Message:
    if message["role"] == "tool":
        return {**message, "tool_call_id": f"{message['tool_call_id']}_{lap}"}
    if calls := message.get("tool_calls"):
        return {**message, "tool_calls": [{**call, "id": f"{call['id']}_{lap}"} for call in calls]}
    return message


OPENING: list[Message] = [
    {
        "role": "system",
        "content": "You maintain a billing service. Use the tools, and report what you change.",
    },
    {"role": "user", "content": "Find out why order W-7731 was charged twice. Never push to main."},
]


def tool_turn(number: int, lines: int) -> list[Message]:
    """A call and its result, of about 16 tokens a line. Paths come up again, as in real work."""
    chance = random.Random(number)

    def path() -> str:
        return f"src/{chance.choice(_NOUNS)}/{chance.choice(_VERBS)}_{chance.randrange(8)}.py"

    def line() -> str:
        verb, (noun, other) = chance.choice(_VERBS), chance.sample(_NOUNS, 2)
        return chance.choice(
            (
                f"    {noun} = {verb}_{other}({noun}, timeout={chance.randrange(90)}, strict=True)",
                f"    # We {verb} the {noun} before the {other}, since it may have changed by then.",
                f"    if not {noun}.{other}: raise ValueError('cannot {verb} the {noun} yet')",
                f"{path()}:{chance.randrange(400)}: {noun} R-{chance.randrange(10**5)} is pending",
            )
        )

    function = {"name": chance.choice(("read_file", "run_tests")), "arguments": json.dumps({"path": path()})}
    call = {"id": f"call_{number}", "type": "function", "function": function}
    thought = f"Next I will {chance.choice(_VERBS)} the {chance.choice(_NOUNS)}."
    return [
        {"role": "assistant", "content": thought, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": "\n".join(line() for _ in range(lines))},
    ]


def generated_run(turns: int, scale: int = 1) -> Run:
    """About 600 tokens a turn, times `scale`: mostly short results, a few long ones, and new requests."""
    chance, messages = random.Random(0), list(OPENING)
    for number in range(turns):
        if number % 9 == 8:
            request = f"Now look at the {chance.choice(_NOUNS)} of ticket T-{chance.randrange(10**4)}."
            messages += [
                {
                    "role": "assistant",
                    "content": f"The {chance.choice(_NOUNS)} is fixed, and its tests pass.",
                },
                {"role": "user", "content": request},
            ]
        else:
            messages += tool_turn(number, scale * min(500, 1 + int(chance.lognormvariate(2.9, 1.3))))
    return {"messages": [*messages, {"role": "assistant", "content": "That is all."}]}
