import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter

from benchmarks.scale.fleet import cpu_seconds, fleet, megabytes
from benchmarks.scale.load import REQUEST, turn
from precompact import Budget, Precompact
from tests.support.redis_server import RedisServer
from tests.support.workers import WorkerProcess, wait_until

BUDGET = Budget(32_000)
TURN_SECONDS = 4
SUMMARIZER_SECONDS = 8
JOINING_TURNS = 10  # The conversations begin over this many turns.


def live(conversations=1_000, swaps_each=5):
    """All conversations go on until the last has had its swaps."""
    with fleet(1, SUMMARIZER_SECONDS) as running:
        chats = [running.pc.conversation(f"live-{number}", budget=BUDGET) for number in range(conversations)]
        swaps, counts, late, turns = [], Counter(), 0.0, []
        for number in range(997):
            turn(number)
        began, step = time.monotonic(), 0
        while len(counts) < conversations or min(counts.values()) < swaps_each:
            for index, chat in enumerate(chats):
                wait = began + (step + index / conversations) * TURN_SECONDS - time.monotonic()
                time.sleep(max(0, wait))
                late, age = max(late, -wait), step - index % JOINING_TURNS
                if age >= 0:
                    messages, started = [REQUEST] * (age == 0) + turn(age + index), time.perf_counter()
                    chat.append(messages)
                    swap = chat.context().swap
                    turns.append(time.perf_counter() - started)
                    if swap:
                        swaps.append(swap)
                        counts[index] += 1
            step += 1
        worker, seconds = running.workers[0].process.pid, time.monotonic() - began
        covered = [swap.evicted_modelled / swap.evicted for swap in swaps]
        return {
            "conversations": conversations,
            "seconds": round(seconds),
            "swaps": len(swaps),
            "sources": Counter(swap.source for swap in swaps),
            "model_written_and_covering_70_percent": round(
                sum(share >= 0.7 for share in covered) / len(swaps), 4
            ),
            "least_coverage": round(min(covered), 2),
            "worker_peak_mb": megabytes(worker, "VmHWM"),
            "worker_cores": round(cpu_seconds(worker) / seconds, 2),
            "turn_median_ms": round(statistics.median(turns) * 1000, 2),
            "latest_turn_seconds": round(late, 2),
        }


def fill(running, conversations, turns):
    for number in range(conversations):
        chat = running.pc.conversation(f"waiting-{number}", budget=BUDGET)
        chat.append(REQUEST, *(turn(number + step) for step in range(turns)))


def workers(delay=2, concurrency=8, seconds=20):
    """Folds a second, with more work waiting than any of the fleets can do."""
    rates = {}
    for size in (1, 2, 4):
        with fleet(size, delay, concurrency=concurrency) as running:
            fill(running, 2 * size * concurrency * seconds // delay, 16)
            time.sleep(delay)
            before = running.backend.tallies().get("folds", 0)
            time.sleep(seconds)
            rates[size] = (running.backend.tallies()["folds"] - before) / seconds
            assert running.backend.backlog().waiting
    return {
        "folds_per_second": rates,
        "against_one": {size: round(rates[size] / rates[1], 2) for size in rates},
    }


def pickup(repeats=3):
    """From the death of a worker in mid-fold until another holds its conversation, with default settings."""
    seconds = []
    for repeat in range(repeats):
        with fleet(2, delay=60) as running:
            fill(running, 1, 16)

            def busy(backend=running.backend):
                beats = map(json.loads, backend.holders("workers").values())
                return {beat["pid"] for beat in beats if beat["busy"]}

            (holder,) = wait_until(busy)
            time.sleep(repeat * 0.8)
            next(worker for worker in running.workers if worker.process.pid == holder).kill()
            died = time.monotonic()
            wait_until(lambda holder=holder: busy() - {holder}, 60)
            seconds.append(round(time.monotonic() - died, 1))
    return {"seconds_until_another_worker_reports_the_job": seconds}


def reopening(url, repeats=40):
    """Over a whole cycle of swaps, since the time follows how full the context is."""
    with Precompact(url) as pc:
        chat, times = pc.conversation("long"), []
        for number in range(repeats):
            chat.append(turn(number))
            chat.context()
            pc.settle()
            with Precompact(url) as fresh:
                started = time.perf_counter()
                fresh.conversation("long").context()
                times.append(time.perf_counter() - started)
    print(json.dumps(round(statistics.median(times) * 1000, 2)))


def longevity(early=1_000, late=100_000):
    with tempfile.TemporaryDirectory() as folder, RedisServer(folder) as redis:
        with WorkerProcess(redis.url), Precompact(redis.url) as pc:
            chat, found = pc.conversation("long", budget=BUDGET), {}
            chat.append(REQUEST)
            for number in range(1, late + 1):
                chat.append(turn(number))
                chat.context()
                if number in (early, late):
                    memory = megabytes(os.getpid(), "VmRSS")
                    pc.settle(600)
                    command = [
                        sys.executable,
                        "-c",
                        f"import {__spec__.name} as m; m.reopening({redis.url!r})",
                    ]
                    found[number] = {
                        "agent_mb": memory,
                        "reopen_ms": json.loads(subprocess.check_output(command)),
                    }
    return {
        **found,
        "ratios": {name: round(found[late][name] / found[early][name], 2) for name in found[late]},
    }


if __name__ == "__main__":
    sections = {section.__name__: section for section in (live, workers, pickup, longevity)}
    parser = argparse.ArgumentParser()
    parser.add_argument("section", choices=sections)
    parser.add_argument(
        "sizes", type=int, nargs="*", help="smaller ones, in the order of the section's arguments"
    )
    options = parser.parse_args()
    print(json.dumps(sections[options.section](*options.sizes), indent=1))
