"""pydantic-ai-harness's background compaction, set up as in its README.

Its hooks need a real agent run around them, so each turn is a run of one request to a stand-in model.
Only the time inside the hooks counts.
"""

import asyncio
import threading
import time
import uuid
from typing import Any

import tiktoken
from pydantic_ai import Agent
from pydantic_ai.capabilities import CompactionThreshold
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    SystemPromptPart,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.usage import RequestUsage
from pydantic_ai_harness import FallbackCompaction, SlidingWindowCompaction, SummarizingCompaction

from benchmarks.peers.child import Message, Outcome

_ENCODING = tiktoken.get_encoding("o200k_base")
_spent: list[float] = []


def _count(text: str) -> int:
    return len(_ENCODING.encode_ordinary(text))


def _timed(hook: Any) -> Any:
    async def timed(*arguments: Any, **options: Any) -> Any:
        began = time.perf_counter()
        result = await hook(*arguments, **options)
        _spent.append(time.perf_counter() - began)
        return result

    return timed


class _Threshold(CompactionThreshold):
    prepare_model_request = _timed(CompactionThreshold.prepare_model_request)


class _Background(FallbackCompaction[None]):
    before_model_request = _timed(FallbackCompaction.before_model_request)
    compact_history = _timed(FallbackCompaction.compact_history)

    async def after_run(self, ctx: Any, *, result: Any) -> Any:
        """Does nothing: it would start a summary that holds the stand-in's reply, and waste it."""
        return result


class Harness:
    def __init__(self, tiktoken: bool = False) -> None:
        self._tokenizer, self._model = _count if tiktoken else None, OpenAIChatModel("gpt-4o")
        self._loop = asyncio.new_event_loop()  # It runs between turns too, as during a model call.
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def open(self, trigger: int, limit: int) -> None:
        keeping = {"keep_tokens": min(20_000, trigger // 4), "tokenizer": self._tokenizer}
        chain = [SummarizingCompaction(self._model, **keeping), SlidingWindowCompaction(**keeping)]
        background = _Background(chain, max_tokens=trigger, background_start=0.85, tokenizer=self._tokenizer)
        stand_in = FunctionModel(lambda messages, info: ModelResponse([TextPart("Next.")]))
        self._agent = Agent(stand_in, capabilities=[_Threshold(tokens=trigger), background])
        self._conversation, self._tokens = uuid.uuid4().hex, 0
        self._history: list[ModelMessage] = []
        self._tool_names: dict[str, str] = {}

    def turn(self, messages: list[Message], sizes: list[int]) -> Outcome:
        for message, size in zip(messages, sizes, strict=True):
            self._add(message, size)
            self._tokens += size
        if isinstance(self._history[-1], ModelResponse):  # Two replies in a row.
            self._history.append(ModelRequest([UserPromptPart("Go on.")]))
        _spent.clear()
        run = self._agent.run(message_history=self._history, conversation_id=self._conversation)
        result = asyncio.run_coroutine_threadsafe(run, self._loop).result()
        self._history = result.all_messages()[:-1]
        if result.compactions:
            parts = [part for message in self._history for part in message.parts]
            texts = (part.args if isinstance(part, ToolCallPart) else part.content for part in parts)
            self._tokens = sum(3 + _count(str(text)) for text in texts)
        return sum(_spent), self._tokens, "background" if result.compactions else ""

    def settle(self) -> None:
        async def others() -> None:
            await asyncio.gather(*(asyncio.all_tasks() - {asyncio.current_task()}))

        asyncio.run_coroutine_threadsafe(others(), self._loop).result()

    def _add(self, message: Message, size: int) -> None:
        role, text = message["role"], message.get("content") or ""
        if role == "assistant":
            calls = [
                ToolCallPart(call["function"]["name"], call["function"]["arguments"], call["id"])
                for call in message.get("tool_calls") or []
            ]
            self._tool_names.update((call.tool_call_id, call.tool_name) for call in calls)
            usage = RequestUsage(input_tokens=self._tokens, output_tokens=size)  # Its count starts from this.
            self._history.append(ModelResponse([TextPart(text), *calls] if text else calls, usage=usage))
            return
        if role == "tool":
            part = ToolReturnPart(self._tool_names[message["tool_call_id"]], text, message["tool_call_id"])
        else:
            part = SystemPromptPart(text) if role == "system" else UserPromptPart(text)
        if self._history and isinstance(self._history[-1], ModelRequest):
            self._history[-1].parts = [*self._history[-1].parts, part]
        else:
            self._history.append(ModelRequest([part]))
