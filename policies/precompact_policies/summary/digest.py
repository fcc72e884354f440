"""Which steps get a line of their own."""

from collections.abc import Collection, Sequence

from precompact_policies.summary import ranking
from precompact_policies.summary.memory import CHANGE, EDIT, REPLY, Memory

_ALIKE = 70  # Characters. Replies that start alike show once.
_LATEST_EDITS = 3  # The file trail stands for the rest.
_SLIGHT = REPLY / 10


def candidates(memory: Memory, since: int, told: Collection[str], thrift: float) -> list[int]:
    """The most telling first. `told` are the pointers of messages that show elsewhere."""
    steps = memory.steps
    best: dict[object, int] = {}
    for n in ranking.telling_steps(memory, thrift):
        if steps[n].clock > since and (n + 1 in steps or steps[n].pointer not in told):
            best.setdefault(n if n + 1 in steps else steps[n].line.partition(" ")[2][:_ALIKE], n)
    return list(best.values())


def changes(memory: Memory, numbers: Sequence[int]) -> list[int]:
    """What was done to the world must show, or it may be done twice."""
    edits = [number for number in numbers if memory.steps[number].weight == EDIT][:_LATEST_EDITS]
    return [number for number in numbers if memory.steps[number].weight >= CHANGE or number in edits]


def has_last_reply(memory: Memory, since: int, told: Collection[str]) -> bool:
    step = memory.steps.get(memory.last_reply)
    return bool(
        step and step.line and step.weight >= _SLIGHT and step.clock > since and step.pointer not in told
    )


def span(memory: Memory, since: int, end: int, told: Collection[str]) -> tuple[int, int]:
    """The steps just before and just after those that a timeline stands for. The first is 0 if unknown."""
    end = end or memory.last_step + 2
    if any(request.step == end - 2 and request.pointer in told for request in memory.requests[-1:]):
        end -= 2
    return 0 if since else memory.goal_step, end
