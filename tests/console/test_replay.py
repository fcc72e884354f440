import json
import os
import threading

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from precompact import Precompact, PrecompactError
from precompact_console.cli import main
from precompact_console.replay import pacing
from precompact_console.replay.recording import read_recording
from precompact_store.connect import connect
from precompact_store.urls import sqlite_path
from tests.support.provider_rules import violations
from tests.support.redis_server import free_port
from tests.support.workers import WorkerProcess

REQUEST = {"role": "user", "content": "Audit the café's invoices, 请快一点."}
TURNS = 24
SMALL = ("--window", 2_000, "--reply", 0)


def output_of(turn):
    return "\n".join(f"invoice INV-{turn}{row:02} is overdue by {row} days" for row in range(20))


def chat_turn(turn):
    call = {
        "id": f"c{turn}",
        "type": "function",
        "function": {"name": "read", "arguments": f'{{"n":{turn}}}'},
    }
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": f"c{turn}", "content": output_of(turn)},
    ]


def responses_turn(turn):
    return [
        {"type": "reasoning", "id": f"rs_{turn}", "summary": []},
        {
            "type": "function_call",
            "id": f"fc_{turn}",
            "call_id": f"c{turn}",
            "name": "read",
            "arguments": "{}",
        },
        {"type": "function_call_output", "call_id": f"c{turn}", "output": output_of(turn)},
    ]


def anthropic_turn(turn):
    result = {"type": "tool_result", "tool_use_id": f"c{turn}", "content": output_of(turn)}
    call = {"type": "tool_use", "id": f"c{turn}", "name": "read", "input": {"n": turn}}
    return [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]


def run_of(make_turn=chat_turn, turns=TURNS):
    return [REQUEST, *(message for turn in range(turns) for message in make_turn(turn))]


@pytest.fixture
def replay(tmp_path):
    def run(content, *options):
        file, out = tmp_path / "run.json", tmp_path / "out.jsonl"
        file.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        arguments = map(str, ["replay", file, "--contexts", out, *options])
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        result.lines = (
            None if result.exit_code else [json.loads(line) for line in out.read_text().splitlines()]
        )
        return result

    return run


@pytest.mark.parametrize(
    ("format", "body"),
    [
        ("openai-chat", {"messages": run_of(chat_turn)}),
        ("openai-responses", {"input": run_of(responses_turn), "instructions": "Be exact."}),
        ("anthropic", {"messages": run_of(anthropic_turn), "system": "Be exact."}),
    ],
)
def test_each_model_call_gets_a_valid_context_that_fits(replay, format, body):
    result = replay(body, *SMALL)
    assert format in result.stdout and result.stderr == ""
    assert len(result.lines) == TURNS
    assert sum(line["swapped"] for line in result.lines) >= 2
    for line in result.lines:
        assert violations(format, line["messages"]) == []
        assert line["tokens"] <= 2_000 and line["messages"][0] == REQUEST
        assert line.get("system") == (None if format == "openai-chat" else "Be exact.")
    assert not sqlite_path(None).exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("shape", ["list", "object", "body", "lines"])
def test_every_shape_of_file_reads_the_same(tmp_path, encoding, shape):
    messages = [*run_of(turns=2), {"role": "assistant", "content": "one\u2028line"}]
    whole = {
        "list": [messages],
        "object": [{"messages": messages}],
        "body": [{"body": {"messages": messages}}],
    }
    text = "\r\n\r\n".join(json.dumps(value, ensure_ascii=False) for value in whole.get(shape, messages))
    (tmp_path / "run").write_bytes(text.encode(encoding))
    assert read_recording(tmp_path / "run").messages == messages


def test_the_requests_fields_decide_the_format_of_plain_messages(replay):
    plain = [REQUEST, {"role": "assistant", "content": "Done."}]
    assert "anthropic" in replay({"messages": plain, "system": "Be exact."}).stdout
    assert "openai-responses" in replay({"input": "Hello"}).stdout
    assert "openai-chat" in replay({"messages": run_of(turns=1), "system": "Be exact."}).stdout


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (b"", (), "no messages"),
        (b'{"role": "user", "content": "a"}\n{"role": ', (), "line 2"),
        (b'["caf\xe9"]', (), "UTF-8"),
        (b"[" * 200_000, (), "nested deeper"),
        (b'{"messages": []}\n{"messages": []}', (), "its own file"),
        ({"messages": 3}, (), "must be a list"),
        ([*run_of(), {"role": "robot"}], (), f"message {2 * TURNS + 1}"),
        ([REQUEST, 7], (), "message 1"),
        ({"messages": run_of(), "tools": {}}, (), "`tools`"),
        ({"messages": run_of(), "system": 5}, (), "system"),
        ({"messages": run_of(), "handoffs": [{"message": 999, "to": "b"}]}, (), "handoff 0"),
        (run_of(anthropic_turn), ("--format", "openai-chat"), "looks like anthropic"),
        (run_of(), ("--window", 100), "InvalidBudget"),
        (run_of(), ("--trigger", "nan"), "InvalidBudget"),
        (run_of(), ("--pace", "nan"), "--pace"),
        (run_of(), ("--policy", "nope"), "unknown policy"),
        (run_of(), ("--contexts", "missing/out.jsonl"), "missing/out.jsonl"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named_and_nothing_is_stored(replay, tmp_path, sqlite_url, content, options, cause):
    result = replay(content, "--url", sqlite_url, *options)
    assert result.exit_code and cause in result.stderr
    assert not list(tmp_path.glob("out*")) and not list(tmp_path.glob(".*"))
    store = connect(sqlite_url)
    assert store.conversations() == []
    store.close()


FIELDS = st.sampled_from(
    ["messages", "input", "body", "tools", "system", "handoffs", "role", "content", "type", "to", "message"]
)
VALUES = st.recursive(
    st.sampled_from([None, 0, 1.5, True, "", "user", "assistant", "text", REQUEST, [REQUEST]]),
    lambda values: st.lists(values, max_size=3) | st.dictionaries(FIELDS, values, max_size=4),
)


@given(VALUES)
def test_any_json_is_read_or_gets_a_typed_error(tmp_path, value):
    (tmp_path / "run").write_text(json.dumps(value))
    try:
        assert read_recording(tmp_path / "run").messages
    except PrecompactError as error:
        assert "run" in str(error)


def test_a_failure_halfway_leaves_the_old_output(replay, tmp_path):
    (tmp_path / "out.jsonl").write_text("old")
    huge_prompt = {"role": "system", "content": "rule " * 5_000}
    result = replay([*run_of(turns=3), huge_prompt, *chat_turn(9)], *SMALL)
    assert "BudgetExceeded" in result.stderr
    assert (tmp_path / "out.jsonl").read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.jsonl", "run.json"]


def test_the_recording_is_never_overwritten(replay, tmp_path):
    assert "overwrite" in replay(run_of(), "--contexts", tmp_path / "run.json").stderr


def test_contexts_can_go_to_a_pipe(tmp_path):
    pipe, read = tmp_path / "pipe", []
    os.mkfifo(pipe)
    (tmp_path / "run").write_text(json.dumps(run_of(turns=2)))
    reader = threading.Thread(target=lambda: read.extend(pipe.read_text().splitlines()), daemon=True)
    reader.start()
    CliRunner().invoke(main, ["replay", str(tmp_path / "run"), "--contexts", str(pipe)])
    reader.join(10)
    assert len(read) == 2 and pipe.is_fifo()


def test_recorded_handoffs_open_the_receivers_conversations(replay):
    def said(name, text):
        return {"role": "assistant", "name": name, "content": text}

    messages = [REQUEST, said("lead", "Look up INV-771."), said("lead", "Waiting."), said("clerk", "Paid.")]
    result = replay({"messages": messages, "handoffs": [{"message": 1, "to": "clerk"}]}, *SMALL)
    assert "1 to 'clerk'" in result.stdout
    assert [line["messages"] for line in result.lines] == [messages[:1], messages[:2], messages[:3]]
    assert ["receiver" in line for line in result.lines] == [False, False, True]
    brief = json.dumps(result.lines[2]["receiver"]["messages"], ensure_ascii=False)
    assert REQUEST["content"] in brief and "INV-771" in brief and "Waiting." not in brief


def test_a_worker_process_folds_and_each_replay_has_its_own_id(replay, shared_redis, namespace, monkeypatch):
    monkeypatch.setenv("PRECOMPACT_NAMESPACE", namespace)
    monkeypatch.setenv("PRECOMPACT_URL", shared_redis.url)
    monkeypatch.setattr(pacing, "WORKER_START_SECONDS", 60)
    with WorkerProcess(shared_redis.url):
        first, second = replay(run_of(), *SMALL), replay(run_of(), *SMALL)
    assert "ready" in first.stdout and "fallback" not in first.stdout
    ids = [result.stdout.split()[1] for result in (first, second)]
    assert ids[0] != ids[1]
    with Precompact() as pc:
        assert pc.conversation(ids[0]).search("INV-307")


def test_with_no_worker_it_says_so_unless_paced(replay, shared_redis, namespace, monkeypatch):
    monkeypatch.setenv("PRECOMPACT_NAMESPACE", namespace)
    monkeypatch.setattr(pacing, "WORKER_START_SECONDS", 0)
    assert "no worker answers" in replay(run_of(), "--url", shared_redis.url).stderr
    paced = replay(run_of(), "--url", shared_redis.url, "--pace", 0, *SMALL)
    assert "No worker" in paced.stderr and "fallback" in paced.stdout and len(paced.lines) == TURNS


def test_an_unreachable_store_is_named_without_its_password(replay):
    result = replay(run_of(), "--url", f"redis://:hunter2@127.0.0.1:{free_port()}")
    assert "StoreUnavailable" in result.stderr and "hunter2" not in result.output
