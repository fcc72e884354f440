import contextlib
import importlib.util
import itertools
import json
from pathlib import Path

import click
from rich.console import Console

from precompact import Budget, ConfigurationError, MalformedMessage, PrecompactError
from precompact_console.evaluation.agents import Agent, ModelAgent, ScriptedAgent
from precompact_console.evaluation.checks import Outcome
from precompact_console.evaluation.pack import PACK
from precompact_console.evaluation.recorded import fitting_budget
from precompact_console.evaluation.report import json_of, table_of
from precompact_console.evaluation.running import Run, evaluate
from precompact_console.progress import progress_bars
from precompact_console.replay.pacing import throwaway_client
from precompact_console.replay.recording import read_recording
from precompact_policies.strategies import policy_names, strategy_named
from precompact_store.files import written_whole
from precompact_worker.plugins import load_plugins
from precompact_worker.settings import load_settings

_PACK_WINDOW = 8_000
_PLOT_FORMATS = ("png", "svg", "pdf")
_OUTPUT = click.Path(dir_okay=False, path_type=Path)


@click.command("eval")
@click.argument("files", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--scenario", "scenarios", multiple=True, type=click.Choice(list(PACK)), help="Default: all.")
@click.option("--policy", "policies", multiple=True, metavar="NAME", help="Default: all. May be repeated.")
@click.option("--window", type=int, help="Default: 8000 for a scenario, and about a third of a recorded run.")
@click.option("--seed", default=0, show_default=True, help="Varies the scenarios.")
@click.option("--json", "json_path", type=_OUTPUT, metavar="OUT.json", help="Write all counts and curves.")
@click.option("--plot", type=_OUTPUT, metavar="OUT.png", help="Draw the token curves: PNG, SVG or PDF.")
def command(
    files: tuple[Path, ...],
    scenarios: tuple[str, ...],
    policies: tuple[str, ...],
    window: int | None,
    seed: int,
    json_path: Path | None,
    plot: Path | None,
) -> None:
    """Compare policies on the bundled scenarios, or on the recorded runs in FILES.

    With PRECOMPACT_MODEL, that model writes the summaries and answers the scenarios' tasks.
    """
    settings = load_settings()
    load_plugins(settings)
    for policy in policies:
        strategy_named(policy)
    plot_format = _plot_format(plot) if plot else ""
    if any(out and out.exists() and out.samefile(file) for out in (json_path, plot) for file in files):
        raise ConfigurationError("an output would overwrite a recording")
    budget = None if window is None else Budget(window)
    scenarios = scenarios or (() if files else tuple(PACK))
    runs = [Run(name, PACK[name](seed), budget or Budget(_PACK_WINDOW)) for name in dict.fromkeys(scenarios)]
    runs += (_recorded(file, budget) for file in dict.fromkeys(files))
    agent = ModelAgent(settings.model) if settings.model and scenarios else ScriptedAgent()
    method = {
        "agent": (settings.model or "scripted") if scenarios else "recorded",
        "summarizer": settings.model if settings.summarizer_name == "model" else settings.summarizer_name,
        "seed": seed,
    }
    with contextlib.ExitStack() as stack:  # Opened first, so that a bad path costs no model calls.
        json_file, plot_file = (out and stack.enter_context(written_whole(out)) for out in (json_path, plot))
        outcomes = _evaluate_all(runs, list(dict.fromkeys(policies or policy_names())), agent)
        if json_file:
            json_file.write(json.dumps({**method, **json_of(outcomes)}).encode() + b"\n")
        if plot_file:
            from precompact_console.evaluation.plot import draw

            draw(outcomes, plot_file, plot_format)
    Console().print(table_of(outcomes))
    click.echo(f"\nAgent: {method['agent']}. Summarizer: {method['summarizer']}.")
    click.echo("Values, pins, rules and calls count from the first swap on. Rules were said, not pinned.")


def _plot_format(path: Path) -> str:
    format = path.suffix.lstrip(".").lower()
    if format not in _PLOT_FORMATS:
        raise ConfigurationError("the plot's name must end in .png, .svg or .pdf")
    if importlib.util.find_spec("matplotlib") is None:
        raise ConfigurationError(
            "--plot needs matplotlib: install precompact with its extra, precompact[plot]"
        )
    return format


def _recorded(file: Path, budget: Budget | None) -> Run:
    recording = read_recording(file)
    if not recording.calls():
        raise MalformedMessage(f"{file}: it holds no assistant message, so there is nothing to check")
    return Run(click.format_filename(file), recording, budget or fitting_budget(recording))


def _evaluate_all(runs: list[Run], policies: list[str], agent: Agent) -> list[Outcome]:
    outcomes = []
    with progress_bars() as progress:
        task = progress.add_task("Evaluating", total=len(runs) * len(policies), note="")
        for run, policy in itertools.product(runs, policies):

            def show(turn: int, label: str = f"{run.name}, {policy}") -> None:
                progress.update(task, note=f"{label}, call {turn}")

            try:
                with throwaway_client() as client:
                    outcomes.append(evaluate(client, run, policy, agent, show))
            except PrecompactError as error:
                raise click.ClickException(f"{type(error).__name__}: {run.name}: {error}") from None
            progress.advance(task)
    return outcomes
