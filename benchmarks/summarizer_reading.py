"""Tokens that the model summarizer reads for each token evicted, its prompts and schema included.

    python -m benchmarks.summarizer_reading RUNS [--largest N] [--window TOKENS ...]

RUNS holds runs as {"tools", "messages"}, in folders or not. The real pipeline plays the largest of them
against a scripted server on loopback, which counts what it is sent. "Folded" is the transcript that the
summarizer has read. It exceeds "evicted" by what was read ahead for a swap that the run never reached.
"""

import argparse
import os
from pathlib import Path

from rich.console import Console
from rich.table import Table

from precompact import Budget
from precompact_console.replay.pacing import let_workers_finish, throwaway_client
from precompact_console.replay.playing import Player, open_conversation
from precompact_console.replay.recording import Recording, read_recording
from tests.support.summary_server import SummaryServer

COLUMNS = ("window", "swaps", "calls", "read", "evicted", "read / evicted", "folded", "read / folded")


def figures(recording: Recording, window: int) -> list[str]:
    budget = Budget(window)
    with SummaryServer() as server:
        os.environ.update(server.environment)
        with throwaway_client() as pc:
            player = Player(open_conversation(pc, recording, budget, "tiered"), recording, budget)
            made = player.play(lambda: let_workers_finish(pc))
            swaps = [call.context.swap for call in made if call.context.swap]
            let_workers_finish(pc)
            folded = int(pc._runtime.log.backend.tallies().get("folded_tokens", 0))
    read, evicted = server.prompt_tokens, sum(swap.evicted for swap in swaps)
    counts = (f"{count:,}" for count in (window, len(swaps), server.calls, read))
    return [*counts, *_against(read, evicted), *_against(read, folded)]


def _against(read: int, tokens: int) -> tuple[str, str]:
    return f"{tokens:,}", f"{read / tokens:.2f}" if tokens else "-"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("runs", type=Path)
    parser.add_argument("--largest", type=int, default=5, help="how many runs to play")
    parser.add_argument("--window", nargs="+", type=int, default=(16_000, 32_000))
    options = parser.parse_args()
    table = Table("run", *COLUMNS)
    for path in sorted(options.runs.rglob("*.json"), key=os.path.getsize, reverse=True)[: options.largest]:
        recording = read_recording(path)
        for window in options.window:
            table.add_row(path.stem, *figures(recording, window))
    Console(width=140).print(table)


if __name__ == "__main__":
    main()
