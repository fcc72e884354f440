import json
import re

import agents
import openai
import pydantic
import pytest

from examples import helpdesk
from precompact import Budget, BudgetExceeded, ConfigurationError
from precompact_policies.summary import SUMMARY_OPENING
from tests.adapters.frameworks import Agents, on_loop, reading, sent, stored_ids
from tests.support.provider_server import ProviderServer


def run(app, arrange, **options):
    async def main():
        async with app.agent() as agent:
            arrange(agent)
            return await app.adapter.run(agent, helpdesk.REQUEST, max_turns=50, **options)

    return on_loop(main())


def handing_over(turn, text):
    if turn == 16:
        return "Over to billing.", [("transfer_to_billing", {})]
    if turn == 17:
        return "", [("search_history", {"query": "manager approval_id"})]
    return reading(18)(turn, text)


def billing(agent):
    return agents.Agent("billing", instructions="You settle refunds.", model=agent.model)


def test_a_handoff_keeps_the_summary_and_shows_each_event_once(pc):
    with ProviderServer(script=handing_over) as server:
        session = agents.SQLiteSession("s1")
        result = run(Agents(server, pc), lambda agent: agent.handoffs.append(billing(agent)), session=session)
    before, after = server.requests[15:17]
    assert server.rejections == [] and result.last_agent.name == "billing"
    assert (
        after["instructions"] == "You settle refunds."
        and after["input"][: len(before["input"])] == before["input"]
    )
    assert sent(server, 16).count("Over to billing.") == 1 and stored_ids(pc) == ["s1"]
    stored = json.dumps(on_loop(session.get_items()))
    assert SUMMARY_OPENING.splitlines()[0] not in stored and json.dumps(helpdesk.read_ticket(5)) in stored


def test_a_handoff_can_carry_a_brief_in_place_of_the_history(pc):
    def arrange(agent):
        agent.handoffs.append(agents.handoff(billing(agent), input_filter=app.adapter.brief(max_tokens=800)))

    with ProviderServer(script=handing_over) as server:
        app = Agents(server, pc, pins=["No refund over $50"])
        run(app, arrange, session=agents.SQLiteSession("s1"))
    first, second = (request["input"] for request in server.requests[16:])
    assert server.rejections == [] and all(item["role"] == "user" for item in first)
    assert helpdesk.REQUEST in sent(server, 16) and sent(server, 16).count("No refund over $50") == 1
    assert second[: len(first)] == first and [item.get("role") for item in second].count("user") == len(first)
    assert helpdesk.APPROVAL_ID in second[-1]["output"]  # The receiver searches the sender's messages.


def test_an_agent_run_as_a_tool_has_a_conversation_of_its_own(pc):
    def script(turn, text):
        return ("", [("ask", {"input": "What is due?"})]) if turn == 1 else ("Done.", [])

    with ProviderServer(script=script) as server:
        app = Agents(server, pc)
        run(
            app,
            lambda agent: agent.tools.append(billing(agent).as_tool("ask", "Asks.")),
            session=agents.SQLiteSession("s1"),
        )
    assert server.rejections == [] and helpdesk.REQUEST not in sent(server, 1)
    assert len(stored_ids(pc)) == 2


def test_a_plain_run_of_the_same_agent_is_left_alone(pc):
    async def main():
        async with app.agent() as agent:
            await app.adapter.run(agent, "One")
            await agents.Runner.run(agent, "Two")

    with ProviderServer(script=reading(1)) as server:
        app = Agents(server, pc, pins=["Be brief"])
        on_loop(main())
    assert [len(re.findall("Be brief|recall_message", sent(server, at))) for at in (0, 1)] == [2, 0]


def test_a_model_given_by_name_and_the_users_own_filter(pc):
    def shout(data):
        return agents.run.ModelInputData(data.model_data.input, "SHOUT")

    with ProviderServer(script=reading(20)) as server:
        provider = agents.OpenAIProvider(
            openai_client=openai.AsyncOpenAI(base_url=server.openai_url, api_key="test")
        )
        config = agents.RunConfig(model="gpt-6-luna", model_provider=provider, call_model_input_filter=shout)
        run(Agents(server, pc), lambda agent: None, run_config=config)
    assert server.rejections == [] and server.requests[-1]["instructions"] == "SHOUT"


def test_an_output_schema_and_dynamic_instructions_are_counted(pc):
    verdict = pydantic.create_model("Verdict", done=(bool, pydantic.Field(description="word " * 2_000)))
    for field, value in (("output_type", verdict), ("instructions", lambda context, agent: "word " * 2_000)):
        with ProviderServer() as server, pytest.raises(BudgetExceeded):
            run(
                Agents(server, pc, budget=Budget(window=2_000)),
                lambda agent, f=field, v=value: setattr(agent, f, v),
            )


def test_history_that_openai_holds_is_refused(pc):
    with ProviderServer() as server, pytest.raises(ConfigurationError, match="previous_response_id"):
        run(Agents(server, pc), lambda agent: None, previous_response_id="resp_1")


@pytest.mark.parametrize(("model", "stays"), [("anthropic/claude-sonnet-5-5", False), ("gpt-6-luna", True)])
def test_thinking_that_anthropic_signed_does_not_cross_a_swap(pc, model, stays):
    history = [{"role": "user", "content": "Start"}]
    for turn in range(40):
        history += [
            {
                "type": "reasoning",
                "id": f"rs_x{turn}",
                "summary": [],
                "encrypted_content": "c2ln",
                "provider_data": {"model": model},
            },
            {
                "type": "function_call",
                "id": f"fc_x{turn}",
                "call_id": f"c{turn}",
                "name": "read_ticket",
                "arguments": "{}",
            },
            {"type": "function_call_output", "call_id": f"c{turn}", "output": helpdesk.read_ticket(turn) * 2},
        ]
    with ProviderServer(script=reading(1)) as server:
        app = Agents(server, pc)
        app.run("Go on", history)
    shown = app.adapter.conversation("t1").context().messages
    assert '"c39"' in json.dumps(shown) and ("rs_x39" in json.dumps(shown)) == stays
