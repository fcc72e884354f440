"""One swap side by side: what became of each message, and of the identifiers in those that left."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from precompact_console.inspection.catalog import Mask
from precompact_policies.pointers import CITATION
from precompact_policies.records import Swap, SwapCause, SwapSource
from precompact_policies.summary.values import Kind, values_in
from precompact_store.sides import Side, Sides

Fate = Literal["kept", "evicted", "excerpted", "replaced", "added"]
SHOWN_CHARACTERS = 2_000  # Of a message that can be recalled.
_READ_CHARACTERS = 1_000_000
_MOST_IDENTIFIERS = 1_000
_IDENTIFIERS = (Kind.ID, Kind.PATH, Kind.URL, Kind.QUANTITY, Kind.SYMBOL)


class SwapRow(Struct):
    number: int
    position: int
    time: float
    source: SwapSource
    cause: SwapCause
    tokens_before: int
    tokens_after: int
    seconds: float
    undone: bool  # By a rewind.

    @classmethod
    def of(cls, swap: Swap, undone: bool = False) -> "SwapRow":
        sizes = (swap.tokens_before, swap.tokens_after)
        return cls(
            swap.number, swap.head.position, swap.time, swap.source, swap.cause, *sizes, swap.seconds, undone
        )


class Shown(Struct):
    role: str
    pointer: str  # Empty for precompact's own text.
    tokens: int
    text: str
    fate: Fate = "kept"
    cut: bool = False


class Identifier(Struct):
    value: str
    kind: str
    pointer: str  # Where it first stood. Empty if only in the earlier summary.


class Identifiers(Struct):
    total: int
    listed: list[Identifier]


class Diff(Struct):
    swap: SwapRow
    before: list[Shown]
    after: list[Shown]
    kept: Identifiers
    dropped: Identifiers
    withheld: int  # Messages left out, as a rewind has removed them since.


def diff_of(sides: Sides, mask: Mask) -> Diff:
    before, after = list(_shown(sides.before, mask)), list(_shown(sides.after, mask))
    _compare(before, after, "evicted", "replaced")
    _compare(after, before, "added", "added")
    remaining = values_in("\n".join(line.text for line in after))
    found: dict[str, tuple[Kind, str]] = {}
    # Messages come before the earlier summary, whose pointers are no identifiers.
    for line in sorted(before, key=lambda line: not line.pointer):
        if line.fate != "kept":
            for value, kind in values_in(line.text if line.pointer else CITATION.sub("", line.text)).items():
                found.setdefault(value, (kind, line.pointer))
    ranked = sorted(
        (item for item in found.items() if item[1][0] in _IDENTIFIERS), key=lambda item: item[1][0]
    )
    kept, dropped = list[Identifier](), list[Identifier]()
    for value, (kind, pointer) in ranked:
        (kept if value in remaining else dropped).append(Identifier(value, kind.name.lower(), pointer))
    for line in (*before, *after):
        if line.pointer and len(line.text) > SHOWN_CHARACTERS:
            line.text, line.cut = line.text[:SHOWN_CHARACTERS], True
    listed = (Identifiers(len(values), values[:_MOST_IDENTIFIERS]) for values in (kept, dropped))
    return Diff(SwapRow.of(sides.swap), before, after, next(listed), next(listed), sides.before.withheld)


def _shown(side: Side, mask: Mask) -> Iterator[Shown]:
    view = side.view
    for line in side.lines:
        reading = view.standing.format.read(line.message)
        text, role = reading.plain(), str(reading.role)
        if not line.sources:
            role = {view.swap.summary.text: "summary", view.standing.opening: "brief"}.get(text, "note")
        pointer = f"m{view.base + line.sources[0]}" if line.sources else ""
        yield Shown(role, pointer, line.tokens, mask(text[:_READ_CHARACTERS]))


def _compare(lines: list[Shown], others: list[Shown], alone: Fate, own_text_alone: Fate) -> None:
    same = {(other.pointer, other.text) for other in others}
    pointers = {other.pointer for other in others}
    for line in lines:
        if (line.pointer, line.text) in same:
            continue
        if not line.pointer:
            line.fate = own_text_alone
        else:
            line.fate = "excerpted" if line.pointer in pointers else alone
