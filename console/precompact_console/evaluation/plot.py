"""The token curves. Needs the `plot` extra."""

from collections.abc import Sequence
from typing import BinaryIO

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from precompact_console.evaluation.checks import Outcome
from precompact_console.evaluation.report import MOST_RUNS_SHOWN, grouped

_HEIGHT = 1.7  # Of the limit. The uncompacted curve leaves the frame, or the others would lie flat.


def draw(outcomes: Sequence[Outcome], file: BinaryIO, format: str) -> None:
    runs = list(grouped(outcomes, lambda outcome: outcome.run).values())[:MOST_RUNS_SHOWN]
    figure = Figure(figsize=(9, 0.6 + 2.4 * len(runs)), dpi=100, layout="constrained")
    for axes, run in zip(figure.subplots(len(runs), squeeze=False)[:, 0], runs, strict=True):
        _draw_run(axes, run)
    figure.axes[-1].set_xlabel("model call")
    lines = figure.axes[0].get_legend_handles_labels()
    figure.legend(*lines, loc="outside upper center", ncols=6, frameon=False)
    figure.savefig(file, format=format)


def _draw_run(axes: Axes, outcomes: Sequence[Outcome]) -> None:
    first = outcomes[0]
    for outcome in outcomes:
        width, order = (1.8, 3) if outcome is first else (0.9, 2)
        axes.plot(outcome.tokens, label=outcome.policy, linewidth=width, zorder=order)
    axes.plot(first.uncompacted, label="uncompacted", color="0.45", linestyle=":")
    axes.axhline(first.limit, label="limit", color="black", linestyle="--", linewidth=1)
    title = f"{first.run}: {first.uncompacted[-1]:,} tokens by the end, uncompacted"
    axes.set_title(title, loc="left", fontsize="medium", parse_math=False)
    axes.set(ylabel="prompt tokens", ylim=(0, _HEIGHT * first.limit), xmargin=0)
    axes.yaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)
