"""A capability for pydantic-ai's agents."""

import re
import weakref
from typing import Any

from precompact.adapters import needs_extra
from precompact.adapters.base import Adapter, answer_recall, off_loop
from precompact.adapters.bridge import Bridge, Prompt
from precompact.tools import ToolSpec
from precompact_policies.formats import DEFAULT_FORMAT, tool_schema

with needs_extra("pydantic-ai"):
    from pydantic_ai import FunctionToolset, RunContext, Tool
    from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
    from pydantic_ai.exceptions import RetryModelRequest
    from pydantic_ai.messages import ModelResponse, NativeToolCallPart
    from pydantic_ai.models import ModelRequestContext, ModelRequestParameters

    from precompact.adapters.pydantic_ai_messages import PydanticAIDialect

# A run that is given no id gets a version 7 UUID.
_GENERATED_ID = re.compile(r"[\da-f]{8}-[\da-f]{4}-7[\da-f]{3}-[\da-f]{4}-[\da-f]{12}")
_calls: weakref.WeakValueDictionary[str | None, Bridge] = weakref.WeakValueDictionary()  # Under way, by run.


class Compaction(Adapter, AbstractCapability[Any]):
    """`Agent(..., capabilities=[Compaction(Budget(window=128_000))])`.

    The conversation's id is the run's `conversation_id`, which a `message_history` carries on.
    """

    dialect = PydanticAIDialect()

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_ordering(self) -> CapabilityOrdering:
        """It counts what the others add."""
        return CapabilityOrdering(position="innermost")

    def get_toolset(self) -> FunctionToolset[Any] | None:
        return FunctionToolset([self._tool(spec) for spec in self._tool_specs]) if self._tool_specs else None

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        request_context.messages = await off_loop(self._fit, ctx, request_context)
        return request_context

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        bridge = _calls.pop(ctx.run_id, None)
        if bridge and not any(isinstance(part, NativeToolCallPart) for part in response.parts):
            bridge.answered(response.usage.input_tokens)
        return response

    async def on_model_request_error(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, error: Exception
    ) -> ModelResponse:
        bridge = _calls.pop(ctx.run_id, None)
        if bridge and bridge.should_retry(error):
            raise RetryModelRequest from error
        raise error

    def _bridge(self, ctx: RunContext[Any]) -> Bridge:
        assert ctx.conversation_id is not None
        is_generated = bool(_GENERATED_ID.fullmatch(ctx.conversation_id))
        return self._named(ctx.conversation_id, ctx.agent.name if ctx.agent else None, is_generated)

    def _fit(self, ctx: RunContext[Any], request: ModelRequestContext) -> list[Any]:
        parameters = request.model_request_parameters
        instructions = "\n\n".join([part.content for part in parameters.instruction_parts or ()])
        bridge = _calls[ctx.run_id] = self._bridge(ctx)
        return bridge.fit(Prompt(request.messages, instructions, _schemas(parameters)), self._options)

    def _tool(self, spec: ToolSpec) -> Tool[Any]:
        async def run(ctx: RunContext[Any], **arguments: Any) -> str:
            return await off_loop(lambda: answer_recall(self._bridge(ctx), spec.name, arguments))

        return Tool.from_schema(run, spec.name, spec.description, spec.parameters, takes_ctx=True)


def _schemas(parameters: ModelRequestParameters) -> list[Any]:
    tools = [
        tool
        for tool in (*parameters.function_tools, *parameters.output_tools)
        if not tool.defer_loading or tool.name in parameters.revealed_tool_names
    ]
    schemas: list[Any] = [
        tool_schema(DEFAULT_FORMAT, tool.name, tool.description or "", tool.parameters_json_schema)
        for tool in tools
    ]
    if parameters.output_object and not parameters.output_tools:
        schemas.append(parameters.output_object.json_schema)
    return schemas
