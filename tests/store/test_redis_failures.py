import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from precompact_policies.errors import StoreBehind, StoreError, StoreUnavailable
from precompact_store.backend import Outgoing
from precompact_store.connect import connect
from precompact_store.names import key_prefix
from tests.store.helpers import URGENT, command, contents, events
from tests.support.redis_server import RedisServer


@pytest.fixture
def url(server):
    return server.url


def test_a_restart_and_a_script_flush_are_no_outage(open_store, tmp_path):
    with RedisServer(tmp_path, "--appendonly", "yes", "--appendfsync", "always") as server:
        store = open_store(server.url)
        head = store.sync("c", None, events(1)).head
        server.kill()
        server.start()
        head = store.sync("c", head, events(2)).head
        command(server, "SCRIPT", "FLUSH")
        assert store.sync("c", head, events(3)).head.position == 3
        assert store.problems() == []


def test_an_emptied_store_stays_behind(store, server):
    head = store.sync("c", None, events(1)).head
    command(server, "FLUSHALL")
    for change in (lambda: None, lambda: store.sync("c", None, events(1)), lambda: store.delete("c")):
        change()
        with pytest.raises(StoreBehind):
            store.sync("c", head, events(2))


def test_a_lost_tail_is_behind_until_the_events_are_sent_again(store, server):
    kept = store.sync("c", None, events(1)).head
    command(server, "SAVE")
    lost = store.sync("c", kept, events(2, 3)).head
    lost_whole = store.sync("new", None, events(1)).head
    server.kill()
    server.start()
    for name, cursor in [("c", lost), ("new", lost_whole)]:
        with pytest.raises(StoreBehind):
            store.sync(name, cursor)
    assert store.sync("c", kept, events(2, 3)).head == lost
    assert store.sync("new", None, events(1)).head == lost_whole


def test_a_frozen_server_fails_a_crowd_without_a_try_for_each(open_store, server):
    store = open_store(server.url, timeout=0.5)
    head = store.sync("c", None, events(1)).head
    before = command(server, "INFO")["total_connections_received"]
    server.freeze()
    with ThreadPoolExecutor(200) as threads:
        calls = [threads.submit(store.sync, "c", head) for _ in range(200)]
    server.thaw()
    assert all(isinstance(call.exception(), StoreUnavailable) for call in calls)
    assert store.counter("c", "w") == 1  # No late reply is taken for this one.
    assert command(server, "INFO")["total_connections_received"] - before < 150


def test_a_timeout_is_not_retried(open_store, server):
    store = open_store(server.url, timeout=0.3)
    store.tally({"n": 1})
    server.freeze()
    with pytest.raises(StoreUnavailable, match="Timeout"):
        store.tally({"n": 1})
    server.thaw()
    time.sleep(0.1)
    assert store.tallies()["n"] <= 2


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        (("CONFIG", "SET", "maxmemory", "1"), "maxmemory"),
        (("CONFIG", "SET", "min-replicas-to-write", "1"), "replicas"),
        (("REPLICAOF", "127.0.0.1", None), "read only"),
    ],
)
def test_a_refused_append_writes_nothing(store, server, namespace, setting, cause):
    head = store.sync("c", None, events(1)).head
    before = contents(server.url, namespace)
    with RedisServer(server.directory / "master") as master:
        master.freeze()
        command(server, *[word or master.port for word in setting])
        for name, cursor in [("c", head), ("new", None)]:
            with pytest.raises(StoreUnavailable, match=cause):
                store.sync(name, cursor, events(2, landmark="l", payloads={"d": b""}), URGENT)
        assert contents(server.url, namespace) == before
        assert store.sync("c", head).head == head and store.counter("c", "w") == 1


def test_filling_the_memory_leaves_whole_appends_and_delete_frees_it(store, server):
    command(server, "CONFIG", "SET", "maxmemory", command(server, "INFO")["used_memory"] + 2_000_000)
    with pytest.raises(StoreUnavailable):
        for first in range(1, 999, 10):
            store.sync("c", None, [Outgoing("w", first + n, bytes(20_000)) for n in range(10)])
    assert len(store.read("c", 1, 999)) == store.counter("c", "w") == first - 1 > 0
    assert store.delete("c")


def test_risky_settings_are_named(store, server):
    command(server, "CONFIG", "SET", "maxmemory-policy", "allkeys-lru")
    evicts, forgets = store.problems()
    assert "allkeys-lru" in evicts and "appendonly" in forgets


def test_a_newer_format_is_refused(server):
    command(server, "HSET", key_prefix("default") + "store", "format", 99)
    with pytest.raises(StoreError, match="version 99"):
        connect(server.url)


def test_a_stopped_server_is_named(server):
    server.stop()
    with pytest.raises(StoreUnavailable, match=rf"127.0.0.1:{server.port}.*refused") as caught:
        connect(server.url.replace("//", "//:hunter2@"))
    assert "hunter2" not in str(caught.value)
