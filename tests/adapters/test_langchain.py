import json

import pydantic
import pytest
from langchain.agents.middleware import wrap_model_call
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Send

from precompact import Budget, BudgetExceeded, Claim, Precompact
from precompact.testing import ScriptedSummarizer
from precompact_policies.formats.base import NO_RESULT_YET
from tests.adapters.frameworks import LangChain, on_loop, reading, sent, stored_ids
from tests.support.provider_server import ProviderServer

THREAD = {"configurable": {"thread_id": "t1"}}
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "QUJD" * 100}}


def shown_to_model(app, history):
    seen = []

    @wrap_model_call
    def spy(request, handler):
        seen.extend(request.messages)
        return handler(request)

    app.agent(after=[spy]).invoke({"messages": history}, THREAD)
    return seen


def test_what_stays_is_the_original_object_even_where_messages_repeat(pc):
    history = [SystemMessage("Be kind"), HumanMessage([{"type": "text", "text": "Look"}, IMAGE])]
    for _ in range(150):
        history += [AIMessage("Shall I go on? " * 10), HumanMessage("Yes")]
    with ProviderServer(script=reading(1)) as server:
        seen = shown_to_model(LangChain(server, pc, "anthropic"), history)
    assert server.rejections == []
    assert seen[0] is history[0] and seen[1] is history[1] and len(seen) < len(history)
    assert all(ours is theirs for ours, theirs in zip(seen[-3:], history[-3:], strict=True))


def test_an_unanswered_call_gets_a_placeholder_and_a_late_result_a_note(pc):
    call = AIMessage("", tool_calls=[{"id": "c1", "name": "refund", "args": {}}])
    history = [
        HumanMessage("Refund"),
        call,
        HumanMessage("Well?"),
        AIMessage("Wait"),
        ToolMessage("Paid", tool_call_id="c1"),
    ]
    with ProviderServer(script=reading(1)) as server:
        seen = shown_to_model(LangChain(server, pc, "chat"), history)
    assert server.rejections == [] and (seen[2].content, seen[2].name) == (NO_RESULT_YET, "refund")
    assert seen[-1].type == "human" and "Paid" in seen[-1].content


def test_the_summarizer_shows_in_no_callback(sqlite_url):
    class Recorder(BaseCallbackHandler):
        def on_llm_end(self, response, **_):
            ended.append(response.generations[0][0].text)

    def summarize(request):
        summarizing.agent().invoke({"messages": ["Summarize"]})  # A summarizer that is built on LangChain.
        return [Claim("facts", "nothing", "nothing", "m1")]

    ended, summarizer = [], ScriptedSummarizer(summarize)
    with (
        ProviderServer(script=reading(20)) as server,
        ProviderServer(script=lambda *_: ("A summary", [])) as other,
        Precompact(sqlite_url, summarizer=summarizer) as pc,
    ):
        summarizing = LangChain(other, pc, "chat", measure_only=True)
        LangChain(server, pc, "chat").agent().invoke(
            {"messages": ["Go"]}, THREAD | {"callbacks": [Recorder()]}
        )
        pc.settle()
    assert other.requests and len(ended) == 20 and "A summary" not in ended


def test_subgraphs_on_one_thread_get_a_conversation_each(pc):
    with ProviderServer(script=reading(1)) as server:
        app = LangChain(server, pc, "chat")
        graph = StateGraph(MessagesState).add_sequence([("triage", app.agent()), ("billing", app.agent())])
        graph = graph.add_edge(START, "triage").compile(checkpointer=InMemorySaver())
        for text in ("First", "Second"):
            graph.invoke({"messages": [text]}, THREAD)
    assert sorted(stored_ids(pc)) == ["t1#billing", "t1#triage"]
    assert sent(server).count("First") == 1 and app.adapter.conversation("t1", "billing").search("Second")


def test_copies_of_one_subgraph_that_run_at_once_stay_apart(pc):
    def script(turn, text):
        return ("Done.", []) if "best matches" in text else ("", [("search_history", {"query": "topic"})])

    with ProviderServer(script=script) as server:
        graph = StateGraph(MessagesState).add_node("worker", LangChain(server, pc, "chat").agent())
        graph.add_conditional_edges(
            START, lambda _: [Send("worker", {"messages": [f"topic {name}"]}) for name in "AB"]
        )
        on_loop(graph.compile().ainvoke({"messages": []}, THREAD))
    assert len(server.requests) == 4
    assert all(
        ("topic A" in request) != ("topic B" in request) for request in map(json.dumps, server.requests)
    )


def test_agents_with_names_of_their_own_stay_apart_and_find_their_way_back(sqlite_url):
    for names in (["sales", "billing"], ["billing", "sales"]):
        with ProviderServer(script=reading(1)) as server, Precompact(sqlite_url) as pc:
            for name in names:
                LangChain(server, pc, "chat", name=name).run(f"For {name}")
            assert sorted(stored_ids(pc)) == ["t1", "t1#billing"]
            assert [hit.snippet for hit in pc.conversation("t1").search("For")] == ["For sales"]


def test_a_response_format_is_counted(pc):
    verdict = pydantic.create_model("Verdict", done=(bool, pydantic.Field(description="word " * 2_000)))
    with ProviderServer() as server, pytest.raises(BudgetExceeded):
        LangChain(server, pc, budget=Budget(window=2_000)).agent(response_format=verdict).invoke(
            {"messages": ["Hi"]}
        )
