"""The API, through two replicas on one store."""

import json
import shutil
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.api_server import ApiServer
from tests.support.dialogue import DIALECTS, REQUEST, SYSTEM, tool_turn, tool_turns
from tests.support.redis_server import RedisServer
from tests.support.workers import wait_until

SMALL = {"budget": {"window": 4_000}}


@pytest.fixture(scope="module")
def replicas(tmp_path_factory):
    url = f"sqlite:///{tmp_path_factory.mktemp('api') / 'store.db'}"
    with ApiServer(url) as one, ApiServer(url) as other:
        yield one, other


@pytest.fixture
def api(replicas):
    return replicas[0]


@pytest.fixture
def other(replicas):
    return replicas[1]


@pytest.fixture
def chat(api):
    id = uuid.uuid4().hex
    api.call("append", id, settings=SMALL, messages=[SYSTEM, REQUEST])
    return id


def test_turns_that_alternate_between_replicas_extend_each_other_except_at_swaps(replicas, chat):
    context, swaps = replicas[0].call("context", chat), []
    for number in range(60):
        last = context
        context = replicas[number % 2].call("context", chat, messages=tool_turn(number), last=last["ref"])
        assert context["tokens"] <= 3_500
        assert context["swapped"] != (context["messages"][: len(last["messages"])] == last["messages"])
        swaps += [context["swap"]["number"]] if context["swapped"] else []
    assert swaps[:2] == [1, 2]
    again = replicas[0].call("context", chat, last=context["ref"])  # A fold may have come meanwhile.
    assert again["swapped"] != (again["messages"] == context["messages"])


@pytest.mark.parametrize("id", ["a/b/../c", "..", "<b>&?#%2F", "注文 \x00\n", "half \ud83d"], ids=ascii)
def test_any_text_is_an_id_and_messages_come_back_equal(api, other, id):
    message = {"role": "user", "content": "cut \udc80 <script>", "extra": {"\ud800": [10**30, 1e-7, None]}}
    context = api.call("context", id, settings=SMALL, messages=[message])
    assert context["messages"] == [message]
    assert other.call("recall", id, pointer=context["appended"]["pointers"][0]) == {"message": message}
    assert other.call("pin", id, text=id)["stored"]
    assert api.call("pins", id) == {"pins": [id]}


@pytest.mark.parametrize("name", DIALECTS)
def test_each_format(api, name):
    dialect, id = DIALECTS[name], uuid.uuid4().hex
    messages = [REQUEST, *tool_turn(1, dialect=dialect)]
    context = api.call(
        "context", id, settings={**SMALL, "format": name, "system": "Be brief."}, messages=messages
    )
    assert context["messages"][-len(messages) :] == messages
    assert "Be brief." in json.dumps([context["system"], context["messages"][0]])


def test_a_retried_append_is_stored_once_on_any_replica(api, other, chat):
    with ThreadPoolExecutor(6) as pool:
        retries = pool.map(
            lambda to: to.call("append", chat, messages=tool_turn(1), key="k"), [api, other] * 3
        )
        pointers = {receipt["pointers"][1] for receipt in retries}
    assert api.call("context", chat)["messages"] == [SYSTEM, REQUEST, *tool_turn(1)]
    api.call("append", chat, messages=tool_turns(12, first=2))
    swapped = api.call("swap", chat)
    pointers.add(other.call("append", chat, messages=tool_turn(1), key="k")["pointers"][1])
    assert other.call("context", chat)["messages"] == swapped["messages"]
    assert all(api.call("recall", chat, pointer=at)["message"] == tool_turn(1)[1] for at in pointers)


def test_only_the_same_key_with_the_same_messages_is_a_retry(api, chat):
    again, more = {"role": "user", "content": "Go on."}, {"role": "user", "content": "And more."}
    for message, key in [(again, "a"), (again, "b"), (more, "a"), (again, None), (again, None)]:
        api.call("append", chat, messages=[message], key=key)
    assert api.call("context", chat)["messages"][2:] == [again, again, more, again, again]


def test_usage_and_overflow_follow_a_context_from_another_replica(api, other, chat):
    first = api.call("context", chat, messages=tool_turns(12))
    other.call("report-usage", chat, last=first["ref"], usage={"prompt_tokens": round(first["tokens"] * 1.2)})
    scaled = api.call("context", chat, last=first["ref"])
    assert scaled["tokens"] == pytest.approx(first["tokens"] * 1.2, rel=0.01)
    again = api.call("context", chat, last=scaled["ref"], usage=round(first["tokens"] * 1.3))
    assert again["tokens"] == pytest.approx(first["tokens"] * 1.3, rel=0.01)
    retry = other.call("overflowed", chat, last=again["ref"], prompt_tokens=first["tokens"] * 3)
    assert retry["swapped"] and retry["tokens"] <= 3_500
    assert retry["tokens"] == pytest.approx(retry["swap"]["tokens_after"] * 3, rel=0.01)


def test_a_replica_does_not_bring_back_settings_that_another_has_changed(api, other, chat):
    context = api.call("context", chat, settings=SMALL)
    other.call("configure", chat, settings={"budget": {"window": 50_000}})
    assert api.post("append", chat, settings=SMALL, messages=[{"role": "nobody"}]).status == 422
    api.call("report-usage", chat, last=context["ref"], usage=context["tokens"] * 2)
    assert api.call("context", chat, messages=tool_turns(60))["tokens"] > 4_000


def test_changes_name_edits_and_settings_made_through_another_replica(api, other, chat):
    history = [SYSTEM, REQUEST, *tool_turns(2)]
    first = api.call("compact", chat, history=history)
    other.call("compact", chat, history=history[:-2])
    edited = api.call("context", chat, last=first["ref"])
    assert (edited["changes"], edited["messages"]) == (["edit"], history[:-2])
    tools = api.request("POST", "/v1/recall-tools", "{}").body["tools"]
    for expected in (["system", "tools"], []):
        edited = other.call("context", chat, settings={"system": "New.", "tools": tools}, last=edited["ref"])
        assert edited["changes"] == expected


def test_pins_plans_and_phases(api, other, chat):
    for operation, text in [
        ("pin", "A"),
        ("pin", "B"),
        ("plan", "C"),
        ("plan", "D"),
        ("goal", "E"),
        ("unpin", "A"),
    ]:
        api.call(operation, chat, text=text)
    assert other.call("pins", chat) == {"pins": ["B", "D", "E"]}
    api.call("append", chat, messages=tool_turns(8))
    api.call("phase", chat, name="writing")
    api.call("boundary", chat)
    assert other.call("phases", chat) == {"phases": ["start", "writing"]}
    assert "R-" in wait_until(lambda: other.call("phase-summary", chat, name="start")["summary"])


def test_handoff_search_recall_hand_back_and_delete(api, other, chat):
    api.call("append", chat, messages=tool_turns(3, words=200))
    receiver = api.call("handoff", chat, to="billing", note="Refund it.", settings={"system": "You bill."})
    id = receiver["conversation"]
    assert other.call("brief", id)["note"] == "Refund it."
    assert other.call("context", id)["messages"][0]["content"] == "You bill."
    assert api.post("handoff", chat, to="billing", id=id).status == 409
    pointer = other.call("search", id, query="Result 1:")["hits"][0]["pointer"]
    text, offset = "", 0
    while offset is not None:
        page = api.call("recall-page", id, pointer=pointer, offset=offset, max_tokens=50)
        text, offset = text + page["text"], page["next_offset"]
    assert text == tool_turn(1, 200)[1]["content"]
    assert (
        "Result 1"
        in api.call("run-tool", id, name="recall_message", arguments={"pointer": pointer})["output"]
    )
    other.call("hand-back", id, note="Refunded as RF-2210.")
    assert "RF-2210" in json.dumps(api.call("context", chat)["messages"])
    assert other.call("delete", chat) == {"dependants": [id]}
    assert api.post("recall", id, pointer=pointer).status == 404


def test_nothing_of_a_deleted_conversation_comes_back_from_another_replica(api, other, chat):
    api.call("context", chat, settings={"system": "Old prompt."})
    other.call("delete", chat)
    assert api.post("context", chat).status == 404
    assert api.call("context", chat, settings=SMALL, messages=[REQUEST])["messages"] == [REQUEST]


def test_measure_only_lasts_for_its_request(api, other, chat):
    assert len(api.call("context", chat, messages=tool_turns(60), measure_only=True)["messages"]) == 122
    assert other.call("measurement", chat)["overflows"] == 1
    assert api.call("context", chat)["tokens"] <= 3_500


@pytest.mark.parametrize(
    ("operation", "fields"),
    [
        *((name, {}) for name in ("context", "swap", "pins", "phases", "brief", "measurement", "delete")),
        ("recall", {"pointer": "m1"}),
        ("search", {"query": "x"}),
        ("handoff", {"to": "x"}),
        ("flag", {"reason": "x"}),
        ("unpin", {"text": "x"}),
        ("/inspector/overview", {}),
    ],
)
def test_an_unknown_conversation_is_not_found_and_not_created(api, operation, fields):
    answer = api.post(operation, "never-made", **fields)
    assert (answer.status, answer.body["error"]["type"]) == (404, "NotFound")
    assert api.request("POST", "/inspector/conversations", '{"containing": "never-made"}').body["rows"] == []


@pytest.mark.parametrize(
    ("operation", "fields", "status", "field"),
    [
        ("append", {"messages": "PRIVATE"}, 422, "messages"),
        ("append", {"messages": [{"role": "user", "content": {"PRIVATE": 1}}]}, 422, "messages"),
        (
            "append",
            {"messages": [{"role": "user", "content": "PRIVATE", "n": float("nan")}]},
            422,
            "messages",
        ),
        ("append", {"messages": [{**REQUEST, "x": json.loads("[" * 150 + "]" * 150)}]}, 413, "messages"),
        ("compact", {"history": ["PRIVATE"]}, 422, "history"),
        ("context", {"mesages": ["PRIVATE"]}, 422, "mesages"),
        ("context", {"usage": 5}, 422, "last"),
        ("report-usage", {"last": "1.1.0.0", "usage": {"input_tokens": "PRIVATE"}}, 422, "usage"),
        ("configure", {"settings": {"budget": {"window": "PRIVATE"}}}, 422, "settings.budget.window"),
        ("configure", {"settings": {"budget": {"window": 10}}}, 422, "settings.budget"),
        ("configure", {"settings": {"policy": {"name": "none"}}}, 422, "settings.policy.name"),
        ("pin", {"text": " "}, 422, "text"),
        ("recall", {"pointer": "m999"}, 404, "pointer"),
    ],
)
def test_a_refusal_names_the_field_and_echoes_no_text(api, chat, operation, fields, status, field):
    answer = api.post(operation, chat, **fields)
    assert (answer.status, answer.body["error"]["field"]) == (status, field)
    assert "PRIVATE" not in json.dumps(answer.body)
    assert api.call("context", chat)["messages"] == [SYSTEM, REQUEST]


def test_a_failed_context_says_that_its_messages_were_taken(api):
    huge = {"role": "user", "content": "word " * 5_000}
    answer = api.post("context", "too-large", settings=SMALL, messages=[huge])
    assert answer.status == 409 and answer.body["error"]["over_by"] > 1_000
    assert api.call("recall", "too-large", pointer=answer.body["appended"]["pointers"][0]) == {
        "message": huge
    }


def test_an_append_in_an_outage_is_told_apart_and_stored_once_afterwards(tmp_path):
    with RedisServer(tmp_path) as redis, ApiServer(redis.url, store_timeout=0.3) as api:
        api.call("context", "c", settings=SMALL, messages=[REQUEST])
        redis.freeze()
        for _ in range(2):
            buffered = api.post("append", "c", messages=tool_turn(1), key="k")
            assert (buffered.status, buffered.body["stored"]) == (202, False)
        provisional = api.post("context", "c")
        assert (provisional.status, provisional.body["messages"]) == (202, [REQUEST, *tool_turn(1)])
        assert [api.post("pins", id).status for id in ("c", "unseen")] == [503, 503]
        assert api.request("GET", "/health").status == 200
        redis.thaw()
        wait_until(lambda: api.post("context", "c").status == 200)
        assert api.call("append", "c", messages=tool_turn(1), key="k")["stored"]
        assert api.call("context", "c")["messages"] == [REQUEST, *tool_turn(1)]


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_javascript_example_runs_through_a_swap_and_a_handoff(api):
    example = Path(__file__).parents[2] / "examples" / "http_agent.mjs"
    output = subprocess.run(["node", example, api.url], capture_output=True, text=True, check=True).stdout
    assert "swapped from" in output and "Handed off" in output and "has refund R-903" in output
