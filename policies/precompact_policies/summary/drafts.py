"""The latest text that the agent put in files. It cannot edit or adapt what it no longer has."""

from precompact_policies.summary.memory import Draft, Memory
from precompact_policies.summary.text import cost, printable, verbatim

_HEADING = "What the agent last wrote, as it was then:"
_SHORTEST, _LONGEST = 120, 4000  # Characters. A shorter one is in its step's line.
_MOST = 12
_STALE = 1.5  # In triggers.


def keep(memory: Memory, step: int, title: str, text: str, *, whole_file: str, is_edit: bool) -> None:
    """A text that is a `whole_file` takes the place of that file's earlier one."""
    drafts = [draft for draft in memory.drafts if not whole_file or draft.whole_file != whole_file]
    if _SHORTEST <= len(text) <= _LONGEST:
        lines = f"{title}:\n{verbatim(printable(text))}"
        drafts.append(Draft(step, memory.clock, memory.time, lines, whole_file, is_edit))
    memory.drafts = drafts[-_MOST:]


def drop(memory: Memory, step: int) -> None:
    memory.drafts = [draft for draft in memory.drafts if draft.step != step]


def price(memory: Memory) -> None:
    """Once for each that outlasts its batch, and not at every swap."""
    for draft in memory.drafts:
        draft.cost = draft.cost or cost(draft.lines) + 1


def fitting(memory: Memory, since: int, room: int) -> tuple[list[str], int]:
    """The newest edit and then the newest of any kind, shown oldest first, and their cost."""
    price(memory)
    offered = [d for d in reversed(memory.drafts) if d.clock > since and memory.age(d.time) < _STALE]
    newest_edit = next((draft for draft in offered if draft.is_edit), None)
    shown, left = {}, room - cost(_HEADING) - 1
    for draft in sorted(offered, key=lambda draft: draft is not newest_edit):
        if draft.cost <= left:
            shown[draft.step] = draft.lines
            left -= draft.cost
    return ([_HEADING, *(shown[step] for step in sorted(shown))], room - left) if shown else ([], 0)
