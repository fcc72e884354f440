"""Times a turn over HTTP, and the inspector's page for a long conversation.

    python -m benchmarks.http_api [--redis] [--turns 10000]

A turn appends a tool call and its result, and takes the context. Its time includes the client's own
JSON encoding and parsing. Only turns with a context of 60K to 80K tokens count. Beside each one runs
a request for /health, the least that HTTP costs on this machine at that moment. The text is generated.
"""

import argparse
import contextlib
import json
import statistics
import tempfile
import time
from pathlib import Path

from precompact import Budget, Precompact
from tests.support.api_server import ApiServer
from tests.support.browser import chromium
from tests.support.dialogue import REQUEST
from tests.support.redis_server import RedisServer
from tests.support.story import lookup
from tests.support.workers import WorkerProcess

TIMED_TURNS = 400
PAGE_OPENINGS = 5
_DRAWN_AT = "() => ['.tier', '.line, .empty'].every((s) => document.querySelector(s)) && performance.now()"


def time_turns(server: ApiServer, requests: int) -> None:
    connection, id = server.connect(), f"turns-{requests}"

    def post(operation: str, **fields: object) -> dict:
        body = json.dumps({"conversation": id, **fields}).encode()
        connection.request("POST", f"/v1/{operation}", body, {"Content-Type": "application/json"})
        return json.loads(connection.getresponse().read())

    context = post("context", settings={"budget": {"window": 128_000}}, messages=[REQUEST])
    turns, floors, number = [], [], 0
    while len(turns) < TIMED_TURNS:
        messages, number, began = lookup(number), number + 1, time.perf_counter()
        if requests == 1:
            context = post("context", messages=messages, key=str(number), last=context["ref"])
        else:
            post("append", messages=messages, key=str(number))
            context = post("context", last=context["ref"])
        ended = time.perf_counter()
        connection.request("GET", "/health")
        connection.getresponse().read()
        if 60_000 <= context["tokens"] <= 80_000:
            turns.append((ended - began) * 1000)
            floors.append((time.perf_counter() - ended) * 1000)
    median, deciles = statistics.median(turns), statistics.quantiles(turns, n=10)
    print(
        f"Turn in {requests} request(s): p50 {median:.2f} ms, p10 {deciles[0]:.2f}, p90 {deciles[-1]:.2f}; "
        f"{median / statistics.median(floors):.1f} times /health"
    )


def write_conversation(url: str, id: str, window: int, turns: int) -> None:
    with Precompact(url) as client:
        chat = client.conversation(id, budget=Budget(window=window))
        chat.append(REQUEST)
        for first in range(0, turns, 10):
            chat.append(*map(lookup, range(first, first + 10)))
            chat.context()
        client.settle()


def time_page(server: ApiServer, id: str) -> None:
    """From navigation in a new tab until the curve and the newest swap's first messages are there."""
    seconds = []
    with chromium() as browser:
        for _ in range(PAGE_OPENINGS):
            page = browser.new_page()
            page.goto(f"{server.url}/#/conversation?id={id}", wait_until="commit")
            seconds.append(page.wait_for_function(_DRAWN_AT).json_value() / 1000)
            page.close()
    overview = server.call("/inspector/overview", id)
    print(
        f"Page for {overview['row']['tokens']:,} tokens and {len(overview['swaps'])} swaps ({id}): "
        f"median {statistics.median(seconds):.2f} s, first {seconds[0]:.2f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--redis", action="store_true", help="start Redis and a worker, in place of SQLite")
    parser.add_argument("--turns", type=int, default=10_000, help="for the page; 0 leaves it out")
    parser.add_argument("--windows", type=int, nargs="+", default=[128_000, 16_000], help="for the page")
    arguments = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = f"sqlite:///{folder / 'store.db'}"
        if arguments.redis:
            url = stack.enter_context(RedisServer(folder)).url
            stack.enter_context(WorkerProcess(url))
        server = stack.enter_context(ApiServer(url))
        for requests in (1, 2):
            time_turns(server, requests)
        for window in arguments.windows if arguments.turns else ():
            write_conversation(url, f"window-{window}", window, arguments.turns)
            time_page(server, f"window-{window}")


if __name__ == "__main__":
    main()
