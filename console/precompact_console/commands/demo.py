import contextlib

import click
from rich.console import Console

from precompact.testing import temporary_url
from precompact_console import server
from precompact_console.demo import lanes, screen
from precompact_store.urls import public_url
from precompact_worker.settings import load_settings

# No worker of the user's looks here, so none sends the demo's text to a real model.
NAMESPACE = "demo"


@click.command("demo")
@click.option("--url", metavar="URL", help="Keep the run in this store. Default: a throwaway file.")
@click.option("--serve", is_flag=True, help="Then open the inspector on the run's data.")
@click.option("--port", type=click.IntRange(0, 65_535), default=server.DEFAULT_PORT, help="For --serve.")
def command(url: str | None, serve: bool, port: int) -> None:
    """Run a long multi-agent scenario, beside the same run summarized inline."""
    if serve:
        server.require_extra()
    console = Console(highlight=False, markup=False)
    with contextlib.ExitStack() as stack:
        store = url or stack.enter_context(temporary_url())
        with (
            lanes.background_lane(store, NAMESPACE, lanes.SUMMARY_SECONDS) as background,
            lanes.inline_lane(lanes.SUMMARY_SECONDS) as inline,
        ):
            console.print(
                "A triage agent checks damaged orders, fixes the refund service and hands over to billing, "
                f"all within {lanes.BUDGET.limit:,} tokens. It runs twice, side by side: with precompact, "
                "and stopping to summarize inline.\n\n"
                f"The model is scripted and its delays are simulated: {lanes.TURN_SECONDS:g} s for a turn "
                f"and {lanes.SUMMARY_SECONDS:g} s for a summary, in both runs.\n"
            )
            both = (background, inline)
            screen.play_side_by_side(both, lanes.TURN_SECONDS)
        uncompacted = background.outcome.uncompacted[-1]
        console.print(f"Tokens per turn (uncompacted, they would reach {uncompacted:,})")
        if console.encoding.startswith("utf"):
            console.print("\n".join(screen.curves(both)), no_wrap=True)
        console.print()
        console.print(screen.comparison(both))
        if url:
            ids = " and ".join(chat.id for chat in background.performance.conversations)
            console.print(f"\nKept as {ids} at {public_url(url)}, with PRECOMPACT_NAMESPACE={NAMESPACE}.")
        if serve:
            # What the inspector's visitors add is summarized without a model, too.
            settings = load_settings(url=store, namespace=NAMESPACE, payload_url="", summarizer="extractive")
            console.print()
            server.serve(settings, host=server.DEFAULT_HOST, port=port)
