"""Stores and exports that were written in each released format keep opening, whole."""

import contextlib
import gzip
import json

import pytest

from precompact import Precompact
from tests.store.released.write import HERE, readings
from tests.support.dialogue import run_turns, text_of
from tests.support.redis_server import RedisServer


@pytest.mark.parametrize("file", ["store.db", "dump.rdb", "export.jsonl"])
@pytest.mark.parametrize("version", ["v1"])
def test_it_reads_as_it_did_and_goes_on(version, file, tmp_path, sqlite_url):
    (tmp_path / file).write_bytes(gzip.decompress((HERE / version / f"{file}.gz").read_bytes()))
    with contextlib.ExitStack() as stack:
        url = stack.enter_context(RedisServer(tmp_path)).url if file == "dump.rdb" else sqlite_url
        pc = stack.enter_context(Precompact(url, workers=True))
        if file == "export.jsonl":
            pc.import_(tmp_path / file)
        assert readings(pc) == json.loads(gzip.decompress((HERE / version / "readings.json.gz").read_bytes()))
        contexts = run_turns(pc.conversation("parent"), 30, first=100, settle=pc.settle)
        assert "ready" in [context.swap.source for context in contexts if context.swapped]
        assert "Do not refund over $50" in text_of(contexts[-1])
        assert "W-7731" in pc.conversation("child").handoff("audit").brief().text
