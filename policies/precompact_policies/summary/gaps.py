"""Marks the stretches of steps that a timeline leaves out."""

from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from precompact_policies.summary.memory import Memory
from precompact_policies.summary.text import short_cost

MORE = "…"
_LONG = 5  # Steps.
_MOST_TOOLS = 3


def marks(memory: Memory, shown: Sequence[int], room: int, *, roomy: bool) -> tuple[dict[int, str], int]:
    """The mark before each step that follows a gap, and their cost. Failures and long gaps come first."""
    failed = sorted(memory.failed_steps)
    gaps = [
        (bisect(failed, after - 1) - bisect(failed, before), (after - before) // 2 - 1, after)
        for before, after in pairwise(shown)
        if after - before > 2
    ]
    found, left = {}, room
    for failures, size, after in sorted(gaps, reverse=True):
        told = failures or (roomy and size >= _LONG)
        for mark in (_account(memory, failures, size, after), MORE) if told else (MORE,):
            if (price := short_cost(mark) + 1) <= left:
                found[after] = mark
                left -= price
                break
    return found, room - left


def _account(memory: Memory, failures: int, size: int, after: int) -> str:
    end = len(memory.tools) - 1 - (memory.last_step - after) // 2
    tools = Counter(filter(None, memory.tools[end - size : end] if end >= size else ()))
    steps, ending = f"step{'s' * (size > 1)} not shown", f"; {failures} failed)" if failures else ")"
    if list(tools.values()) == [size]:
        return f"({size} {next(iter(tools))} {steps}{ending}"
    calls = ", ".join(f"{count} {tool}" for tool, count in tools.most_common(_MOST_TOOLS))
    return f"({size} {steps}{', with ' * bool(calls)}{calls}{ending}"
