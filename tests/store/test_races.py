import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from precompact_policies.events import Cursor
from precompact_store.connect import connect
from tests.store.helpers import URGENT, events

FORK = multiprocessing.get_context("fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def write(store, writer, count):
    """Appends, and checks that what it is told adds up to the log."""
    cursor = Cursor()
    for counter in range(1, count + 1):
        synced = store.sync("c", cursor, events(counter, writer=str(writer)))
        if synced.missed is not None:
            assert cursor.position + len(synced.missed) + 1 == synced.head.position
        cursor = synced.head


def together(count, work):
    barrier = threading.Barrier(count)
    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(lambda n: (barrier.wait(), work(n))[1], range(count)))


def start(work, *arguments):
    process = FORK.Process(target=work, args=arguments, daemon=True)
    process.start()
    return process


def succeed(processes):
    for process in processes:
        process.join(60)
    return all(process.exitcode == 0 for process in processes)


def test_threads_lose_no_event(store):
    together(64, lambda n: write(store, n, 5))
    assert len({record.hash for record in store.read("c", 1, 999)}) == 320


def test_each_race_has_one_winner(store):
    head = store.sync("c", None, events(1), URGENT).head
    assert sum(together(16, lambda _: store.put("c", "s", b"", expected=0, at=head))) == 1
    assert sum(together(16, lambda _: store.claim(30) is not None)) == 1
    assert sum(together(16, lambda _: store.sync("c", None, events(2)).placed != [None])) == 1
    assert sum(together(16, lambda n: store.hold("g", str(n), 30, limit=1))) == 1
    assert sum(together(16, lambda _: store.delete("c"))) == 1


@pytest.mark.parametrize("attempt", range(3))
def test_processes_create_a_store_at_once(open_store, url, namespace, attempt):
    barrier = FORK.Barrier(6)

    def work(n):
        barrier.wait()
        with closing(connect(url, namespace=namespace, timeout=20)) as store:
            write(store, n, 20)

    assert succeed([start(work, n) for n in range(6)])
    assert open_store(url).listing("c").head.position == 120


def test_forks_while_threads_write(open_store, url):
    store = open_store(url, timeout=20)
    with ThreadPoolExecutor(4) as threads:
        busy = [threads.submit(write, store, f"thread {n}", 100) for n in range(4)]
        assert succeed([start(write, store, n, 20) for n in range(5)])
        for thread in busy:
            thread.result()
    assert store.listing("c").head.position == 500


def test_a_child_outlives_the_connections_of_its_parent(open_store, url):
    store, barrier = open_store(url), FORK.Barrier(2, timeout=30)
    write(store, "parent", 1)

    def work():
        write(store, "before", 5)
        barrier.wait()
        barrier.wait()
        write(store, "after", 5)

    child = start(work)
    barrier.wait()
    store.close()
    barrier.wait()
    assert succeed([child]) and open_store(url).listing("c").head.position == 11


def test_six_hundred_threads_share_few_connections(open_store, url):
    store = open_store(url, timeout=20)
    files = Path("/dev/fd")
    before = len(list(files.iterdir()))
    together(600, lambda n: (store.sync(str(n), None, events(1)), store.read(str(n), 1, 1)))
    assert len(store.conversations(0, 1000)) == 600
    assert len(list(files.iterdir())) - before <= 32
