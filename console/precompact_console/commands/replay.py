import contextlib
import math
import time
from pathlib import Path

import click

from precompact import Budget, Precompact
from precompact_console.commands import options
from precompact_console.progress import progress_bars
from precompact_console.replay import pacing
from precompact_console.replay.playing import Player, open_conversation
from precompact_console.replay.recording import read_recording
from precompact_console.replay.result import Totals, context_line
from precompact_policies.formats import FORMATS
from precompact_store.files import written_whole
from precompact_worker.settings import load_settings


@click.command("replay")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--window", type=int, default=128_000, show_default=True, help="The model's context window.")
@click.option("--reply", type=int, help="Tokens kept free for the reply. Default: an eighth of the window.")
@click.option("--trigger", default=0.7, show_default=True, help="The share of the budget that trips a swap.")
@click.option("--policy", default="tiered", show_default=True)
@click.option("--format", type=click.Choice(list(FORMATS)), help="Default: detected.")
@options.url
@click.option(
    "--contexts",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="OUT.jsonl",
    help="Write the context of each model call, one on a line.",
)
@click.option(
    "--pace",
    type=click.FloatRange(0, 3_600),
    metavar="SECONDS",
    help="Take this long over each turn, and do not wait for the workers.",
)
def command(
    file: Path,
    window: int,
    reply: int | None,
    trigger: float,
    policy: str,
    format: str | None,
    url: str | None,
    contexts: Path | None,
    pace: float | None,
) -> None:
    """Feed a recorded run through the real pipeline.

    FILE holds a JSON list of messages, an object with `messages` or `input`, or JSON Lines.
    With no URL, the store is a throwaway file.
    """
    if pace is not None and math.isnan(pace):
        raise click.BadParameter("it must be a number of seconds.", param_hint="--pace")
    if contexts and contexts.exists() and contexts.samefile(file):
        raise click.BadParameter("it would overwrite the recording.", param_hint="--contexts")
    budget, settings = Budget(window, reply, trigger), load_settings(url=url or None)
    recording, totals = read_recording(file, format), Totals(budget.limit)
    with contextlib.ExitStack() as stack:
        output = stack.enter_context(written_whole(contexts)) if contexts else None
        client = stack.enter_context(Precompact(settings.url) if settings.url else pacing.throwaway_client())
        chat = open_conversation(client, recording, budget, policy)
        if pace is None:
            pacing.require_workers(settings)
        elif not pacing.has_workers(settings):
            click.echo("No worker is running, so the agent will build each summary itself.", err=True)
        if settings.url:
            _show("conversation", chat.id)

        def between_turns() -> None:
            if pace is None:
                pacing.let_workers_finish(client, lambda: pacing.require_workers(settings))
            else:
                time.sleep(pace)

        player = Player(chat, recording, budget)
        with progress_bars() as progress:
            task = progress.add_task("Replaying", total=len(recording.calls()), note="")
            for call in player.play(between_turns):
                totals.add(call)
                if output:
                    output.write(context_line(call))
                note = f"{call.context.tokens:,} tokens, {totals.swaps.total()} swaps"
                progress.update(task, advance=1, note=note)
        lines = totals.lines(player.receivers)
    for label, text in [("messages", f"{len(recording.messages):,} ({recording.format})"), *lines]:
        _show(label, text)


def _show(label: str, text: str) -> None:
    click.echo(f"{label:<16}{text}")
