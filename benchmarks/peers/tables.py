"""Results as tables, which print as Markdown and save as JSON."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

Row = dict[str, Any]


@dataclass(frozen=True)
class Table:
    title: str
    method: str
    rows: list[Row]

    def markdown(self) -> str:
        columns = list(dict.fromkeys(column for row in self.rows for column in row))
        body = ([shown(row.get(column)) for column in columns] for row in self.rows)
        lines = (f"| {' | '.join(cells)} |" for cells in (columns, ["---"] * len(columns), *body))
        return "\n".join([f"## {self.title}", "", self.method, "", *(lines if self.rows else ()), ""])


def shown(value: Any) -> str:
    if isinstance(value, float) and abs(value) < 100:
        return f"{value:.3g}"
    if isinstance(value, int | float):
        return f"{value:,.0f}"
    return "" if value is None else str(value)


def percentile_ms(seconds: Iterable[float], percent: int) -> float | None:
    """By nearest rank, so it is a time that was measured."""
    ordered = sorted(seconds)
    return 1000 * ordered[math.ceil(len(ordered) * percent / 100) - 1] if ordered else None
