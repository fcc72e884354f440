import time

import pytest

from precompact_policies.errors import ConversationGone, StoreBehind
from precompact_policies.events import Cursor
from precompact_store.backend import MAX_MISSED, Outgoing, Record, Slot, Synced
from tests.store.helpers import ODD_NAMES, URGENT, contents, events, use_everything


def positions(records):
    return [record.position for record in records]


def test_events_come_back_in_order(store):
    synced = store.sync("c", Cursor(), events(1, 2, 3))
    assert synced.missed == [] and synced.head == synced.placed[-1]
    assert store.read("c", 0, 10**12) == [
        Record(n, place.hash, b"body %d" % n) for n, place in enumerate(synced.placed, 1)
    ]
    assert positions(store.read("c", 2, 2)) == [2]
    assert positions(store.pick("c", [3, 9, 0, 1, 3])) == [3, 1, 3]


def test_a_sync_without_events_creates_nothing(store, url, namespace):
    assert store.sync("c", Cursor(), demand=URGENT, watch=["a"]) == Synced([], [], Cursor(), [0], False)
    assert contents(url, namespace) == set()


def test_a_notice_is_stored_with_its_event_and_only_once(store):
    start = store.notices(None, 0)[0]
    for _ in range(2):
        store.sync("c", None, [*events(1), *events(2, notice=b"news", payloads={"d": b"payload"})])
    assert store.notices(start, 0)[1] == [b"news"] and store.payloads("c", ["d"]) == [b"payload"]


def test_identity_is_writer_and_counter(store):
    store.sync("c", None, events(1, 5))
    synced = store.sync("c", None, events(5, 3, 6, 6) + events(1, writer="other"))
    assert [place and place.position for place in synced.placed] == [None, None, 3, None, 4]
    assert [store.counter("c", writer) for writer in ("w", "other", "nobody")] == [6, 1, 0]


def test_missed_records_are_reported_up_to_a_limit(store):
    first, second, *_ = store.sync("c", None, events(*range(1, MAX_MISSED + 3))).placed
    assert store.sync("c", first).missed is None
    assert store.sync("c", None).missed is None
    assert store.sync("c", second, events(1, writer="late")).missed == store.read("c", 3, MAX_MISSED + 2)


def test_a_cursor_off_the_log_writes_nothing(store):
    head = store.sync("c", None, events(1)).head
    for cursor in (Cursor(2, head.hash), Cursor(1, head.hash[:-1] + "x"), Cursor(1, "")):
        with pytest.raises(StoreBehind):
            store.sync("c", cursor, events(2), URGENT)
    assert store.listing("c").head == head and not store.is_due("c")


def test_a_deleted_conversation_stays_gone_when_its_id_is_used_again(store, open_store, url):
    head = store.sync("c", None, events(1)).head
    other = open_store(url)
    assert other.delete("c") and not other.delete("c")
    with pytest.raises(ConversationGone):
        store.sync("c", head, events(2))
    reborn = other.sync("c", None, events(1)).head
    with pytest.raises(ConversationGone):
        store.sync("c", head)
    assert not store.put("c", "fold", b"old", expected=0, at=head)
    assert store.sync("c", reborn).head == reborn


def test_landmarks_and_payloads(store):
    store.sync("c", None, events(*range(1, 12), landmark="pin", payloads={"d": b"first"}))
    store.sync("c", None, events(12, landmark="pin0", payloads={"d": b"second", "e": b""}) + events(13))
    assert positions(store.landmarks("c", "pin", after=8)) == [9, 10, 11]
    assert positions(store.landmarks("c", "pin0")) == [12]
    assert store.payloads("c", ["e", "absent", "d"]) == [b"", None, b"first"]
    assert store.payloads("c", []) == []


def test_a_large_event(open_store, url):
    store, body = open_store(url, timeout=30), bytes(range(256)) * (17 * 4096)
    store.sync("c", None, [Outgoing("w", 1, body)])
    assert store.read("c", 1, 1)[0].body == body
    assert store.delete("c")


def test_slots_commit_by_compare_and_set(store):
    assert not store.put("c", "s", b"x", expected=0, at=Cursor())
    head = store.sync("c", None, events(1)).head
    assert store.put("c", "s", b"1", expected=0, at=head, tally={"puts": 1})
    assert not store.put("c", "s", b"x", expected=0, at=head, tally={"puts": 1})
    assert not store.put("c", "s", b"x", expected=1, at=Cursor(1, "other"))
    assert store.put("c", "s", b"2", expected=1, at=Cursor())
    assert store.get("c", "s", 1) == Slot(1, b"1")
    assert store.put("c", "s", b"3", expected=2, at=head, keep=2)
    assert [store.get("c", "s", v) for v in (1, 2, None)] == [None, Slot(2, b"2"), Slot(3, b"3")]
    assert store.sync("c", head, watch=["none", "s"]).versions == [0, 3]
    assert store.slots("c") == {"s": 3} and store.tallies() == {"puts": 1}


def test_listings_and_expiry(store):
    for name in "abc":
        store.sync(name, None, events(1, weight=7))
    time.sleep(0.002)
    since = time.time()
    head = store.sync("a", None, events(2, weight=1)).head
    store.sync("b", None, events(1))  # A duplicate is no update.
    assert [listing.conversation for listing in store.conversations()] == ["a", "c", "b"]
    assert store.conversations(1, 1) == [store.listing("c")] and store.conversations(0, 0) == []
    assert (store.listing("a").head, store.listing("a").weight) == (head, 8)
    assert store.idle(since) == ["b", "c"] and store.idle(since, 1) == ["b"]
    assert not store.delete("a", idle_since=since) and store.delete("b", idle_since=since)


def test_a_delete_leaves_only_the_namespace_record(store, url, namespace):
    _, lease = use_everything(store)
    store.sync("queued", None, events(*range(1, 1200)), URGENT)
    assert store.delete("c") and store.delete("queued")
    store.renew([lease], 30)
    assert not store.release(lease, 1, again=True)
    assert contents(url, namespace) in ({"store"}, {"namespaces"})


def test_odd_names_never_collide(store):
    for n, name in enumerate(ODD_NAMES):
        tag = b"%d" % n
        store.sync(name, None, [Outgoing("w", 1, tag)], URGENT)
        head = store.sync("all", None, [Outgoing(name, 1, tag, landmark=name, payloads={name: tag})]).head
        assert store.put("all", name, tag, expected=0, at=head)
        assert store.hold(name, name, 30, limit=1, data=name)
    for n, name in enumerate(ODD_NAMES):
        tag = b"%d" % n
        assert store.read(name, 1, 9)[0].body == store.get("all", name).data == tag
        assert store.payloads("all", [name]) == [tag]
        assert positions(store.landmarks("all", name)) == ([n + 1] if name else [])
        assert store.claim(30).conversation == name
        assert store.holders(name) == {name: name}
    assert set(store.slots("all")) == set(ODD_NAMES)


def test_namespaces_share_nothing(open_store, url, namespace):
    for name in [*ODD_NAMES, ":head", ":log:c"]:
        store = open_store(url, namespace=namespace + name)
        assert (store.conversations(), store.tallies(), store.holders("g")) == ([], {}, {})
        assert store.claim(1) is None and not store.delete("c")
        store.sync("c", None, events(1), URGENT)
        store.tally({"n": 1})
        store.hold("g", "h", 30)
