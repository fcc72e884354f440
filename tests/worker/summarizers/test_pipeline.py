"""The model summarizer behind the real client, store and refresh job, against a scripted server."""

import pytest

from precompact import Precompact
from precompact_policies.formats.chat import ChatFormat
from tests.support.summary_server import INVENTED, item
from tests.worker.summarizers.shift import REVOCATION, RULE, tallies, text_of, turn, work

RULE_LINE = f"Rule (user): “{RULE}”"
CHATTER = {2: f"Thanks. {RULE}", **{number: f"Carry on with batch {number}." for number in range(5, 99, 5)}}


@pytest.fixture
def pc(server, sqlite_url):
    with Precompact(sqlite_url) as client:
        yield client


def swaps(contexts):
    swapped = [text_of(context) for context in contexts if context.swapped]
    assert len(swapped) >= 2
    return swapped


def test_no_invention_reaches_a_context_or_retires_a_rule(server, pc):
    server.next_modes.append("honest")
    server.mode = "lie"
    for text in swaps(work(pc, 60, CHATTER)):
        assert not [lie for lie in INVENTED if lie in text]
        assert RULE_LINE in text
    assert tallies(pc)["claims:dropped"] > 0 < tallies(pc)["claims:quoted"]


def test_a_later_revocation_wins(pc):
    first, *_, last = swaps(work(pc, 70, {**CHATTER, 31: REVOCATION}))
    assert RULE_LINE in first
    assert RULE_LINE not in last
    assert f"Rule (user): “{REVOCATION}”" in last


def test_tool_output_never_becomes_a_rule(server, pc):
    server.script = lambda notes, sections: [
        item(pointer, text.split("\n")[0], "constraints") for pointer, who, text in sections if who == "tool"
    ]
    assert not any("Rule (" in text for text in swaps(work(pc, 40)))
    assert tallies(pc)["claims:dropped"] > 0


@pytest.mark.parametrize("mode", ["error_text", "refusal", "cut_off", "empty", "html", "quota"])
def test_after_a_bad_answer_the_last_good_state_stays_and_folds_go_on(server, pc, mode):
    server.next_modes.append("honest")
    server.mode = mode
    last = swaps(work(pc, 40, CHATTER))[-1]
    assert RULE_LINE in last
    assert "Status then (agent)" in last
    assert "overloaded" not in last
    assert any(name.startswith("summarizer_errors") for name in tallies(pc))


def test_a_span_larger_than_the_servers_window_is_still_read(server, pc):
    server.window = 2_500
    assert RULE_LINE in swaps(work(pc, 40, CHATTER))[-1]
    assert not any(name.startswith("summarizer_errors") for name in tallies(pc))


@pytest.mark.parametrize(
    ("window", "lines", "turns"), [(12_000, 40, 300), (32_000, 70, 500), (12_000, 3, 1_500)]
)
def test_the_model_reads_at_most_1_3_times_what_is_evicted(server, pc, window, lines, turns):
    contexts = list(work(pc, turns, CHATTER, window, lines))
    shown = contexts[-1].messages
    messages = (message for number in range(turns) for message in turn(number, lines))
    evicted = sum(ChatFormat().read(message).tokens() for message in messages if message not in shown)
    assert tallies(pc)["summarizer_tokens:input"] == server.prompt_tokens
    assert 1 < server.prompt_tokens / evicted <= 1.3
