"""The three real frameworks behind one face, each with its real HTTP client, for the loopback server."""

import asyncio
import contextlib
import json

import agents
import openai
import pydantic_ai
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_core.messages import HumanMessage, messages_from_dict, messages_to_dict
from langchain_openai import ChatOpenAI
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.openai import OpenAIProvider

from examples import helpdesk
from precompact import Budget
from precompact.adapters.langchain import CompactionMiddleware
from precompact.adapters.openai_agents import CompactingRunner
from precompact.adapters.pydantic_ai import Compaction

agents.set_tracing_disabled(True)
on_loop = asyncio.new_event_loop().run_until_complete  # One loop, as the frameworks cache their HTTP clients.
BUDGET = Budget(window=8_000)
TOOLS = (helpdesk.read_ticket, helpdesk.refund)


def reading(turns):
    """A script that reads two tickets a turn, and from turn `turns` on only answers."""

    def script(turn, text):
        calls = [("read_ticket", {"number": 2 * turn - back}) for back in (1, 0)]
        return ("On we go.", calls) if turn < turns else ("Done.", [])

    return script


def sent(server, index=-1):
    return json.dumps(server.requests[index])


def stored_ids(client):
    return [row.conversation for row in client._runtime.log.backend.conversations()]


class Framework:
    """`run` gives the framework's own history afterwards. `streamed` holds what the user was shown."""

    def __init__(self, server, client, api="responses", *, budget=BUDGET, tools=TOOLS, name=None, **options):
        self.server, self.api, self.tools, self.name = server, api, tools, name
        self.adapter = self.kind(budget, client=client, **options)
        self.streamed = []

    def run(self, request=helpdesk.REQUEST, history=(), thread="t1", stream=False):
        return on_loop(self.arun(request, history, thread, stream))


class Agents(Framework):
    kind = CompactingRunner

    @staticmethod
    def reloaded(history):
        return json.loads(json.dumps(history))

    @contextlib.asynccontextmanager
    async def agent(self, **fields):
        async with openai.AsyncOpenAI(base_url=self.server.openai_url, api_key="test") as http:
            model = (
                agents.OpenAIResponsesModel if self.api == "responses" else agents.OpenAIChatCompletionsModel
            )
            tools = [agents.function_tool(tool) for tool in self.tools]
            yield agents.Agent(
                self.name or "helpdesk",
                instructions=helpdesk.INSTRUCTIONS,
                tools=tools,
                model=model("gpt-6-luna", http),
                **fields,
            )

    async def arun(self, request, history=(), thread="t1", stream=False):
        items = [*history, {"role": "user", "content": request}]
        options = {"max_turns": 200, "run_config": agents.RunConfig(group_id=thread)}
        async with self.agent() as agent:
            if not stream:
                return (await self.adapter.run(agent, items, **options)).to_input_list()
            result = self.adapter.run_streamed(agent, items, **options)
            self.streamed += [getattr(event, "data", None) async for event in result.stream_events()]
            return result.to_input_list()

    def edit(self, history, old, new):
        for item in history:
            if old in item.get("output", ""):
                item["output"] = item["output"].replace(old, new)


class LangChain(Framework):
    kind = CompactionMiddleware

    @staticmethod
    def reloaded(history):
        return messages_from_dict(json.loads(json.dumps(messages_to_dict(history))))

    def agent(self, after=(), **fields):
        if self.api.startswith("anthropic"):
            version = {"output_version": "v1"} if self.api == "anthropic-v1" else {}
            model = ChatAnthropic(
                model="claude-sonnet-5-5", base_url=self.server.url, api_key="test", **version
            )
        else:
            model = ChatOpenAI(
                model="gpt-6-luna",
                base_url=self.server.openai_url,
                api_key="test",
                use_responses_api=self.api == "responses",
                stream_usage=True,
            )
        return create_agent(
            model,
            self.tools,
            system_prompt=helpdesk.INSTRUCTIONS,
            middleware=[self.adapter, *after],
            name=self.name,
            **fields,
        )

    def run(self, request=helpdesk.REQUEST, history=(), thread="t1", stream=False):
        if stream:
            return super().run(request, history, thread, stream)
        return self.agent().invoke(*self._input(request, history, thread))["messages"]

    async def arun(self, request, history=(), thread="t1", stream=False):
        modes = ["values", "messages"] if stream else ["values"]
        async for mode, chunk in self.agent().astream(
            *self._input(request, history, thread), stream_mode=modes
        ):
            if mode == "values":
                state = chunk
            else:
                self.streamed.append(chunk[0])
        return state["messages"]

    def _input(self, request, history, thread):
        return {"messages": [*history, HumanMessage(request)]}, {
            "configurable": {"thread_id": thread} if thread else {}
        }

    def edit(self, history, old, new):
        for message in history:
            if message.type == "tool":
                message.content = message.content.replace(old, new)


class PydanticAI(Framework):
    kind = Compaction

    @staticmethod
    def reloaded(history):
        return pydantic_ai.ModelMessagesTypeAdapter.validate_json(
            pydantic_ai.ModelMessagesTypeAdapter.dump_json(history)
        )

    def agent(self, capabilities=(), **fields):
        if self.api == "anthropic":
            provider = AnthropicProvider(base_url=self.server.url, api_key="test")
            model = AnthropicModel("claude-sonnet-5-5", provider=provider)
        else:
            provider = OpenAIProvider(base_url=self.server.openai_url, api_key="test")
            kind, name = (
                (OpenAIChatModel, "local") if self.api == "chat" else (OpenAIResponsesModel, "gpt-6-luna")
            )
            model = kind(name, provider=provider)
        fields = {"instructions": helpdesk.INSTRUCTIONS, "name": self.name} | fields
        return pydantic_ai.Agent(
            model, tools=self.tools, capabilities=[self.adapter, *capabilities], **fields
        )

    async def arun(self, request, history=(), thread="t1", stream=False):
        async def show(context, events):
            self.streamed += [event async for event in events]

        async with self.agent() as agent:
            result = await agent.run(
                request,
                message_history=list(history),
                conversation_id=thread,
                usage_limits=pydantic_ai.UsageLimits(request_limit=200),
                event_stream_handler=show if stream else None,
            )
        return result.all_messages()

    def edit(self, history, old, new):
        for part in (part for message in history for part in message.parts):
            if part.part_kind == "tool-return":
                part.content = part.content.replace(old, new)


FRAMEWORKS = [Agents, LangChain, PydanticAI]
