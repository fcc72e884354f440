"""The real SDKs against a server that rejects what the providers would."""

import runpy
from itertools import pairwise
from pathlib import Path

import anthropic
import openai
import pydantic
import pytest

from examples import helpdesk
from precompact import Budget, MalformedMessage
from precompact_policies.formats import FORMATS, from_sdk, tool_schema
from tests.support.provider_rules import violations
from tests.support.provider_server import ProviderServer

EXAMPLES = Path(helpdesk.__file__).parent
LOOPS = ["openai_loop.py", "responses_loop.py", "anthropic_loop.py"]
HELLO = {"role": "user", "content": "Hello"}


@pytest.fixture
def run(monkeypatch, sqlite_url):
    def run(example, **settings):
        with ProviderServer(**settings) as server:
            for name, value in {**server.environment, "PRECOMPACT_URL": sqlite_url}.items():
                monkeypatch.setenv(name, value)
            monkeypatch.syspath_prepend(EXAMPLES)
            runpy.run_path(str(EXAMPLES / example))
        return server

    return run


@pytest.mark.parametrize("scale", [1.0, 1.4])
@pytest.mark.parametrize("example", LOOPS)
def test_no_request_of_100_turns_is_rejected_and_an_early_value_is_used_late(run, example, scale):
    server = run(example, scale=scale)
    assert server.rejections == []
    assert len(server.requests) == 100
    assert server.recalled == helpdesk.APPROVAL_ID
    assert sum(after < before for before, after in pairwise(server.prompt_tokens)) >= 4


@pytest.mark.parametrize("example", LOOPS)
def test_a_loop_recovers_when_the_window_is_smaller_than_it_was_told(run, example):
    server = run(example, limit=3_500, turns=25)
    assert server.rejections
    assert all("context" in reason or "too long" in reason for reason in server.rejections)
    assert len(server.requests) == 25


class Verdict(pydantic.BaseModel):
    done: bool


def structured(turn, request_text):
    return '{"done": true}', [("refund", {"approval_id": "A"})] if turn == 1 else []


@pytest.fixture
def server():
    with ProviderServer(script=structured) as server:
        yield server


def test_parsed_chat_replies_lose_what_only_the_sdk_knows(server):
    client = openai.OpenAI(base_url=server.openai_url, api_key="test")
    tool = tool_schema("openai-chat", **helpdesk.SCHEMAS[1])
    tool["function"]["strict"] = True
    request = {"model": "m", "messages": [HELLO], "tools": [tool], "response_format": Verdict}
    with client.chat.completions.stream(**request) as stream:
        streamed = stream.get_final_completion()
    assert streamed.choices[0].message.tool_calls[0].function.parsed_arguments == {"approval_id": "A"}
    message = from_sdk(streamed.choices[0].message)
    function = {"name": "refund", "arguments": '{"approval_id": "A"}'}
    assert message["tool_calls"] == [{"id": "call_1_0", "type": "function", "function": function}]
    assert from_sdk(streamed) == message
    assert from_sdk(streamed.choices[0].message.tool_calls[0]) == message["tool_calls"][0]
    parsed = client.chat.completions.parse(**request).choices[0].message
    assert parsed.parsed == Verdict(done=True)
    assert violations("openai-chat", [HELLO, from_sdk(parsed)]) == []


def test_parsed_responses_lose_what_only_the_sdk_knows(server, pc):
    client = openai.OpenAI(base_url=server.openai_url, api_key="test")
    tool = {**tool_schema("openai-responses", **helpdesk.SCHEMAS[1]), "strict": True}
    response = client.responses.parse(model="m", input=[HELLO], tools=[tool], text_format=Verdict)
    assert response.output_parsed == Verdict(done=True)
    chat = pc.conversation("c", format="openai-responses", budget=Budget(window=8_000))
    with pytest.raises(MalformedMessage, match="pass its output"):
        chat.append(response)
    chat.append(HELLO, response.output)
    assert chat.context().messages[1:4] == [from_sdk(item) for item in response.output]
    assert violations("openai-responses", chat.context().messages) == []


def test_an_anthropic_reply_becomes_role_and_content(server):
    client = anthropic.Anthropic(base_url=server.url, api_key="test")
    reply = client.messages.parse(model="m", max_tokens=9, messages=[HELLO], output_format=Verdict)
    assert reply.parsed_output == Verdict(done=True)
    message = from_sdk(reply)
    assert list(message) == ["role", "content"]
    assert message["content"][1] == {"type": "text", "text": '{"done": true}'}
    assert message["content"] == [from_sdk(block) for block in reply.content]


@pytest.mark.parametrize("format_name", FORMATS)
def test_the_server_rejects_an_unanswered_call_and_too_many_tokens(server, format_name):
    field = "input" if format_name == "openai-responses" else "messages"
    _, body = server.answer(format_name, {field: [HELLO]})
    reply = body.get("output") or [body["choices"][0]["message"] if "choices" in body else body]
    assert server.answer(format_name, {field: [HELLO, *reply, HELLO]})[0] == 400
    assert server.answer(format_name, {field: [{"role": "user", "content": "word " * 8_000}]})[0] == 400


def test_the_server_rejects_stale_reasoning(server):
    server.script = lambda turn, text: ("Hi", [])
    _, reply = server.answer("anthropic", {"messages": [HELLO]})
    assert server.answer("anthropic", {"messages": [HELLO, reply, HELLO]})[0] == 200
    assert server.answer("anthropic", {"messages": [HELLO, HELLO, reply, HELLO]})[0] == 400
    reasoning, message = server.answer("openai-responses", {"input": [HELLO]})[1]["output"]
    assert server.answer("openai-responses", {"input": [HELLO, reasoning, message, HELLO]})[0] == 200
    assert server.answer("openai-responses", {"input": [HELLO, message, HELLO]})[0] == 400
    assert server.answer("openai-responses", {"input": [HELLO, reasoning, HELLO]})[0] == 400
