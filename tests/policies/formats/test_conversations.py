"""Whole conversations in each format, through the client."""

import json
import os
from pathlib import Path

import pytest

from precompact import Budget
from precompact_policies.formats import FORMATS, detect_format
from precompact_policies.formats.base import NO_RESULT_YET
from tests.policies.formats import bodies
from tests.policies.formats.bodies import BLOB, BODIES, assistant, said, tool_result, tool_use, user
from tests.support.provider_rules import violations

FOLDER = os.environ.get("RECORDED_BODIES")
RECORDED = sorted(Path(FOLDER).rglob("*.json")) if FOLDER else []
FILLER = "The parcel left the depot at noon and was signed for. " * 20
each_format = pytest.mark.parametrize("name", FORMATS)


def faults(name, messages, history):
    """A Responses item needs its reasoning if one came before it in its turn of the `history`."""
    if name != "openai-responses":
        return violations(name, messages)
    reasoned, thinking = set(), False
    for item in history:
        ended = item.get("role", "assistant") != "assistant" or "call_output" in item.get("type", "")
        thinking = item.get("type") == "reasoning" or (thinking and not ended)
        reasoned |= {item["id"]} if thinking and "id" in item else set()
    remembered = history[0].get("type") == "function_call_output" and messages[0] == history[0]
    return violations(name, messages, reasoned=reasoned, remembered=remembered)


def comes_back_and_stays_valid(pc, name, messages, **settings):
    chat = pc.conversation("body", format=name, budget=Budget(window=200_000), **settings)
    chat.append(*messages)
    context = chat.context()
    assert (context.messages, context.system) == (messages, settings.get("system"))
    budget = Budget(window=int(context.tokens * 1.2) + 3_000)
    chat.configure(budget=budget)
    history, swaps = list(messages), 0
    while swaps < 3:
        added = bodies.turn(name, len(history), FILLER * (1 + context.tokens // 4_000))
        history += added
        chat.append(*added)
        pc.settle()
        context = chat.context()
        swaps += context.swapped
        assert faults(name, context.messages, history) == []
        assert context.tokens <= budget.limit


@pytest.mark.parametrize("path", RECORDED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_recorded_body_comes_back_unchanged_and_stays_valid(pc, path):
    body = json.loads(path.read_text(encoding="utf-8"))["body"]
    name, messages = (
        ("openai-responses", body["input"]) if "input" in body else ("anthropic", body["messages"])
    )
    assert detect_format(messages) == name
    system = body.get("system", body.get("instructions"))
    comes_back_and_stays_valid(pc, name, messages, tools=body.get("tools"), system=system)


@each_format
def test_every_kind_of_message_comes_back_unchanged_and_stays_valid(pc, name):
    comes_back_and_stays_valid(pc, name, BODIES[name]("Some words."))


@each_format
@pytest.mark.parametrize("repeats", [1, 12, 200], ids=["small", "medium", "larger-than-the-budget"])
def test_a_swap_after_any_message_is_valid_and_fits(pc, name, repeats):
    messages, budget = (
        BODIES[name]("Some words about parcel ORD-77 and more. " * repeats),
        Budget(window=1_500),
    )
    chat = pc.conversation("c", format=name, budget=budget)
    for end, message in enumerate(messages, 1):
        chat.append(message)
        if violations(name, messages[:end]) == []:  # Where the caller could send a request.
            context = chat.swap()
            assert faults(name, context.messages, messages) == [], end
            assert context.tokens <= budget.limit


def swapped_loop(pc, name, *last):
    chat = pc.conversation("c", format=name, budget=Budget(window=8_000))
    history = [user("Go."), *(message for n in range(9) for message in bodies.turn(name, n, FILLER)), *last]
    chat.append(*history[:1])
    chat.pin("Never refund over $50")
    chat.append(*history[1:])
    return chat, history, chat.swap().messages


def test_thinking_goes_at_a_swap_and_is_untouched_between_swaps(pc):
    chat, history, swapped = swapped_loop(pc, "anthropic")
    assert "signature" not in json.dumps(swapped)
    assert swapped[-2:] == [assistant(history[-2]["content"][1:]), history[-1]]
    later = bodies.turn("anthropic", 99, "Done.")
    chat.append(*later)
    assert chat.context().messages == swapped + later


def test_a_kept_compaction_block_cannot_hide_the_pins_and_the_summary(pc):
    native = assistant([{"type": "compaction", "content": "So far: nine steps."}, said("Shall I go on?")])
    _, _, swapped = swapped_loop(pc, "anthropic", native, user("Yes."))
    assert swapped[-2] == assistant([said("So far: nine steps."), said("Shall I go on?")])


def test_reasoning_items_stay_with_their_ids_at_a_swap(pc):
    _, history, swapped = swapped_loop(pc, "openai-responses")
    assert len(swapped) < len(history)
    assert swapped[-5:] == history[-5:]


def test_ids_go_with_a_reasoning_item_that_is_too_large_to_keep(pc):
    turn = [bodies.reasoning("rs_big", sealed=BLOB * 2), bodies.output_message("msg_big", "Checking.")]
    turn += [bodies.function_call("big"), bodies.output("big", "Done.")]
    _, history, swapped = swapped_loop(pc, "openai-responses", *turn)
    assert faults("openai-responses", swapped, history) == []
    assert swapped[-2:] == [{key: value for key, value in turn[2].items() if key != "id"}, turn[3]]


@each_format
def test_a_waiting_call_shows_a_placeholder_and_its_late_result_as_data(pc, name):
    chat = pc.conversation("c", format=name, budget=Budget(window=8_000))
    turn = bodies.turn(name, 1, "Approved as R-903.")
    results = [message for message in turn if FORMATS[name].read(message).results]
    chat.append(user("Go."), *turn[: -len(results)], user("Any news?"))
    waiting = chat.context().messages
    assert json.dumps(waiting).count(NO_RESULT_YET) == 2
    chat.append(assistant("Not yet."), *results)
    answered = chat.context().messages
    assert answered[: len(waiting)] == waiting
    assert "R-903" in answered[-1]["content"]
    assert violations(name, waiting) == violations(name, answered) == []


def test_a_late_result_may_share_a_message_with_one_that_is_due(pc):
    chat = pc.conversation("c", format="anthropic", budget=Budget(window=8_000))
    chat.append(
        user("Go."), assistant([tool_use("slow")]), user("And the other?"), assistant([tool_use("fast")])
    )
    chat.append(user([tool_result("slow", "Approved as R-903."), tool_result("fast", "Done.")]))
    messages = chat.context().messages
    assert violations("anthropic", messages) == []
    due, late = messages[-1]["content"]
    assert due == tool_result("fast", "Done.")
    assert "R-903" in late["text"]


@pytest.mark.parametrize(
    ("name", "content"), [("anthropic", []), ("anthropic", [said("")]), ("openai-chat", None)]
)
def test_an_empty_reply_does_not_spoil_later_requests(pc, name, content):
    chat = pc.conversation("c", format=name, budget=Budget(window=8_000))
    chat.append(user("Go."), assistant(content), user("Are you there?"))
    assert violations(name, chat.context().messages) == []


def test_an_anthropic_system_message_stays_valid_beside_a_new_pin(pc):
    chat = pc.conversation("c", format="anthropic", budget=Budget(window=8_000))
    chat.append(user("Go."), {"role": "system", "content": "Answer in German."})
    chat.pin("Never refund over $50")
    messages = chat.context().messages
    assert violations("anthropic", messages) == []
    assert "German" in json.dumps(messages)
