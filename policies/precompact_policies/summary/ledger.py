"""Enters values into the ledger, each with its label and a weight that grows with use."""

import functools
import re
from collections import Counter
from collections.abc import Collection, Iterable
from enum import Enum
from typing import NamedTuple

from precompact_policies.summary.memory import CHANGED_FILES, READ_FILES, Item, Memory
from precompact_policies.summary.records import Cell, is_short
from precompact_policies.summary.secrets import REDACTED
from precompact_policies.summary.text import one_line, printable, quoted, short_cost
from precompact_policies.summary.values import DEFINES, LONGEST, Kind, labelled, sort_of, values_in


class Voice(Enum):
    """Who wrote a value."""

    USER = "user"
    ACTION = "action"
    CALL = "call"
    AGENT = "agent"
    TOOL = "tool"


class Source(NamedTuple):
    """The result that holds a value."""

    step: int
    tool: str = ""
    acted: bool = False  # The call was no look-up, so its result may not be had again.


# What one mention counts for, by `Kind`: id, path, URL, quantity, symbol, number, term.
# What an agent typed in a call, it tends to type again.
_WEIGHTS = {
    Voice.USER: (40.0, 12.0, 12.0, 10.0, 8.0, 1.0, 0.0),
    Voice.ACTION: (48.0, 6.0, 9.0, 7.0, 6.0, 2.5, 0.5),
    Voice.CALL: (12.0, 6.0, 9.0, 7.0, 6.0, 2.5, 0.5),
    Voice.AGENT: (9.0, 3.0, 4.5, 2.0, 3.0, 0.0, 0.0),
    Voice.TOOL: (3.0, 0.8, 1.5, 0.8, 1.0, 0.2, 0.0),
}
_KIND_LABELS = ("ids", "paths", "links", "figures", "names", "figures", "names")
_LABELLED = 0.3  # Added where the text says what a value is.
_DEFINITION, _ARGUMENT = 2.0, 2.0
_FIELD_ID, _FIELD_FIGURE, _FIELD_STATE, _FIELD_OTHER = 4.6, 2.4, 1.5, 0.2
_CHANGED, _READ = 40.0, 8.0
_UNAVAILABLE = 0.35  # For a row that says so of itself.
_CROWD, _CROWD_OF_ROWS = 40, 8  # Among so many others, each starts to count for less.
_ALIKE = 4  # So many ids of one sort in a text count in full.
_RECEIPT = 8  # The most values in an output that only confirms an action.
_OF_AN_ACTION = 3.0
_HEADLINE = 2.0  # For a record's own ids and sums, against those in its rows.
_MOST_NEW = 1000  # From one text.
_RULED_OUT = re.compile(r"(?:is_?)?(?:available|in_?stock|active|enabled|valid)=false", re.IGNORECASE)
_STATE_FIELD = re.compile(r"(?:\w*[_.])?(?:status|total|amount|balance)|state|name|title", re.IGNORECASE)
_SUM_FIELD = re.compile(r"total|amount|balance|price|cost|sum$", re.IGNORECASE)
_PLAIN = re.compile(r"[^\s{}\[\]“”;→<]+")


def enter_text(
    memory: Memory, text: str, step: int, voice: Voice, source: Source | None = None
) -> dict[str, Kind]:
    found = values_in(text)
    crowding = (1 + len(found) / _CROWD) ** -0.5
    weights = [weight * crowding for weight in _WEIGHTS[voice]]
    items, time, clock = memory.items, memory.time, memory.clock
    new = []
    for value, kind in found.items():
        item = items.get(value)
        if item is None and kind is Kind.QUANTITY:  # People add the currency to a record's price.
            item = items.get(value.lstrip("$€£¥₹").replace(",", ""))
        if item is None:
            new.append((value, kind))
        elif item.clock != clock:
            item.weight += weights[kind]
            item.time, item.clock = time, clock
            if (
                voice in (Voice.CALL, Voice.ACTION) and item.label == "names" and not item.part
            ):  # Fewer lines to pay for.
                item.step = step
    if len(new) > _MOST_NEW:
        best = set(sorted(new, key=lambda pair: -weights[pair[1]])[:_MOST_NEW])
        new = [pair for pair in new if pair in best]
    ids: dict[int, list[Item]] = {}
    for value, kind, label in labelled(text, new):
        weight = weights[kind] * _DEFINITION if label == DEFINES else weights[kind]
        if label:
            weight += _LABELLED * crowding
        elif not weight or (kind is Kind.NUMBER and voice is Voice.TOOL):  # Line numbers, mostly.
            continue
        item = items[value] = Item(
            value, "", short_cost(value), step, label or _KIND_LABELS[kind], weight, time, clock
        )
        if kind is Kind.ID:
            item.sort = sort_of(value, label, source.tool if source else voice.value)
            ids.setdefault(item.sort, []).append(item)
    for alike in ids.values() if source else ():
        receipt = source and source.acted and len(found) <= _RECEIPT and len(alike) == 1
        for item in alike:  # Dozens of one sort in one output are a log's noise.
            item.weight *= _OF_AN_ACTION if receipt else min(1, _ALIKE / len(alike))
            item.lasting = bool(receipt)
    if voice in (Voice.USER, Voice.ACTION):
        for value, kind in found.items():
            if kind is Kind.ID and (item := items.get(value)):
                item.lasting = True
    return found


def enter_arguments(memory: Memory, cells: Iterable[Cell], step: int, voice: Voice) -> None:
    """An argument that is one value goes under its name."""
    values = []
    for cell in cells:
        values.append(cell.value)
        if is_short(cell.value) and cell.value not in memory.items and _kind(cell.value) is not None:
            label = _shown(cell.field or cell.table, 40, quote=False)
            memory.items[cell.value] = Item(
                cell.value, "", short_cost(cell.value), step, label, _ARGUMENT, 0, 0
            )
    enter_text(memory, "\n".join(values), step, voice)


def enter_record(
    memory: Memory, cells: list[Cell], source: Source, replaces: Collection[int], subject: str
) -> None:
    """`replaces` are the steps that returned the same record before. Their fields give way."""
    items, earned, step = memory.items, {}, source.step
    if replaces:
        parts = {_shown(cell.part) or "." for cell in cells}
        stale = [key for key, item in items.items() if item.step in replaces and item.part in parts]
        earned = {key: items.pop(key) for key in stale}
    root = sum(not cell.row for cell in cells)
    rows = Counter(cell.table for cell in cells if not cell.field)
    ruled_out = {
        cell.row for cell in cells if cell.row and _RULED_OUT.fullmatch(f"{cell.field}={cell.value}")
    }
    for cell in cells:
        if not is_short(cell.value) or cell.value == REDACTED:
            continue
        kind = _kind(cell.value)
        item = _item_of(memory, cell, step, subject)
        crowding = (1 + (rows[cell.table] if cell.row else root) / _CROWD_OF_ROWS) ** -0.5
        item.weight, key = _field_weight(cell, kind) * crowding, item.value
        if kind is Kind.ID:
            item.sort = sort_of(cell.value, cell.field or cell.table, source.tool)
        if not cell.row and cell.field == cell.part:
            if kind is Kind.ID:
                item.weight *= _OF_AN_ACTION if source.acted else _HEADLINE
            elif _SUM_FIELD.search(cell.field):
                item.weight *= _HEADLINE
        if cell.row in ruled_out:
            item.weight *= _UNAVAILABLE
        if known := items.get(key):
            known.weight += item.weight
            known.time, known.clock = memory.time, memory.clock
        if known and (known.part or known.step < 0):  # It has its place already.
            key, item.weight = f"{step} {item.row} {item.text}", min(item.weight, _FIELD_OTHER)
        elif kind is None and cell.field:
            key = f"{step} {item.row} {item.text}"
        else:
            known = known or earned.get(key)
            item.weight += known.weight if known else 0
            item.lasting = bool(known and known.lasting)
        items[key] = item
    prose = "\n".join(
        cell.value for cell in cells if not _PLAIN.fullmatch(cell.value) or not is_short(cell.value)
    )
    enter_text(memory, prose, step, Voice.TOOL, source)


def _item_of(memory: Memory, cell: Cell, step: int, subject: str) -> Item:
    text = f"{_shown(cell.field, 40, quote=False)}={_shown(cell.value)}" if cell.field else ""
    row = _shown(cell.row) + (f" {quoted(cell.name, 60)}" if cell.name else "")
    about = cell.name or (cell.field if cell.field[:1].isupper() else "")  # A map from names to ids.
    return Item(
        value=_safe(cell.value),
        text=text,
        cost=short_cost(text or row),
        step=step,
        label=_shown(cell.table, 40, quote=False),
        weight=0,
        time=memory.time,
        clock=memory.clock,
        row=row,
        part=_shown(cell.part) or ".",
        owner=_safe(cell.row) or subject,
        about=_safe(about[:60].lower()),
    )


@functools.lru_cache(maxsize=1 << 13)
def _kind(value: str) -> Kind | None:
    return values_in(value).get(value)


def _safe(text: str) -> str:
    return text if text.isprintable() else printable(text)


def _field_weight(cell: Cell, kind: Kind | None) -> float:
    if kind in (Kind.ID, Kind.PATH, Kind.URL) or (not cell.field and (kind or cell.value.isdigit())):
        return _FIELD_ID
    if kind in (Kind.QUANTITY, Kind.NUMBER) and ":" not in cell.value:  # Times are long, and seldom reused.
        return _FIELD_FIGURE
    if cell.row:
        return _FIELD_OTHER if cell.field else _FIELD_STATE / 2
    return _FIELD_STATE if _STATE_FIELD.fullmatch(cell.field) else _FIELD_OTHER * 2


@functools.lru_cache(maxsize=1 << 12)
def _shown(text: str, size: int = LONGEST, *, quote: bool = True) -> str:
    if not text or (len(text) <= size and text.isprintable() and _PLAIN.fullmatch(text)):
        return text
    return quoted(text, size) if quote else " ".join(_PLAIN.findall(one_line(text, size)))


def enter_file(memory: Memory, path: str, pointer: str, *, changed: bool) -> None:
    path = one_line(path, LONGEST).removeprefix("./")
    known = memory.items.get(path)
    if known and known.step == CHANGED_FILES and not changed:
        return
    text = f"{_shown(path)} [{pointer}]"
    weight = (known.weight if known else 0) + (_CHANGED if changed else _READ)
    step = CHANGED_FILES if changed else READ_FILES
    memory.items[path] = Item(path, text, short_cost(text), step, "", weight, memory.time, memory.clock)
