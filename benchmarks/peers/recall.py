"""Needed values missed and prompt cost, among the contenders that use no model."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from benchmarks.peers.contenders import Contender
from benchmarks.peers.runs import Message, Run
from benchmarks.peers.tables import Table
from benchmarks.quality import contexts_of
from precompact import Budget

Scorer = dict[str, Any]
_COLUMNS = ("needed", "missed", "cost", "prefix_breaks", "over_limit", "invalid", "goal_lost")


def missed_and_cost(contenders: Sequence[Contender], families: dict[str, list[Run]], scorer: Scorer) -> Table:
    players: dict[str, Callable[[Run, Scorer], Iterator[list[Message]]]] = {}
    if any(contender.kind == "ours" for contender in contenders):
        players["precompact"] = _ours
    if any(contender.kind == "no model" for contender in contenders):
        players["trim_messages"] = functools.partial(_trimmed, clears=False)
        players["ClearToolUsesEdit"] = functools.partial(_trimmed, clears=True)
    rows = []
    for family, runs in families.items():
        for name, contexts in players.items():
            total: Counter[str] = Counter()
            for run in runs:
                total.update(scorer["score"](run, contexts(run, scorer)))
            rows.append({"family": family, "contender": name} | {key: total[key] for key in _COLUMNS})
    method = (
        "Each run at the scorer's limit, which is also the trigger. precompact's workers are extractive and "
        "finish between turns. The peers count as the scorer does, and keep the system prompt and first "
        "request. `ClearToolUsesEdit` keeps 3 results and is followed by `trim_messages`. Cost is in prompt "
        "tokens, with a cached prefix at the scorer's discount."
    )
    return Table("Needed values missed, and prompt cost", method, rows)


def _ours(run: Run, scorer: Scorer) -> Iterator[list[Message]]:
    return contexts_of(run, Budget(window=scorer["limit_for"](run), reply=0, trigger=1), "tiered")


def _trimmed(run: Run, scorer: Scorer, clears: bool) -> Iterator[list[Message]]:
    from langchain.agents.middleware import ClearToolUsesEdit
    from langchain_core.messages import convert_to_messages

    from benchmarks.peers.langchain_peers import trimmed

    recorded, objects = run["messages"], convert_to_messages(run["messages"])
    for index, message in enumerate(objects):
        message.id = str(index)

    def sent(message: Any) -> Message:
        original = recorded[int(message.id)]
        cleared = "context_editing" in message.response_metadata
        return {**original, "content": message.content} if cleared else original

    def tokens(messages: Any) -> int:
        return sum(scorer["tokens"](sent(message)) for message in messages)

    pinned = 1 + next(index for index, message in enumerate(recorded) if message["role"] == "user")
    room = scorer["limit_for"](run) - scorer["tool_tokens"](run) - tokens(objects[:pinned])
    for index, message in enumerate(recorded):
        if message["role"] == "assistant":
            rest = objects[pinned:index]
            if clears:
                ClearToolUsesEdit(trigger=room, keep=3).apply(rest, count_tokens=tokens)
            yield recorded[: min(pinned, index)] + [sent(kept) for kept in trimmed(rest, room, tokens)]
