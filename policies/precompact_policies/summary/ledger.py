"""Enters values into the ledger, each with its label and a weight that grows with use."""

import functools
import re
from collections import Counter
from collections.abc import Collection, Iterable
from enum import Enum
from typing import NamedTuple

from precompact_policies.summary.memory import CHANGED_FILES, READ_FILES, WRITTEN_FILES, Item, Memory
from precompact_policies.summary.records import Cell, is_short, names_an_id
from precompact_policies.summary.secrets import REDACTED
from precompact_policies.summary.text import cost, one_line, printable, quoted, short_cost
from precompact_policies.summary.values import (
    DEFINES,
    LINES,
    LONGEST,
    OBSCURE,
    Kind,
    labelled,
    phrase_around,
    sort_of,
    values_in,
)


class Voice(Enum):
    """Who wrote a value."""

    USER = "user"
    ACTION = "action"
    CALL = "call"
    AGENT = "agent"
    REPORT = "report"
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
    Voice.REPORT: (12.0, 6.0, 6.0, 5.0, 0.5, 1.0, 0.0),
    Voice.TOOL: (3.0, 0.8, 1.5, 0.8, 1.0, 0.2, 0.0),
}
_FORGIVEN = 0.6
_LABELLED = 0.3  # Added where the text says what a value is.
_DEFINITION, _ARGUMENT, _SPAN = 2.0, 2.0, 2.0
_FIELD_ID, _FIELD_FIGURE, _FIELD_STATE, _FIELD_OTHER = 4.6, 2.4, 1.5, 0.2
_FILE_WEIGHTS = {CHANGED_FILES: 60.0, WRITTEN_FILES: 20.0, READ_FILES: 8.0}
_UNAVAILABLE = 0.35  # For a row that says so of itself.
_CROWD, _CROWD_OF_ROWS = 40, 8  # Among so many others, each starts to count for less.
_ALIKE = 4  # So many ids of one sort in a text count in full.
_FEW = 8  # Values in an output that is about them, such as a receipt.
_STANDS_OUT = 6.0
_OF_AN_ACTION = 5.0
_HEADLINE = 3.5  # For a record's own ids and sums, against those in its rows.
_MOST_NEW = 1000  # From one text.
_RULED_OUT = re.compile(r"(?:is_?)?(?:available|in_?stock|active|enabled|valid)=false", re.IGNORECASE)
_STATE_FIELD = re.compile(r"(?:\w*[_.])?(?:status|total|amount|balance)|state|name|title", re.IGNORECASE)
_SUM_FIELD = re.compile(r"total|amount|balance|price|cost|sum$", re.IGNORECASE)
_LINE_NUMBERS = re.compile(r"\d{1,9},\d{1,9}p")
_PLAIN = re.compile(r"[^\s{}\[\]“”;→<]+")


def enter_text(
    memory: Memory, text: str, step: int, voice: Voice, source: Source | None = None
) -> dict[str, Kind]:
    found = values_in(text)
    if not found:
        return found
    crowding = (1 + len(found) / _CROWD) ** -0.5
    weights = [weight * crowding for weight in _WEIGHTS[voice]]
    items, time, clock = memory.items, memory.time, memory.clock
    new = _mention(memory, found, weights)
    sorts: dict[int, list[Item]] = {}
    phrase, quoted_to = "", -1
    telling = voice in (Voice.USER, Voice.REPORT) or (voice is Voice.TOOL and len(found) <= _CROWD)
    for value, kind, label, at in labelled(text, new):
        weight = weights[kind] * _DEFINITION if label == DEFINES else weights[kind]
        if label:
            weight += _LABELLED * crowding
        elif not weight or (kind is Kind.NUMBER and voice is Voice.TOOL):  # Line numbers, mostly.
            continue
        item = items[value] = Item(value, "", short_cost(value), step, label, weight, time, clock)
        if label or kind not in OBSCURE:
            item.loose = not label or label == DEFINES
        else:
            if at + len(value) > quoted_to:  # Figures that stand together share a phrase.
                phrase = phrase_around(text, value, at)
                quoted_to = at + len(phrase) - phrase.rfind(value)
            _put_in_context(item, phrase if value in phrase else value, _FORGIVEN if telling else 0)
        if kind is Kind.ID:
            item.sort = sort_of(value, label, source.tool if source else voice.value)
        if kind is Kind.ID or kind is Kind.QUANTITY:
            sorts.setdefault(item.sort, []).append(item)
    if source:
        _weigh_by_company(sorts.values(), few=len(found) <= _FEW)
    elif voice is not Voice.AGENT and voice is not Voice.CALL:
        for value, kind in found.items():
            if kind is Kind.ID and (known := items.get(value)):
                known.lasting = True
    return found


def _mention(memory: Memory, found: dict[str, Kind], weights: list[float]) -> list[tuple[str, Kind]]:
    """Counts a use of each known value, and returns the others."""
    known, time, clock, quantity = memory.items.get, memory.time, memory.clock, Kind.QUANTITY
    new = []
    for value, kind in found.items():
        item = known(value)
        if item is None and kind is quantity:  # People add the currency to a record's price.
            item = known(value.lstrip("$€£¥₹").replace(",", ""))
        if item is None:
            new.append((value, kind))
        elif item.clock != clock:
            item.weight += weights[kind]
            item.time, item.clock = time, clock
    if len(new) > _MOST_NEW:
        best = set(sorted(new, key=lambda pair: -weights[pair[1]])[:_MOST_NEW])
        return [pair for pair in new if pair in best]
    return new


def _put_in_context(item: Item, phrase: str, forgiven: float) -> None:
    """`forgiven` is how far the words do not count against the value's rank."""
    item.text = quoted(phrase, 2 * LONGEST)
    bare, item.cost = item.cost, cost(item.text)
    item.weight *= ((item.cost + 1) / (bare + 1)) ** forgiven


def _weigh_by_company(sorts: Iterable[list[Item]], *, few: bool) -> None:
    """An output's only id or figure is its point. Dozens of one sort are a log's noise."""
    for alike in sorts:
        for item in alike:
            item.lasting = few and len(alike) == 1
            item.weight *= _STANDS_OUT if item.lasting else min(1, _ALIKE / len(alike))


def enter_arguments(memory: Memory, cells: Iterable[Cell], step: int, voice: Voice) -> None:
    """An argument that is one value goes under its name."""
    values = []
    for cell in cells:
        value = cell.value
        if cell.field == LINES and _LINE_NUMBERS.fullmatch(value):
            memory.items[f"{step} {LINES}"] = Item(
                value, "", short_cost(value), step, LINES, _SPAN, memory.time, memory.clock, loose=True
            )
            continue
        values.append(value)
        if value not in memory.items and is_short(value) and _kind(value) is not None:
            label = shown(cell.field or cell.table, 40, quote=False)
            memory.items[value] = Item(value, "", short_cost(value), step, label, _ARGUMENT, 0, 0)
    enter_text(memory, "\n".join(values), step, voice)


def enter_record(
    memory: Memory, cells: list[Cell], source: Source, replaces: Collection[int], subject: str
) -> None:
    """`replaces` are the steps that returned the same record before. Their fields give way."""
    items, earned, step = memory.items, {}, source.step
    if replaces:
        parts = {shown(cell.part) or "." for cell in cells}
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
            if kind is Kind.ID and names_an_id(cell.field):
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
    text = f"{shown(cell.field, 40, quote=False)}={shown(cell.value)}" if cell.field else ""
    row = shown(cell.row) + (f" {quoted(cell.name, 60)}" if cell.name else "")
    about = cell.name or (cell.field if cell.field[:1].isupper() else "")  # A map from names to ids.
    return Item(
        value=_safe(cell.value),
        text=text,
        cost=short_cost(text or row),
        step=step,
        label=shown(cell.table, 40, quote=False),
        weight=0,
        time=memory.time,
        clock=memory.clock,
        row=row,
        part=shown(cell.part) or ".",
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
def shown(text: str, size: int = LONGEST, *, quote: bool = True) -> str:
    if not text or (len(text) <= size and text.isprintable() and _PLAIN.fullmatch(text)):
        return text
    return quoted(text, size) if quote else " ".join(_PLAIN.findall(one_line(text, size)))


def enter_file(memory: Memory, path: str, pointer: str, trail: int) -> None:
    """A file that was read or changed before it is written has been changed, not made."""
    path = one_line(path, LONGEST).removeprefix("./")
    known = memory.items.get(path)
    before = known.step if known and known.step < 0 else 0
    if trail == READ_FILES and before < READ_FILES:
        return
    if before == WRITTEN_FILES or (trail == WRITTEN_FILES and before):
        trail = WRITTEN_FILES if before == WRITTEN_FILES else CHANGED_FILES
    text = f"{shown(path)} [{pointer}]"
    weight = (known.weight if known else 0) + _FILE_WEIGHTS[trail]
    item = memory.items[path] = Item(
        path, text, short_cost(text), trail, "", weight, memory.time, memory.clock
    )
    item.lasting = trail == CHANGED_FILES
