"""Enters a record's values into the ledger, each with its field and its row."""

import re
from collections.abc import Collection

from precompact_policies.summary.ledger import Source, Voice, enter_text
from precompact_policies.summary.memory import Item, Memory
from precompact_policies.summary.records import Cell, is_short, names_an_id
from precompact_policies.summary.rows import Rows
from precompact_policies.summary.secrets import REDACTED
from precompact_policies.summary.text import PLAIN, delimited, printable, quoted, short_cost
from precompact_policies.summary.values import Kind, kind_of_whole, sort_of

_FIELD_ID, _FIELD_FIGURE, _FIELD_STATE, _FIELD_OTHER = 4.6, 2.4, 1.5, 0.2
_FIELD_DATE = 1.0  # For one that says when a record was made, or what it spans.
_HEADLINE = 3.5  # For a record's own ids and sums, against those in its rows.
_OF_AN_ACTION = 5.0  # For the ids that an action returns, which no look-up may bring back.
_UNAVAILABLE = 0.15  # For a row that says so of itself.
_CROWD_OF_ROWS = 8  # Among so many others, each starts to count for less.
_ONE_OF_MANY = 0.2  # For a bare id in a long list.
_RANGE_END = 10.0  # For a list's lowest and highest price.
_FIRST_FIELDS, _LEADING = 6, 2.5  # A record starts with the fields that say what it is.
_OWN_SUM = re.compile(r"total|balance|amount", re.IGNORECASE)
_STATE_FIELD = re.compile(r"(?:\w*[_.])?(?:status|total|amount|balance)|state|name|title", re.IGNORECASE)
_INCIDENTAL_DATE = re.compile(r"(?:creat|updat|modifi|issu)ed?_?(?:at|on|date)$|period|^last_\w+_date$", re.I)
_SUM_FIELD = re.compile(r"total|amount|balance|price|cost|sum$", re.IGNORECASE)
_ROW_NAMING = re.compile(rf"{_SUM_FIELD.pattern}|last_?(?:four|4)", re.IGNORECASE)


def enter_record(
    memory: Memory, cells: list[Cell], step: int, source: Source, replaces: Collection[int], subject: str
) -> None:
    """`replaces` are the steps that returned the same record before. Their fields give way."""
    items, earned = memory.items, {}
    if replaces:
        parts = {delimited(cell.part) or "." for cell in cells}
        stale = [key for key, item in items.items() if item.step in replaces and item.part in parts]
        earned = {key: items.pop(key) for key in stale}
    root, rows = sum(not cell.row for cell in cells), Rows(cells)
    for place, cell in enumerate(cells):
        if not is_short(cell.value) or cell.value == REDACTED:
            continue
        kind = kind_of_whole(cell.value)
        item = _item_of(memory, cell, step, subject)
        if item.text == rows.ruled_out.get(cell.row):
            continue  # It shows with the row's id.
        crowding = (1 + (rows.sizes[cell.table] if cell.row else root) / _CROWD_OF_ROWS) ** -0.5
        item.weight, key = _field_weight(cell, kind) * crowding, item.value
        if kind is Kind.ID:
            item.sort = sort_of(cell.value, cell.field or cell.table, source.tool)
        if cell.row:
            _place_among(rows, item, cell, kind)
        elif cell.field == cell.part:
            item.weight *= _prominence(cell, kind, source)
            if place < _FIRST_FIELDS and kind is not Kind.ID and not source.acted:
                item.weight = max(item.weight, _LEADING)
        if (known := items.get(key)) and not _INCIDENTAL_DATE.search(cell.field):
            known.weight += item.weight
            known.time, known.clock = memory.time, memory.clock
        if known and (known.part or known.step < 0):  # It has its place already.
            key = f"{step} {item.row} {item.text}"
            if not _OWN_SUM.match(cell.field):  # Two bills may come to the same.
                item.weight = min(item.weight, _FIELD_OTHER)
        elif kind is None and cell.field:
            key = f"{step} {item.row} {item.text}"
        else:
            known = known or earned.get(key)
            item.weight += known.weight if known else 0
            item.lasting = bool(known and known.lasting)
        items[key] = item
    prose = "\n".join(
        cell.value for cell in cells if not PLAIN.fullmatch(cell.value) or not is_short(cell.value)
    )
    enter_text(memory, prose, step, Voice.TOOL, source)


def _place_among(rows: Rows, item: Item, cell: Cell, kind: Kind | None) -> None:
    item.names_its_row = kind is not None and bool(_ROW_NAMING.search(cell.field))
    if cell.field == "status" and len(rows.statuses) > 1:  # It tells the rows apart.
        item.weight = _FIELD_STATE * rows.statuses[cell.value] ** -0.5
    elif end := rows.ends.get(cell):
        item.text = f"{end} {item.text}"
        item.weight, item.cost = _RANGE_END, short_cost(item.text)
    elif rows.is_one_of_many(cell):
        item.weight *= _ONE_OF_MANY
    if flag := rows.ruled_out.get(cell.row):
        item.weight *= _UNAVAILABLE
        item.row += f" ({flag})"


def _item_of(memory: Memory, cell: Cell, step: int, subject: str) -> Item:
    text = f"{delimited(cell.field, 40, quote=False)}={delimited(cell.value)}" if cell.field else ""
    row = delimited(cell.row) + (f" {quoted(cell.name, 60)}" if cell.name else "")
    about = cell.name or (cell.field if cell.field[:1].isupper() else "")  # A map from names to ids.
    return Item(
        value=_safe(cell.value),
        text=text,
        cost=short_cost(text or row),
        step=step,
        label=delimited(cell.table, 40, quote=False),
        weight=0,
        time=memory.time,
        clock=memory.clock,
        row=row,
        part=delimited(cell.part) or ".",
        owner=_safe(cell.row) or subject,
        about=_safe(about[:60].lower()),
    )


def _safe(text: str) -> str:
    return text if text.isprintable() else printable(text)


def _field_weight(cell: Cell, kind: Kind | None) -> float:
    if kind in (Kind.ID, Kind.PATH, Kind.URL) or (not cell.field and (kind or cell.value.isdigit())):
        return _FIELD_ID
    # Times are seldom reused, and a row's “750ml” is one option among others.
    is_aside = ":" in cell.value or (cell.row and kind is Kind.NUMBER and cell.value[-1].isalpha())
    if kind in (Kind.QUANTITY, Kind.NUMBER) and not is_aside:
        return _FIELD_DATE if _INCIDENTAL_DATE.search(cell.field) else _FIELD_FIGURE
    if cell.row:
        return _FIELD_OTHER if cell.field else _FIELD_STATE / 2
    return _FIELD_STATE if _STATE_FIELD.fullmatch(cell.field) else _FIELD_OTHER * 2


def _prominence(cell: Cell, kind: Kind | None, source: Source) -> float:
    """Of a top-level field."""
    if kind is Kind.ID and names_an_id(cell.field):
        return _OF_AN_ACTION if source.acted else _HEADLINE
    return _HEADLINE if _SUM_FIELD.search(cell.field) else 1
