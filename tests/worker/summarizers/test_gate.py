"""Each worker here is a process of its own, and all of them share one real Redis."""

import multiprocessing
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from precompact_policies.errors import SummarizerError
from precompact_store.connect import connect
from precompact_worker.settings import Settings
from precompact_worker.summarizers import SummaryRequest, build_summarizer
from precompact_worker.summarizers.gate import FAILURES_TO_TRIP
from tests.support.entries import entry
from tests.support.redis_server import RedisServer

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
REQUEST = SummaryRequest([entry(1, "tool", "It works.")], [], "")
FORK = multiprocessing.get_context("fork")


def outcome(summarizer):
    try:
        summarizer.summarize(REQUEST)
    except SummarizerError as error:
        return error.kind
    return "ok"


def work(url, settings, threads):
    summarizer = build_summarizer(settings, connect(url, namespace=settings.namespace))
    with ThreadPoolExecutor(threads) as pool:
        return Counter(pool.map(outcome, [summarizer] * threads))


@pytest.fixture
def fleet(server, shared_redis, namespace):
    def run(processes=1, threads=1, **settings):
        job = (shared_redis.url, Settings(namespace=namespace, **settings), threads)
        with FORK.Pool(processes) as pool:
            return sum(pool.starmap(work, [job] * processes, chunksize=1), Counter())

    return run


def test_the_concurrency_limit_is_shared(server, fleet):
    server.delay = 0.15
    assert fleet(3, 4, summarizer_concurrency=3, summarizer_wait=60) == {"ok": 12}
    assert 2 <= server.peak <= 3


def test_the_rate_limit_is_shared(server, fleet):
    assert fleet(3, 4, summarizer_rpm=5, summarizer_wait=0.1) == {"ok": 5, "throttled": 7}
    assert server.calls == 5


def test_a_429_pauses_every_worker(server, fleet):
    server.retry_after = 100
    server.next_modes.append("429")
    assert fleet() + fleet(2, 3) == {"paused": 7}
    assert server.calls == 1


def test_a_short_pause_is_waited_out(server, fleet):
    server.retry_after = 0.7
    server.next_modes.append("429")
    began = time.monotonic()
    assert fleet() == {"ok": 1}
    assert time.monotonic() - began > 0.7


def test_a_dead_provider_is_left_alone(server, fleet):
    server.mode = "unauthorized"
    assert fleet(1, FAILURES_TO_TRIP, summarizer_cooldown=100) == {"auth": FAILURES_TO_TRIP}
    assert fleet(2, 3) == {"breaker_open": 6}
    assert server.calls == FAILURES_TO_TRIP


def test_one_probe_at_a_time_finds_that_it_is_back(server, fleet):
    server.mode = "unauthorized"
    fleet(1, FAILURES_TO_TRIP, summarizer_cooldown=0.05)
    time.sleep(0.1)
    assert fleet(2, 3, summarizer_cooldown=1.5) == {"auth": 1, "breaker_open": 5}
    server.mode = "honest"
    time.sleep(1.5)
    assert fleet() + fleet(2, 3) == {"ok": 7}


def test_scattered_failures_and_poor_answers_do_not_trip_it(server, build):
    server.next_modes.extend(["html", "html", "honest"] * 4 + ["nonsense"] * 6)
    summarizer = build()
    assert Counter(outcome(summarizer) for _ in range(19)) == {"not_a_completion": 8, "invalid": 6, "ok": 5}


def test_a_killed_workers_permit_lapses(server, fleet, shared_redis, namespace):
    server.next_modes.append("hang")
    settings = Settings(namespace=namespace, summarizer_concurrency=1, summarizer_timeout=1)
    victim = FORK.Process(target=work, args=(shared_redis.url, settings, 1))
    victim.start()
    while not server.calls:
        time.sleep(0.01)
    victim.kill()
    victim.join()
    assert fleet(summarizer_concurrency=1) == {"ok": 1}


def test_without_the_store_no_call_is_made(server, tmp_path):
    with RedisServer(tmp_path) as redis:
        summarizer = build_summarizer(Settings(), connect(redis.url))
    assert (outcome(summarizer), server.calls) == ("store", 0)
