import time

from tests.store.helpers import ODD_NAMES, contents, events


def places(store):
    return [(stall.conversation, stall.writer, stall.counter) for stall in store.stalls()]


def test_parked_events_come_back_lowest_first_and_create_no_conversation(store):
    for counter in (10, 10**15 - 1, 9):
        store.park("c", "w", counter, b"body %d" % counter)
    store.park("c", "w", 9, b"another")
    assert store.listing("c") is None and store.first_parked("c", "w", 8) is None
    for counter in (9, 10, 10**15 - 1):
        assert places(store) == [("c", "w", counter)]
        assert store.first_parked("c", "w", 10**15) == b"body %d" % counter
        store.unpark("c", "w", counter)
    assert store.stalls() == [] and store.first_parked("c", "w", 10**15) is None


def test_a_stall_is_as_old_as_its_lowest_event(store):
    store.park("c", "w", 2, b"")
    store.park("d", "w", 2, b"")
    time.sleep(0.05)
    store.park("c", "w", 2, b"")
    store.park("c", "w", 5, b"")
    assert places(store) == [("c", "w", 2), ("d", "w", 2)] and store.stalls()[0].waited >= 0.05
    store.unpark("c", "w", 2)
    assert places(store) == [("d", "w", 2), ("c", "w", 5)]


def test_names_and_namespaces_keep_parked_events_apart(store, open_store, url):
    pairs = [(conversation, writer) for conversation in ODD_NAMES for writer in ODD_NAMES]
    for number, pair in enumerate(pairs):
        store.park(*pair, 3, b"%d" % number)
    assert [int(store.first_parked(*pair, 3)) for pair in pairs] == list(range(len(pairs)))
    assert set(places(store)) == {(*pair, 3) for pair in pairs}
    assert open_store(url, namespace="other").stalls() == []


def test_a_delete_erases_parked_events_and_expiry_spares_them(store, url, namespace):
    store.sync("c", None, events(1))
    store.park("c", "w", 3, b"text")
    store.park("unborn", "w", 3, b"text")
    assert not store.delete("c", idle_since=time.time() + 60)
    assert store.delete("c") and places(store) == [("unborn", "w", 3)]
    assert store.delete("unborn") and contents(url, namespace) <= {"store", "namespaces"}
