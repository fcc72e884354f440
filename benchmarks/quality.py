"""Replays recorded runs through the pipeline and scores what the model would have been sent.

    python benchmarks/quality.py RUNS SCORER [--policy NAME ...] [--trigger SHARE ...]

RUNS holds a folder per family, with runs as {"tools", "messages"}. SCORER is a Python file with
`limit_for(run)` and `score(run, contexts)`. "Other half" counts the misses in every second run of a
family. The ranking was developed on the others, but its constants were chosen with both totals in view.
"""

import argparse
import json
import runpy
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table

from precompact import Budget
from precompact.testing import temporary_client

Run = dict[str, Any]
POLICIES = ("tiered", "summarize", "extract", "sliding-window")
COLUMNS = ("needed", "missed", "other half", "cost", "prefix_breaks", "over_limit", "invalid", "goal_lost")


def corpus_arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("runs", type=Path)
    parser.add_argument("scorer", type=runpy.run_path)
    parser.add_argument("--family", nargs="+", help="folders of RUNS to use")
    return parser


def runs_in(folder: Path) -> Iterator[tuple[bool, Run]]:
    """Each run, and whether it is in the other half."""
    for index, path in enumerate(sorted(folder.glob("*.json"))):
        yield index % 2 == 1, json.loads(path.read_bytes())


def contexts_of(run: Run, budget: Budget, policy: str) -> Iterator[list[dict[str, Any]]]:
    """Workers finish between turns, so the outcome does not depend on the machine's speed."""
    with temporary_client() as pc:
        chat = pc.conversation("run", budget=budget, tools=run.get("tools") or None, policy=policy)
        for message in run["messages"]:
            if message["role"] == "assistant":
                pc.settle()
                yield chat.context().messages
            chat.append(message)
        pc.settle()


def family_score(folder: Path, scorer: dict[str, Any], policy: str, trigger: float) -> Counter[str]:
    total: Counter[str] = Counter()
    for is_other, run in runs_in(folder):
        budget = Budget(window=scorer["limit_for"](run), reply=0, trigger=trigger)
        score = scorer["score"](run, contexts_of(run, budget, policy))
        total.update({**score, "other half": score["missed"] if is_other else 0})
    return total


def main() -> None:
    parser = corpus_arguments(__doc__)
    parser.add_argument("--policy", nargs="+", default=POLICIES)
    parser.add_argument("--trigger", nargs="+", type=float, default=(1.0, Budget(window=1000).trigger))
    options = parser.parse_args()
    families = options.family or sorted(path.name for path in options.runs.iterdir() if path.is_dir())
    for policy in options.policy:
        for trigger in options.trigger:
            scores = {
                name: family_score(options.runs / name, options.scorer, policy, trigger) for name in families
            }
            scores["all"] = sum(scores.values(), Counter())
            table = Table("family", *COLUMNS, title=f"{policy}, trigger {trigger:g}")
            for name, score in scores.items():
                table.add_row(name, *(f"{score[column]:,}" for column in COLUMNS))
            Console(width=120).print(table)


if __name__ == "__main__":
    main()
