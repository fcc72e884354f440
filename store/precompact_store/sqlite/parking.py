"""Events that came before their turn."""

import time

from precompact_store.backend import Stall
from precompact_store.names import to_bytes, to_text
from precompact_store.sqlite.database import Database

PARKED = "parked WHERE namespace = ? AND conversation = ?"


class Parking:
    _database: Database
    _namespace: bytes

    def park(self, conversation: str, writer: str, counter: int, body: bytes) -> None:
        row = (self._namespace, to_bytes(conversation), to_bytes(writer), counter, time.time(), body)
        insert = "INSERT OR IGNORE INTO parked VALUES (?, ?, ?, ?, ?, ?)"
        self._database.write(lambda db: db.execute(insert, row).rowcount)

    def first_parked(self, conversation: str, writer: str, through: int) -> bytes | None:
        rows = self._database.rows(
            f"SELECT body FROM {PARKED} AND writer = ? AND counter <= ? ORDER BY counter LIMIT 1",
            (self._namespace, to_bytes(conversation), to_bytes(writer), through),
        )
        return rows[0][0] if rows else None

    def unpark(self, conversation: str, writer: str, counter: int) -> None:
        place = (self._namespace, to_bytes(conversation), to_bytes(writer), counter)
        delete = f"DELETE FROM {PARKED} AND writer = ? AND counter = ?"
        self._database.write(lambda db: db.execute(delete, place).rowcount)

    def stalls(self) -> list[Stall]:
        # Beside min(), SQLite gives the other columns of the row that has the minimum.
        rows = self._database.rows(
            "SELECT conversation, writer, min(counter), since FROM parked WHERE namespace = ?"
            " GROUP BY conversation, writer ORDER BY since",
            (self._namespace,),
        )
        now = time.time()
        return [
            Stall(to_text(conversation), to_text(writer), counter, max(0.0, now - since))
            for conversation, writer, counter, since in rows
        ]
