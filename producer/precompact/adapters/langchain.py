"""Middleware for LangChain's `create_agent`, and so for such agents within a LangGraph graph."""

import re
from collections.abc import Awaitable, Callable, Hashable, Sequence
from typing import Any

from precompact.adapters import needs_extra
from precompact.adapters.base import Adapter, answer_recall, off_loop
from precompact.adapters.bridge import Bridge, Prompt
from precompact.adapters.registry import conversation_id
from precompact.tools import ToolSpec

with needs_extra("langchain"):
    from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
    from langchain.agents.structured_output import AutoStrategy, ProviderStrategy, ToolStrategy
    from langchain.tools import ToolRuntime
    from langchain_core.messages import AIMessage
    from langchain_core.runnables.config import var_child_runnable_config
    from langchain_core.tools import BaseTool, StructuredTool
    from langchain_core.utils.function_calling import convert_to_openai_tool
    from langgraph.runtime import ExecutionInfo

    from precompact.adapters.langchain_messages import LangChainDialect, used_server_tools

_TASK_IDS = re.compile(r":[^|]*|\|\d+(?=\||$)")
_KEPT_SCHEMAS = 1_024


class CompactionMiddleware(Adapter, AgentMiddleware[Any, Any, Any]):
    """`create_agent(..., middleware=[CompactionMiddleware(Budget(window=128_000))])`.

    The conversation's id is the `thread_id`. Put it last, so that it counts what other middleware adds.
    """

    dialect = LangChainDialect()

    @property
    def tools(self) -> Sequence[BaseTool]:  # type: ignore[override]
        return [self._tool(spec) for spec in self._tool_specs]

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        bridge, fitted = self._fit(request, _speaker())
        while True:
            try:
                return self._answered(bridge, handler(fitted))
            except Exception as error:
                if not self._should_retry(bridge, error):
                    raise
            fitted = self._fit(request, None, bridge)[1]

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        bridge, fitted = await off_loop(self._fit, request, _speaker())
        while True:
            try:
                return self._answered(bridge, await handler(fitted))
            except Exception as error:
                if not self._should_retry(bridge, error):
                    raise
            fitted = (await off_loop(self._fit, request, None, bridge))[1]

    def _fit(
        self, request: ModelRequest[Any], speaker: str | None, bridge: Bridge | None = None
    ) -> tuple[Bridge, ModelRequest[Any]]:
        if bridge is None:
            info = request.runtime.execution_info if request.runtime else None
            found = self._find(info, speaker, request.state["messages"], self._registry.take)
            bridge = found or self._registry.throwaway(self.dialect)
        tools = [*request.tools, request.response_format] if request.response_format else request.tools
        prompt = Prompt(request.messages, str(request.system_prompt or ""), [_schema(tool) for tool in tools])
        return bridge, request.override(messages=bridge.fit(prompt, self._options))

    def _find(
        self,
        info: ExecutionInfo | None,
        speaker: str | None,
        history: Sequence[Any],
        by_token: Callable[[Hashable], Bridge | None],
    ) -> Bridge | None:
        thread = None if info is None or info.thread_id is None else str(info.thread_id)
        task = info.checkpoint_ns.rpartition("|")[0] if info else ""  # Empty outside a subgraph.
        if thread and not task:
            return self._named(thread, speaker)
        reply = next((message for message in reversed(history) if isinstance(message, AIMessage)), None)
        if (bridge := by_token(self._token(reply))) or not thread:
            return bridge
        name = self._agent or "/".join(filter(None, (_TASK_IDS.sub("", task), speaker)))
        bridge = self._registry.named(self.dialect, conversation_id(thread, name))
        # Copies of one subgraph may run at once. All but the first get throwaway conversations.
        is_free = bridge.claim(task, lambda last: any(message.id == last.id for message in history))
        return bridge if is_free else None

    def _token(self, reply: AIMessage | None) -> Hashable:
        """By identity, as some servers give every reply the same id. Its bridge keeps the object alive."""
        return id(reply), self._options.pins

    def _answered(self, bridge: Bridge, response: ModelResponse[Any]) -> ModelResponse[Any]:
        reply = response.result[0] if response.result else None
        if isinstance(reply, AIMessage):
            if reply.usage_metadata and not used_server_tools(reply):
                bridge.answered(reply.usage_metadata["input_tokens"])
            bridge.reply, bridge.task = reply, bridge.task if reply.tool_calls else ""
            self._registry.leave(bridge, self._token(reply))
        return response

    def _should_retry(self, bridge: Bridge, error: Exception) -> bool:
        if bridge.should_retry(error):
            return True
        bridge.task = ""
        if bridge.reply is not None:  # Other middleware may try the call again.
            self._registry.leave(bridge, self._token(bridge.reply))
        return False

    def _tool(self, spec: ToolSpec) -> BaseTool:
        def run(runtime: ToolRuntime[Any, Any], **arguments: Any) -> str:
            bridge = self._find(
                runtime.execution_info, _speaker(), runtime.state["messages"], self._registry.peek
            )
            return answer_recall(bridge, spec.name, arguments)

        return StructuredTool(
            name=spec.name, description=spec.description, args_schema=spec.parameters, func=run
        )


def _speaker() -> str | None:
    name: str | None = (var_child_runnable_config.get() or {}).get("metadata", {}).get("lc_agent_name")
    return name


_schemas: dict[int, tuple[Any, Any, Any]] = {}


def _schema(tool: Any) -> Any:
    """Building one takes longer than a turn. An entry keeps its tool alive, so that the id stays its own."""
    if isinstance(tool, dict):
        return tool
    description = tool.description if isinstance(tool, BaseTool) else None
    known = _schemas.get(id(tool))
    if known is None or known[1] != description:
        if len(_schemas) >= _KEPT_SCHEMAS:
            _schemas.clear()
        known = _schemas[id(tool)] = (tool, description, _built_schema(tool))
    return known[2]


def _built_schema(tool: Any) -> Any:
    if isinstance(tool, AutoStrategy):
        tool = ToolStrategy(tool.schema)
    if isinstance(tool, ToolStrategy):
        return [spec.json_schema for spec in tool.schema_specs]
    return (
        tool.schema_spec.json_schema if isinstance(tool, ProviderStrategy) else convert_to_openai_tool(tool)
    )
