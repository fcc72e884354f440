"""How many transcript tokens the extractive worker folds in a second of CPU time."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence

import redis

from benchmarks.peers.contenders import APPENDING, Contender
from benchmarks.peers.players import LIMIT, TRIGGER, fresh_store
from benchmarks.peers.runs import Turn
from benchmarks.peers.tables import Row, Table
from precompact import Budget, Precompact
from precompact_worker.runner import Runner
from precompact_worker.settings import load_settings
from precompact_worker.stores import open_log
from precompact_worker.summarizers import ExtractiveSummarizer

MODES = ("a segment at a time", "backlog")


def throughput(contenders: Sequence[Contender], runs: Sequence[list[Turn]]) -> Table:
    rows = [
        _row(contender, mode, runs) for contender in contenders if contender in APPENDING for mode in MODES
    ]
    method = (
        "The worker's own job loop: claim, read, fold, render, commit and release. CPU time is its thread's "
        "plus the Redis server's, without Celery's handling of wake-ups. It runs after every turn that makes "
        "work due, or once after the whole run has been appended."
    )
    return Table("Worker, extractive", method, rows)


def _row(contender: Contender, mode: str, runs: Sequence[list[Turn]]) -> Row:
    budget, seconds = Budget(window=LIMIT, reply=0, trigger=TRIGGER / LIMIT), 0.0
    with (
        fresh_store(contender.store) as url,
        Precompact(url, workers=False) as client,
        _cpu_clock(url) as cpu,
    ):
        settings = load_settings(url=url)
        log = open_log(settings)
        runner = Runner(log, ExtractiveSummarizer(), settings)
        for number, turns in enumerate(runs):
            chat = client.conversation(f"run-{number}", budget=budget)
            for turn in turns:
                chat.append(turn.messages)
                if mode != "backlog":
                    chat.context()
                if (mode != "backlog" or turn is turns[-1]) and log.backend.is_due(chat.id):
                    began = cpu()
                    runner.work(chat.id)
                    seconds += cpu() - began
        tallies = log.backend.tallies()
        log.backend.close()
    if errors := [name for name in tallies if name.startswith("fold_errors")]:
        raise SystemExit(f"the worker failed: {errors}")
    return {
        "contender": contender.name,
        "mode": mode,
        "folds": int(tallies["folds"]),
        "tokens": int(tallies["folded_tokens"]),
        "CPU s": seconds,
        "tokens a second": tallies["folded_tokens"] / seconds,
    }


@contextlib.contextmanager
def _cpu_clock(url: str) -> Iterator[Callable[[], float]]:
    if not url.startswith("redis"):
        yield time.thread_time
        return
    with redis.Redis.from_url(url) as server:

        def cpu() -> float:
            used = server.info("cpu")
            return time.thread_time() + used["used_cpu_user"] + used["used_cpu_sys"]

        yield cpu
