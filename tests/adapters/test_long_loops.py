"""Each real framework against a server that rejects what the provider would."""

import json

import pytest

from examples import helpdesk
from precompact_policies.summary import SUMMARY_OPENING
from tests.adapters.frameworks import Agents, LangChain, PydanticAI
from tests.support.provider_server import ProviderServer


@pytest.mark.parametrize(
    ("framework", "api", "turns", "scale", "stream"),
    [
        (Agents, "responses", 100, 1.0, True),
        (Agents, "responses", 100, 1.4, True),
        (Agents, "chat", 25, 1.0, True),
        (Agents, "chat", 25, 1.4, False),
        (LangChain, "responses", 100, 1.0, True),
        (LangChain, "anthropic", 100, 1.4, True),
        (LangChain, "anthropic-v1", 25, 1.0, False),
        (LangChain, "chat", 25, 1.4, False),
        (PydanticAI, "responses", 100, 1.4, True),
        (PydanticAI, "anthropic", 100, 1.0, True),
        (PydanticAI, "anthropic", 25, 1.4, False),
        (PydanticAI, "chat", 25, 1.0, False),
    ],
)
def test_no_request_is_rejected_and_an_early_value_is_used_late(pc, framework, api, turns, scale, stream):
    with ProviderServer(scale=scale, turns=turns) as server:
        app = framework(server, pc, api)
        history = app.run(stream=stream)

    assert server.rejections == []
    assert len(server.requests) == turns
    assert all(bool(request.get("stream")) == stream for request in server.requests) or api == "anthropic"
    opening = SUMMARY_OPENING.splitlines()[0]
    assert opening in json.dumps(server.requests[-1])
    raw = repr(history)
    assert opening not in raw and all(f'"ticket": {number},' in raw for number in range(1, 2 * turns - 13))
    assert bool(app.streamed) == stream and opening not in repr(app.streamed)
    if api != "chat":  # Between swaps, reasoning goes back with its signature.
        assert any(word in json.dumps(server.requests[1]) for word in ('"signature"', '"rs_'))
    assert server.recalled == helpdesk.APPROVAL_ID
