"""OpenAI Chat Completions messages."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from precompact_policies.errors import MalformedMessage
from precompact_policies.formats.base import MEDIA_REMOVED, NO_RESULT_YET
from precompact_policies.messages import Call, Message, Reading, Result


def _text(content: Any) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    if not isinstance(content, list) or not all(isinstance(part, dict) for part in content):
        raise MalformedMessage("content must be a string or a list of parts")
    return "\n".join(part["text"] for part in content if part.get("type") == "text")


class ChatFormat:
    name = "openai-chat"
    inline_system = True
    itemized = False
    shares_roles = True
    opens_with_results = False

    def read(self, message: Message) -> Reading:
        role, text = message.get("role"), _text(message.get("content"))
        if role == "tool":
            return Reading("tool", results=(Result(message["tool_call_id"], text),))
        if role == "assistant":
            calls = tuple(
                Call(call["id"], call["function"]["name"], call["function"]["arguments"])
                for call in message.get("tool_calls") or ()
            )
            return Reading("assistant", text, calls, name=message.get("name") or "")
        if role == "user":
            return Reading("user", text)
        if role in ("system", "developer"):
            return Reading("system", text)
        raise MalformedMessage("role must be system, developer, user, assistant or tool")

    def note(self, text: str) -> Message:
        return {"role": "user", "content": text}

    def prompt(self, messages: Sequence[Message]) -> list[Message]:
        if len(messages) < 2:
            return list(messages)
        return [{**messages[0], "content": "\n\n".join(_text(message["content"]) for message in messages)}]

    def answers(self, call_messages: Sequence[Message], results: Sequence[Message]) -> list[Message]:
        answered = {result["tool_call_id"] for result in results}
        missing = (call["id"] for call in call_messages[-1]["tool_calls"] if call["id"] not in answered)
        return [
            *results,
            *({"role": "tool", "tool_call_id": id_, "content": NO_RESULT_YET} for id_ in missing),
        ]

    def clip(self, message: Message, shorten: Callable[[str], str]) -> Message:
        clipped = dict(message)
        if message.get("content"):
            clipped["content"] = shorten(_text(message["content"])) or MEDIA_REMOVED
        if message.get("tool_calls"):
            clipped["tool_calls"] = [self._clip_call(call, shorten) for call in message["tool_calls"]]
        return clipped

    def _clip_call(self, call: Message, shorten: Callable[[str], str]) -> Message:
        arguments = call["function"]["arguments"]
        short = shorten(arguments)
        if short == arguments:
            return call
        return {**call, "function": {**call["function"], "arguments": json.dumps({"excerpt": short})}}

    def unbind(self, message: Message) -> Message | None:
        return message

    def instructions(self, system: Any) -> str:
        return _text(system)
