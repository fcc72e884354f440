"""Enters the values of text and calls into the ledger, with weights that grow with use."""

import re
from collections import Counter
from collections.abc import Iterable
from enum import Enum
from operator import countOf
from typing import NamedTuple

from precompact_policies.summary.memory import Item, Memory
from precompact_policies.summary.records import Cell, is_short
from precompact_policies.summary.text import cost, delimited, quoted, short_cost
from precompact_policies.summary.values import (
    DEFINES,
    LINES,
    LONGEST,
    OBSCURE,
    Kind,
    kind_of_whole,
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
    """The call whose result holds a value."""

    tool: str
    acted: bool  # The call was more than a look-up.


# What one mention counts for, by `Kind`: id, path, URL, quantity, symbol, number, term.
# What an agent typed in a call, it tends to type again.
_WEIGHTS = {
    Voice.USER: (40.0, 12.0, 12.0, 10.0, 8.0, 1.0, 0.0),
    Voice.ACTION: (48.0, 6.0, 9.0, 7.0, 6.0, 2.5, 0.5),
    Voice.CALL: (12.0, 6.0, 9.0, 7.0, 6.0, 2.5, 0.5),
    Voice.AGENT: (9.0, 3.0, 4.5, 2.0, 3.0, 0.0, 0.0),
    Voice.REPORT: (12.0, 6.0, 6.0, 5.0, 0.5, 1.0, 0.0),
    Voice.TOOL: (3.0, 1.4, 1.5, 0.8, 1.0, 0.2, 0.0),
}
_LABELLED = 0.3  # Added where the text says what a value is.
_DEFINITION, _ARGUMENT, _SPAN = 2.0, 2.0, 2.0
_CROWD = 40  # Among so many others, each starts to count for less.
_ALIKE = 4  # So many ids of one sort in a text count in full.
_FEW, _STANDS_OUT = 8, 6.0  # In an output with so few values, such as a receipt, a lone id counts so much.
_LISTING = 12  # So many new paths, or names in a bare list, count in full.
# A long text with so few marks of code is a document. Its figures are its findings, and what looks like
# a name in code is a brand, or two words that its extraction ran together.
_FINDING = 3.0
_RUN_TOGETHER = re.compile(r"^(?:[a-z]{2,12}(?:19|20)\d\d\b|\d+(?:[A-Z][a-z]{3,20})+$)")
_DOCUMENT, _CODE_MARKS, _IN_PROSE = 6000, 25, 0.1
_IN_CODE = 0.3  # For a figure in source code.
_FORGIVEN = 0.6  # How far the words around a figure do not count against its rank.
_TRACKED, _UNLIKELY = 5, 0.1  # A link with so many parameters is a page's own bookkeeping, until it is used.
_MOST_NEW = 1000  # From one text.
_LINE_NUMBERS = re.compile(r"\d{1,9}(?:,\d{1,9}p|-\d{1,9})")


def enter_text(
    memory: Memory, text: str, step: int, voice: Voice, source: Source | None = None, *, in_file: bool = False
) -> dict[str, Kind]:
    """What stands `in_file` is no part of the story, and goes in the index."""
    found = values_in(text)
    if not found:
        return found
    crowding = (1 + len(found) / _CROWD) ** -0.5
    weights = [weight * crowding for weight in _WEIGHTS[voice]]
    is_document = source and len(text) > _DOCUMENT and sum(map(text[:_DOCUMENT].count, "_=`/")) < _CODE_MARKS
    if is_document:
        weights[Kind.SYMBOL] *= _IN_PROSE
        weights[Kind.QUANTITY] *= _FINDING
        found = {
            value: kind
            for value, kind in found.items()
            if kind is not Kind.ID or not _RUN_TOGETHER.search(value)
        }
    items, time, clock = memory.items, memory.time, memory.clock
    obscure: list[tuple[Item, Kind, int]] = []
    listed: list[Item] = []
    bare_list = text.count(" ", 0, 2000) < text.count("\n", 0, 2000)
    for value, kind, label, at in labelled(text, _mention(memory, found, weights)):
        weight = weights[kind] * _DEFINITION if label == DEFINES else weights[kind]
        if label:
            weight += _LABELLED * crowding
        elif not weight or (kind is Kind.NUMBER and voice is Voice.TOOL):  # Line numbers, mostly.
            continue
        item = items[value] = Item(value, "", short_cost(value), step, label, weight, time, clock)
        if kind in OBSCURE and label != DEFINES:
            item.loose = in_file
            obscure.append((item, kind, at))
        else:
            item.loose = in_file or not label or label == DEFINES
            if kind is Kind.URL and voice in (Voice.TOOL, Voice.AGENT) and value.count("&") >= _TRACKED:
                item.weight *= _UNLIKELY
            elif kind is Kind.PATH or bare_list:
                listed.append(item)
    if obscure:
        _explain(obscure, text, found, voice, source)
    if source and len(listed) > _LISTING:
        for item in listed:
            item.weight *= (_LISTING / len(listed)) ** 0.5
    if voice in (Voice.USER, Voice.ACTION, Voice.REPORT):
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
            item.weight += weights[Kind.ID if item.names_its_row else kind]
            item.time, item.clock = time, clock
    if len(new) > _MOST_NEW:
        best = set(sorted(new, key=lambda pair: -weights[pair[1]])[:_MOST_NEW])
        return [pair for pair in new if pair in best]
    return new


def _explain(
    obscure: list[tuple[Item, Kind, int]],
    text: str,
    found: dict[str, Kind],
    voice: Voice,
    source: Source | None,
) -> None:
    """Gives new ids and figures their sort and, if they have no label, the words around them."""
    spoken = voice in (Voice.USER, Voice.REPORT)
    code = not spoken and len(found) > _FEW and 2 * countOf(found.values(), Kind.SYMBOL) > len(found)
    forgiven = _FORGIVEN if spoken or (source and not code and len(found) <= _CROWD) else 0
    sorts: dict[int, list[Item]] = {}
    phrase, quoted_to = "", -1
    for item, kind, at in obscure:
        value = item.value
        named = code and kind is Kind.ID and value[0].isalpha()  # A name with digits in it.
        item.loose |= code
        if named:
            item.label = ""
        elif not item.label:
            if at + len(value) > quoted_to:  # Figures that stand together share a phrase.
                phrase = phrase_around(text, value, at)
                quoted_to = at + len(phrase) - phrase.rfind(value)
            item.text = quoted(phrase if value in phrase else value, 2 * LONGEST)
            bare, item.cost = item.cost, cost(item.text)
            item.weight *= ((item.cost + 1) / (bare + 1)) ** forgiven
            if not spoken and (code or kind is not Kind.ID) and not any(map(str.isalpha, item.text)):
                item.weight = 0  # Nothing says what it is. It shows if it comes up again.
        if code and not named:
            item.weight *= _IN_CODE if source else 1
        elif kind is not Kind.NUMBER:
            if kind is Kind.ID:
                item.sort = sort_of(value, item.label, source.tool if source else voice.value)
            sorts.setdefault(item.sort, []).append(item)
    if source:
        _weigh_by_company(sorts.values(), few=len(found) <= _FEW)
    elif voice is Voice.AGENT:
        labels = Counter(item.label for item in sorts.get(0, ()))
        for item in sorts.get(0, ()):  # Of “Price: $90” and “Price: $120”, the label does not say whose.
            item.weight /= labels[item.label] if item.label else 1


def _weigh_by_company(sorts: Iterable[list[Item]], *, few: bool) -> None:
    """An output's only id or figure is its point. Dozens of one sort are a log's noise."""
    for alike in sorts:
        for item in alike:
            item.lasting = few and len(alike) == 1
            item.weight *= _STANDS_OUT if item.lasting else min(1, _ALIKE / len(alike))


def enter_arguments(memory: Memory, cells: Iterable[Cell], step: int, voice: Voice, *, in_file: bool) -> None:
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
        if value not in memory.items and is_short(value) and kind_of_whole(value) is not None:
            label = delimited(cell.field or cell.table, 40, quote=False)
            memory.items[value] = Item(
                value, "", short_cost(value), step, label, _ARGUMENT, 0, 0, loose=in_file
            )
    enter_text(memory, "\n".join(values), step, voice, in_file=in_file)
