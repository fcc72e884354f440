"""Lays out steps and their values in order of time, paying for each piece as it is added."""

import re

from precompact_policies.summary import gaps
from precompact_policies.summary.memory import Item, Memory
from precompact_policies.summary.text import short_cost

_FIGURES = re.compile(r"\d[\d,.]*")
_MOST_ALIKE = 3
_BRACES = 2
_PARTIAL_COST = 2

_Rows = dict[str, list[str]]


class Timeline:
    def __init__(self, memory: Memory) -> None:
        self._memory, self._steps = memory, memory.steps
        self.heads: dict[int, str] = {}  # How each step's line starts.
        self._values: dict[int, dict[str, _Rows]] = {}
        self._in_full: set[int] = set()
        self._in_brief: set[int] = set()
        self._arguments: set[str] = set()
        self._wordings: dict[str, int] = {}

    def add_line(self, number: int, line: str, cost: int) -> int:
        """Returns what that cost, on top of the step's title if that shows."""
        price = cost - (short_cost(self.heads[number]) if number in self.heads else 0)
        self.heads[number] = line
        self._in_full.add(number)
        return price

    def add_step(self, number: int, room: int, ending: str = "", *, briefly: bool = False) -> int:
        """Shows a step and its outcome, if `room` allows. Returns what that cost."""
        if number in self._in_full or (briefly and number in self._in_brief):
            return 0
        call, result = self._steps[number], self._steps.get(number + 1)
        head = call.title if briefly else call.line
        outcome = ending or (result.line if result else "")
        heads = self.heads
        price = (number not in heads) + (number + 1 in self._values)
        if head:
            price += short_cost(head) - (short_cost(heads[number]) if number in heads else 0)
        if outcome:
            price += short_cost(outcome) - (short_cost(heads[number + 1]) if number + 1 in heads else 0)
        if price > room:
            return 0
        if head:
            heads[number] = head
        if outcome:
            heads[number + 1] = outcome
        (self._in_brief if briefly else self._in_full).add(number)
        return price

    def add(self, item: Item, room: int) -> int | None:
        """What it cost to show the item with its titles and label, or None if `room` is too small."""
        labels = self._values.get(item.step)
        head = self.heads.get(item.step, self._steps[item.step].title)
        if (not item.row and f" {item.text} " in f"{head} ") if item.part else item.value in head:
            return self._add_title(item.step, room)
        if item.part and item.sort and not item.row:  # An id that a call's line has is not said again.
            if item.value in self._arguments:
                return 0
            if f"({item.value})" in self._steps[item.step - 1].title:
                return self._add_title(item.step - 1, room)
        rows = labels.get(item.label) if labels else None
        if rows and item.text and not item.part and item.text in rows.get("", ()):
            return 0
        if rows and item.label and not (item.part or item.sort) and len(rows.get("", ())) >= _MOST_ALIKE:
            return 0  # More figures under one label could not be told apart.
        wording = _FIGURES.sub("0", item.text) if item.text and not item.step % 2 and not item.sort else ""
        if wording and self._wordings.setdefault(wording, item.step) != item.step:
            return 0  # What is said again and again with other figures shows once.
        price = self._price_in_row(item, rows) if item.row else item.cost
        if rows is None:
            price += short_cost(f"{item.label}:") + bool(labels) if item.label else bool(labels)
            price += self._heading_price(item.step) if labels is None else 0
        if price > room:
            return None
        if rows is None:
            self._show_titles(item.step)
            rows = self._values.setdefault(item.step, {})[item.label] = {}
        texts = rows.setdefault(item.row, [])
        if item.text or not item.row:
            texts.append(item.text or item.value)
        return price

    def _add_title(self, number: int, room: int) -> int | None:
        price = 0 if number in self.heads else self._heading_price(number)
        if price > room:
            return None
        self._show_titles(number)
        return price

    @staticmethod
    def _price_in_row(item: Item, rows: _Rows | None) -> int:
        texts = rows.get(item.row) if rows else None
        price = short_cost(item.row) if texts is None else 0
        return price + item.cost + (0 if texts else _BRACES) if item.text else price

    def _heading_price(self, number: int) -> int:
        if number in self.heads:
            return 1  # The semicolon.
        titles = sum(short_cost(self._steps[n].title) + (not n % 2) for n in self._titles_for(number))
        return titles + (not self._steps[number].title.endswith(("]", "→")))

    def _titles_for(self, number: int) -> list[int]:
        """A result needs its call, and a call its outcome, if the result's title holds that."""
        call, result = number & ~1, self._steps.get(number | 1)
        needed = (
            [call, call + 1]
            if number % 2 or (result and (result.failed or result.title == result.line))
            else [call]
        )
        return [n for n in needed if n not in self.heads]

    def _show_titles(self, number: int) -> None:
        if number not in self.heads:
            self.heads.update((n, self._steps[n].title) for n in self._titles_for(number))
            self._arguments.update(self.heads[number & ~1].partition("(")[2][:-1].split(", "))

    def lines(self, span: tuple[int, int], room: int, *, roomy: bool) -> tuple[list[str], int]:
        """The lines, with the gaps in `span` marked as far as `room` allows, and the cost of those marks."""
        numbers = sorted(self.heads)
        if not numbers:
            return [], 0
        start, end = span
        shown = sorted({*filter(None, span), *(n for n in numbers if start < n < end and not n % 2)})
        marks, spent = gaps.marks(self._memory, shown, room, roomy=roomy)
        partial = self._partial_lists()[: max(0, room - spent) // _PARTIAL_COST]
        for number, label in partial:
            self._values[number][label][gaps.MORE] = []
        lines: list[str] = []
        for number in sorted({*numbers, *marks}):
            if number in marks:
                lines.append(marks[number])
            if number not in self.heads:
                continue
            line = self.heads[number]
            if labels := self._values.get(number):
                groups = "; ".join(_group(label, labels[label]) for label in sorted(labels, key=bool))
                line = line.removesuffix(" ok") if number % 2 else line
                line += f" {groups}" if line.endswith(("]", "→")) else f"; {groups}"
            if number % 2:
                lines[-1] += f" {line}"
            else:
                lines.append(line)
        return lines, spent + _PARTIAL_COST * len(partial)

    def _partial_lists(self) -> list[tuple[int, str]]:
        """The steps and labels that show some of their rows, the newest first."""
        shown = self._values
        if not any(row for labels in shown.values() for rows in labels.values() for row in rows):
            return []
        partial = {
            (item.step, item.label)
            for item in self._memory.items.values()
            if item.row
            and item.step in shown
            and (rows := shown[item.step].get(item.label))
            and item.row not in rows
        }
        return sorted(partial, reverse=True)


def _group(label: str, rows: _Rows) -> str:
    parts = [f"{label}:"] if label else []
    for row, texts in rows.items():
        parts += ([row, "{", *texts, "}"] if texts else [row]) if row else texts
    return " ".join(parts)
