"""Marks the stretches of steps that a timeline leaves out, and says what failed in them."""

from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from precompact_policies.summary.memory import Memory
from precompact_policies.summary.text import short_cost

MORE = "…"
_LONG = 5  # Steps.
_MOST_TOOLS, _MOST_CAUSES = 3, 3


def marks(memory: Memory, shown: Sequence[int], room: int, *, roomy: bool) -> tuple[dict[int, str], int]:
    """The mark before each step that follows a gap, and their cost.

    Every gap gets a bare mark first. Then those with failures, the newest first, and long ones say more.
    """
    failed = sorted(memory.failed_steps)
    answers = {request.step for request in memory.requests}
    gaps = []
    for before, after in pairwise(shown):
        size = (after - before) // 2 - 1
        # That the agent spoke before the user, or that agents took turns, goes without saying.
        unremarkable = (size == 1 and after in answers) or (size <= 2 and not memory.request.pointer)
        if size and not (unremarkable and not any(_tools(memory, size, after))):
            gaps.append((failed[bisect(failed, before) : bisect(failed, after - 1)], size, after))
    gaps.sort(key=lambda gap: (gap[0][-1:], gap[1]), reverse=True)
    bare = short_cost(MORE) + 1
    found = {after: MORE for _, _, after in gaps[: max(room, 0) // bare]}
    left = room - bare * len(found)
    told = {
        memory.causes[n]: f"like [{memory.steps[n + 1].pointer}]"
        for n in shown
        if n in memory.causes and n + 1 in memory.steps
    }
    for failures, size, after in gaps[: len(found)]:
        if failures or (roomy and size >= _LONG):
            causes = [told.get(cause, cause) for n in reversed(failures) if (cause := memory.causes.get(n))]
            tools = Counter(filter(None, _tools(memory, size, after)))
            for mark in _accounts(tools, size, len(failures), [*dict.fromkeys(causes)]):
                if (price := short_cost(mark) + 1 - bare) <= left:
                    found[after], left = mark, left - price
                    break
    return found, room - left


def _tools(memory: Memory, size: int, after: int) -> list[str]:
    end = len(memory.tools) - 1 - (memory.last_step - after) // 2
    return memory.tools[end - size : end] if end >= size else []


def _accounts(tools: Counter[str], size: int, failures: int, causes: list[str]) -> Iterator[str]:
    """From the fullest to the shortest."""
    steps = f"step{'s' * (size > 1)} not shown"
    for most in range(min(len(causes), _MOST_CAUSES), 0, -1):
        counts = f"{size} failed {steps}" if size == failures else f"{size} {steps}; {failures} failed"
        yield f"({counts}: {', '.join(causes[:most][::-1])})"
    ending = f"; {failures} failed)" if failures else ")"
    if list(tools.values()) == [size]:
        yield f"({size} {next(iter(tools))} {steps}{ending}"
    else:
        calls = ", ".join(f"{count} {tool}" for tool, count in tools.most_common(_MOST_TOOLS))
        yield f"({size} {steps}{', with ' * bool(calls)}{calls}{ending}"
