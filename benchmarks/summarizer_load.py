"""What the model summarizer costs a worker that holds hundreds of calls in flight.

The model is scripted and its delay simulated. Run it from the repository's root:
python -m benchmarks.summarizer_load
"""

import argparse
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

from precompact_policies.checking import check
from precompact_policies.notes import Note
from precompact_store.connect import connect
from precompact_worker.settings import Settings
from precompact_worker.summarizers import Summarizer, SummaryRequest, build_summarizer
from tests.support.entries import entry
from tests.support.redis_server import RedisServer


def span() -> SummaryRequest:
    numbers = random.Random(0)

    def line() -> str:
        return f"Parcel P-{numbers.randrange(10**5)} left depot {numbers.randrange(99)} and is on its way."

    entries = []
    for position in range(0, 10, 2):
        entries.append(entry(position, "assistant", line()))
        entries.append(entry(position + 1, "tool", "\n".join(line() for _ in range(45))))
    return SummaryRequest(
        entries, [Note("facts", line(), "", "m0", "tool") for _ in range(40)], "Track parcels"
    )


def measure(summarizer: Summarizer, threads: int, rate: float, seconds: float) -> None:
    request = span()

    def call() -> None:
        check(summarizer.summarize(request).claims, request.entries, request.notes)

    calls = int(rate * seconds)
    began, cpu = time.monotonic(), time.process_time()
    with ThreadPoolExecutor(threads) as pool:
        started = []
        for number in range(calls):
            time.sleep(max(0, began + number / rate - time.monotonic()))
            started.append(pool.submit(call))
        for future in started:
            future.result()
    each = (time.process_time() - cpu) / calls
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{calls} calls of {sum(entry.tokens for entry in request.entries)} tokens, with gate and checking")
    print(f"{each * 1e3:.1f} ms of CPU each, {each * rate:.0%} of a core, {megabytes:.0f} MB at the peak")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=500)
    parser.add_argument("--rate", type=float, default=60, help="calls a second")
    parser.add_argument("--delay", default="8", help="the model's, in seconds")
    parser.add_argument("--seconds", type=float, default=24)
    arguments = parser.parse_args()
    command = [sys.executable, "-m", "tests.support.summary_server", "--delay", arguments.delay]
    with (
        tempfile.TemporaryDirectory() as folder,
        RedisServer(folder) as redis,
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
    ):
        try:
            os.environ.update(OPENAI_BASE_URL=server.stdout.readline().strip(), OPENAI_API_KEY="none")
            summarizer = build_summarizer(Settings(summarizer="model", model="scripted"), connect(redis.url))
            measure(summarizer, arguments.threads, arguments.rate, arguments.seconds)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
