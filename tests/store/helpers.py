import sqlite3
from contextlib import closing

import redis

from precompact_store.backend import Demand, Outgoing
from precompact_store.connect import is_embedded
from precompact_store.names import key_prefix

URGENT = Demand(urgent=True)
ODD_NAMES = [
    "",
    "a",
    "A",
    "a:b",
    "a%3Ab",
    "*",
    "a\0",
    "a\0b",
    "\ud800",
    "\ud83d\ude00",
    "😀",
    "../x",
    "1",
    "01",
]


def events(*counters, writer="w", **fields):
    return [Outgoing(writer, counter, b"body %d" % counter, **fields) for counter in counters]


def use_everything(store, conversation="c"):
    """Leaves a conversation with something of every kind, and a lease on it."""
    new = events(1, 2, weight=5, landmark="pins", payloads={"d": b"payload"})
    head = store.sync(conversation, None, new, Demand(mark=1)).head
    lease = store.claim(30)
    assert store.put(conversation, "fold", b"fold", expected=0, at=head, lease=lease)
    return head, lease


def contents(url, namespace):
    """The keys, or the tables with rows, seen from outside."""
    if not is_embedded(url):
        with redis.Redis.from_url(url) as client:
            prefix = key_prefix(namespace)
            return {key.decode().removeprefix(prefix) for key in client.keys(f"{prefix}*")}
    with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as db:
        tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'")
        return {name for (name,) in tables.fetchall() if db.execute(f"SELECT 1 FROM {name}").fetchall()}


def command(server, *words, **login):
    with redis.Redis("127.0.0.1", server.port, protocol=2, **login) as client:
        return client.execute_command(*words)
