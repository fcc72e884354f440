"""The diff, the curve and the swap log."""

import json
import stat

import msgspec
import pytest
from click.testing import CliRunner

from precompact import Budget, ConfigurationError, Precompact
from precompact_console.cli import main
from precompact_console.inspection import Inspector, catalog, curve
from precompact_policies.masking import masked, masked_text
from precompact_store.sides import SwapUndone
from precompact_worker.settings import load_settings
from precompact_worker.stores import open_log
from tests.support.dialogue import DIALECTS, REQUEST, run_turns, tool_turn, tool_turns
from tests.support.story import EMAIL, SECRET, HalfRightSummarizer, lookup, tell

SMALL = Budget(window=4_000)


@pytest.fixture
def inspector(sqlite_url):
    log = open_log(load_settings(url=sqlite_url))
    yield Inspector(log)
    log.backend.close()


@pytest.fixture
def client(sqlite_url):
    with Precompact(sqlite_url, summarizer=HalfRightSummarizer()) as client:
        yield client


@pytest.fixture
def inspect(sqlite_url):
    return lambda *arguments: CliRunner().invoke(main, ["inspect", "--url", sqlite_url, *arguments])


def everything(inspector, id):
    overview = inspector.overview(id, None)
    diffs = [inspector.diff(id, None, swap.number) for swap in overview.swaps if not swap.undone]
    found = [overview, diffs, inspector.facts(id, None), inspector.rejections(id), inspector.handoffs(id)]
    return json.dumps(msgspec.to_builtins(found))


def size(point):
    return point.pinned + point.summary + point.ledger + point.digest + point.recent


@pytest.mark.parametrize("name", DIALECTS)
def test_the_diff_shows_what_the_agent_had_and_got(pc, inspector, name):
    dialect = DIALECTS[name]
    chat = pc.conversation("c", budget=SMALL, format=name)
    chat.append(REQUEST, *(tool_turn(number, dialect=dialect) for number in range(15)))
    before, after = chat.context(), chat.swap()
    chat.append(tool_turn(99, dialect=dialect))
    diff = inspector.diff("c", None, after.swap.number)
    assert (len(diff.before), len(diff.after)) == (len(before.messages), len(after.messages))
    assert [line.text for line in diff.after if line.fate == "added"] == [after.swap.summary]
    assert diff.before[0].fate == "kept" and {line.fate for line in diff.before} == {"kept", "evicted"}
    assert diff.kept.listed and all(item.value in json.dumps(after.messages) for item in diff.kept.listed)


def test_dropped_identifiers_are_gone_from_the_context_and_in_their_source(pc, inspector):
    chat = pc.conversation("c", budget=SMALL)
    chat.append(REQUEST, tool_turns(20, words=400))
    context, dropped = json.dumps(chat.swap().messages), inspector.diff("c", None, 1).dropped.listed
    assert len(dropped) > 100
    for item in dropped[:100]:
        assert item.value in json.dumps(chat.recall(item.pointer))
        assert len(item.value) < len("R-12345") or item.value not in context


@pytest.mark.parametrize("detailed", [3_000, 10])
def test_the_curve_has_the_sizes_that_the_agent_saw(pc, inspector, monkeypatch, detailed):
    monkeypatch.setattr(curve, "_DETAILED", detailed)
    chat = pc.conversation("c", budget=SMALL, system="Be brief. " * 30)
    chat.append(REQUEST)
    sizes = [context.tokens for context in run_turns(chat, 70, settle=pc.settle)]
    overview = inspector.overview("c", None)
    drawn = [size(point) for point in overview.curve]
    assert len(overview.swaps) > 1 and drawn[-1] == sizes[-1]
    assert set(drawn) >= set(sizes if detailed > 200 else (swap.tokens_after for swap in overview.swaps))
    last = overview.curve[-1]
    assert last.pinned > 90 and last.ledger and last.pinned < last.trigger < last.limit == SMALL.limit


def test_the_curve_follows_a_rewind_and_a_brief(pc, inspector):
    chat = pc.conversation("c", budget=SMALL)
    chat.compact([REQUEST, *tool_turns(8)])
    shorter = chat.compact([REQUEST, *tool_turns(3)])
    assert size(inspector.overview("c", None).curve[-1]) == shorter.tokens
    receiver = chat.handoff("billing", id="r")
    receiver.append(tool_turn(9))
    assert receiver.context().tokens == size(inspector.overview("r", None).curve[-1])


@pytest.mark.parametrize("kept_turns", [0, 5, 20, 28, 29])
def test_text_that_a_rewind_removed_never_shows_again(client, inspector, kept_turns):
    chat, history = client.conversation("c", budget=SMALL), [REQUEST]
    for number in range(30):
        history += lookup(number, " REGRETTED-1" if number >= kept_turns else "")
        chat.compact(history)
        assert client.settle()
    number = chat.swap().swap.number
    assert "REGRETTED" in everything(inspector, "c")
    chat.compact(history[: 1 + 2 * kept_turns])
    assert "REGRETTED" not in everything(inspector, "c")
    if kept_turns == 29:
        assert inspector.diff("c", None, number).withheld == 2
    elif kept_turns < 28:
        with pytest.raises(SwapUndone):
            inspector.diff("c", None, number)


def test_credentials_and_addresses_are_redacted_everywhere_by_default(client, inspector, inspect):
    chat = tell(client, "c", extra=f" Ask {EMAIL} for {SECRET}", turns=25)
    chat.flag(f"Wrote to {EMAIL}")
    pointer = chat.search(SECRET)[0].pointer
    shown = [everything(inspector, "c"), inspector.message("c", None, pointer).text, inspect().output]
    for text in [*shown, inspect("c", "--all", "--full").output]:
        assert "[email]" in text and EMAIL not in text and SECRET not in text
    assert SECRET in inspect("c", "--full", "--no-redact").output and SECRET in json.dumps(
        chat.context().messages
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<a.b+c@mail.example.co.uk>, josé@exämple.de.", "<[email]>, [email]."),
        ("?to=jo%40example.com&x=1", "?to=[email]&x=1"),
        ("react@18.2.0 and @decorator.name", "react@18.2.0 and @decorator.name"),
        ("a" * 300_000 + "@", "a" * 300_000 + "@"),
    ],
    ids=range(4),
)
def test_email_addresses(text, expected):
    assert masked_text(text) == expected


def test_a_field_name_marks_a_credential():
    assert masked({"input": {"password": "hunter", "pin": 4321, "n": 1}}) == {
        "input": {"password": "[redacted]", "pin": "[redacted]", "n": 1}
    }


def test_the_terminal_lists_flags_and_shows_a_diff_without_control_codes(pc, inspect):
    assert "no conversations" in inspect().output
    pc.conversation("calm").append(REQUEST)
    chat = pc.conversation("c", budget=SMALL)
    chat.append({"role": "user", "content": "\x1b]0;title\x07 \x9b2J \ud83d"}, tool_turns(50))
    chat.context()
    chat.flag("Looped\x1b[2J")
    assert "calm" in inspect().output
    assert "FLAGGED: Looped" in inspect("--flagged").output and "calm" not in inspect("--flagged").output
    output = inspect("c", "--full").output
    assert all(part in output for part in ("Swap 1", "Before:", "\n- ", "\n+ ", "Identifiers dropped"))
    assert "\\x1b]0;title\\x07 \\x9b2J \\ud83d" in output
    for arguments in (["missing"], ["c", "--swap", "9"]):
        assert inspect(*arguments).exit_code == 1 and "NotFound" in inspect(*arguments).output


def test_a_filter_pages_through_the_whole_store(pc, inspect, monkeypatch):
    for name, value in {"PAGE": 2, "_BATCH": 2, "_MOST_SCANNED": 4}.items():
        monkeypatch.setattr(catalog, name, value)
    for number in range(15):
        chat = pc.conversation(f"c{number}")
        chat.flag("bad") if number in (0, 1, 2, 14) else chat.append(REQUEST)
    assert [len(inspect(*flag).output.splitlines()) - 1 for flag in ([], ["--flagged"])] == [15, 4]


def test_the_handoff_graph_marks_deleted_conversations(client, inspector):
    tell(client, "c", turns=2)
    client.delete("c/billing")
    assert [(node.agent, node.deleted) for node in inspector.handoffs("c")] == [
        ("main", False),
        ("billing", True),
        ("notify", False),
    ]
    assert [(node.depth, node.deleted) for node in inspector.handoffs("c/approvals")] == [
        (0, True),
        (1, False),
    ]


@pytest.fixture
def swap_log(tmp_path, monkeypatch):
    monkeypatch.setenv("PRECOMPACT_SWAP_LOG", str(tmp_path / "swaps.jsonl"))
    return tmp_path / "swaps.jsonl"


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_the_swap_log_is_private_and_holds_both_lists_redacted(store_url, namespace, swap_log, monkeypatch):
    monkeypatch.setenv("PRECOMPACT_SWAP_LOG_RATE", "1")
    with Precompact(store_url, namespace=namespace) as client:
        chat = client.conversation("c", budget=SMALL, system="Be brief.")
        chat.append({"role": "user", "content": f"{EMAIL} {SECRET} \ud83d"}, tool_turns(12))
        before, after = chat.context().messages, chat.swap().messages
    [line] = lines_of(swap_log)
    assert (line["before"], line["after"]) == (masked(before), masked(after))
    assert line["after"][1]["content"] == "[email] [redacted] \ud83d"
    assert stat.S_IMODE(swap_log.stat().st_mode) == 0o600


def test_swaps_are_sampled_and_a_flag_logs_each_one_once(sqlite_url, swap_log, monkeypatch):
    monkeypatch.setenv("PRECOMPACT_SWAP_LOG_RATE", "0.3")
    with Precompact(sqlite_url) as client:
        for id in ("sampled", "failing"):
            chat = client.conversation(id, budget=SMALL)
            chat.append(REQUEST)
            for number in range(30):
                chat.append(tool_turn(number))
                chat.swap()
                if id == "failing" and number in (10, 20):
                    chat.flag("Looped.")
    lines = lines_of(swap_log)
    assert sorted(line["number"] for line in lines if line["conversation"] == "failing") == list(range(1, 31))
    assert 3 <= sum(line["conversation"] == "sampled" for line in lines) <= 16


def test_a_swap_log_that_cannot_be_written_is_named_at_the_start(sqlite_url, swap_log):
    swap_log.mkdir()
    with pytest.raises(ConfigurationError, match="PRECOMPACT_SWAP_LOG"):
        Precompact(sqlite_url)
