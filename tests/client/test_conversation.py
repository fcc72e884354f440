import asyncio
import copy
import inspect
import json
import logging
import subprocess
import sys

import pytest
from openai.types.chat import ChatCompletionMessage

import precompact
from precompact import AsyncConversation, AsyncPrecompact, Budget, Conversation, Policy, Precompact
from precompact.testing import ScriptedSummarizer, temporary_client
from precompact_policies.records import unpack
from tests.support.dialogue import CHAT, REQUEST, SYSTEM, prose, run_turns, text_of, tool_turn, tool_turns

BUDGET = Budget(4_000, reply=0)


@pytest.fixture
def chat(pc):
    chat = pc.conversation("c", budget=BUDGET)
    chat.append(SYSTEM, REQUEST)
    return chat


def test_under_its_trigger_a_context_is_the_messages_as_given(chat):
    messages = [*tool_turn(1), {"role": "assistant", "content": "Done.", "x-vendor": {"big": 2**80}}]
    chat.append(messages)
    context = chat.context()
    assert (context.messages, context.changes, context.swapped) == ([SYSTEM, REQUEST, *messages], (), False)


def test_the_designs_example_trips_at_70k(pc):
    chat = pc.conversation("c", budget=Budget(128_000))
    chat.append({"role": "system", "content": "word " * 8_000}, {"role": "user", "content": "word " * 4_000})
    assert chat._channel.view.plan.trigger == pytest.approx(70_000, abs=50)


def test_a_ready_fold_is_swapped_in_at_the_trigger(pc, chat):
    contexts = run_turns(chat, 80, settle=pc.settle)
    swaps = [context.swap for context in contexts if context.swapped]
    assert len(swaps) >= 3
    assert {(swap.source, swap.cause) for swap in swaps} == {("ready", "trigger")}
    assert max(context.tokens for context in contexts) < 0.72 * BUDGET.limit
    assert all(context.messages[-6:] == tool_turns(3, n - 2) for n, context in enumerate(contexts) if n > 1)


@pytest.mark.parametrize("workers", ["hung", "none"])
def test_without_a_fold_the_agent_uses_its_headroom_and_then_folds_itself(sqlite_url, workers):
    summarizer = ScriptedSummarizer()
    summarizer.hang()
    with Precompact(sqlite_url, summarizer=summarizer, workers=workers == "hung") as pc:
        chat = pc.conversation("c", budget=BUDGET)
        chat.append(REQUEST)
        contexts = run_turns(chat, 20)
        assert pc.settle(0.2) is False
        contexts += run_turns(chat, 80, first=20)
        assert bool(summarizer.requests) == (workers == "hung")
        summarizer.resume()
    assert {(c.swap.source, c.swap.cause) for c in contexts if c.swapped} == {("fallback", "limit")}
    assert 0.9 * BUDGET.limit < max(context.tokens for context in contexts) <= BUDGET.limit


def test_a_short_conversation_costs_no_summarizer_call():
    summarizer = ScriptedSummarizer()
    with temporary_client(summarizer) as pc:
        chat = pc.conversation("c", budget=BUDGET)
        chat.append(SYSTEM, {"role": "user", "content": prose(900)})
        pinned, number = chat.context().tokens, 0
        while chat.context().tokens - pinned < 0.35 * (BUDGET.limit - pinned):
            assert pc.settle()
            assert summarizer.requests == []
            chat.append(tool_turn(number := number + 1, words=20))
        run_turns(chat, 12, first=100, settle=pc.settle)
        assert summarizer.requests


def test_the_summarizer_reads_each_message_once():
    summarizer = ScriptedSummarizer()
    with temporary_client(summarizer) as pc:
        chat = pc.conversation("c", budget=BUDGET)
        pointers = chat.append(REQUEST, tool_turns(100)).pointers
        run_turns(chat, 30, first=100, settle=pc.settle)
    read = [entry.pointer for request in summarizer.requests for entry in request.entries]
    assert read[: len(pointers)] == pointers
    assert len(read) == len(set(read))


def test_a_refresh_every_so_many_turns():
    summarizer = ScriptedSummarizer()
    with temporary_client(summarizer) as pc:
        chat = pc.conversation("c", budget=BUDGET, policy=Policy(refresh_every=5, recent_turns=2))
        chat.append(REQUEST)
        run_turns(chat, 50, settle=pc.settle)
    assert {len(request.entries) for request in summarizer.requests[1:]} == {10}


def test_pins_are_appended_and_move_to_the_head_at_the_next_swap(chat):
    before = run_turns(chat, 3)[-1]
    chat.pin("Do not refund over $50")
    chat.pin("Do not refund over $50")
    chat.pin("Write in French")
    chat.plan("Check the invoice")
    chat.plan("Call the bank")
    chat.goal("Refund the second charge")
    chat.unpin("Write in French")
    after = chat.context()
    assert (after.messages[: len(before.messages)], after.changes) == (before.messages, ())
    assert text_of(after).count("Do not refund") == 1
    head = chat.swap().messages[2]["content"]
    assert chat.pins() == ["Do not refund over $50", "Call the bank", "Refund the second charge"]
    assert all(pin in head for pin in chat.pins())
    assert "French" not in text_of(chat.context()) and "Check the invoice" not in text_of(chat.context())
    with pytest.raises(precompact.NotFound):
        chat.unpin("Never pinned")


def test_a_pin_that_cannot_fit_is_refused_and_not_stored(chat):
    with pytest.raises(precompact.BudgetExceeded) as refusal:
        chat.pin("word " * 5_000)
    assert refusal.value.over_by == pytest.approx(1_040, abs=30)
    assert chat.pins() == []


def test_changing_a_message_after_the_call_changes_nothing_stored(chat):
    message = {"role": "assistant", "content": [{"type": "text", "text": "Original"}]}
    chat.append(message)
    message["content"][0]["text"] = "Changed"
    chat.context().messages[-1]["content"][0]["text"] = "Changed"
    assert "Changed" not in text_of(chat.context())


@pytest.mark.parametrize(
    "change",
    [
        lambda call: call.update(cache_control={"type": "ephemeral"}),
        lambda call: call["tool_calls"].clear(),
        lambda call: call["tool_calls"][0]["function"].update(name="other"),
        lambda call: call.update(renamed=call.popitem()[1]),
        lambda call: call["tool_calls"][0]["function"].update(
            renamed=call["tool_calls"][0]["function"].popitem()[1]
        ),
    ],
    ids=["added", "emptied", "nested", "renamed", "renamed within"],
)
def test_a_change_to_a_message_that_was_handed_out_does_not_reach_the_next_context(chat, change):
    chat.append(tool_turns(2))
    handed = chat.context().messages
    history = copy.deepcopy(handed)
    change(handed[2])
    assert handed != history
    context = chat.context()
    assert (context.messages, context.changes) == (history, ())
    assert {type(message) for message in context.messages} == {dict}


def test_sdk_objects_are_taken_like_dicts(pc):
    given = CHAT.calls(["call_1"])[0]
    history = [REQUEST, ChatCompletionMessage.model_validate(given), *CHAT.results(["call_1"], "ok")]
    chat = pc.conversation("c", budget=BUDGET)
    assert chat.compact(history).messages[1] == given
    history[1].content = "Edited in place"
    assert chat.compact(history).changes == ("edit",)


def nested(depth):
    return {"deeper": nested(depth - 1)} if depth else {}


@pytest.mark.parametrize(
    ("bad", "error", "cause"),
    [
        ("hello", precompact.MalformedMessage, "object"),
        ({"content": "no role"}, precompact.MalformedMessage, "role"),
        ({"role": "tool", "content": "x"}, precompact.MalformedMessage, "tool_call_id"),
        ({"role": "user", "content": b"bytes"}, precompact.MalformedMessage, "bytes"),
        ({"role": "user", "content": "x", "n": float("nan")}, precompact.MalformedMessage, "nan"),
        ({"role": "user", "content": "x", 1: 2}, precompact.MalformedMessage, "key"),
        ({"role": "user", "content": "x", "n": nested(120)}, precompact.LimitExceeded, "100 levels"),
        ({"role": "user", "content": "x", "n": ["x" * 2**20] * 65}, precompact.LimitExceeded, "64 MB"),
    ],
)
def test_a_bad_message_is_named_and_nothing_of_its_call_is_stored(chat, bad, error, cause):
    with pytest.raises(error, match=f"message 1: .*{cause}"):
        chat.append({"role": "assistant", "content": "Fine"}, bad)
    with pytest.raises(error, match=f"message 1: .*{cause}"):
        chat.compact([{"role": "user", "content": "Another"}, bad])
    assert chat.context().messages == [SYSTEM, REQUEST]


@pytest.mark.parametrize(
    "arguments",
    [(0,), (-5,), ("128k",), (1e5,), (True,), (1_000, 1_000), (1_000, -1), (9_000, 0, 0), (9_000, 0, 1.5)],
)
def test_an_impossible_budget(arguments):
    with pytest.raises(precompact.InvalidBudget):
        Budget(*arguments)


@pytest.mark.parametrize(
    "settings",
    [
        {"budget": 4_000},
        {"policy": "nope"},
        {"format": "nope"},
        {"tools": "x"},
        {"agent": ""},
        {"counter": str.split},
    ],
)
def test_bad_settings_are_refused_at_once(pc, settings):
    with pytest.raises(precompact.ConfigurationError):
        pc.conversation("c", **settings)


def test_a_context_needs_a_budget(pc):
    chat = pc.conversation("c")
    chat.append(REQUEST)
    with pytest.raises(precompact.InvalidBudget, match="no budget"):
        chat.context()
    assert pc.conversation("c", budget=BUDGET).context().messages == [REQUEST]


def test_an_unreachable_server_at_start_names_the_cause_and_not_the_password():
    from tests.support.redis_server import free_port

    with pytest.raises(precompact.StoreUnavailable, match="refused") as refusal:
        Precompact(f"redis://:hunter2@127.0.0.1:{free_port()}")
    assert "hunter2" not in str(refusal.value)


def test_a_closed_client_says_so(pc, chat):
    pc.close()
    with pytest.raises(precompact.ConfigurationError, match="closed"):
        chat.context()


def test_reported_usage_corrects_the_count(pc, chat):
    for number in range(120):
        chat.append(tool_turn(number))
        context = chat.context()
        true_tokens = round(1.4 * chat._session.counted)
        assert true_tokens <= BUDGET.limit
        assert number == 0 or context.tokens == pytest.approx(true_tokens, rel=0.02)
        chat.report_usage({"input_tokens": 9, "cache_read_input_tokens": true_tokens - 9})
    chat.report_usage(9)  # As if the cached tokens had been left out.
    assert chat.context().tokens == pytest.approx(1.4 * chat._session.counted, rel=0.02)


def test_after_an_overflow_the_retry_is_smaller(chat):
    refused = run_turns(chat, 18)[-1]
    retry = chat.overflowed()
    assert retry.swapped and len(retry.messages) < len(refused.messages) / 2
    assert all(len(context.messages) < len(refused.messages) for context in run_turns(chat, 40, first=20))


def test_an_overflow_far_above_our_count_does_not_strand_the_conversation(chat):
    chat.pin(prose(300))
    assert chat.context().tokens < BUDGET.limit / 5
    chat.overflowed()
    chat.report_usage(counted := chat._session.counted)
    assert chat.context().tokens == counted


@pytest.mark.parametrize("times", [2.9, 12])
def test_one_wrong_usage_figure_does_not_strand_the_conversation(chat, times):
    chat.pin(prose(1_000))
    counted = chat.context().tokens
    chat.report_usage(None)
    chat.report_usage(int(times * counted))
    chat.context()
    chat.report_usage(counted := chat._session.counted)
    assert chat.context().tokens == counted


@pytest.mark.parametrize("arguments", [{"summarizer": "model"}, {"summarizer": print}, {"url": 5}])
def test_bad_arguments_to_the_client(arguments):
    with pytest.raises(precompact.ConfigurationError, match=next(iter(arguments))):
        Precompact(**arguments)


def test_a_counter_of_ones_own(pc):
    chat = pc.conversation("c", budget=Budget(6_000, 0), counter=len)
    chat.append(REQUEST)
    for context in run_turns(chat, 60, settle=pc.settle):
        assert sum(len(message["content"] or "") for message in context.messages) < context.tokens <= 6_000


def test_measure_only_records_and_changes_nothing(pc):
    chat, history = pc.conversation("c", budget=BUDGET, measure_only=True), [SYSTEM, REQUEST]
    chat.pin("A rule")
    for number in range(60):
        history += tool_turn(number)
        context = chat.compact(history)
        assert (context.messages, context.swapped) == (history, False)
    measured = chat.measurement()
    assert (measured.calls, measured.peak_tokens) == (60, context.tokens)
    assert context.tokens == pc.conversation("raw", budget=Budget(10**6)).compact(history).tokens
    assert 0 < measured.overflows < 60 and measured.swaps and measured.saved_tokens > 0


def test_the_async_client_has_every_method_and_gives_the_same_contexts(sqlite_url):
    public = {name for name, _ in inspect.getmembers(Conversation) if not name.startswith("_")}
    assert public <= set(dir(AsyncConversation))
    assert {name for name in dir(Precompact) if not name.startswith("_")} <= set(dir(AsyncPrecompact))

    async def main():
        async with AsyncPrecompact(sqlite_url) as pc:
            chat = pc.conversation("c", budget=BUDGET)
            await chat.append(REQUEST, tool_turns(60))
            assert await pc.settle()
            handoffs = await pc.subscribe("handoff", agent="billing")
            assert await handoffs.get(0.01) is None
            billing = await chat.handoff("billing")
            assert (await handoffs.get(10)).conversation == billing.id
            return await (await pc.conversation("c")).context()

    context = asyncio.run(main())
    with Precompact(sqlite_url) as pc:
        assert context.swapped and pc.conversation("c").context().messages == context.messages


def test_log_events_hold_counts_and_no_text(pc, chat, caplog):
    with caplog.at_level(logging.DEBUG, "precompact"):
        run_turns(chat, 30, settle=pc.settle)
    events = {event["event"]: event for event in (json.loads(record.message) for record in caplog.records)}
    assert all(events[name]["conversation"] == "c" and "duration_ms" in events[name] for name in events)
    assert events["publish"]["tokens"] and events["fold"]["summary_tokens"] and events["swap"]["tokens_after"]
    assert "refund" not in caplog.text


def test_as_a_library_it_is_quiet_and_light(sqlite_url):
    program = f"""
import logging, sys, precompact, structlog
with precompact.Precompact({sqlite_url!r}) as pc:
    chat = pc.conversation("c", budget=precompact.Budget(1000))
    chat.append([{{"role": "user", "content": "word " * 99}}] * 30)
    assert pc.settle() and chat.context().swapped
assert not logging.getLogger().handlers and not structlog.is_configured()
assert not {{"celery", "openai", "redis"}} & set(sys.modules)
"""
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, "", "")


def test_a_backlog_is_folded_to_its_end():
    summarizer = ScriptedSummarizer()
    summarizer.max_span = 2_000
    with temporary_client(summarizer) as pc:
        chat = pc.conversation("c", budget=BUDGET)
        chat.append(REQUEST, tool_turns(200))
        assert pc.settle()
        assert chat.context().swap.source == "ready"
    assert max(sum(entry.tokens for entry in request.entries) for request in summarizer.requests) < 2_200


def test_a_fold_that_keeps_failing_pays_for_its_span_once(monkeypatch):
    summarizer = ScriptedSummarizer()
    with temporary_client(summarizer) as pc:
        chat = pc.conversation("c", budget=BUDGET)
        chat.append(REQUEST)
        with monkeypatch.context() as broken:
            broken.setattr("precompact_policies.folding.advanced", lambda *_: 1 / 0)
            run_turns(chat, 60, settle=pc.settle)
        assert len(summarizer.requests) == 1
        run_turns(chat, 60, first=100, settle=pc.settle)
        assert len(summarizer.requests) > 1


def test_a_payload_too_recent_for_the_model_does_not_keep_its_fold_from_being_ready():
    summarizer = ScriptedSummarizer()
    summarizer.min_span = 3_000
    with temporary_client(summarizer) as pc:
        chat, number = pc.conversation("c", budget=Budget(20_000, 0, 0.5)), 0
        chat.append(REQUEST)
        while not summarizer.requests:
            chat.append(tool_turn(number := number + 1))
            assert pc.settle()
        chat.append(tool_turn(100, words=2_500))
        assert not chat.context().swapped
        assert pc.settle()
        contexts = run_turns(chat, 12, first=101, settle=pc.settle)
    assert [context.swap.source for context in contexts if context.swapped] == ["ready"]
    assert len(summarizer.requests) == 1


def test_folding_ahead_starts_on_the_turn_that_passes_the_trigger(sqlite_url):
    with Precompact(sqlite_url, workers=False) as pc:
        chat = pc.conversation("c", budget=Budget(60_000, 0, 0.2))
        chat.append(REQUEST, tool_turns(150))
        assert not chat.context().swapped
        assert chat._session._swapper._prefold.covered > 0


def test_folding_ahead_without_workers_takes_each_message_once_and_none_that_was_rewound(sqlite_url):
    with Precompact(sqlite_url, workers=False) as pc:
        chat, history = pc.conversation("c", budget=Budget(30_000, 0, 0.5)), [REQUEST]
        history += CHAT.user("My account is ACC-99812.")
        for number in range(100):
            history += tool_turn(number, words=400)
            if number == 36:
                assert chat._session._swapper._prefold.covered
                del history[1]
            context = chat.compact(history)
            if context.swapped:
                view = chat._channel.view
                assert "ACC-99812" not in text_of(context)
                assert unpack(view.swap.memory).clock == len(history) - len(
                    view.messages_after(view.swap.covered)
                )
        assert view.swap.number > 1
