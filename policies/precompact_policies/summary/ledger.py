"""Enters values into the ledger, and ranks them by use and recency."""

import re
from collections.abc import Collection, Iterable
from enum import Enum
from itertools import islice

from precompact_policies.summary.memory import CHANGED_FILES, READ_FILES, Item, Memory
from precompact_policies.summary.records import Cell, is_short
from precompact_policies.summary.secrets import REDACTED
from precompact_policies.summary.text import one_line, quoted, short_cost
from precompact_policies.summary.values import DEFINES, LONGEST, Kind, labelled, values_in


class Voice(Enum):
    """Who wrote a value, and how much one mention counts. What an agent typed, it types again."""

    USER = 8.0
    CALL = 6.0
    AGENT = 3.0
    TOOL = 1.0


_KIND_WEIGHTS = (3.0, 1.0, 1.5, 1.2, 1.0, 0.4, 0.1)
_KIND_LABELS = ("ids", "paths", "links", "figures", "names", "figures", "names")
_DEFINITION = 2.0
_FIELD_ID, _FIELD_FIGURE, _FIELD_STATE, _FIELD_OTHER = 6.0, 1.5, 1.5, 0.3
_CHANGED, _READ = 40.0, 8.0
_CROWD = 40  # Among this many values in one message, each starts to count for less.
_MOST_NEW = 1000
_FADING = 1.0
_FRESH = 0.5
_STATE_FIELD = re.compile(r"status|state|name|title|total|amount|balance", re.IGNORECASE)
_PLAIN = re.compile(r"[^\s{}\[\]“”;→<]+")


def enter_text(memory: Memory, text: str, step: int, voice: Voice) -> dict[str, Kind]:
    found = values_in(text)
    weight = voice.value / (1 + len(found) / _CROWD) ** 0.5
    items, time, clock = memory.items, memory.time, memory.clock
    new = []
    for value, kind in found.items():
        if (item := items.get(value)) is None:
            new.append((value, kind))
        elif item.clock != clock:
            item.weight += weight * _KIND_WEIGHTS[kind]
            item.time, item.clock = time, clock
            if voice is Voice.CALL and item.label == "names":  # Fewer lines to pay for.
                item.step = step
    if len(new) > _MOST_NEW:
        best = set(sorted(new, key=lambda pair: -_KIND_WEIGHTS[pair[1]])[:_MOST_NEW])
        new = [pair for pair in new if pair in best]
    for value, kind, label in labelled(text, new):
        if label or voice is not Voice.TOOL or kind < Kind.NUMBER or not value.isdigit():  # Line numbers.
            worth = weight * _KIND_WEIGHTS[kind] * (_DEFINITION if label == DEFINES else 1)
            items[value] = Item(
                value, "", short_cost(value), step, label or _KIND_LABELS[kind], worth, time, clock
            )
    return found


def enter_arguments(memory: Memory, cells: Iterable[Cell], step: int) -> None:
    text = "\n".join(
        f"{c.field or c.table}: {c.value}" if _PLAIN.fullmatch(c.value) else c.value for c in cells
    )
    enter_text(memory, text, step, Voice.CALL)


def enter_record(memory: Memory, cells: list[Cell], step: int, replaces: Collection[int]) -> None:
    """`replaces` are the steps that returned the same record before. Their fields give way."""
    items, earned = memory.items, {}
    if replaces:
        parts = {cell.part for cell in cells}
        stale = [key for key, item in items.items() if item.step in replaces and item.part in parts]
        earned = {key: items.pop(key).weight for key in stale}
    crowding = (1 + len(cells) / (4 * _CROWD)) ** -0.5
    for cell in cells:
        if not is_short(cell.value) or cell.value == REDACTED:
            continue
        kind = values_in(cell.value).get(cell.value)
        weight, key = _field_weight(cell, kind) * crowding, cell.value
        known = items.get(key)
        if known:
            known.weight += weight / 4
            known.time, known.clock = memory.time, memory.clock
        if (kind is None and cell.field) or (known and (known.part or known.step < 0)):
            key = f"{step} {cell.row} {cell.field} {cell.value}"
            weight = min(weight, _FIELD_OTHER) if known else weight
        else:
            weight = max(weight + (known.weight if known else 0), earned.get(key, 0))
        text = f"{_shown(cell.field, 40, quote=False)}={_shown(cell.value)}" if cell.field else ""
        row = _shown(cell.row) + (f" {quoted(cell.name, 60)}" if cell.name else "") if cell.row else ""
        cost, label = short_cost(text or row), _shown(cell.table, 40, quote=False)
        value = one_line(cell.value, LONGEST)
        items[one_line(key, 1000) if not key.isascii() else key] = Item(
            value, text, cost, step, label, weight, memory.time, memory.clock, row, _shown(cell.part) or "."
        )
    enter_text(
        memory, "\n".join(cell.value for cell in cells if not _PLAIN.fullmatch(cell.value)), step, Voice.TOOL
    )


def _field_weight(cell: Cell, kind: Kind | None) -> float:
    if not cell.field or kind in (Kind.ID, Kind.PATH, Kind.URL):
        return _FIELD_ID
    if kind in (Kind.QUANTITY, Kind.NUMBER):
        return _FIELD_FIGURE
    return _FIELD_STATE if _STATE_FIELD.search(cell.field) else _FIELD_OTHER * (1 if cell.row else 2)


def _shown(text: str, size: int = LONGEST, *, quote: bool = True) -> str:
    if len(text) <= size and text.isprintable() and _PLAIN.fullmatch(text):
        return text
    return quoted(text, size) if quote and text else " ".join(_PLAIN.findall(one_line(text, size)))


def enter_file(memory: Memory, path: str, pointer: str, *, changed: bool) -> None:
    path = one_line(path, LONGEST).removeprefix("./")
    known = memory.items.get(path)
    if known and known.step == CHANGED_FILES and not changed:
        return
    text = f"{_shown(path)} [{pointer}]"
    weight = (known.weight if known else 0) + (_CHANGED if changed else _READ)
    step = CHANGED_FILES if changed else READ_FILES
    memory.items[path] = Item(path, text, short_cost(text), step, "", weight, memory.time, memory.clock)


def ranked(memory: Memory, items: Iterable[Item]) -> list[Item]:
    """The best use of a token first. Age counts by a power law, so what mattered once fades slowly."""
    soon = memory.time + _FRESH * memory.trigger
    return sorted(items, key=lambda item: (item.cost + 1) * (soon - item.time) ** _FADING / item.weight)


def prune(memory: Memory, most: int) -> None:
    if len(memory.items) > most:
        held = [item for value in memory.awaited if (item := memory.items.get(value))]
        kept = set(map(id, [*held, *islice(ranked(memory, memory.items.values()), most * 4 // 5)]))
        memory.items = {key: item for key, item in memory.items.items() if id(item) in kept}
