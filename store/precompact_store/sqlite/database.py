"""The file: its creation and privacy, its connections, and transactions."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from sqlite3 import Connection
from typing import Any, TypeVar
from weakref import WeakSet, finalize

from precompact_policies.errors import StoreUnavailable
from precompact_store.backend import FORMAT_VERSION
from precompact_store.pool import Pool
from precompact_store.refusals import check_format

T = TypeVar("T")

APPLICATION_ID = int.from_bytes(b"prec")
CONNECTIONS = 8
# SQLite's own wait backs off to 100 ms, which starves a process among busy ones.
RETRY_SECONDS = 0.001
PAGE_SIZE = 1024  # Small, since each row of text fills whole pages.

_databases: WeakSet["Database"] = WeakSet()
_paused: list["Database"] = []
_registering = threading.Lock()
_creating = threading.Lock()


class Database:
    def __init__(self, path: Path, timeout: float) -> None:
        self._path = path
        self._timeout = timeout
        self._pool: Pool[Connection] = Pool(CONNECTIONS, timeout, Connection.close)
        # Threads queue here, since a wait for SQLite's write lock is a sleep.
        self._writers: Pool[None] = Pool(1, timeout, lambda _: None)
        finalize(self, self._pool.close_idle)
        with _registering:
            _databases.add(self)

    def rows(self, query: str, values: Sequence[object] = ()) -> list[Any]:
        return self._run(lambda db: db.execute(query, values).fetchall())

    def read(self, work: Callable[[Connection], T]) -> T:
        """Runs `work` on one snapshot."""
        return self._run(lambda db: _transact(db, "BEGIN", work))

    def write(self, work: Callable[[Connection], T]) -> T:
        return self._exclusively(lambda db: _transact(db, "BEGIN IMMEDIATE", work))

    def checkpoint(self) -> None:
        """Workers pay for this wait on the disk, so that it seldom falls to an agent's append."""
        self.rows("PRAGMA wal_checkpoint(PASSIVE)")

    def scrub(self) -> None:
        """Empties the write-ahead log, which still holds deleted rows."""
        deadline = time.monotonic() + self._timeout
        while time.monotonic() < deadline:
            [(busy, *_)] = self._exclusively(
                lambda db: db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
            )
            if not busy:
                return
            time.sleep(RETRY_SECONDS)

    def close(self) -> None:
        self._pool.close_idle()

    def _exclusively(self, work: Callable[[Connection], T]) -> T:
        self._writers.take()
        self._writers.outage = None
        try:
            return self._run(work)
        except StoreUnavailable as error:
            self._writers.outage = str(error)
            raise
        finally:
            self._writers.give(None)

    def _run(self, work: Callable[[Connection], T]) -> T:
        db = self._pool.take()
        try:
            deadline = time.monotonic() + self._timeout
            while True:
                try:
                    db = db or self._open()
                    return work(db)
                except sqlite3.OperationalError as error:
                    if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                        raise
                time.sleep(RETRY_SECONDS)
        except (sqlite3.Error, OSError) as error:
            raise StoreUnavailable(f"The store at {self._path} is unavailable: {error}.") from None
        finally:
            self._pool.give(db)

    def _open(self) -> Connection:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Closing any descriptor of a file drops the whole process's locks on it, so only a file
        # that no thread has open yet may be touched.
        with _creating, suppress(FileExistsError):
            self._path.touch(mode=0o600, exist_ok=False)
        db = sqlite3.connect(self._path, 0, isolation_level=None, check_same_thread=False)
        try:
            is_new = self._is_new(db)
            self._make_private()
            db.execute(f"PRAGMA page_size = {PAGE_SIZE}")
            db.execute("PRAGMA journal_mode = WAL").fetchall()
            db.executescript(
                "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA wal_autocheckpoint = 4000"
            )
            if is_new:
                _transact(db, "BEGIN IMMEDIATE", self._create_tables)
        except BaseException:
            db.close()
            raise
        return db

    def _is_new(self, db: Connection) -> bool:
        application, version, tables = db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if application == APPLICATION_ID:
            check_format(version)
            return False
        if application or tables:
            raise sqlite3.DatabaseError("the file is another program's database")
        return True

    def _make_private(self) -> None:
        for suffix in ("", "-wal", "-shm"):
            file = Path(f"{self._path}{suffix}")
            with suppress(FileNotFoundError, PermissionError):  # Only its owner can.
                file.chmod(file.stat().st_mode & 0o700)

    def _create_tables(self, db: Connection) -> None:
        if self._is_new(db):  # Another process may have come first.
            for statement in files(__package__).joinpath("schema.sql").read_text("utf-8").split(";"):
                db.execute(statement)
            db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _transact(db: Connection, begin: str, work: Callable[[Connection], T]) -> T:
    try:
        db.execute(begin)
        result = work(db)
        db.execute("COMMIT")
    except BaseException:
        db.rollback()
        raise
    return result


def _before_fork() -> None:
    # A child that inherits an open connection believes that it holds the parent's file locks, even
    # on connections of its own, and then loses writes. So none is open across a fork.
    _registering.acquire()
    for database in _databases:
        database._pool.pause()
        _paused.append(database)


def _after_fork(*, in_child: bool) -> None:
    while _paused:
        database = _paused.pop()
        if in_child:
            database._pool.reset()
            database._writers.reset()
        else:
            database._pool.resume()
    _registering.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork,
        after_in_parent=lambda: _after_fork(in_child=False),
        after_in_child=lambda: _after_fork(in_child=True),
    )
