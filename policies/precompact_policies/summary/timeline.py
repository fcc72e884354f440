"""Lays out steps and their values in order of time, paying for each piece as it is added."""

from collections.abc import Iterable

from precompact_policies.summary.memory import CHANGED_FILES, READ_FILES, Item, Memory
from precompact_policies.summary.text import short_cost

_FILE_TITLES = {CHANGED_FILES: "Files changed:", READ_FILES: "Files read:"}
_FILE_TITLE_COST = 4
_BRACES = 2
_MOST_REFUSALS = 30

_Rows = dict[str, list[str]]


class Timeline:
    def __init__(self, memory: Memory) -> None:
        self._steps = memory.steps
        self.heads: dict[int, str] = {}  # How each step's line starts.
        self._values: dict[int, dict[str, _Rows]] = {}
        self._in_full: set[int] = set()
        self._added: set[int] = set()  # Items, by identity.

    def add_line(self, number: int, line: str, cost: int) -> int:
        """Returns what that cost, on top of the step's title if that shows."""
        price = cost - (self._steps[number].title_cost if number in self.heads else 0)
        self.heads[number] = line
        self._in_full.add(number)
        return price

    def add_step(self, number: int, room: int, ending: str = "") -> int:
        """Shows a step and its result in full, if `room` allows. Returns what that cost."""
        if number in self._in_full:
            return 0
        pair = [(n, step) for n in (number, number + 1) if (step := self._steps.get(n)) and step.line]
        price = sum(step.line_cost - (step.title_cost if n in self.heads else 0) for n, step in pair)
        price += (
            (number not in self.heads) + (number + 1 in self._values) + (short_cost(ending) if ending else 0)
        )
        if price > room:
            return 0
        for n, step in pair:
            self.add_line(n, step.line, step.line_cost)
        if ending:
            self.heads[number + 1] = ending
        return price

    def add_items(self, items: Iterable[Item], room: int) -> int:
        """Shows as many as `room` allows, with the titles and labels they need. Returns their cost."""
        left, refusals, values, added = room, 0, self._values, self._added
        for item in items:
            if id(item) in added:
                continue
            labels = values.get(item.step)
            rows = labels.get(item.label) if labels else None
            price = self._price_in_row(item, rows) if item.row else item.cost
            if rows is None:
                price += short_cost(f"{item.label}:") + bool(labels) if item.label else bool(labels)
                price += self._heading_price(item.step) if labels is None else 0
            if price > left:
                if (refusals := refusals + 1) > _MOST_REFUSALS:
                    break
                continue
            left -= price
            added.add(id(item))
            if rows is None:
                rows = self._open(item.step)[item.label] = {}
            texts = rows.setdefault(item.row, [])
            if item.text or not item.row:
                texts.append(item.text or item.value)
        return room - left

    @staticmethod
    def _price_in_row(item: Item, rows: _Rows | None) -> int:
        texts = rows.get(item.row) if rows else None
        price = short_cost(item.row) if texts is None else 0
        return price + item.cost + (0 if texts else _BRACES) if item.text else price

    def _heading_price(self, number: int) -> int:
        if number < 0:
            return _FILE_TITLE_COST
        if number in self.heads:
            return 1  # The semicolon.
        titles = sum(self._steps[n].title_cost + (not n % 2) for n in self._titles_for(number))
        return titles + (not self._steps[number].title.endswith(("]", "→")))

    def _titles_for(self, number: int) -> list[int]:
        """A result needs its call, and a call that failed must not look as if it had worked."""
        call, result = number & ~1, self._steps.get(number | 1)
        needed = [call, call + 1] if number % 2 or (result and result.failed) else [call]
        return [n for n in needed if n not in self.heads]

    def _open(self, number: int) -> dict[str, _Rows]:
        if number < 0:
            self.heads[number] = _FILE_TITLES[number]
        elif number not in self.heads:
            self.heads.update((n, self._steps[n].title) for n in self._titles_for(number))
        return self._values.setdefault(number, {})

    def lines(self) -> tuple[list[str], list[str]]:
        """The file trail, and the timeline itself."""
        files: list[str] = []
        lines: list[str] = []
        for number in sorted(self.heads):
            line = self.heads[number]
            if labels := self._values.get(number):
                groups = "; ".join(_group(label, labels[label]) for label in sorted(labels, key=bool))
                line = line.removesuffix(" ok") if number % 2 else line
                line += f" {groups}" if line.endswith(("]", ":", "→")) else f"; {groups}"
            if number % 2:
                lines[-1] += f" {line}"
            else:
                (files if number < 0 else lines).append(line)
        return files, lines


def _group(label: str, rows: _Rows) -> str:
    parts = [f"{label}:"] if label else []
    for row, texts in rows.items():
        parts += ([row, "{", *texts, "}"] if texts else [row]) if row else texts
    return " ".join(parts)
