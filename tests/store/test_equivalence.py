"""Seeded runs of random calls, in which both backends must give the same answers."""

import random
import re

import msgspec
import pytest

from precompact_policies.errors import PrecompactError
from precompact_policies.events import Cursor
from precompact_store.backend import Demand, Outgoing

NAMES = ["a", "a:b", "\ud800\0"]


def answers(store, seed):
    dice = random.Random(seed)
    pick = dice.choice
    cursors = {name: [Cursor()] for name in NAMES}
    leases = []

    def sync(name):
        new = [
            Outgoing(w, store.counter(name, w) + pick([0, 1, 1, 2]), dice.randbytes(3), 4, pick(["", *NAMES]))
            for w in dice.choices(NAMES, k=pick([0, 1, 1, 3]))
        ]
        # Pressures this far apart outweigh the time between calls.
        demand = pick(
            [None, Demand(pick([None, dice.randrange(200)]), dice.random() < 0.2, pick([0, 0.5, 1]))]
        )
        synced = store.sync(name, pick([None, *cursors[name][-4:]]), new, demand, NAMES[: pick([0, 2])])
        cursors[name].append(synced.head)
        return synced

    def put(name):
        slot = pick(NAMES)
        expected = store.slots(name).get(slot, 0) + pick([0, 0, 0, 1])
        options = {"at": pick(cursors[name]), "lease": pick([None, *leases[-1:]]), "keep": pick([None, 1, 3])}
        return store.put(name, slot, dice.randbytes(3), expected=expected, tally={slot: 0.5}, **options)

    def claim(_):
        if lease := store.claim(pick([60, 60, -1])):
            leases.append(lease)
            return lease.conversation, lease.head, lease.weight
        return None

    def release(_):
        mark = pick([None, dice.randrange(200)])
        return leases and store.release(pick(leases[-3:]), mark, again=dice.random() < 0.2)

    calls = [
        *[sync] * 5,
        *[put, claim, release] * 2,
        lambda name: dice.random() < 0.2 and store.delete(name),
        lambda name: store.read(name, dice.randrange(9), dice.randrange(20)),
        lambda name: store.pick(name, dice.choices(range(20), k=3)),
        lambda name: store.landmarks(name, pick(NAMES), dice.randrange(9)),
        lambda name: store.get(name, pick(NAMES), pick([None, 1, 2])),
        lambda name: (store.is_due(name), store.backlog().waiting, store.backlog().leased),
        lambda name: store.renew(leases[-2:], pick([60, -1])),
        lambda name: (store.hold(name, pick("xyz"), pick([60, -1]), limit=2), sorted(store.holders(name))),
        lambda name: [(row.conversation, row.head, row.weight) for row in store.conversations()],
        lambda name: sorted(store.tallies().items()),
    ]
    for _ in range(700):
        try:
            answer = msgspec.to_builtins(pick(calls)(pick(NAMES)))
        except PrecompactError as error:
            answer = error
        yield re.sub(r"'[0-9a-f]{8}\.", "'STORE.", repr(answer))


@pytest.mark.parametrize("seed", range(8))
def test_backends_agree(open_store, shared_redis, file, seed):
    embedded, shared = open_store(f"sqlite:///{file}"), open_store(shared_redis.url)
    assert list(answers(embedded, seed)) == list(answers(shared, seed))
