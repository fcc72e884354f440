"""What the demo shows: its lanes as they play, and the comparison at the end."""

import itertools
import statistics
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait

from rich import box
from rich.table import Table

from precompact_console.demo.lanes import Lane
from precompact_console.evaluation.checks import Share
from precompact_console.progress import progress_bars

_LEVELS = "▁▂▃▄▅▆▇█"
_CURVE_WIDTH = 60
_REFRESH_SECONDS = 0.1


def play_side_by_side(lanes: Sequence[Lane], turn_seconds: float) -> None:
    stop = threading.Event()
    with progress_bars() as progress, ThreadPoolExecutor(len(lanes)) as threads:
        bars = [progress.add_task(lane.outcome.run, total=lane.steps, note="") for lane in lanes]
        playing = [threads.submit(lane.play, turn_seconds, stop) for lane in lanes]
        try:
            while True:
                done, running = wait(playing, _REFRESH_SECONDS)
                for future in done:
                    future.result()
                if not running:
                    return
                for bar, lane in zip(bars, lanes, strict=True):
                    progress.update(bar, completed=lane.performance.steps_done, note=_state(lane))
        finally:
            stop.set()


def _state(lane: Lane) -> str:
    tokens = lane.outcome.tokens[-1] if lane.outcome.tokens else 0
    return f"{tokens:>6,} tokens, stalled {sum(lane.stalls):.1f} s"


def curves(lanes: Sequence[Lane]) -> list[str]:
    """Tokens per turn, with the limit as full height. Each mark is the largest of its turns."""
    lines = []
    for lane in lanes:
        tokens, limit = lane.outcome.tokens, lane.outcome.limit
        edges = [len(tokens) * mark // _CURVE_WIDTH for mark in range(_CURVE_WIDTH + 1)]
        peaks = (max(tokens[start:end]) for start, end in itertools.pairwise(edges))
        marks = "".join(_LEVELS[(peak - 1) * len(_LEVELS) // limit] for peak in peaks)
        lines.append(f"{lane.outcome.run:<12}{marks}")
    return lines


def _of(share: Share) -> str:
    return f"{share.count} of {share.of}"


_ROWS: dict[str, Callable[[Lane], str]] = {
    "time stalled": lambda lane: f"{sum(lane.stalls):.2f} s",
    "longest stall": lambda lane: f"{1000 * max(lane.stalls):,.0f} ms",
    "tokens per turn, mean": lambda lane: f"{statistics.fmean(lane.outcome.tokens):,.0f}",
    "tokens per turn, peak": lambda lane: f"{max(lane.outcome.tokens):,}",
    "turns": lambda lane: f"{len(lane.outcome.tokens)}",
    "swaps": lambda lane: f"{len(lane.outcome.swaps)}",
    "summarizer calls": lambda lane: f"{len(lane.summarizer.requests)}",
    "tasks that need an old id, done": lambda lane: _of(lane.outcome.checks.tasks),
}


def comparison(lanes: Sequence[Lane]) -> Table:
    table = Table("", box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for lane in lanes:
        table.add_column(lane.outcome.run, justify="right")
    for number, (label, figure) in enumerate(_ROWS.items()):
        table.add_row(label, *map(figure, lanes), style=None if number else "bold")
    return table
