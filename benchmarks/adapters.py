"""What a turn costs through each adapter, as a multiple of the bare client's `compact` on the same history.

    python benchmarks/adapters.py [--url redis://...]

The model is a stub that answers at once, and the framework's own loop does not run: only the adapter's
hooks are timed. Adapter and client take turns. Each turn adds a reply with two calls, and their results.
Workers are off, so that neither side shares a core with them. Figures are medians of CPU time.
"""

import argparse
import asyncio
import json
import random
import statistics
import tempfile
import time
import uuid
from types import SimpleNamespace

import agents
from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.tools import StructuredTool
from langgraph.runtime import ExecutionInfo, Runtime
from pydantic_ai import RequestUsage, ToolDefinition
from pydantic_ai import messages as ai
from pydantic_ai.models import ModelRequestContext, ModelRequestParameters

from precompact import AsyncPrecompact, Budget
from precompact.adapters.langchain import CompactionMiddleware
from precompact.adapters.openai_agents import CompactingRunner
from precompact.adapters.pydantic_ai import Compaction
from precompact_policies.formats import tool_schema

BUDGET = Budget(window=128_000)
SYSTEM, REQUEST = "You work through a support queue. " * 40, "Read the tickets, then settle the refunds."
TOOLS = [
    (f"tool_{n}", "Looks a record up. " * 10, {"type": "object", "properties": {"key": {"type": "string"}}})
    for n in range(12)
]
WORDS = ["order", "refund", "shipped", "pending", "invoice", "retry", "queue", "timeout", "the", "was"]


def generated(turn, words):
    """A reply's text, and for each of its calls the id, the arguments and the result."""
    chance = random.Random(turn)
    return "On to the next two.", [
        (f"call_{turn}_{n}", {"key": f"R-{turn}"}, " ".join(chance.choices(WORDS, k=words))) for n in (0, 1)
    ]


class LangChain:
    name, is_async = "LangChain", False

    def __init__(self, client):
        self.adapter, self.history = CompactionMiddleware(BUDGET, client=client), [HumanMessage(REQUEST)]
        self.tools = [
            StructuredTool(name=name, description=text, args_schema=schema) for name, text, schema in TOOLS
        ]
        self.runtime = Runtime(execution_info=ExecutionInfo("c", "model:1", "1", uuid.uuid4().hex))
        self.response = ModelResponse([AIMessage("")])
        var_child_runnable_config.set({"metadata": {}})

    def add(self, text, calls):
        tool_calls = [{"id": id, "name": "tool_0", "args": arguments} for id, arguments, _ in calls]
        self.history.append(AIMessage(text, id=uuid.uuid4().hex, tool_calls=tool_calls))
        self.history += [ToolMessage(result, tool_call_id=id, id=uuid.uuid4().hex) for id, _, result in calls]

    def prepared(self):
        return ModelRequest(
            model=None,
            messages=list(self.history),
            system_prompt=SYSTEM,
            tools=self.tools,
            state={"messages": self.history},
            runtime=self.runtime,
        )

    async def turn(self, request):
        self.adapter.wrap_model_call(request, lambda _: self.response)


class LangChainAsync(LangChain):
    name, is_async = "LangChain, async", True

    async def turn(self, request):
        await self.adapter.awrap_model_call(request, self.answer)

    async def answer(self, request):
        return self.response


class PydanticAI:
    name, is_async = "pydantic-ai", True

    def __init__(self, client):
        self.adapter = Compaction(BUDGET, client=client)
        self.history = [ai.ModelRequest([ai.UserPromptPart(REQUEST)])]
        self.context = SimpleNamespace(conversation_id=uuid.uuid4().hex, run_id="1", agent=None)
        self.parameters = ModelRequestParameters(
            function_tools=[
                ToolDefinition(name=name, description=text, parameters_json_schema=schema)
                for name, text, schema in TOOLS
            ],
            instruction_parts=[ai.InstructionPart(SYSTEM)],
        )
        self.response = ai.ModelResponse([ai.TextPart("")], usage=RequestUsage())

    def add(self, text, calls):
        asked = [ai.ToolCallPart("tool_0", json.dumps(arguments), id) for id, arguments, _ in calls]
        self.history.append(ai.ModelResponse([ai.TextPart(text), *asked]))
        self.history.append(
            ai.ModelRequest([ai.ToolReturnPart("tool_0", result, id) for id, _, result in calls])
        )

    def prepared(self):
        return ModelRequestContext(
            model=None,
            messages=list(self.history),
            model_settings=None,
            model_request_parameters=self.parameters,
        )

    async def turn(self, request):
        await self.adapter.prepare_model_request(self.context, request)
        await self.adapter.after_model_request(self.context, request_context=request, response=self.response)


class StubModel(agents.Model):
    response = agents.ModelResponse([], agents.Usage(), None)

    async def get_response(self, **_):
        return self.response

    def stream_response(self, **_):
        raise NotImplementedError


class Agents:
    name, is_async = "OpenAI Agents SDK", True

    def __init__(self, client):
        self.adapter = CompactingRunner(BUDGET, client=client, recall=False)
        self.history = [{"role": "user", "content": REQUEST}]
        tools = [agents.FunctionTool(*tool, None, strict_json_schema=False) for tool in TOOLS]
        self.agent = agents.Agent("helpdesk", model=StubModel(), tools=tools)
        options = {"run_config": agents.RunConfig(group_id=uuid.uuid4().hex)}
        with self.adapter._running(self.agent, options):
            self.input_filter = options["run_config"].call_model_input_filter

    def add(self, text, calls):
        self.history.append(
            {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
        )
        self.history += [
            {"type": "function_call", "call_id": id, "name": "tool_0", "arguments": json.dumps(arguments)}
            for id, arguments, _ in calls
        ]
        self.history += [
            {"type": "function_call_output", "call_id": id, "output": result} for id, _, result in calls
        ]

    def prepared(self):
        return agents.run.CallModelData(
            agents.run.ModelInputData(list(self.history), SYSTEM), self.agent, None
        )

    async def turn(self, data):
        filtered = await self.input_filter(data)
        await self.agent.model.get_response(SYSTEM, filtered.input, None, self.agent.tools, None, [], None)


async def measure(client, kind, length, words, samples):
    """Seconds for the adapter and for the bare client, which is the async one for an async adapter."""
    app = kind(client)
    dialect = app.adapter.dialect
    tools = [tool_schema(dialect.format, *tool) for tool in TOOLS]
    chat = await client.conversation(
        uuid.uuid4().hex, budget=BUDGET, format=dialect.format, tools=tools, system=SYSTEM
    )
    wire, converted, times = [], 0, ([], [])

    async def bare(history):
        return await chat.compact(history) if app.is_async else chat.sync.compact(history)

    for turn in range(length + samples):
        app.add(*generated(turn, words))
        wire += [piece for message in app.history[converted:] for piece in dialect.convert(message)]
        converted = len(app.history)
        if turn >= length - 2:  # Two turns to warm up.
            sides = [(app.turn, app.prepared(), times[0]), (bare, wire, times[1])]
            for step, given, taken in sides if turn % 2 else reversed(sides):
                began = time.process_time()
                await step(given)
                taken.append(time.process_time() - began)
    return [statistics.median(taken[2:]) for taken in times]


async def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--url", help="the store; by default a temporary SQLite file")
    parser.add_argument(
        "--turns", type=int, nargs="+", default=[5, 300, 3_000], help="before the first sample"
    )
    parser.add_argument("--words", type=int, default=100, help="in each tool result")
    parser.add_argument("--samples", type=int, default=60)
    options = parser.parse_args()
    print(f"{'adapter':20}{'turns':>7}{'adapter ms':>12}{'bare ms':>9}{'ratio':>7}")
    with tempfile.TemporaryDirectory() as folder:
        async with AsyncPrecompact(options.url or f"sqlite:///{folder}/store.db", workers=False) as client:
            for kind in (Agents, LangChain, LangChainAsync, PydanticAI):
                for length in options.turns:
                    ours, bare = await measure(client, kind, length, options.words, options.samples)
                    print(f"{kind.name:20}{length:7}{ours * 1e3:12.3f}{bare * 1e3:9.3f}{ours / bare:7.2f}")


if __name__ == "__main__":
    asyncio.run(main())
