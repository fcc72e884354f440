"""The outcomes as a table and as JSON."""

import dataclasses
import statistics
from collections.abc import Callable, Sequence
from typing import Any

from rich import box
from rich.table import Table
from rich.text import Text

from precompact_console.evaluation.checks import Checks, Outcome, Share

_HEADINGS = (
    "values\nheld",
    "tasks\ndone",
    "pins\nkept",
    "rules\nkept",
    "calls\nredone",
    "mean\ntokens",
    "peak\ntokens",
    "swaps",
)
MOST_RUNS_SHOWN = 6


def grouped(outcomes: Sequence[Outcome], key: Callable[[Outcome], str]) -> dict[str, list[Outcome]]:
    groups: dict[str, list[Outcome]] = {}
    for outcome in outcomes:
        groups.setdefault(key(outcome), []).append(outcome)
    return groups


def table_of(outcomes: Sequence[Outcome]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
    table.add_column("policy", overflow="fold")
    for heading in _HEADINGS:
        table.add_column(heading, justify="right", no_wrap=True)
    runs = grouped(outcomes, lambda outcome: outcome.run)
    sections = list(runs.items()) if len(runs) <= MOST_RUNS_SHOWN else []
    if len(runs) > 1:
        sections.append((f"all {len(runs)} runs", list(outcomes)))
    for name, section in sections:
        table.add_row(Text(name, style="bold"))
        for policy, group in grouped(section, lambda outcome: outcome.policy).items():
            totals = _totals(group)
            shares = (_percent(Share(**share)) for share in totals.pop("checks").values())
            table.add_row(Text(f"  {policy}"), *shares, *(f"{figure:,}" for figure in totals.values()))
    return table


def json_of(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    policies = grouped(outcomes, lambda outcome: outcome.policy)
    return {
        "policies": {policy: _totals(group) for policy, group in policies.items()},
        "runs": [dataclasses.asdict(outcome) for outcome in outcomes],
    }


def _totals(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    tokens = [size for outcome in outcomes for size in outcome.tokens]
    return {
        "checks": dataclasses.asdict(Checks.pooled([outcome.checks for outcome in outcomes])),
        "mean_tokens": round(statistics.fmean(tokens)),
        "peak_tokens": max(tokens),
        "swaps": sum(len(outcome.swaps) for outcome in outcomes),
    }


def _percent(share: Share) -> str:
    """Only all is 100%, and only none is 0%."""
    if not share.of:
        return "-"
    percent = round(100 * share.count / share.of)
    return f"{min(99, max(1, percent)) if 0 < share.count < share.of else percent}%"
