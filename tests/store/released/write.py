"""Writes a store in today's formats, and what it reads as: `python -m tests.store.released.write NAME`.

Run it once for each new format version. Never write a released one again.
"""

import gzip
import json
import sys
import tempfile
from pathlib import Path

import redis

from precompact import Budget, Precompact
from tests.support.dialogue import CHAT, DIALECTS, REQUEST, SYSTEM, tool_turn, tool_turns
from tests.support.redis_server import RedisServer

HERE = Path(__file__).parent


def fill(pc):
    tools = [{"type": "function", "function": {"name": "lookup"}}]
    chat = pc.conversation("parent", budget=Budget(3_000), tools=tools)
    history = [SYSTEM, REQUEST, *CHAT.calls(["big"]), *CHAT.results(["big"], "A log line \ud800\n" * 900)]
    chat.compact([*history, *CHAT.reply("A false start")])
    chat.compact(history)
    for text in ("Do not refund over $50", "Write in French"):
        chat.pin(text)
    chat.unpin("Write in French")
    chat.plan("Check the invoice")
    chat.append(tool_turns(12))
    chat.phase("billing")
    pc.settle()
    chat.context()
    child = chat.handoff("research", id="child", note="Find the cause.", format="anthropic", system="Dig.")
    child.append(tool_turn(50, dialect=DIALECTS["anthropic"]))
    child.context()
    child.hand_back(max_tokens=300)
    chat.append(CHAT.calls(["pending"]))
    chat.flag("A sample")
    pc.settle()
    chat.swap()


def readings(pc):
    parent, child = pc.conversation("parent"), pc.conversation("child")
    found = {
        "contexts": [[chat.context().messages, chat.context().system] for chat in (parent, child)],
        "pins": parent.pins(),
        "phase": parent.phase_summary("start"),
        "brief": child.brief().text,
        "recalled": {hit.pointer: child.recall(hit.pointer) for hit in child.search("log Result", limit=100)},
    }
    return json.loads(json.dumps(found))


def write(folder):
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch, RedisServer(scratch) as server:
        file, export = Path(scratch, "store.db"), Path(scratch, "export.jsonl")
        with Precompact(f"sqlite:///{file}") as pc:
            fill(pc)
            (folder / "readings.json.gz").write_bytes(gzip.compress(json.dumps(readings(pc)).encode()))
            pc.export(export)
        with Precompact(server.url) as pc:
            pc.import_(export)
        redis.Redis.from_url(server.url).save()
        for path in (file, export, Path(scratch, "dump.rdb")):
            (folder / f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes()))


if __name__ == "__main__":
    write(HERE / sys.argv[1])
