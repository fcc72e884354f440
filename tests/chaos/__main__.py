import argparse
import itertools
import json
import random
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter
from pathlib import Path

from precompact import Precompact
from tests.chaos.agents import Agent
from tests.chaos.audit import check_conversation, check_workers
from tests.chaos.faults import WORKERS, System
from tests.support.workers import wait_until

THREADS = 2
TURN_PAUSE = 0.01


def drive(agents, least_steps, finished, problems):
    for agent in itertools.cycle(agents):
        if finished.is_set() and agent.steps >= least_steps:
            return
        try:
            problems += agent.step()
        except Exception:
            problems.append(f"{agent.id} raised {traceback.format_exc()}")
        time.sleep(TURN_PAUSE)


def run(seed, conversations, faults, pause, least_steps):
    chance, problems, done, finished = random.Random(seed), [], Counter(), threading.Event()
    with tempfile.TemporaryDirectory() as folder, System(Path(folder), chance) as system:
        with Precompact(system.redis.url) as pc:
            log = pc._runtime.log
            wait_until(lambda: len(log.backend.holders("workers")) == WORKERS, 120)
            system.tamper_with_wakeups(pc)
            agents = [Agent(pc, number, seed) for number in range(conversations)]
            threads = [
                threading.Thread(target=drive, args=(agents[share::THREADS], least_steps, finished, problems))
                for share in range(THREADS)
            ]
            for thread in threads:
                thread.start()
            try:
                weights = system.faults()
                for fault in chance.choices(list(weights), list(weights.values()), k=faults):
                    fault()
                    done[fault.__name__] += 1
                    time.sleep(chance.uniform(0, 2 * pause))
                    system.relent()
                system.await_thaws()
            finally:
                finished.set()
                for thread in threads:
                    thread.join()
            system.relent()
            if not pc.settle(90):
                problems.append("work was still due 90 s after the last fault")
            problems += (
                f"{agent.id}: {problem}" for agent in agents for problem in check_conversation(log, agent)
            )
            problems += check_workers(system.worker_output())
            tallies = log.backend.tallies()
    return {
        "seed": seed,
        "faults": done,
        "turns": sum(agent.steps for agent in agents),
        "turns_during_outages": sum(agent.provisional for agent in agents),
        "swaps": Counter(source for agent in agents for source in agent.swaps),
        "folds": tallies.get("folds", 0),
        "summarizer_calls": system.summarizer.calls,
        "problems": problems,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Runs agents on three workers under seeded faults.")
    parser.add_argument("--seed", type=int, default=1, help="fixes the faults and messages, not the timing")
    parser.add_argument("--conversations", type=int, default=200)
    parser.add_argument("--faults", type=int, default=300)
    parser.add_argument("--pause", type=float, default=0.6, help="mean seconds between faults")
    parser.add_argument("--turns", type=int, default=40, help="the fewest for each conversation")
    options = parser.parse_args()
    report = run(options.seed, options.conversations, options.faults, options.pause, options.turns)
    print(
        json.dumps(
            {**report, "problems": len(report["problems"]), "first": report["problems"][:10]}, indent=1
        )
    )
    sys.exit(bool(report["problems"]))
