"""What a namespace's processes share: tallies, groups and the feed."""

import re
import time
from collections.abc import Mapping
from sqlite3 import Connection

from precompact_store.backend import FEED_LENGTH, FEED_PAGE
from precompact_store.names import to_bytes, to_text
from precompact_store.refusals import bad_bookmark
from precompact_store.sqlite.database import Database

POLL_SECONDS = 0.05
GROUP = 'holders WHERE namespace = ? AND "group" = ?'
NEWEST_NOTICE = "SELECT coalesce(max(number), 0) FROM notices WHERE namespace = ?"


class Fleet:
    _database: Database
    _namespace: bytes

    def tally(self, amounts: Mapping[str, float]) -> None:
        self._database.write(lambda db: self._add_to_tallies(db, amounts))

    def tallies(self) -> dict[str, float]:
        rows = self._database.rows("SELECT name, amount FROM tallies WHERE namespace = ?", (self._namespace,))
        return {to_text(name): amount for name, amount in rows}

    def hold(
        self, group: str, holder: str, seconds: float, *, limit: int | None = None, data: str = ""
    ) -> bool:
        place = (self._namespace, to_bytes(group), to_bytes(holder))

        def work(db: Connection) -> bool:
            now = time.time()
            db.execute(f"DELETE FROM {GROUP} AND expires <= ?", (*place[:2], now))
            [others] = db.execute(f"SELECT count(*) FROM {GROUP} AND name != ?", place).fetchone()
            if limit is not None and others >= limit:
                return False
            db.execute("REPLACE INTO holders VALUES (?, ?, ?, ?, ?)", (*place, now + seconds, to_bytes(data)))
            return True

        return self._database.write(work)

    def drop(self, group: str, holder: str) -> None:
        place = (self._namespace, to_bytes(group), to_bytes(holder))
        self._database.write(lambda db: db.execute(f"DELETE FROM {GROUP} AND name = ?", place).rowcount)

    def holders(self, group: str) -> dict[str, str]:
        rows = self._database.rows(
            f"SELECT name, data FROM {GROUP} AND expires > ?", (self._namespace, to_bytes(group), time.time())
        )
        return {to_text(name): to_text(data) for name, data in rows}

    def announce(self, notice: bytes) -> None:
        self._database.write(lambda db: self._add_to_feed(db, notice))

    def notices(self, after: str | None, wait: float) -> tuple[str, list[bytes]]:
        if after is not None and not re.fullmatch(r"[0-9]{1,18}", after):
            raise bad_bookmark()
        [(newest,)] = self._database.rows(NEWEST_NOTICE, (self._namespace,))
        number = newest if after is None else min(newest, int(after))  # The file may have been replaced.
        deadline = time.monotonic() + wait
        query = "SELECT number, data FROM notices WHERE namespace = ? AND number > ? ORDER BY number LIMIT ?"
        while not (rows := self._database.rows(query, (self._namespace, number, FEED_PAGE))):
            left = deadline - time.monotonic()
            if left <= 0:
                return str(number), []
            time.sleep(min(left, POLL_SECONDS))
        return str(rows[-1][0]), [data for _, data in rows]

    def _add_to_feed(self, db: Connection, notice: bytes) -> None:
        number = db.execute(NEWEST_NOTICE, (self._namespace,)).fetchone()[0] + 1
        db.execute("INSERT INTO notices VALUES (?, ?, ?)", (self._namespace, number, notice))
        db.execute(
            "DELETE FROM notices WHERE namespace = ? AND number <= ?", (self._namespace, number - FEED_LENGTH)
        )

    def _add_to_tallies(self, db: Connection, amounts: Mapping[str, float]) -> None:
        db.executemany(
            "INSERT INTO tallies VALUES (?, ?, ?)"
            " ON CONFLICT (namespace, name) DO UPDATE SET amount = amount + excluded.amount",
            [(self._namespace, to_bytes(name), amount) for name, amount in amounts.items()],
        )
