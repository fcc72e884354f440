"""Makes a delete leave no text in the file, without rewriting the file.

`secure_delete` zeroes what is freed. But SQLite moves rows between tree pages and leaves old copies
behind, which no later delete finds. Only the part of a row that spills onto overflow pages never
moves. So each row of text is padded in front, until all of its text spills. The sizes are those of
"B-tree Pages" in SQLite's file format.
"""

import time
from functools import partial
from sqlite3 import Connection

from precompact_store.sqlite.database import PAGE_SIZE, Database

OVERFLOW_PAGE = PAGE_SIZE - 4
IN_TREE = (PAGE_SIZE - 12) * 32 // 255 - 23  # All that stays of a row that about fills its overflow pages.
SLACK = 96  # More than a row's header, numbers and hash take, and less than IN_TREE.
BATCH = 500


def padding(name: bytes, text: bytes) -> int:
    """How many zeros go in front of a row's two blobs."""
    return IN_TREE + (-len(name) - len(text) - SLACK) % OVERFLOW_PAGE


def erase_deleted(database: Database) -> None:
    """Removes the rows of deleted conversations, also those that a crashed process left."""
    keys = database.rows("SELECT conversation FROM erasing")
    for (key,) in keys:
        while not database.write(partial(_erase_some, key=key)):
            time.sleep(0.01)  # Other writers get their turn.
    if keys:
        database.scrub()


def _erase_some(db: Connection, key: int) -> bool:
    """True once nothing is left."""
    for table in ("events", "payloads", "slots"):
        batch = f"SELECT rowid FROM {table} WHERE conversation = ? LIMIT {BATCH}"
        if db.execute(f"DELETE FROM {table} WHERE rowid IN ({batch})", (key,)).rowcount == BATCH:
            return False
    for table in ("writers", "erasing"):
        db.execute(f"DELETE FROM {table} WHERE conversation = ?", (key,))
    return True
