"""The time to import each library."""

import importlib.util
import subprocess
import sys

from benchmarks.peers.tables import Table, percentile_ms

OURS, THEIRS = "precompact", "langchain.agents"
_TIMED = "import time; began = time.perf_counter(); import {}; print(time.perf_counter() - began)"


def import_times(repeats: int) -> Table:
    modules = [module for module in (OURS, THEIRS) if importlib.util.find_spec(module.split(".")[0])]
    seconds: dict[str, list[float]] = {module: [] for module in modules}
    for module in modules * (repeats + 1):
        seconds[module].append(float(subprocess.check_output([sys.executable, "-c", _TIMED.format(module)])))
    rows = [{"module": module, "p50 ms": percentile_ms(seconds[module][1:], 50)} for module in modules]
    method = f"{repeats} new interpreters each, in turns, after one that compiles the bytecode."
    return Table("Import", method, rows)
