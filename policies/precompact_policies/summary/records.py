"""Reads JSON and tables as records, so that each value keeps its field and its row."""

import csv
import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from precompact_policies.summary.secrets import REDACTED, is_credential

MOST_CELLS = 1500
_DEEPEST = 8
_LONGEST_FIELD = 80
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, strict=False)  # Numbers stay as written.
_START = re.compile(r'\{\s*"|\[\s*[{\["]')
_ID_FIELD = re.compile(r"(?:^|[_ -])(?i:id|number|no|code|key|sku|ref|uuid|sha|url|link|path)$|[a-z]I[dD]$")
_NAME_FIELDS = ("name", "title", "subject", "Name", "Title")
_CONTAINERS = (
    "options",
    "params",
    "arguments",
    "properties",
    "attributes",
    "data",
    "result",
)  # They say nothing.
_HEADING = re.compile(r"[^\W\d][\w #/().%-]{0,30}")


class Cell(NamedTuple):
    part: str  # The document's top-level field that holds it.
    table: str  # What its row's id is called. Empty outside of rows.
    row: str  # That id.
    name: str  # The row's name or title.
    field: str  # Empty for the id itself.
    value: str


def parse(text: str) -> tuple[Any, str]:
    """The JSON or the table that makes up most of `text`, or None, and the text around it."""
    start = _START.search(text, 0, 200)
    documents, end = list[Any](), start.start() if start else 0
    while start and len(documents) < MOST_CELLS:  # Several make JSON Lines.
        try:
            document, end = _DECODER.raw_decode(text, end)
        except (ValueError, RecursionError):
            break
        documents.append(document)
        if not text.startswith(("\n{", "\r\n{"), end):
            break
        end = text.index("{", end)
    if start and documents and end - start.start() > len(text) // 2:
        return documents if documents[1:] else documents[0], f"{text[: start.start()]}\n{text[end:]}"
    return _table(text)


def _table(text: str) -> tuple[Any, str]:
    lines = text.split("\n", 5)[:5]
    for skipped, line in enumerate(lines[:3]):
        for mark in "|\t,":
            if mark not in line or len(line) > 400:
                continue
            heads = [head.strip() for head in line.strip("| \r").split(mark)]
            if len(heads) > 1 and all(map(_HEADING.fullmatch, heads)) and (mark != "," or ", " not in line):
                rows, rest = _rows(text.splitlines()[skipped + 1 :], heads, mark)
                if len(rows) > max(1, len(rest)):
                    return rows, "\n".join(lines[:skipped] + rest)
    return None, text


def _rows(lines: list[str], heads: list[str], mark: str) -> tuple[list[dict[str, str]], list[str]]:
    rows, rest = [], []
    for line in lines:
        if line.strip("|+-:= "):
            row = next(csv.reader([line.strip("| ")[:20_000]], delimiter=mark))
            if len(row) == len(heads):
                rows.append(dict(zip(heads, map(str.strip, row), strict=True)))
            else:
                rest.append(line)
    return rows, rest


def id_field(record: dict[str, Any], collection: str = "") -> str:
    """The field that identifies `record`, if any: in "items", `item_id` before `product_id`."""
    fields = [
        field
        for field, value in islice(record.items(), 40)
        if _ID_FIELD.search(field) and is_short(value) and not is_credential(field, value)
    ]
    own = (field for field in fields if field == "id" or (collection and field.startswith(collection[:4])))
    return next(own, fields[0] if fields else "")


def names_an_id(field: str) -> bool:
    return bool(_ID_FIELD.search(field))


def name_of(record: dict[str, Any]) -> str:
    return next((record[field] for field in _NAME_FIELDS if isinstance(record.get(field), str)), "")


def is_short(value: Any) -> bool:
    if not isinstance(value, str) or not value or "\n" in value:
        return False
    return len(value) <= _LONGEST_FIELD or (len(value) <= 300 and " " not in value)


def cells(document: Any) -> list[Cell]:
    return list(islice(_walk(document, Cell("", "", "", "", "", ""), 0, listed=False), MOST_CELLS))


def _walk(node: Any, at: Cell, depth: int, *, listed: bool) -> Iterator[Cell]:
    if depth > _DEEPEST or node is None or node == "":
        return
    if isinstance(node, list):
        for member in node:
            yield from _walk(member, at, depth + 1, listed=True)
    elif isinstance(node, dict):
        yield from _walk_record(node, at, depth, listed=listed)
    else:
        value = node if isinstance(node, str) else str(node).lower()
        if is_credential(at.field, value):
            value = REDACTED
        if listed and not at.row and is_short(value):
            yield Cell(at.part, at.field or "listed", value, "", "", value)
        else:
            yield Cell(at.part, at.table, at.row, at.name, at.field or "text", value)


def _walk_record(record: dict[str, Any], at: Cell, depth: int, *, listed: bool) -> Iterator[Cell]:
    key = id_field(record, at.field) if depth else ""
    name = name_of(record)
    identified = len(key) > 4  # Longer than "id" or "code", so it says what it is the id of.
    if listed and not key:
        key = next((f for f, value in record.items() if is_short(value) and not is_credential(f, value)), "")
    if key:
        table = key if identified else f"{at.field.rpartition('.')[2]} {key}".strip()
        at = Cell(at.part, table, record[key], name if name != record[key] else "", "", record[key])
        yield at
    parent = at.field.rpartition(".")[2]
    prefix = f"{parent}." if parent and parent not in _CONTAINERS else ""
    for field, value in record.items():
        if key and (field == key or value == name):
            continue
        keyed_by_id = isinstance(value, dict) and field in value.values()
        inner = at.field if keyed_by_id else field if field.endswith("_id") else prefix + field
        place = Cell(at.part or field, at.table, at.row, at.name, inner, "")
        yield from _walk(value, place, depth + 1, listed=False)
