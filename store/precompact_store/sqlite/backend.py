"""The SQLite backend: logs, work and the fleet, and the list of conversations."""

from pathlib import Path
from sqlite3 import Connection
from typing import Any

from precompact_policies.events import Cursor
from precompact_store.backend import Listing
from precompact_store.names import to_bytes, to_text
from precompact_store.refusals import check_format
from precompact_store.sqlite.database import Database
from precompact_store.sqlite.erasure import erase_deleted
from precompact_store.sqlite.logs import Logs
from precompact_store.sqlite.parking import PARKED, Parking

LISTINGS = "SELECT name, position, hash, weight, updated FROM conversations WHERE namespace = ?"


class SqliteBackend(Logs, Parking):
    def __init__(self, path: Path, namespace: str, timeout: float) -> None:
        self._database = Database(path, timeout)
        self._namespace = to_bytes(namespace)

    def listing(self, conversation: str) -> Listing | None:
        rows = self._rows(f"{LISTINGS} AND name = ?", conversation)
        return _listing(rows[0]) if rows else None

    def conversations(self, offset: int = 0, limit: int = 100) -> list[Listing]:
        query = f"{LISTINGS} ORDER BY updated DESC LIMIT ? OFFSET ?"
        return list(map(_listing, self._database.rows(query, (self._namespace, max(limit, 0), offset))))

    def delete(self, conversation: str, *, idle_since: float | None = None) -> bool:
        def work(db: Connection) -> bool:
            name = (self._namespace, to_bytes(conversation))
            row = db.execute(
                "SELECT id, updated FROM conversations WHERE namespace = ? AND name = ?", name
            ).fetchone()
            parked = db.execute(f"SELECT 1 FROM {PARKED}", name).fetchone() is not None
            if idle_since is not None and (parked or (row and row[1] > idle_since)):
                return False
            db.execute(f"DELETE FROM {PARKED}", name)
            if row is None:
                return parked
            db.execute("INSERT INTO erasing VALUES (?)", row[:1])
            db.execute("DELETE FROM work WHERE conversation = ?", row[:1])
            db.execute("DELETE FROM conversations WHERE id = ?", row[:1])
            db.execute("UPDATE namespaces SET deletions = deletions + 1 WHERE name = ?", (self._namespace,))
            return True

        deleted = self._database.write(work)
        erase_deleted(self._database)
        return deleted

    def idle(self, since: float, limit: int = 100) -> list[str]:
        query = f"{LISTINGS} AND updated < ? ORDER BY updated LIMIT ?"
        return [
            to_text(row[0]) for row in self._database.rows(query, (self._namespace, since, max(limit, 0)))
        ]

    def problems(self) -> list[str]:
        return []

    def ping(self) -> None:
        check_format(self._database.rows("PRAGMA user_version")[0][0])

    def close(self) -> None:
        self._database.close()


def _listing(row: Any) -> Listing:
    name, position, hash_, weight, updated = row
    return Listing(to_text(name), Cursor(position, hash_), weight, updated)
