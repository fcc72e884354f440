import json

import pydantic
import pytest
from pydantic_ai import BinaryContent, NativeOutput, PromptedOutput, Tool
from pydantic_ai.capabilities import Capability

from examples import helpdesk
from precompact import Budget, BudgetExceeded, Precompact
from precompact_policies.summary import SUMMARY_OPENING
from tests.adapters.frameworks import PydanticAI, reading, sent, stored_ids
from tests.support.provider_server import ProviderServer

SUMMARY = SUMMARY_OPENING.splitlines()[0]
Verdict = pydantic.create_model("Verdict", done=(bool, pydantic.Field(description="word " * 2_000)))


@pytest.mark.parametrize(
    "fields",
    [
        {"output_type": Verdict},
        {"output_type": NativeOutput(Verdict)},
        {"output_type": PromptedOutput(Verdict)},
        {"instructions": lambda: "word " * 2_000},
        {"system_prompt": "word " * 2_000},
    ],
)
def test_output_schemas_and_every_kind_of_instruction_are_counted(pc, fields):
    with ProviderServer() as server, pytest.raises(BudgetExceeded):
        PydanticAI(server, pc, budget=Budget(window=2_000)).agent(**fields).run_sync("Hi")


def test_the_system_prompt_and_the_first_requests_media_outlast_swaps(pc):
    image = BinaryContent(b"not much of a picture", media_type="image/png")
    with ProviderServer(script=reading(25)) as server:
        agent = PydanticAI(server, pc, "anthropic").agent(system_prompt="Be kind")
        agent.run_sync([helpdesk.REQUEST, image])
    assert server.rejections == [] and SUMMARY in sent(server)
    assert sent(server).count("Be kind") == sent(server).count(image.base64) == 1


def test_a_loaded_capability_stays_loaded_across_swaps(pc):
    def script(turn, text):
        return ("", [("load_capability", {"id": "refunds"})]) if turn == 1 else reading(25)(turn, text)

    refunds = Capability(
        id="refunds",
        description="Refunds.",
        instructions="Check twice",
        tools=[Tool(helpdesk.refund)],
        defer_loading=True,
    )
    with ProviderServer(script=script) as server:
        PydanticAI(server, pc, tools=[helpdesk.read_ticket]).agent([refunds]).run_sync(helpdesk.REQUEST)
    assert server.rejections == [] and SUMMARY in sent(server)
    assert "Check twice" in json.dumps([m for m in server.requests[-1]["input"] if SUMMARY not in str(m)])
    assert server.requests[-1]["tools"] == server.requests[1]["tools"]


def test_a_result_that_a_tool_changes_later_is_noticed(pc):
    basket = {"items": ["tea"]}

    def add(item: str) -> dict:
        basket["items"].append(item)
        return basket

    with ProviderServer(
        script=lambda turn, text: ("", [("add", {"item": f"item-{turn}"})]) if turn < 3 else ("Done", [])
    ) as server:
        app = PydanticAI(server, pc, tools=[add])
        app.run()
    results = [each for each in app.adapter.conversation("t1").context().messages if each["role"] == "tool"]
    assert ["item-2" in result["content"] for result in results] == [True, True]


def test_a_made_up_id_is_kept_only_if_its_conversation_has_work_to_lose(sqlite_url):
    with Precompact(sqlite_url) as pc:
        for turns in (2, 20):
            with ProviderServer(script=reading(turns)) as server:
                history = PydanticAI(server, pc).run(thread=None)
    with Precompact(sqlite_url) as pc:
        assert stored_ids(pc) == [history[-1].conversation_id]
