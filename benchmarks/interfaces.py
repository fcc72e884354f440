"""Times each of the client's calls and the CLI's start, on small, usual and tenfold inputs.

    python -m benchmarks.interfaces [--only SIZE ...] [--json OUT]

Runs are generated, and workers are extractive. Over Redis the worker is a real process.
"""

import argparse
import asyncio
import contextlib
import dataclasses
import itertools
import json
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.peers.contenders import STORES
from benchmarks.peers.players import fresh_store, isolate_environment
from benchmarks.peers.runs import Message, generated_run, turns_of
from benchmarks.peers.tables import Table, percentile_ms, shown
from precompact import AsyncPrecompact, Budget, Precompact
from tests.support.workers import WorkerProcess

# The turns, and the scale of a tool result.
SIZES = {"small": (20, 1), "usual": (500, 1), "10x-turns": (5_000, 1), "10x-messages": (500, 10)}
BUDGET = Budget(window=128_000)
REPEATS = 10
_BULK = 10
_TICK = 0.001
Timings = Iterator[tuple[str, list[float]]]
Turns = Iterator[list[Message]]


def timed(call: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    began = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - began


@contextlib.contextmanager
def served(store: str) -> Iterator[str]:
    with fresh_store(store) as url, WorkerProcess(url) if store == "Redis" else contextlib.nullcontext():
        yield url


def settle(client: Precompact) -> None:
    if not client.settle(300):
        raise SystemExit("the workers did not finish")


def client_timings(url: str, count: int, scale: int) -> Timings:
    turns = (turn.messages for turn in turns_of(generated_run(count + 3 * REPEATS, scale)))
    history: list[Message] = []
    with Precompact(url) as client:
        chat, pointers = client.conversation("run", budget=BUDGET), []
        for _ in range(count // _BULK):
            bulk = list(itertools.chain.from_iterable(itertools.islice(turns, _BULK)))
            history += bulk
            pointers += chat.append(bulk).pointers
            chat.context()
            settle(client)

        def between_turns(take: Callable[[list[Message]], Any]) -> Iterator[float]:
            for messages in itertools.islice(turns, REPEATS):
                history.extend(messages)
                yield timed(take, messages)
                settle(client)

        yield "append + context", list(between_turns(lambda new: (chat.append(new), chat.context())))
        yield "compact, first after append", [timed(chat.compact, history)]
        yield "compact", list(between_turns(lambda _: chat.compact(history)))
        spread = pointers[1 :: len(pointers) // REPEATS]
        yield "recall", [timed(chat.recall, pointer) for pointer in spread]
        yield "recall_page", [timed(chat.recall_page, pointer) for pointer in spread]
        for name, query in (("rare id", "W-7731"), ("common words", "order pending"), ("no match", "zebra")):
            yield f"search, {name}", [timed(chat.search, query) for _ in range(3)]
        handoffs = []
        for _ in range(3):
            handoffs.append(timed(lambda: chat.handoff("billing").context()))
            settle(client)
        yield "handoff + its first context", handoffs
        yield (
            "compact, a whole run at once",
            [timed(client.conversation("new", budget=BUDGET).compact, history)],
        )
        settle(client)
    yield "reopen + context", [reopened(url, lambda chat: chat.context()) for _ in range(3)]
    yield "reopen + compact", [reopened(url, lambda chat: chat.compact(history)) for _ in range(3)]
    yield from asyncio.run(async_timings(url, turns, history)).items()


def reopened(url: str, use: Callable[[Any], Any]) -> float:
    """In a new client, whose own start is not counted."""
    with Precompact(url) as client:
        return timed(lambda: use(client.conversation("run")))


async def async_timings(url: str, turns: Turns, history: list[Message]) -> dict[str, list[float]]:
    found: dict[str, list[float]] = {}

    async def measure(name: str, call: Any) -> None:
        """A ticker's lateness is how long the loop could not run."""
        began, task, stalls = time.perf_counter(), asyncio.ensure_future(call), []
        while not task.done():
            tick = time.perf_counter()
            await asyncio.wait([task], timeout=_TICK)
            stalls.append(max(0, time.perf_counter() - tick - _TICK))
        task.result()
        found.setdefault(f"async {name}", []).append(time.perf_counter() - began)
        found.setdefault(f"async {name}: loop stall", []).append(max(stalls))

    async with AsyncPrecompact(url) as client:
        chat = client.conversation("run")

        async def take(messages: list[Message]) -> None:
            await chat.append(messages)
            await chat.context()

        await measure("reopen + context", chat.context())
        for messages in itertools.islice(turns, REPEATS):
            await measure("append + context", take(messages))
            await client.settle()
        await measure("search", chat.search("order pending"))
        await measure("compact, a whole run", client.conversation("newer", budget=BUDGET).compact(history))
    return found


def client_table(store: str, sizes: list[str]) -> Table:
    rows: dict[str, dict[str, Any]] = {}
    for size in sizes:
        print(f"[{store}, {size}]", file=sys.stderr)
        with served(store) as url:
            for name, seconds in client_timings(url, *SIZES[size]):
                row = rows.setdefault(name, {"call": name})
                row[f"{size} p50"], row[f"{size} max"] = percentile_ms(seconds, 50), 1000 * max(seconds)
    scale = "; ".join(f"{size}: {shown(SIZES[size][0])} turns" for size in sizes)
    method = f"Milliseconds. A turn is about 600 tokens, or ten times that in 10x-messages. {scale}."
    return Table(f"The client, {store}", method, list(rows.values()))


def cli_table(repeats: int = 5) -> Table:
    with tempfile.TemporaryDirectory() as folder:
        tiny = Path(folder, "run.json")
        tiny.write_text(json.dumps(generated_run(3)))
        commands = {
            "python, doing nothing": ["-c", ""],
            "precompact --help": ["-m", "precompact_console", "--help"],
            "precompact replay, 3 turns": ["-m", "precompact_console", "replay", tiny],
        }
        rows = []
        for name, arguments in commands.items():
            seconds = [
                timed(subprocess.check_output, [sys.executable, *arguments]) for _ in range(1 + repeats)
            ]
            rows.append({"command": name, "p50 ms": percentile_ms(seconds[1:], 50)})
    return Table("The command line", f"From start to exit, {repeats} times each, after one more.", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=[*SIZES, "cli"], default=[*SIZES, "cli"])
    parser.add_argument("--store", nargs="+", choices=STORES, default=STORES)
    parser.add_argument("--json", type=Path, metavar="OUT")
    options = parser.parse_args()
    isolate_environment()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that servers are stopped.
    sizes = [size for size in options.only if size in SIZES]
    tables = [client_table(store, sizes) for store in options.store if sizes]
    if "cli" in options.only:
        tables.append(cli_table())
    print("\n".join(table.markdown() for table in tables))
    if options.json:
        options.json.write_text(json.dumps(list(map(dataclasses.asdict, tables)), indent=2))


if __name__ == "__main__":
    main()
