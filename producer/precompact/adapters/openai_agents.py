"""A stand-in for the OpenAI Agents SDK's `Runner`."""

import contextlib
import dataclasses
import functools
import inspect
from collections.abc import Awaitable, Callable, Hashable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any

from precompact.adapters import needs_extra
from precompact.adapters.base import Adapter, answer_recall, off_loop
from precompact.adapters.bridge import Bridge, Prompt
from precompact.adapters.registry import throwaway_id
from precompact.tools import TOOL_SPECS, ToolSpec
from precompact_policies.values import copied

with needs_extra("openai-agents"):
    from agents import (
        Agent,
        FunctionTool,
        HandoffInputData,
        Model,
        RunConfig,
        Runner,
        RunResult,
        RunResultStreaming,
    )
    from agents.run import CallModelData, ModelInputData

    from precompact.adapters.openai_agents_items import AgentsDialect, mark_of, used_server_tools
    from precompact.adapters.openai_agents_model import (
        CompactingProvider,
        ModelCall,
        compacting,
        current_call,
        wrap_model_of,
    )

_offers_recall: ContextVar[bool] = ContextVar("precompact_offers_recall", default=False)


@dataclasses.dataclass(slots=True)
class _Run:
    thread: str | None
    team: list[Agent[Any]]  # The agents that share its history. Any other runs as somebody's tool.
    bridge: Bridge | None = None


class CompactingRunner(Adapter):
    """`Runner = CompactingRunner(Budget(window=128_000))`, with the methods and arguments of the SDK's.

    The conversation's id is the session's, or else the run's `group_id`.
    """

    dialect = AgentsDialect()

    async def run(self, starting_agent: Agent[Any], input: Any, **options: Any) -> RunResult:
        with self._running(starting_agent, options):
            return await Runner.run(starting_agent, input, **options)

    def run_sync(self, starting_agent: Agent[Any], input: Any, **options: Any) -> RunResult:
        with self._running(starting_agent, options):
            return Runner.run_sync(starting_agent, input, **options)

    def run_streamed(self, starting_agent: Agent[Any], input: Any, **options: Any) -> RunResultStreaming:
        with self._running(starting_agent, options):
            return Runner.run_streamed(starting_agent, input, **options)

    def brief(self, max_tokens: int = 3_000) -> Callable[[HandoffInputData], Awaitable[HandoffInputData]]:
        """An `input_filter` for a handoff: the receiver gets a brief and the pins, and not the history."""

        async def input_filter(data: HandoffInputData) -> HandoffInputData:
            call = current_call.get()
            if call is None or call.bridge is None or self._options.measure_only:
                return data
            items = [item.to_input_item() for item in data.new_items if item.type != "tool_approval_item"]
            opening = await off_loop(self._hand_off, call.bridge, items, _receiver(data), max_tokens)
            return data.clone(input_history=tuple(opening), pre_handoff_items=(), input_items=())

        return input_filter

    @contextlib.contextmanager
    def _running(self, agent: Agent[Any], options: dict[str, Any]) -> Iterator[None]:
        config = options.get("run_config") or RunConfig()
        config = RunConfig(**config) if isinstance(config, dict) else config
        thread = getattr(options.get("session"), "session_id", None) or config.group_id
        run, users_filter = _Run(thread, _reachable(agent)), config.call_model_input_filter
        for member in _reachable(agent, through_tools=True):
            self._equip(member)

        async def input_filter(data: CallModelData[Any]) -> ModelInputData:
            wrap_model_of(data.agent)  # A handoff may choose its target only now.
            filtered = users_filter(data) if users_filter else data.model_data
            result = await filtered if inspect.isawaitable(filtered) else filtered
            current_call.set(
                ModelCall(data.agent, functools.partial(off_loop, self._fit, run), self._answered)
            )
            return result

        options["run_config"] = dataclasses.replace(
            config,
            call_model_input_filter=input_filter,
            model=compacting(config.model) if isinstance(config.model, Model) else config.model,
            model_provider=CompactingProvider(config.model_provider),
        )
        offers, call = _offers_recall.set(bool(self._tool_specs)), current_call.set(None)
        try:
            yield
        finally:
            _offers_recall.reset(offers)
            current_call.reset(call)

    def _equip(self, agent: Agent[Any]) -> None:
        """In place, so that results name the caller's own agents. Other runs notice neither change."""
        wrap_model_of(agent)
        names = {tool.name for tool in agent.tools}
        if missing := [tool for tool in _RECALL_TOOLS if self._tool_specs and tool.name not in names]:
            agent.tools = [*agent.tools, *missing]

    def _fit(self, run: _Run, call: ModelCall, prompt: Prompt) -> list[Any]:
        call.bridge = call.bridge or self._bridge(run, call.agent, prompt.messages)
        return call.bridge.fit(prompt, self._options)

    def _bridge(self, run: _Run, agent: Agent[Any], items: Sequence[Any]) -> Bridge:
        if not any(agent is member for member in run.team):
            return self._continued(items) or self._registry.throwaway(self.dialect)
        bridge = run.bridge
        if receiver := self._registry.take(_opening_of(items)):
            bridge = receiver
        elif bridge is None or items[: len(bridge.opening)] != bridge.opening:
            bridge = self._named(run.thread, None) if run.thread else self._continued(items)
        run.bridge = bridge or self._registry.throwaway(self.dialect)
        return run.bridge

    def _continued(self, items: Sequence[Any]) -> Bridge | None:
        mark = next(filter(None, map(mark_of, reversed(items))), None), self._options.pins
        bridge = self._registry.peek(mark)
        # Some servers number their replies alike for every user, so the history must match too.
        if (
            bridge
            and items[: len(bridge.opening)] == bridge.opening
            and bridge.mirror.is_start_of(items[len(bridge.opening) :])
        ):
            return self._registry.take(mark)
        return None

    def _answered(self, bridge: Bridge, response: Any) -> None:
        if response.usage and not used_server_tools(response.output):
            bridge.answered(response.usage.input_tokens)
        if mark := next(filter(None, map(mark_of, map(vars, reversed(response.output)))), None):
            self._registry.leave(bridge, (mark, self._options.pins))

    def _hand_off(self, sender: Bridge, items: list[Any], to: str, max_tokens: int) -> list[Any]:
        sender.chat.append(items)  # The turn that hands over, which no model call has shown yet.
        id = sender.chat.handoff(to, max_tokens=max_tokens, id=throwaway_id()).id
        receiver = self._registry.throwaway(self.dialect, id)
        receiver.opening = receiver.chat.context().messages
        self._registry.leave(receiver, _opening_of(receiver.opening))
        return list(copied(receiver.opening))


def _opening_of(items: Sequence[Any]) -> Hashable:
    """By identity, which copies of an item share: two users' briefs may read the same."""
    return ("brief", id(items[0].get("content"))) if items else None


def _receiver(data: HandoffInputData) -> str:
    targets = (getattr(item, "target_agent", None) for item in data.new_items)
    return next((target.name for target in targets if target), "receiver")


def _reachable(start: Agent[Any], through_tools: bool = False) -> list[Agent[Any]]:
    found = {id(start): start}
    waiting = [start]
    while waiting:
        agent = waiting.pop()
        others = [
            each if isinstance(each, Agent) else each._agent_ref and each._agent_ref()
            for each in agent.handoffs
        ]
        if through_tools:
            others += [getattr(tool, "_agent_instance", None) for tool in agent.tools]
        for other in others:
            if isinstance(other, Agent) and id(other) not in found:
                found[id(other)] = other
                waiting.append(other)
    return list(found.values())


def _recall_tool(spec: ToolSpec) -> FunctionTool:
    async def run(context: Any, arguments: str) -> str:
        call = current_call.get()
        bridge = call.bridge if call and call.agent is context.agent else None
        return await off_loop(answer_recall, bridge, spec.name, arguments)

    return FunctionTool(
        spec.name, spec.description, copied(spec.parameters), run, is_enabled=lambda *_: _offers_recall.get()
    )


_RECALL_TOOLS = [_recall_tool(spec) for spec in TOOL_SPECS]
