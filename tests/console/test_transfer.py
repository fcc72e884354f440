"""Export and import."""

import asyncio
import codecs
import contextlib
import stat

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from precompact import (
    AsyncPrecompact,
    Budget,
    ConfigurationError,
    ConversationGone,
    InvalidExport,
    NotFound,
    Precompact,
    StoreUnavailable,
    UnknownPointer,
)
from precompact_console.cli import main
from precompact_store.connect import connect
from precompact_store.log import Log
from precompact_store.transfer import export, import_
from tests.support.dialogue import REQUEST, SYSTEM, run_turns, tool_turns

FAMILY = ["parent", "child", "grandchild \ud800\n"]
ODD = {"role": "user", "content": "A payload \ud83d 注文\u2028" * 2_000, "number": 10**30}


def readings(pc, name):
    """All that an agent can get from a conversation."""
    chat, recalled = pc.conversation(name), {}
    for pointer in [f"m{n}" for n in range(1, 110)] + [f"m{n}.{n + 2}" for n in range(1, 110)]:
        with contextlib.suppress(UnknownPointer):
            recalled[pointer] = chat.recall(pointer)
    context = chat.context()
    return context.messages, context.tokens, recalled, [chat.phase_summary(name) for name in chat.phases()]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """Conversations with swaps, a phase, a payload and handoffs both ways."""
    with Precompact(f"sqlite:///{tmp_path_factory.mktemp('source') / 'store.db'}") as pc:
        parent = pc.conversation("parent", budget=Budget(3_000))
        parent.append(SYSTEM, REQUEST)
        parent.pin("Never refund twice")
        run_turns(parent, 6, settle=pc.settle)
        parent.phase("writing")
        assert any(context.swapped for context in run_turns(parent, 20, 6, settle=pc.settle))
        child = parent.handoff("research", id="child", max_tokens=500)
        run_turns(child, 4, 100, settle=pc.settle)
        child.handoff("billing", id=FAMILY[2], max_tokens=500).append(tool_turns(1, 200))
        child.hand_back(max_tokens=300)
        pc.conversation("other", budget=Budget(128_000)).append(ODD)
        assert pc.settle()
        expected = {name: readings(pc, name) for name in [*FAMILY, "other"]}
        assert any("." in pointer for pointer in expected["parent"][2]) and expected["parent"][3][0]
        yield pc, expected


@pytest.fixture(scope="module")
def exported(source, tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "all.jsonl"
    assert sorted(source[0].export(path)) == sorted(source[1])
    return path


@pytest.fixture
def target(store_url, namespace):
    with Precompact(store_url, namespace=namespace, workers=False) as pc:
        yield pc


@pytest.fixture
def log(store_url, namespace):
    with contextlib.closing(connect(store_url, namespace=namespace)) as backend:
        yield Log(backend)


def test_contexts_and_pointers_are_the_same_in_another_store(source, exported, target, log, tmp_path):
    assert stat.S_IMODE(exported.stat().st_mode) == 0o600
    for _ in range(2):
        assert sorted(target.import_(exported)) == sorted(source[1])
    assert {name: readings(target, name) for name in source[1]} == source[1]


def test_an_imported_conversation_falls_due_at_its_next_message(exported, target, log):
    target.import_(exported)
    assert log.backend.backlog().waiting == 0
    target.conversation("child").hand_back(max_tokens=300)
    assert log.backend.is_due("parent")


def test_one_conversation_brings_those_that_its_pointers_lead_into(source, target, tmp_path):
    assert sorted(source[0].export(tmp_path / "one", FAMILY[2])) == sorted(FAMILY)
    target.import_(tmp_path / "one")
    assert readings(target, FAMILY[2]) == source[1][FAMILY[2]]
    with pytest.raises(NotFound):
        source[0].export(tmp_path / "none", "missing")


def test_pointers_into_a_deleted_sender_stay_dead_though_its_id_is_reused(
    pc, shared_redis, namespace, tmp_path
):
    sender = pc.conversation("a", budget=Budget(8_000))
    sender.append(REQUEST)
    sender.handoff("b", id="b")
    pc.delete("a")
    pc.conversation("a").append(tool_turns(3))
    pc.export(tmp_path / "all")
    with Precompact(shared_redis.url, namespace=namespace) as moved:
        moved.import_(tmp_path / "all")
        assert readings(moved, "b") == readings(pc, "b") and not readings(moved, "b")[2]


def test_a_different_conversation_is_never_overwritten(exported, target, log):
    target.conversation("other").append(REQUEST)
    with pytest.raises(ConfigurationError, match="different conversation with the id 'other'"):
        target.import_(exported)
    assert [listing.conversation for listing in log.backend.conversations()] == ["other"]


@settings(max_examples=20)
@given(st.floats(0, 0.999), st.sampled_from(["cut", "flip", "drop a line"]))
def test_a_damaged_file_stores_nothing(exported, log, tmp_path, share, damage):
    data, lines = exported.read_bytes(), exported.read_bytes().splitlines(keepends=True)
    at = int(share * len(data))
    del lines[int(share * len(lines))]
    flipped = data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :]
    (tmp_path / "bad").write_bytes(
        {"cut": data[:at], "flip": flipped, "drop a line": b"".join(lines)}[damage]
    )
    with pytest.raises(InvalidExport):
        import_(log, tmp_path / "bad")
    assert log.backend.conversations() == []


def test_an_editors_changes_are_harmless_and_a_newer_version_is_named(source, exported, pc, tmp_path):
    data = exported.read_bytes()
    (tmp_path / "newer").write_bytes(data.replace(b'"version":1', b'"version":2', 1))
    with pytest.raises(InvalidExport, match="version 2"):
        pc.import_(tmp_path / "newer")
    (tmp_path / "edited").write_bytes(codecs.BOM_UTF8 + data.replace(b"\n", b"\r\n") + b"\r\n")
    pc.import_(tmp_path / "edited")
    assert readings(pc, "other") == source[1]["other"]


@pytest.mark.parametrize("stays_down", [False, True])
def test_an_interrupted_import_is_undone_or_else_completed_later(source, exported, target, log, stays_down):
    def fail(*_, **__):
        raise StoreUnavailable("down")

    with pytest.MonkeyPatch.context() as patch, pytest.raises(StoreUnavailable):
        for method in ["put", "delete"][: 1 + stays_down]:
            patch.setattr(log.backend, method, fail)
        import_(log, exported)
    assert bool(log.backend.conversations()) == stays_down
    target.import_(exported)
    assert readings(target, "parent") == source[1]["parent"]


def test_a_failed_export_leaves_the_old_file_and_nothing_else(exported, log, tmp_path, monkeypatch):
    import_(log, exported)
    (folder := tmp_path / "out").mkdir()
    (folder / "backup").write_bytes(exported.read_bytes())
    monkeypatch.setattr(log.backend, "slots", lambda name: log.backend.delete(name) and {})
    with pytest.raises(ConversationGone):
        export(log, folder / "backup")
    assert [file.read_bytes() for file in folder.iterdir()] == [exported.read_bytes()]


def test_the_commands_move_embedded_data_to_redis(pc, sqlite_url, shared_redis, namespace, tmp_path):
    pc.conversation("a").append(ODD)
    run, file = CliRunner().invoke, str(tmp_path / "out.jsonl")
    refused = run(main, ["export", sqlite_url.removeprefix("sqlite:///"), "--url", sqlite_url])
    assert refused.exit_code == 1 and "is not an export" in refused.output
    assert "Exported 1 " in run(main, ["export", file, "--url", sqlite_url]).output
    variables = {"PRECOMPACT_NAMESPACE": namespace, "PRECOMPACT_PAYLOAD_URL": str(tmp_path / "payloads")}
    assert "Imported 1 " in run(main, ["import", file, "--url", shared_redis.url], env=variables).output

    async def back_again():
        options = {"namespace": namespace, "payload_url": str(tmp_path / "payloads")}
        async with AsyncPrecompact(shared_redis.url, **options) as moved:
            return (
                await moved.conversation("a").recall("m2"),
                await moved.export(file),
                await moved.import_(file),
            )

    assert asyncio.run(back_again()) == (ODD, ["a"], ["a"])
