"""Enters where the agent has been: the trail of files, and the lines that define the names in use."""

import re
from collections import Counter

from precompact_policies.summary.memory import CHANGED_FILES, READ_FILES, WRITTEN_FILES, Item, Memory
from precompact_policies.summary.text import delimited, one_line, short_cost
from precompact_policies.summary.values import DEFINES, LONGEST

_FILE_WEIGHTS = {CHANGED_FILES: 60.0, WRITTEN_FILES: 20.0, READ_FILES: 8.0}
_IN_USE, _PLACE = 3.0, 5.0  # The weight from which a name's line is kept, and the most that it weighs.
_FEW = 4  # Of so few definitions in a listing, all keep their lines.
_LINE_NUMBER = r"^(?:[\w./-]{1,200}?[:-]| {0,8}+)(\d{1,6}+)[:\t-]"
_NUMBERED = re.compile(_LINE_NUMBER, re.MULTILINE)
_DEFINITION = re.compile(
    rf"{_LINE_NUMBER}[ \t]*+(?:(?:export|async|pub) )*+(?:def|class|function|func|fn) (\w+)", re.MULTILINE
)


def enter_definitions(memory: Memory, listing: str, step: int) -> None:
    """The next look at a definition needs its line. The listing's names are in the ledger already."""
    found = _DEFINITION.findall(listing) if _NUMBERED.search(listing, 0, 400) else []
    times = Counter(name for _, name in found)
    for line, name in found:
        if times[name] > 1 or not (known := memory.items.get(name)):
            continue
        place, weight = f"{name}:{line}", min(known.weight, _PLACE)
        if known.step == step and known.label == DEFINES and len(found) <= _FEW:
            known.text, known.cost = place, short_cost(place)
        elif weight >= _IN_USE:
            memory.items[f"{memory.steps[step].source} {name}"] = Item(
                place, "", short_cost(place), step, DEFINES, weight, memory.time, memory.clock, loose=True
            )


def enter_file(memory: Memory, path: str, pointer: str, trail: int) -> None:
    """A file that was read or changed before it is written has been changed, not made."""
    path = one_line(path, LONGEST).removeprefix("./")
    known = memory.items.get(path)
    before = known.step if known and known.step < 0 else 0
    if trail == READ_FILES and before < READ_FILES:
        return
    if before and trail != READ_FILES:
        trail = WRITTEN_FILES if before == WRITTEN_FILES else CHANGED_FILES
    text = f"{delimited(path)} [{pointer}]"
    weight = (known.weight if known else 0) + _FILE_WEIGHTS[trail]
    item = memory.items[path] = Item(
        path, text, short_cost(text), trail, "", weight, memory.time, memory.clock
    )
    item.lasting = trail == CHANGED_FILES
