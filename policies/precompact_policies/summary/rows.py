"""What tells the rows of a record's lists apart."""

import re
from collections import Counter
from collections.abc import Sequence

from precompact_policies.summary.records import MOST_CELLS, Cell

_LONG = 6  # Rows.
_RULED_OUT = re.compile(r"(?:is_?)?(?:available|in_?stock|active|enabled|valid)=false", re.IGNORECASE)
_PRICE_FIELD = re.compile(r"price|cost|fare", re.IGNORECASE)
_NUMBER = re.compile(r"-?\d{1,15}(?:\.\d+)?")


class Rows:
    def __init__(self, cells: Sequence[Cell]) -> None:
        self.sizes = Counter(cell.table for cell in cells if not cell.field)
        fields = [cell for cell in cells if cell.row and cell.field]
        self.statuses = Counter(cell.value for cell in fields if cell.field == "status")
        flags = ((cell.row, f"{cell.field}=false") for cell in fields if cell.value == "false")
        self.ruled_out = {row: flag for row, flag in flags if _RULED_OUT.fullmatch(flag)}
        self.ends = self._ends(fields) if len(cells) < MOST_CELLS else {}  # Or some rows are unread.
        self._described = {cell.row for cell in fields}

    def is_one_of_many(self, cell: Cell) -> bool:
        """Whether it is a nameless row's id in a long list. Nobody can choose it without its fields."""
        is_long = self.sizes[cell.table] >= _LONG
        return is_long and not cell.field and not cell.name and cell.row in self._described

    def _ends(self, fields: Sequence[Cell]) -> dict[Cell, str]:
        """The lowest and the highest price on offer, in each long list that has one price to a row."""
        prices: dict[str, list[Cell]] = {}
        for cell in fields:
            on_offer = self.sizes[cell.table] >= _LONG and cell.row not in self.ruled_out
            if on_offer and _PRICE_FIELD.search(cell.field):
                prices.setdefault(cell.table, []).append(cell)
        ends: dict[Cell, str] = {}
        for cells in prices.values():
            if all(cell.field == cells[0].field and _NUMBER.fullmatch(cell.value) for cell in cells):
                low, high = (end(cells, key=lambda cell: float(cell.value)) for end in (min, max))
                ends |= {low: "lowest", high: "highest"} if low is not high else {}
        return ends
