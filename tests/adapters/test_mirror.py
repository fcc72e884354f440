"""However a history grows and is edited, the adapter shows what the conversation holds."""

import uuid

from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from precompact import Budget
from precompact.adapters.bridge import Bridge, Options, Prompt
from precompact.adapters.langchain_messages import LangChainDialect
from tests.support.provider_rules import violations

OPTIONS = Options(Budget(window=2_000), None, ("Be brief",), measure_only=False)
STEPS = st.tuples(
    st.sampled_from(["user", "reply", "call", "call", "unanswered", "edit", "drop", "rewind"]),
    st.sampled_from([1, 1, 150, 400, 3_000]),
    st.integers(0, 99),
)


def change(history, kind, words, pick):
    text, call = "word " * words, uuid.uuid4().hex
    if kind in ("call", "unanswered"):
        thinking = {"type": "thinking", "thinking": "Hm", "signature": "c2ln"}
        history.append(AIMessage([thinking], tool_calls=[{"id": call, "name": "look", "args": {}}]))
        history += [ToolMessage(text, tool_call_id=call)] if kind == "call" else []
    elif kind in ("user", "reply"):
        history.append((HumanMessage if kind == "user" else AIMessage)(text))
    elif len(history) > 1:
        at = 1 + pick % (len(history) - 1)
        if kind == "edit":
            history[at].content = f"edited {text}"
        else:
            del history[at : at + 1 if kind == "drop" else None]


@settings(max_examples=30)
@given(steps=st.lists(STEPS, min_size=5, max_size=25))
def test_the_messages_handed_back_read_as_the_context_does(pc, steps):
    dialect, chat = LangChainDialect(), pc.conversation(uuid.uuid4().hex)
    bridge, history = Bridge(chat, dialect), [HumanMessage("Start")]
    for step in steps:
        change(history, *step)
        shown = bridge.fit(Prompt(list(history), "You help.", []), OPTIONS)
        wire = [piece for message in shown for piece in dialect.convert(message)]
        assert violations("openai-chat", wire) == []
        assert list(map(essence, wire)) == list(map(essence, chat._session.channel.view.transcript.messages))
        assert len(set(map(id, shown))) == len(shown)


def essence(message):
    return message | {"content": message["content"] or None}
