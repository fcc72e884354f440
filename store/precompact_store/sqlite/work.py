"""The queue of conversations that are due, and their leases."""

import secrets
import time
from collections.abc import Sequence
from sqlite3 import Connection
from typing import Any

from precompact_policies.events import Cursor
from precompact_store.backend import Backlog, Demand, Lease
from precompact_store.names import to_bytes, to_text
from precompact_store.sqlite.database import Database

WORK = "work JOIN conversations c ON conversation = id"
ENQUEUE = "INSERT INTO work (conversation, namespace, due, lead) VALUES (?, ?, ?, ?)"


class Work:
    _database: Database
    _namespace: bytes

    def claim(self, seconds: float, conversation: str | None = None) -> Lease | None:
        def work(db: Connection) -> Lease | None:
            now = time.time()
            db.execute(
                "UPDATE work SET token = NULL, expires = NULL, lead = max(lead, next_lead)"
                " WHERE namespace = ? AND expires <= ?",
                (self._namespace, now),
            )
            only = () if conversation is None else (to_bytes(conversation),)
            row = db.execute(
                f"SELECT id, name, position, hash, weight, due FROM {WORK} WHERE work.namespace = ?"
                f"{' AND name = ?' if only else ''} AND expires IS NULL ORDER BY due - lead LIMIT 1",
                (self._namespace, *only),
            ).fetchone()
            if row is None:
                return None
            key, name, position, hash_, weight, due = row
            token = secrets.token_hex(8)
            db.execute(
                "UPDATE work SET token = ?, expires = ?, next_lead = 0, again = 0 WHERE conversation = ?",
                (token, now + seconds, key),
            )
            return Lease(to_text(name), token, Cursor(position, hash_), weight, max(0.0, now - due))

        return self._database.write(work)

    def renew(self, leases: Sequence[Lease], seconds: float) -> None:
        def work(db: Connection) -> None:
            for lease in leases:
                if held := self._held(db, lease):
                    db.execute(
                        "UPDATE work SET expires = ? WHERE conversation = ?", (time.time() + seconds, held[0])
                    )

        self._database.write(work)

    def release(self, lease: Lease, mark: int | None, *, again: bool = False) -> bool:
        def work(db: Connection) -> bool:
            held = self._held(db, lease)
            if held is None:
                return False
            key, weight, lead, asked_again = held
            db.execute("UPDATE conversations SET mark = ? WHERE id = ?", (mark, key))
            db.execute("DELETE FROM work WHERE conversation = ?", (key,))
            if again or asked_again or (mark is not None and weight >= mark):
                db.execute(ENQUEUE, (key, self._namespace, time.time(), lead))
                return True
            return False

        due_again = self._database.write(work)
        if not due_again:
            self._database.checkpoint()
        return due_again

    def is_due(self, conversation: str) -> bool:
        query = f"SELECT 1 FROM {WORK} WHERE c.namespace = ? AND name = ?"
        return bool(self._database.rows(query, (self._namespace, to_bytes(conversation))))

    def backlog(self) -> Backlog:
        now = time.time()
        [(waiting, due, oldest)] = self._database.rows(
            "SELECT count(since), count(*), min(since) FROM"
            " (SELECT CASE WHEN expires > ? THEN NULL ELSE due END AS since FROM work WHERE namespace = ?)",
            (now, self._namespace),
        )
        return Backlog(waiting, due - waiting, max(0.0, now - oldest) if waiting else 0.0)

    def _held(self, db: Connection, lease: Lease) -> Any:
        return db.execute(
            f"SELECT id, weight, next_lead, again FROM {WORK}"
            " WHERE c.namespace = ? AND name = ? AND token = ? AND expires > ?",
            (self._namespace, to_bytes(lease.conversation), lease.token, time.time()),
        ).fetchone()

    def _ask(
        self,
        db: Connection,
        key: int | None,
        demand: Demand,
        weight: int,
        mark: int | None,
        lead: float | None,
        leased: bool,
    ) -> bool:
        """Applies an append's demand. True if the conversation has just fallen due."""
        if demand.mark is not None and (mark is None or demand.mark < mark):
            mark = demand.mark
            db.execute("UPDATE conversations SET mark = ? WHERE id = ?", (mark, key))
        if leased:
            db.execute(
                "UPDATE work SET next_lead = max(next_lead, ?), again = again OR ? WHERE conversation = ?",
                (demand.lead, demand.urgent or demand.mark is not None, key),
            )
        elif lead is not None:
            if demand.lead > lead:
                db.execute("UPDATE work SET lead = ? WHERE conversation = ?", (demand.lead, key))
        elif demand.urgent or (mark is not None and weight >= mark):
            db.execute(ENQUEUE, (key, self._namespace, time.time(), demand.lead))
            return True
        return False
