"""What all three adapters promise."""

import asyncio
import json
import multiprocessing
import os
import re
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from examples import helpdesk
from precompact import AsyncPrecompact, Budget, BudgetExceeded, ConfigurationError, InvalidBudget, Precompact
from precompact.adapters import registry
from precompact.adapters.bridge import Bridge
from precompact_policies.summary import SUMMARY_OPENING
from tests.adapters.frameworks import (
    BUDGET,
    FRAMEWORKS,
    Agents,
    LangChain,
    PydanticAI,
    on_loop,
    reading,
    sent,
    stored_ids,
)
from tests.support.provider_server import ProviderServer
from tests.support.redis_server import RedisServer

pytestmark = pytest.mark.parametrize("framework", FRAMEWORKS)
SUMMARY = SUMMARY_OPENING.splitlines()[0]
MODULES = {Agents: "openai_agents", LangChain: "langchain", PydanticAI: "pydantic_ai"}


def test_under_budget_the_provider_gets_what_it_would_without_compaction(pc, framework):
    requests = []
    for measure_only in (True, False):
        with ProviderServer(script=reading(4)) as server:
            framework(server, pc, measure_only=measure_only, recall=False).run(thread=str(measure_only))
        requests.append([request | {"prompt_cache_key": ""} for request in server.requests])
    assert requests[0] == requests[1]


def test_measure_only_changes_nothing_and_records_the_saving(pc, framework):
    with ProviderServer(limit=10**6, script=reading(30)) as server:
        app = framework(server, pc, measure_only=True, pins=["Be brief"])
        app.run()
    assert not re.search(f"{SUMMARY}|Be brief|recall_message", json.dumps(server.requests[-1]))
    measured = app.adapter.conversation("t1").measurement()
    assert measured.calls == 30 and measured.overflows and measured.compacted_tokens < measured.prompt_tokens
    assert measured.peak_tokens == pytest.approx(server.prompt_tokens[-1], rel=0.1)


def test_pins_and_policy_apply_and_the_conversation_is_within_reach(pc, framework):
    with ProviderServer(script=reading(20)) as server:
        app = framework(server, pc, pins=["No refund over $50"], policy="tiered")
        app.adapter.conversation("t1").pin("Answer in French")
        app.run(thread="t1")
    assert server.rejections == [] and SUMMARY in sent(server)
    for request in map(json.dumps, server.requests):
        assert request.count("No refund over $50") == request.count("Answer in French") == 1
    assert app.adapter.conversation("t1").search(helpdesk.APPROVAL_ID)


@pytest.mark.parametrize("thread", ["t1", None])
def test_the_model_can_search_and_recall_what_was_evicted(pc, framework, thread):
    def script(turn, text):
        if turn == 22:
            return "", [("search_history", {"query": "manager approval_id"})]
        if turn == 23:
            pointer = re.search(r"\[(m\d+)\] tool, offset", text)[1]
            return "", [("recall_message", {"pointer": pointer, "offset": 0})]
        return reading(24)(turn, text)

    with ProviderServer(script=script) as server:
        framework(server, pc).run(thread=thread, stream=thread is None)
    whole = json.dumps(helpdesk.read_ticket(5))[1:-1]
    assert server.rejections == [] and whole not in sent(server, 20) and whole in sent(server)


@pytest.mark.parametrize("stream", [False, True])
def test_an_overflow_is_retried_with_a_smaller_prompt(pc, framework, stream):
    with ProviderServer(limit=3_500, script=reading(16)) as server:
        framework(server, pc).run(stream=stream)
    assert len(server.requests) == 16
    assert server.rejections and all("context window" in reason for reason in server.rejections)


def test_an_overflow_is_retried_only_once(pc, framework):
    with ProviderServer(limit=10) as server, pytest.raises(Exception, match="context window"):
        framework(server, pc).run()
    assert len(server.rejections) == 2


def test_a_large_tool_schema_is_counted_before_any_usage_is(pc, framework):
    def manual(page: int) -> str:
        return ""

    manual.__doc__ = "Reads the manual. " * 2_000
    with ProviderServer() as server, pytest.raises(BudgetExceeded):
        framework(server, pc, tools=[manual]).run()
    assert server.requests == server.rejections == []


@pytest.mark.parametrize("api", ["responses", "other"])
def test_huge_arguments_and_results_are_clipped_and_stay_valid(pc, framework, api):
    def script(turn, text):
        if turn in (2, 4):
            return "Saving.", [("save", {"text": "a long line of words\n" * 3_000})]
        return reading(7)(turn, text)

    def save(text: str) -> str:
        """Saves a text."""
        return text

    api = api if api == "responses" else "chat" if framework is Agents else "anthropic"
    with ProviderServer(script=script) as server:
        history = framework(server, pc, api, tools=[save, helpdesk.read_ticket]).run()
    assert server.rejections == [] and len(server.requests) == 7
    assert repr(history).count("a long line") >= 12_000


@pytest.mark.parametrize("turns", [6, 24])
def test_an_edit_in_place_is_noticed(pc, framework, turns):
    with ProviderServer(script=reading(turns)) as server:
        app = framework(server, pc)
        history = app.run()
        app.edit(history, helpdesk.APPROVAL_ID, "APR-00000")
        app.run("Anything else?", history)
    assert server.rejections == [] and helpdesk.APPROVAL_ID not in sent(server)
    hits = str(app.adapter.conversation("t1").search("manager approval_id"))
    assert "APR-00000" in hits and helpdesk.APPROVAL_ID not in hits


@pytest.mark.parametrize("thread", ["t1", None])
def test_a_later_run_keeps_the_prompt_prefix(sqlite_url, framework, thread):
    """With an id, even through a new client that has only the stored history."""
    with ProviderServer(script=reading(18)) as server, Precompact(sqlite_url) as first:
        history = framework(server, first).run(thread=thread)
        if thread or framework is PydanticAI:
            first.close()
            with Precompact(sqlite_url) as second:
                framework(server, second).run("Thanks", framework.reloaded(history), thread)
        else:
            framework(server, first).run("Thanks", history, thread)
    before, after = (request["input"] for request in server.requests[-2:])
    assert SUMMARY in json.dumps(before) and after[: len(before)] == before


def test_runs_without_an_id_stay_apart_and_leave_nothing_behind(sqlite_url, framework):
    """The two servers give their replies the same ids."""

    async def both(apps):
        await asyncio.gather(*(app.arun(f"I am {name}", thread=None) for name, app in apps.items()))

    with ProviderServer(script=reading(5)) as one, ProviderServer(script=reading(5)) as two:
        with Precompact(sqlite_url) as pc:
            apps = {"Ada": framework(one, pc), "Bo": framework(two, pc)}
            apps["Bo"].adapter = apps["Ada"].adapter
            on_loop(both(apps))
            found = [
                {hit.snippet for hit in pc.conversation(id).search("Ada Bo") if hit.role == "user"}
                for id in stored_ids(pc)
            ]
        assert "Bo" not in re.findall("I am (..)", json.dumps(one.requests))
        assert "I am Ada" not in json.dumps(two.requests)
    assert {"I am Ada"} in found and {"I am Bo"} in found and all(len(texts) == 1 for texts in found)
    with Precompact(sqlite_url) as pc:
        assert stored_ids(pc) == []


def test_throwaway_conversations_are_bounded(pc, framework, monkeypatch):
    monkeypatch.setattr(registry, "KEPT_OPEN", 2)
    with ProviderServer(script=reading(1)) as server:
        app = framework(server, pc)
        app.run(thread="kept")
        for _ in range(4):
            app.run(thread=None)
    assert len(stored_ids(pc)) == 3 and "kept" in stored_ids(pc)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_leaves_its_parents_throwaway_conversation_alone(pc, framework):
    with ProviderServer(script=reading(1)) as server:
        framework(server, pc).run(thread=None)
    child = multiprocessing.get_context("fork").Process(target=pc.close)
    child.start()
    child.join()
    assert (child.exitcode, len(stored_ids(pc))) == (0, 1)


def test_named_agents_on_one_thread_do_not_edit_each_other(pc, framework):
    with ProviderServer(script=reading(1)) as server:
        apps = {name: framework(server, pc, agent=name) for name in ("sales", "billing")}
        for name, app in apps.items():
            app.run(f"A question for {name}")
    assert "sales" not in sent(server)
    for name, app in apps.items():
        assert [hit.snippet for hit in app.adapter.conversation("t1").search("question")] == [
            f"A question for {name}"
        ]


def test_a_deleted_conversation_starts_again_with_its_pins(pc, sqlite_url, framework):
    with ProviderServer(script=reading(1)) as server, Precompact(sqlite_url) as other:
        app = framework(server, pc, pins=["Be brief"])
        history = app.run()
        for client in (pc, other):
            client.delete("t1")
            history = app.run("Again", history)
            assert "Be brief" in sent(server) and helpdesk.REQUEST in sent(server)


def test_the_store_is_never_touched_on_the_event_loop(sqlite_url, framework, monkeypatch):
    threads, fit = set(), Bridge.fit
    monkeypatch.setattr(Bridge, "fit", lambda *given: threads.add(threading.current_thread()) or fit(*given))

    async def main():
        async with AsyncPrecompact(sqlite_url) as client:
            await framework(server, client).arun("Hello")

    with ProviderServer(script=reading(2)) as server:
        on_loop(main())
    assert threads and threading.current_thread() not in threads


def test_bad_arguments_are_named(framework):
    with pytest.raises(InvalidBudget, match="Budget"):
        framework.kind(128_000)
    with pytest.raises(ConfigurationError, match="pins"):
        framework.kind(BUDGET, pins="Be brief")
    with pytest.raises(ConfigurationError, match="client"):
        framework.kind(Budget(window=8_000), client="redis://localhost")


def test_a_missing_framework_names_its_extra(framework):
    module = MODULES[framework]
    code = (
        "import sys, precompact\n"
        "frameworks = ['agents', 'langchain', 'langchain_core', 'langgraph', 'pydantic_ai']\n"
        "assert not sys.modules.keys() & set(frameworks)\n"
        "sys.modules.update(dict.fromkeys(frameworks))\n"
        f"import precompact.adapters.{module}"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert f"precompact[{module.replace('_', '-')}]" in result.stderr.splitlines()[-1]


def test_the_example_runs_on_the_default_client(framework, sqlite_url):
    example = Path(helpdesk.__file__).with_name(f"{MODULES[framework]}_agent.py")
    with ProviderServer(turns=25) as server:
        settings = {"PRECOMPACT_URL": sqlite_url, "OPENAI_AGENTS_DISABLE_TRACING": "1", **server.environment}
        result = subprocess.run(
            [sys.executable, example], env=os.environ | settings, capture_output=True, text=True
        )
    assert result.stdout.endswith("The queue is done.\n"), result.stderr
    assert server.rejections == [] and SUMMARY in sent(server)


def test_a_run_goes_on_through_an_outage_of_the_store(framework, tmp_path):
    def script(turn, text):
        if turn == 4:
            redis.stop()
        return reading(30)(turn, text)

    with RedisServer(tmp_path) as redis, ProviderServer(script=script) as server:
        with Precompact(redis.url, workers=True) as pc:
            framework(server, pc).run()
            redis.start()
    assert server.rejections == [] and len(server.requests) == 30 and SUMMARY in sent(server)
