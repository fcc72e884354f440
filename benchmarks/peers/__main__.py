"""Measures precompact beside its peers, and prints the tables as Markdown.

The harness needs a venv of its own:
    python -m venv .tools/harness && .tools/harness/bin/pip install --upgrade pip
    .tools/harness/bin/pip install --group bench-harness
"""

import argparse
import dataclasses
import json
import os
import platform
import runpy
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.peers.contenders import EVERYONE
from benchmarks.peers.growth import growth
from benchmarks.peers.imports import import_times
from benchmarks.peers.players import isolate_environment
from benchmarks.peers.recall import missed_and_cost
from benchmarks.peers.runs import families_in, generated_run, turns_of
from benchmarks.peers.swaps import swap_times
from benchmarks.peers.tables import Table
from benchmarks.peers.targets import targets
from benchmarks.peers.turns import time_per_turn, time_stalled
from benchmarks.peers.worker import throughput

SECTIONS = ("import", "worker", "turns", "swaps", "growth", "stalled", "missed")
_SLOW = ("growth", "stalled", "missed")
_QUICK_TURNS = 200


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.peers",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--corpus", type=Path, help="a folder per family of runs; interactive/ is timed. Default: generated")
    add("--scorer", type=Path, help="a Python file with score, limit_for, tokens and tool_tokens")
    add("--json", type=Path, metavar="OUT", help="also save the tables here")
    add("--only", nargs="+", action="extend", choices=SECTIONS, help="run these sections")
    add("--match", nargs="+", default=[""], metavar="TEXT", help="run the contenders with TEXT in their name")
    add("--quick", action="store_true", help=f"fewer turns and repeats; skips {', '.join(_SLOW)}")
    add("--pace", type=float, default=2.0, metavar="SECONDS", help="the agent's model call, for stalled (2)")
    return parser


def main() -> None:
    parser = _parser()
    options = parser.parse_args()
    families = families_in(options.corpus) if options.corpus else {"interactive": [generated_run(600)]}
    if "interactive" not in families:
        parser.error(f"{options.corpus} has no interactive/*.json")
    if options.scorer and not options.scorer.is_file():
        parser.error(f"{options.scorer} is not a file")
    wanted = [one for one in EVERYONE if any(text in one.name for text in options.match)]
    if not (contenders := [contender for contender in wanted if contender.is_installed]):
        parser.error("no installed contender matches")
    isolate_environment()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that servers are stopped.
    runs = [turns_of(run) for run in families["interactive"]]
    paced = [runs[0][:_QUICK_TURNS]] if options.quick else runs
    measures: dict[str, Callable[[], Table]] = {
        "import": lambda: import_times(3 if options.quick else 7),
        "worker": lambda: throughput(contenders, runs),
        "turns": lambda: time_per_turn(contenders, paced),
        "swaps": lambda: swap_times(contenders, runs, 10 if options.quick else 100),
        "growth": lambda: growth(contenders),
        "stalled": lambda: time_stalled(contenders, paced, options.pace),
        "missed": lambda: missed_and_cost(contenders, families, runpy.run_path(str(options.scorer))),
    }
    sections = options.only or [name for name in SECTIONS if not (options.quick and name in _SLOW)]
    notes = [
        f"{len(runs)} {'recorded' if options.corpus else 'generated'} long run(s) of "
        f"{sum(turn.tokens for turns in runs for turn in turns):,} tokens in all. Python "
        f"{platform.python_version()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f} at the start.",
        *(f"Not installed: {one.name}." for one in wanted if one not in contenders),
    ]
    if "missed" in sections and not options.scorer:
        sections.remove("missed")
        notes.append("Needed values and prompt cost were not measured: pass --scorer.")
    print("# precompact beside its peers", *notes, "", sep="\n\n", end="", flush=True)

    tables: dict[str, Table] = {}
    for name in sections:
        began = time.monotonic()
        tables[name] = measures[name]()
        print(tables[name].markdown(), flush=True)
        print(f"[{name} took {time.monotonic() - began:.0f} s]", file=sys.stderr)
    tables["targets"] = verdicts = targets(tables)
    if options.only or options.quick:
        verdicts.rows[:] = [row for row in verdicts.rows if row["ratio"] is not None]
    print(verdicts.markdown())
    if options.json:
        saved = {name: dataclasses.asdict(table) for name, table in tables.items()}
        options.json.write_text(json.dumps({"notes": notes, **saved}, indent=2))


if __name__ == "__main__":
    main()
