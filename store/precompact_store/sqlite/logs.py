"""Logs, and the slots beside them."""

import secrets
import time
from collections.abc import Mapping, Sequence
from functools import cache
from hashlib import sha1
from sqlite3 import Connection
from typing import Any

from precompact_policies.events import Cursor
from precompact_store.backend import MAX_MISSED, Demand, Lease, Outgoing, Record, Slot, Synced
from precompact_store.names import to_bytes, to_text
from precompact_store.refusals import off_the_log
from precompact_store.sqlite.erasure import padding
from precompact_store.sqlite.fleet import Fleet
from precompact_store.sqlite.work import Work

CHAIN_DIGITS = 16
ID = "(SELECT id FROM conversations WHERE namespace = ? AND name = ?)"
RECORDS = "SELECT position, hash, body FROM events WHERE conversation ="
# As `_state` gives them: id, position, hash, weight, mark, lead (if it is due) and whether it is leased.
ABSENT = (None, 0, "", 0, None, None, False)


class Logs(Work, Fleet):
    def sync(
        self,
        conversation: str,
        cursor: Cursor | None,
        events: Sequence[Outgoing] = (),
        demand: Demand | None = None,
        watch: Sequence[str] = (),
    ) -> Synced:
        query = _state(len(watch))
        values = (*map(to_bytes, watch), self._namespace, to_bytes(conversation))
        writes = bool(events) or demand is not None
        if not writes and cursor is not None:
            for row in self._database.rows(query, values):
                if row[1] == cursor.position and row[2] == cursor.hash:  # No news: one statement.
                    return Synced([], [], cursor, list(row[len(ABSENT) :]), False)

        def work(db: Connection) -> Synced:
            row = db.execute(query, values).fetchone() or (*ABSENT, *[0] * len(watch))
            key, position, hash_, weight, mark, lead, leased, *versions = row
            head = Cursor(position, hash_)
            missed = None if cursor is None else self._missed(db, conversation, key, cursor, head)
            if key is None:
                if not any(event.counter > 0 for event in events):
                    return Synced(missed, [None] * len(events), head, versions, False)
                key, origin = self._create(db, conversation)
            else:
                origin = hash_[:-CHAIN_DIGITS]
            placed = []
            for event in events:
                place = _append(db, key, origin, head, event)
                placed.append(place)
                if place is not None:
                    head, weight = place, weight + event.weight
                    if event.notice:
                        self._add_to_feed(db, event.notice)
            if head.position > position:
                db.execute(
                    "UPDATE conversations SET position = ?, hash = ?, weight = ?, updated = ? WHERE id = ?",
                    (head.position, head.hash, weight, time.time(), key),
                )
            wake = writes and self._ask(db, key, demand or Demand(), weight, mark, lead, leased)
            return Synced(missed, placed, head, versions, wake)

        return self._database.write(work) if writes else self._database.read(work)

    def read(self, conversation: str, first: int, last: int) -> list[Record]:
        query = f"{RECORDS} {ID} AND position BETWEEN ? AND ? ORDER BY position"
        return [Record(*row) for row in self._rows(query, conversation, first, last)]

    def pick(self, conversation: str, positions: Sequence[int]) -> list[Record]:
        rows = self._each(f"{RECORDS} {ID} AND position = ?", conversation, positions)
        return [Record(*row) for row in rows if row]

    def landmarks(self, conversation: str, index: str, after: int = 0) -> list[Record]:
        query = f"{RECORDS} {ID} AND landmark = ? AND position > ? ORDER BY position"
        return [Record(*row) for row in self._rows(query, conversation, to_bytes(index), after)]

    def counter(self, conversation: str, writer: str) -> int:
        query = f"SELECT counter FROM writers WHERE conversation = {ID} AND name = ?"
        rows = self._rows(query, conversation, to_bytes(writer))
        return rows[0][0] if rows else 0

    def payloads(self, conversation: str, digests: Sequence[str]) -> list[bytes | None]:
        query = f"SELECT data FROM payloads WHERE conversation = {ID} AND digest = ?"
        return [row and row[0] for row in self._each(query, conversation, list(map(to_bytes, digests)))]

    def get(self, conversation: str, name: str, version: int | None = None) -> Slot | None:
        query = f"SELECT version, data FROM slots WHERE conversation = {ID} AND name = ?"
        if version is None:
            rows = self._rows(f"{query} ORDER BY version DESC LIMIT 1", conversation, to_bytes(name))
        else:
            rows = self._rows(f"{query} AND version = ?", conversation, to_bytes(name), version)
        return Slot(*rows[0]) if rows else None

    def put(
        self,
        conversation: str,
        name: str,
        data: bytes,
        *,
        expected: int,
        at: Cursor,
        lease: Lease | None = None,
        keep: int | None = None,
        tally: Mapping[str, float] | None = None,
    ) -> bool:
        slot = to_bytes(name)

        def work(db: Connection) -> bool:
            row = db.execute(_state(1), (slot, self._namespace, to_bytes(conversation))).fetchone()
            if row is None or row[-1] != expected or not _is_on_log(db, row[0], at):
                return False
            if lease is not None and not self._held(db, lease):
                return False
            db.execute(
                "INSERT INTO slots VALUES (?, ?, zeroblob(?), ?, ?)",
                (row[0], expected + 1, padding(slot, data), slot, data),
            )
            if keep is not None:
                db.execute(
                    "DELETE FROM slots WHERE conversation = ? AND name = ? AND version <= ?",
                    (row[0], slot, expected + 1 - max(keep, 1)),
                )
            self._add_to_tallies(db, tally or {})
            return True

        return self._database.write(work)

    def slots(self, conversation: str) -> dict[str, int]:
        query = f"SELECT name, max(version) FROM slots WHERE conversation = {ID} GROUP BY name"
        return {to_text(name): version for name, version in self._rows(query, conversation)}

    def _rows(self, query: str, conversation: str, *values: object) -> list[Any]:
        return self._database.rows(query, (self._namespace, to_bytes(conversation), *values))

    def _each(self, query: str, conversation: str, values: Sequence[object]) -> list[Any]:
        name = (self._namespace, to_bytes(conversation))
        return self._database.read(lambda db: [db.execute(query, (*name, v)).fetchone() for v in values])

    def _create(self, db: Connection, conversation: str) -> tuple[int | None, str]:
        """The new conversation's id, and what its hashes start with."""
        db.execute(
            "INSERT OR IGNORE INTO namespaces VALUES (?, ?, 0)", (self._namespace, secrets.token_hex(4))
        )
        identity, deletions = self._identity(db)
        created = db.execute(
            "INSERT INTO conversations (namespace, name) VALUES (?, ?)",
            (self._namespace, to_bytes(conversation)),
        )
        return created.lastrowid, f"{identity}.{deletions}."

    def _identity(self, db: Connection) -> tuple[str, int]:
        query = "SELECT identity, deletions FROM namespaces WHERE name = ?"
        return db.execute(query, (self._namespace,)).fetchone() or ("", 0)

    def _missed(
        self, db: Connection, conversation: str, key: int | None, cursor: Cursor, head: Cursor
    ) -> list[Record] | None:
        if cursor == head:
            return []
        if not _is_on_log(db, key, cursor):
            # The docs on storage give the rule, under "Deleted or lost".
            identity, deletions = self._identity(db)
            since = deletions if key is None else int(head.hash.split(".")[1])
            seen_in, _, rest = cursor.hash.partition(".")
            born = rest.partition(".")[0]
            deleted = seen_in == identity and born.isdecimal() and int(born) < since
            raise off_the_log(conversation, deleted=deleted)
        if head.position - cursor.position > MAX_MISSED:
            return None
        rows = db.execute(f"{RECORDS} ? AND position > ? ORDER BY position", (key, cursor.position))
        return [Record(*row) for row in rows]


@cache
def _state(watched: int) -> str:
    version = ", (SELECT coalesce(max(version), 0) FROM slots WHERE conversation = c.id AND name = ?)"
    return (
        f"SELECT id, position, hash, weight, mark, lead, token IS NOT NULL{version * watched}"
        " FROM conversations c LEFT JOIN work ON conversation = id WHERE c.namespace = ? AND c.name = ?"
    )


def _is_on_log(db: Connection, key: int | None, cursor: Cursor) -> bool:
    query = "SELECT hash FROM events WHERE conversation = ? AND position = ?"
    return cursor.position == 0 or db.execute(query, (key, cursor.position)).fetchone() == (cursor.hash,)


def _append(db: Connection, key: int | None, origin: str, head: Cursor, event: Outgoing) -> Cursor | None:
    """The new head, or None for a duplicate."""
    writer, index = to_bytes(event.writer), to_bytes(event.landmark)
    advance = (
        "INSERT INTO writers VALUES (?, ?, ?) ON CONFLICT (conversation, name)"
        " DO UPDATE SET counter = excluded.counter WHERE excluded.counter > counter"
    )
    if event.counter <= 0 or not db.execute(advance, (key, writer, event.counter)).rowcount:
        return None
    link = b"%b:%b:%d" % (head.hash[-CHAIN_DIGITS:].encode(), writer, event.counter)
    head = Cursor(head.position + 1, origin + sha1(link, usedforsecurity=False).hexdigest()[:CHAIN_DIGITS])
    db.execute(
        "INSERT INTO events VALUES (?, ?, ?, zeroblob(?), ?, ?)",
        (key, head.position, head.hash, padding(index, event.body), index or None, event.body),
    )
    for digest, data in event.payloads.items():
        name = to_bytes(digest)
        db.execute(
            "INSERT OR IGNORE INTO payloads VALUES (?, zeroblob(?), ?, ?)",
            (key, padding(name, data), name, data),
        )
    return head
