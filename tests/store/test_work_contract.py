import threading
import time

import pytest

from precompact_policies.errors import ConfigurationError
from precompact_store.backend import FEED_LENGTH, Backlog, Demand
from tests.store.helpers import URGENT, events, use_everything


def drain(store):
    return [lease.conversation for lease in iter(lambda: store.claim(30), None)]


def test_one_wake_up_when_the_weight_reaches_the_mark(store):
    assert not store.sync("c", None, events(1, weight=50)).wake
    assert not store.sync("c", None, events(2, weight=10), Demand(mark=70)).wake
    assert not store.sync("c", None, demand=Demand(mark=900)).wake
    assert store.sync("c", None, events(3, weight=10)).wake
    synced = store.sync("c", None, events(4, weight=10), URGENT)
    assert not synced.wake and store.is_due("c")
    lease = store.claim(30)
    assert (lease.head, lease.weight) == (synced.head, 80)
    assert store.claim(30) is None and store.backlog() == Backlog(0, 1, 0)
    assert not store.release(lease, 100) and not store.is_due("c")
    assert store.sync("c", None, events(5, weight=20)).wake


def test_queue_order(store):
    for name, pressure in [("first", 0), ("second", 0), ("near", 0.5), ("raised", 0), ("urgent", 0)]:
        store.sync(name, None, events(1), Demand(mark=0, pressure=pressure))
    store.sync("urgent", None, events(2), URGENT)
    store.sync("raised", None, events(2), Demand(pressure=0.9))
    for name in ("urgent", "near", "first"):
        store.sync(name, None, events(3))
    assert drain(store) == ["urgent", "raised", "near", "first", "second"]


@pytest.mark.parametrize(
    ("demand", "mark", "again", "order"),
    [
        (None, None, False, ["other"]),
        (Demand(pressure=1), 99, False, ["other"]),
        (None, None, True, ["other", "c"]),
        (None, 11, False, ["other", "c"]),
        (Demand(mark=999), None, False, ["other", "c"]),
        (URGENT, None, False, ["c", "other"]),
    ],
)
def test_release(store, demand, mark, again, order):
    _, lease = use_everything(store)
    store.sync("other", None, events(1), Demand(mark=0))
    assert not store.sync("c", None, events(3, weight=1), demand).wake
    assert store.release(lease, mark, again=again) == ("c" in order)
    assert drain(store) == order


def test_a_lapsed_lease_is_worth_nothing_and_keeps_its_place(store):
    head = store.sync("c", None, events(1), Demand(mark=0)).head
    old = store.claim(0.01)
    store.sync("later", None, events(1), Demand(mark=0))
    time.sleep(0.03)
    store.renew([old], 30)
    backlog = store.backlog()
    assert (backlog.waiting, backlog.leased) == (2, 0) and backlog.lag >= 0.03
    assert not store.put("c", "fold", b"", expected=0, at=head, lease=old)
    new = store.claim(30)
    assert new.conversation == "c" and new.waited >= 0.03
    assert not store.put("c", "fold", b"", expected=0, at=head, lease=old)
    assert not store.release(old, None, again=True)
    assert store.put("c", "fold", b"", expected=0, at=head, lease=new)


def test_renewal_sets_the_end_of_a_lease(store):
    _, lease = use_everything(store)
    store.renew([lease], 0.001)
    time.sleep(0.01)
    assert drain(store) == ["c"]


def test_groups(store):
    assert store.hold("g", "a", 30, limit=2, data="one") and store.hold("g", "brief", 0.001, limit=2)
    time.sleep(0.01)
    assert store.holders("g") == {"a": "one"}
    assert store.hold("g", "b", 30, limit=2) and not store.hold("g", "c", 30, limit=2)
    assert store.hold("g", "a", 30, limit=2, data="two")
    store.drop("g", "b")
    assert store.holders("g") == {"a": "two"}


def test_tallies_add_up(store):
    for amounts in ({"a": 1, "b": 0.25}, {}, {"a": -3}):
        store.tally(amounts)
    assert store.tallies() == {"a": -2, "b": 0.25}


def test_the_feed_waits_for_longer_than_the_timeout(open_store, url):
    store = open_store(url, timeout=0.5)
    store.announce(b"before")
    bookmark, notices = store.notices(None, 0)
    assert notices == [] and store.notices(bookmark, 0.01) == (bookmark, [])
    timer = threading.Timer(0.6, store.announce, [b"after"])
    timer.start()
    bookmark, notices = store.notices(bookmark, 30)
    timer.join()
    assert notices == [b"after"] and store.notices(bookmark, 0)[1] == []
    with pytest.raises(ConfigurationError):
        store.notices("$", 0)


def test_the_feed_is_bounded(store):
    bookmark, page = store.notices(None, 0)
    for n in range(FEED_LENGTH + 500):
        store.announce(b"%d" % n)
    kept = []
    while page or not kept:
        bookmark, page = store.notices(bookmark, 0)
        kept += page
    assert FEED_LENGTH <= len(kept) < FEED_LENGTH + 200 and kept[-1] == b"%d" % n
