"""What a replay writes and prints."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

from precompact import Context, Conversation
from precompact_console.replay.playing import ModelCall


def context_line(call: ModelCall) -> bytes:
    line = _fields(call.context)
    if call.receiver and call.receiver_context:
        line["receiver"] = {"agent": call.receiver.agent, **_fields(call.receiver_context)}
    return json.dumps(line).encode() + b"\n"


def _fields(context: Context) -> dict[str, Any]:
    system = {} if context.system is None else {"system": context.system}
    return {"messages": context.messages, **system, "tokens": context.tokens, "swapped": context.swapped}


class Totals:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._calls = self._sent = self._largest = self._uncompacted = self._largest_uncompacted = 0
        self.swaps = Counter[str]()

    def add(self, call: ModelCall) -> None:
        self._calls += 1
        self._sent += call.context.tokens
        self._largest = max(self._largest, call.context.tokens)
        self._uncompacted += call.uncompacted
        self._largest_uncompacted = call.uncompacted
        if call.context.swap:
            self.swaps[call.context.swap.source] += 1

    def lines(self, receivers: Sequence[Conversation]) -> list[tuple[str, str]]:
        swaps = _counted(self.swaps) if self.swaps else "0 (a smaller --window brings them on)"
        lines = [
            ("model calls", f"{self._calls:,}"),
            ("swaps", swaps),
            (
                "largest prompt",
                f"{self._largest:,} of {self._limit:,} ({self._largest_uncompacted:,} uncompacted)",
            ),
            ("prompt tokens", f"{self._sent:,} ({self._uncompacted:,} uncompacted)"),
        ]
        if receivers:
            largest = max(receiver.brief().tokens for receiver in receivers)
            agents = Counter(f"to {receiver.agent!r}" for receiver in receivers)
            lines.append(("handoffs", f"{_counted(agents)}, with briefs of up to {largest:,} tokens"))
        return lines


def _counted(counts: Counter[str]) -> str:
    return f"{counts.total()} ({', '.join(f'{count} {name}' for name, count in counts.most_common())})"
