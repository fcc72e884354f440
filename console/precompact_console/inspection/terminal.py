"""The inspector's pages as text."""

import textwrap
from collections.abc import Iterable, Iterator
from datetime import datetime

import click

from precompact_console.escaping import escaped, escaped_lines
from precompact_console.inspection.catalog import Row
from precompact_console.inspection.diff import Diff, Identifiers, Shown, SwapRow
from precompact_console.inspection.inspector import Overview

_MARKS = {"kept": " ", "evicted": "-", "replaced": "-", "excerpted": "~", "added": "+"}
_COLOURS = {" ": None, "-": "red", "~": "yellow", "+": "green"}
_PREVIEW = 100
_LISTED = 40


def one_line(text: str) -> str:
    return escaped_lines(" ".join(text.split()))


def listing(rows: Iterable[Row]) -> Iterator[str]:
    yield click.style(f"{'updated':16}  {'tokens':>10}  {'swaps':>5}  id", bold=True)
    for row in rows:
        flag = click.style(f"  FLAGGED: {one_line(row.flags[-1])}", fg="red") if row.flags else ""
        yield f"{_when(row.updated)}  {row.tokens:>10,}  {row.swaps:>5}  {escaped(row.id)}{flag}"


def overview(found: Overview) -> Iterator[str]:
    yield click.style(f"{one_line(found.row.id)}, agent {one_line(found.agent)}", bold=True)
    if others := [agent for agent in found.agents if agent != found.agent]:
        yield f"Other agents (--agent): {one_line(', '.join(others))}"
    for reason in found.row.flags:
        yield click.style(f"FLAGGED: {one_line(reason)}", fg="red")
    yield from map(_heading, found.swaps)
    if not found.swaps:
        yield "No swaps yet."


def diff(found: Diff, full: bool) -> Iterator[str]:
    yield ""
    yield click.style(_heading(found.swap), bold=True)
    for title, lines in (("Before", found.before), ("After", found.after)):
        yield click.style(f"{title}:", bold=True)
        for line in lines:
            yield _line(line, full or (title == "After" and line.fate != "kept"))
    if found.withheld:
        yield f"{found.withheld} message(s) that a rewind has since removed are not shown."
    yield _identifiers("kept", found.kept, full)
    yield _identifiers("dropped", found.dropped, full)


def _heading(swap: SwapRow) -> str:
    sizes = f"{swap.tokens_before:,} -> {swap.tokens_after:,} tokens"
    undone = ", undone by a rewind" if swap.undone else ""
    return f"Swap {swap.number}  {_when(swap.time)}  {sizes} ({swap.cause}, {swap.source}{undone})"


def _line(line: Shown, full: bool) -> str:
    mark = _MARKS[line.fate]
    head = f"{mark} {line.pointer:>6} {line.role:9} {line.tokens:>6,}"
    if full:
        whole = escaped_lines(line.text) + (" ..." if line.cut else "")
        body = textwrap.indent(whole, f"{mark}     ", lambda _: True)
        return click.style(f"{head}\n{body}", fg=_COLOURS[mark])
    text = one_line(line.text)
    return click.style(f"{head}  {text[:_PREVIEW]}{'...' * (len(text) > _PREVIEW)}", fg=_COLOURS[mark])


def _identifiers(title: str, found: Identifiers, full: bool) -> str:
    listed = found.listed if full else found.listed[:_LISTED]
    values = [f"{item.value} [{item.pointer}]" if item.pointer else item.value for item in listed]
    if found.total > len(listed):
        values.append(f"and {found.total - len(listed):,} more")
    return click.style(f"Identifiers {title} ({found.total:,}): ", bold=True) + escaped(", ".join(values))


def _when(time: float) -> str:
    return f"{datetime.fromtimestamp(time):%Y-%m-%d %H:%M}"
