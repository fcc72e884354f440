import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from precompact_policies.errors import StoreBehind, StoreError, StoreUnavailable
from precompact_policies.events import Cursor
from precompact_store.backend import Outgoing
from precompact_store.connect import connect
from precompact_store.sqlite.database import PAGE_SIZE
from tests.store.helpers import contents, events


@pytest.fixture
def url(file):
    return f"sqlite:///{file}"


@pytest.mark.parametrize("exists", [False, True])
def test_the_files_are_private(open_store, url, file, exists):
    if exists:
        file.touch()
        file.chmod(0o666)
    open_store(url).sync("c", None, events(1))
    modes = {path.name: path.stat().st_mode & 0o777 for path in file.parent.iterdir()}
    assert modes == {"store.db": 0o600, "store.db-wal": 0o600, "store.db-shm": 0o600}


def test_deleted_text_leaves_the_files(store, file):
    dice = random.Random(1)
    for counter in range(1, 2000):
        name = dice.randrange(20)
        text = b"<secret %d>" % name * dice.randint(1, dice.choice([20, 60, 300]))
        store.sync(str(name), None, [Outgoing("w", counter, text, payloads={str(counter): text})])
        store.put(str(name), str(counter), text, expected=0, at=Cursor())
    for name in range(20):
        # Reading in this process would drop its locks on the file.
        search = ["grep", "-rqaF", f"<secret {name}>", file.parent]
        assert subprocess.run(search).returncode == 0
        store.delete(str(name))
        assert subprocess.run(search).returncode == 1


def test_no_text_of_any_length_lies_on_a_page_that_moves(store, file):
    sizes = range(1, 2 * PAGE_SIZE + 100)
    store.sync("c", None, [Outgoing("w", n, b"~" * n, landmark="x" * (n % 3 * 70)) for n in sizes])
    store.close()
    data = file.read_bytes()
    leaves = [data[at : at + PAGE_SIZE] for at in range(0, len(data), PAGE_SIZE) if data[at] == 13]
    assert len(leaves) > 100 and not any(b"~~~" in page for page in leaves)


def test_a_restored_backup_is_behind_until_the_events_are_sent_again(open_store, url, file):
    store = open_store(url)
    kept = store.sync("c", None, events(1)).head
    store.close()
    backup = shutil.copy(file, file.with_name("backup.db"))
    lost = store.sync("c", kept, events(2, 3)).head
    lost_whole = store.sync("new", None, events(1)).head
    restored = open_store(f"sqlite:///{backup}")
    for name, cursor in [("c", lost), ("new", lost_whole)]:
        with pytest.raises(StoreBehind):
            restored.sync(name, cursor)
    assert restored.sync("c", kept, events(2, 3)).head == lost


def test_another_file_is_behind_whatever_happens_in_it(store, open_store, url):
    head = store.sync("c", None, events(1)).head
    other = open_store(f"{url}.other")
    for change in (lambda: None, lambda: other.sync("c", None, events(1)), lambda: other.delete("c")):
        change()
        with pytest.raises(StoreBehind):
            other.sync("c", head)


def test_a_locked_file_still_reads_and_recovers(open_store, url, file):
    store = open_store(url, timeout=0.05)
    head = store.sync("c", None, events(1)).head
    with closing(sqlite3.connect(file)) as db:
        db.execute("BEGIN IMMEDIATE")
        with pytest.raises(StoreUnavailable, match="locked"):
            store.sync("c", head, events(2))
        assert store.sync("c", head).head == head
    assert store.sync("c", head, events(2)).head.position == 2


def test_other_files_are_refused_and_left_alone(url, file):
    with closing(sqlite3.connect(file)) as db:
        db.execute("CREATE TABLE theirs (x)")
    for data, cause in [(file.read_bytes(), "another program"), (b"some notes\n" * 99, "not a database")]:
        file.write_bytes(data)
        with pytest.raises(StoreUnavailable, match=cause):
            connect(url)
        assert file.read_bytes() == data
    for path in (file.parent, file / "below.db"):
        with pytest.raises(StoreUnavailable):
            connect(f"sqlite:///{path}")


def test_a_newer_format_is_refused(store, url, file):
    with closing(sqlite3.connect(file)) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(StoreError, match="version 99"):
        connect(url)


def test_a_relative_path_is_resolved_at_once(open_store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store = open_store("sqlite:///new folder/a.db")
    store.sync("c", None, events(1))
    store.close()
    monkeypatch.chdir(tmp_path / "new folder")
    assert store.listing("c") is not None and (tmp_path / "new folder/a.db").exists()


def test_the_default_store_persists_and_loads_no_redis(tmp_path):
    code = "import sys, precompact_store.connect as c; c.connect(None); assert 'redis' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], env={"HOME": str(tmp_path)}, check=True)
    assert len(list(tmp_path.rglob("precompact/store.db"))) == 1


def test_the_next_delete_finishes_one_that_was_cut_short(store, url, namespace, monkeypatch):
    store.sync("c", None, events(*range(1, 1200)))
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr("time.sleep", sys.exit)
        store.delete("c")
    assert store.read("c", 1, 2000) == [] and "events" in contents(url, namespace)
    assert not store.delete("c")
    assert contents(url, namespace) == {"namespaces"}
