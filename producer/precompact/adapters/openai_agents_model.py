"""Stands between the Agents SDK and a model: only there do the tools, the usage and the errors all show."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from agents import Agent, Model, ModelProvider, ModelResponse, ModelSettings

from precompact.adapters.bridge import Bridge, Prompt
from precompact.adapters.openai_agents_items import schemas
from precompact_policies.errors import ConfigurationError

_PARAMETERS = (
    "system_instructions",
    "input",
    "model_settings",
    "tools",
    "output_schema",
    "handoffs",
    "tracing",
)


@dataclass(slots=True)
class ModelCall:
    agent: Agent[Any]
    fit: Callable[["ModelCall", Prompt], Awaitable[list[Any]]]
    answered: Callable[[Bridge, Any], None]
    bridge: Bridge | None = None


current_call: ContextVar[ModelCall | None] = ContextVar("precompact_model_call", default=None)


class CompactingModel(Model):
    """Outside a compacting run it is just the model that it wraps."""

    def __init__(self, wrapped: Model, on_agent: bool = False) -> None:
        self.wrapped, self._on_agent = wrapped, on_agent

    async def get_response(self, *given: Any, **named: Any) -> ModelResponse:
        call, request = self._call(), dict(zip(_PARAMETERS, given, strict=False)) | named
        if call is None:
            return await self.wrapped.get_response(*given, **named)
        while True:
            bridge, fitted = await _fitted(call, request)
            try:
                response = await self.wrapped.get_response(**fitted)
            except Exception as error:
                if not bridge.should_retry(error):
                    raise
            else:
                call.answered(bridge, response)
                return response

    def stream_response(self, *given: Any, **named: Any) -> AsyncIterator[Any]:
        call = self._call()
        if call is None:
            return self.wrapped.stream_response(*given, **named)
        return self._stream(call, dict(zip(_PARAMETERS, given, strict=False)) | named)

    async def _stream(self, call: ModelCall, request: dict[str, Any]) -> AsyncIterator[Any]:
        while True:
            bridge, fitted = await _fitted(call, request)
            has_output = False
            events: Any = self.wrapped.stream_response(**fitted)
            try:
                async with (
                    contextlib.aclosing(events) if hasattr(events, "aclose") else contextlib.nullcontext()
                ):
                    async for event in events:
                        has_output |= event.type.startswith("response.output")
                        if event.type == "response.completed":
                            call.answered(bridge, event.response)
                        elif not has_output and bridge.should_retry(_failure(event)):
                            break
                        yield event
                    else:
                        return
            except Exception as error:
                if has_output or not bridge.should_retry(error):
                    raise

    def _call(self) -> ModelCall | None:
        """A tool may start a plain run of another agent, which inherits the variable."""
        call = current_call.get()
        return call if call and (not self._on_agent or call.agent.model is self) else None

    def get_default_model_settings(self) -> ModelSettings | None:
        return self.wrapped.get_default_model_settings()

    def get_live_input_mode(self) -> Any:
        return self.wrapped.get_live_input_mode()

    def get_retry_advice(self, request: Any) -> Any:
        return self.wrapped.get_retry_advice(request)

    async def close(self) -> None:
        await self.wrapped.close()

    def _get_request_settings(self, settings: ModelSettings, **options: Any) -> ModelSettings:
        return self.wrapped._get_request_settings(settings, **options)

    async def _cleanup_on_run_end(self, owner: object) -> None:
        await self.wrapped._cleanup_on_run_end(owner)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "wrapped"), name)


class CompactingProvider(ModelProvider):
    def __init__(self, wrapped: ModelProvider) -> None:
        self._wrapped = wrapped

    def get_model(self, model_name: str | None) -> Model:
        return compacting(self._wrapped.get_model(model_name))

    async def aclose(self) -> None:
        await self._wrapped.aclose()


def compacting(model: Model) -> CompactingModel:
    return CompactingModel(model.wrapped if isinstance(model, CompactingModel) else model)


def wrap_model_of(agent: Agent[Any]) -> None:
    if isinstance(agent.model, Model) and not isinstance(agent.model, CompactingModel):
        agent.model = CompactingModel(agent.model, on_agent=True)


def _failure(event: Any) -> Exception:
    """A stream may open, and then report a prompt that is too long as an event."""
    return Exception(
        event.response.error if event.type == "response.failed" else event if event.type == "error" else ""
    )


async def _fitted(call: ModelCall, request: dict[str, Any]) -> tuple[Bridge, dict[str, Any]]:
    if request.get("previous_response_id") or request.get("conversation_id"):
        raise ConfigurationError(
            "with previous_response_id or conversation_id, OpenAI holds the history and precompact cannot "
            "compact it; use a session or to_input_list()"
        )
    tools = schemas(request["tools"], request["handoffs"], request["output_schema"])
    items = await call.fit(call, Prompt(request["input"], request["system_instructions"] or "", tools))
    assert call.bridge is not None
    return call.bridge, request | {"input": items}
