"""Contexts that the caller feeds back, with changes of its own."""

import copy

import pytest

from precompact import Budget
from tests.support.dialogue import CHAT, DIALECTS, REQUEST, SYSTEM, text_of, tool_turn, tool_turns

BUDGET = Budget(4_000, reply=0)
LATEST = CHAT.user("Now check the invoices.")[0]
RAW = [REQUEST, *tool_turns(30), LATEST, *tool_turns(30, 30)]


def logged(pc):
    return pc.conversation("c", measure_only=True).context().messages


def with_marker(message):
    message = copy.deepcopy(message)
    if isinstance(message["content"], str):
        message["content"] = [{"type": "text", "text": message["content"]}]
    message["content"][-1]["cache_control"] = {"type": "ephemeral"}
    return message


@pytest.mark.parametrize("changed", [REQUEST, LATEST], ids=["first request", "newest request"])
@pytest.mark.parametrize("how", ["reworded", "preceded"])
def test_what_the_summary_stands_for_survives_an_edit_around_it(pc, changed, how):
    chat, other = pc.conversation("c", budget=BUDGET), CHAT.user("Something else.")[0]
    history = chat.compact(RAW).messages
    at = history.index(changed)
    history[at : at + 1] = [other] if how == "reworded" else [other, changed]
    context = chat.compact(history)
    assert other["content"] in text_of(context) and context.messages[-2:] == RAW[-2:]
    kept = logged(pc)
    assert [message for message in kept if message["role"] != "user"] == tool_turns(60)
    assert len([message for message in kept if message["role"] == "user"]) == (2 if how == "reworded" else 3)


def test_a_cache_marker_on_what_is_settled_is_no_edit(pc):
    chat = pc.conversation("c", budget=BUDGET)
    chat.pin("A rule")
    first = chat.compact(RAW)
    marked = [with_marker(message) if message["role"] == "user" else message for message in first.messages]
    context = chat.compact(marked + tool_turn(60))
    assert (context.changes, context.messages) == ((), first.messages + tool_turn(60))


def test_a_marker_that_moves_over_pins_stores_none_of_them_as_the_users_text(pc):
    dialect = DIALECTS["anthropic"]
    chat, history = pc.conversation("c", budget=BUDGET, format="anthropic"), [REQUEST]
    for number in range(40):
        chat.compact(history)
        chat.plan(f"Step {number}")
        context = chat.compact(history)
        history = context.messages
        if not context.swapped:  # A swap moves the pin to the head.
            history[-1] = with_marker(history[-1])
        history += tool_turn(number, dialect=dialect)
    chat.compact(history)
    assert logged(pc) == [REQUEST, *(m for number in range(40) for m in tool_turn(number, dialect=dialect))]


@pytest.mark.parametrize("role", ["developer", "system"])
@pytest.mark.parametrize("loop", ["append", "compact"])
def test_leading_messages_add_to_the_configured_system_prompt(pc, role, loop):
    messages = [{"role": role, "content": "Be brief."}, REQUEST]
    for _ in range(2):
        chat = pc.conversation("c", budget=BUDGET, system="Never refund.")
        if loop == "compact":
            context = chat.compact(messages)
        else:
            chat.append(messages)
            context, messages = chat.context(), []
        assert context.messages == [{"role": "system", "content": "Never refund.\n\nBe brief."}, REQUEST]
    chat.append(SYSTEM)
    assert chat.context().messages == [SYSTEM, REQUEST] == chat.swap().messages


def test_anthropics_leading_system_messages_go_beside_the_messages(pc):
    chat, history = pc.conversation("c", budget=BUDGET, format="anthropic"), [REQUEST]
    for number in range(45):
        turn = tool_turn(number, dialect=DIALECTS["anthropic"])
        context = chat.compact([{"role": "system", "content": f"It is {number}."}, *history, *turn])
        assert (context.system, context.messages[0]) == (f"It is {number}.", REQUEST)
        assert "It is" not in text_of(context)
        history = context.messages
