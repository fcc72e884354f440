"""Who answers a scenario's tasks: a script that is bound to its context, or a real model."""

import json
import time
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import msgspec

from precompact_console.evaluation.checks import text_of
from precompact_console.evaluation.script import Task
from precompact_policies.errors import PrecompactError, SummarizerError
from precompact_policies.formats import DEFAULT_FORMAT
from precompact_policies.messages import Message

_ANSWER_SECONDS = 300.0
_RETRY_PAUSES = (1.0, 5.0, 20.0)
_TRANSIENT = ("rate_limit", "server")


class AgentFailed(PrecompactError):
    """The model that plays the agent gave no usable answer, so the run says nothing of the policy."""


class Agent(Protocol):
    def reply(self, messages: Sequence[Message], tools: list[Any], task: Task, call_id: str) -> Message: ...


def calling(call_id: str, tool: str, arguments: Mapping[str, str], thought: str | None = None) -> Message:
    function = {"name": tool, "arguments": json.dumps(arguments)}
    calls = [{"id": call_id, "type": "function", "function": function}]
    return {"role": "assistant", "content": thought, "tool_calls": calls}


class ScriptedAgent:
    """Uses a value only if its context holds it. Otherwise it repeats the call that gave it, or gives up.

    It never picks the wrong one of two values, so it shows the best that a model could do with the context.
    """

    def reply(self, messages: Sequence[Message], tools: list[Any], task: Task, call_id: str) -> Message:
        held = text_of(DEFAULT_FORMAT, messages)
        lost = {name: fact for name, fact in task.arguments.items() if fact.value not in held}
        if not lost:
            return calling(call_id, task.tool, {name: fact.value for name, fact in task.arguments.items()})
        sources = [fact.source for fact in lost.values() if fact.source]
        if len(sources) == len(lost):
            for source in sources:
                if all(value in held for value in source.arguments.values()):
                    return calling(call_id, source.tool, source.arguments, "I have to look that up again.")
        return {"role": "assistant", "content": f"I cannot: I no longer have the {' or '.join(lost)}."}


class _Function(msgspec.Struct):
    name: str
    arguments: str


class _ToolCall(msgspec.Struct):
    function: _Function


class _Reply(msgspec.Struct):
    content: str | None = None
    tool_calls: list[_ToolCall] | None = None


class _Choice(msgspec.Struct):
    message: dict[str, Any]


class _Completion(msgspec.Struct):
    choices: list[_Choice]


class ModelAgent:
    """Sees the context and the tools, and nothing of the task's answer."""

    def __init__(self, model: str) -> None:
        from precompact_worker.summarizers.endpoint import Endpoint  # Loads the OpenAI SDK.

        self._model, self._endpoint = model, Endpoint()

    def reply(self, messages: Sequence[Message], tools: list[Any], task: Task, call_id: str) -> Message:
        answer = self._post(msgspec.json.encode({"model": self._model, "messages": messages, "tools": tools}))
        try:
            message = msgspec.json.decode(answer, type=_Completion).choices[0].message
            reply = msgspec.convert(message, _Reply)
        except (msgspec.DecodeError, IndexError):
            raise AgentFailed("the model's server did not answer with a chat completion") from None
        if not reply.tool_calls:
            return {"role": "assistant", "content": reply.content or "(no answer)"}
        # Calls keep their other fields, as some providers sign them. Local servers may give no id.
        calls = [
            {**call, "type": "function", "id": call.get("id") or f"{call_id}_{number}"}
            for number, call in enumerate(message["tool_calls"])
        ]
        return {"role": "assistant", "content": reply.content, "tool_calls": calls}

    def _post(self, body: bytes) -> bytes:
        pauses = iter(_RETRY_PAUSES)
        while True:
            try:
                return self._endpoint.post(body, time.monotonic() + _ANSWER_SECONDS)
            except SummarizerError as error:
                if error.kind not in _TRANSIENT or (pause := next(pauses, None)) is None:
                    raise AgentFailed(str(error)) from None
                time.sleep(pause)
