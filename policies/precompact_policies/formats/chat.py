"""OpenAI Chat Completions messages, as OpenAI and the servers that imitate it take them."""

from collections.abc import Sequence
from typing import Any

from precompact_policies.errors import MalformedMessage
from precompact_policies.formats.base import NO_RESULT_YET, joined
from precompact_policies.formats.clipping import Shorten, clip_arguments, clip_content, clip_extras, clip_text
from precompact_policies.formats.reader import (
    THINKING_PARTS,
    UNSEEN,
    Reader,
    kind_of,
    mapping,
    optional_string,
    string,
)
from precompact_policies.messages import Call, Message, Reading, Result

_FIELDS = frozenset({"role", "content", "name", "cache_control"})
_TOOL_FIELDS = _FIELDS | {"tool_call_id"}
_ASSISTANT_FIELDS = _FIELDS | {"tool_calls", "function_call", "refusal"}
_CALL_FIELDS = UNSEEN | {"id", "function", "custom"}
_FUNCTION_FIELDS = frozenset({"name", "arguments", "input"})
_SUBSTANCE = ("content", "tool_calls", "function_call", "refusal", "audio")
# A legacy `function_call` has no id: its result names the function.
_LEGACY_ID = "function:"
_EARLIER_AUDIO_TOKENS = 1_000


class ChatFormat:
    name = "openai-chat"
    inline_system = True
    itemized = False
    shares_roles = True
    opens_with_results = False

    def read(self, message: Message) -> Reading:
        role, reader = message.get("role"), Reader()
        text = reader.content(message.get("content"), "content")
        name = optional_string(message, "name")
        if role == "assistant":
            return _read_assistant(message, reader, text, name)
        if role == "tool":
            reader.extras(message, _TOOL_FIELDS)
            return reader.reading("tool", results=(Result(string(message, "tool_call_id"), text),), name=name)
        reader.extras(message, _FIELDS)
        if role == "function":
            return reader.reading("tool", results=(Result(_LEGACY_ID + string(message, "name"), text),))
        if role is None and "choices" in message:
            raise MalformedMessage("this is a whole completion; pass its choices[0].message")
        if role not in ("user", "system", "developer"):
            raise MalformedMessage("role must be system, developer, user, assistant, tool or function")
        if message.get("content") is None:
            raise MalformedMessage("content must be a string or a list of objects")
        return reader.reading("user" if role == "user" else "system", text, name=name)

    def note(self, text: str) -> Message:
        return {"role": "user", "content": text}

    def prompt(self, system: Any, messages: Sequence[Message]) -> tuple[Any, list[Message]]:
        """One message, since vLLM and SGLang reject a second."""
        if system and all(message["content"] != system for message in messages):
            messages = [{"role": "system", "content": system}, *messages]
        if len(messages) < 2:
            return None, list(messages)
        return None, [{**messages[0], "content": joined([message["content"] for message in messages])}]

    def answers(self, call_messages: Sequence[Message], results: Sequence[Message]) -> list[Message]:
        answers = list(results)
        answered = {result["tool_call_id"] for result in results if result["role"] == "tool"}
        for message in call_messages:
            for call in message.get("tool_calls") or ():
                if call["id"] not in answered:
                    answered.add(call["id"])
                    answers.append({"role": "tool", "tool_call_id": call["id"], "content": NO_RESULT_YET})
            legacy = _legacy_call(message)
            if legacy and not any(result["role"] == "function" for result in results):
                answers.append({"role": "function", "name": legacy["name"], "content": NO_RESULT_YET})
        return answers

    def clip(self, message: Message, shorten: Shorten) -> Message:
        assistant = message["role"] == "assistant"
        clipped = clip_extras(message, _ASSISTANT_FIELDS if assistant else _TOOL_FIELDS, shorten)
        if assistant:
            clipped = _clip_assistant(clipped, message, shorten)
        if "content" in clipped:
            clipped["content"] = clip_content(clipped["content"], shorten, "text")
        return clipped

    def mend(self, turn: Sequence[Message], shown: Sequence[Message]) -> Sequence[Message]:
        return shown

    def unbind(self, message: Message) -> Message | None:
        """Gateways and frameworks carry Anthropic's signed thinking in three places."""
        if message["role"] != "assistant":
            return message
        unbound = dict(message)
        for field in ("content", "thinking_blocks", "reasoning_details"):
            blocks = message.get(field)
            if isinstance(blocks, list) and any(map(_is_signed, blocks)):
                unbound[field] = [block for block in blocks if not _is_signed(block)] or None
                if field != "content" and not unbound[field]:
                    del unbound[field]
        if unbound.get("content") != "" and not any(map(unbound.get, _SUBSTANCE)):
            return None
        return message if unbound == message else unbound

    def instructions(self, system: Any) -> str:
        return Reader().content(system, "system")


def _is_signed(block: Any) -> bool:
    if not isinstance(block, dict):
        return False
    return kind_of(block) in THINKING_PARTS or str(block.get("format")).startswith("anthropic")


def _legacy_call(message: Message) -> Message | None:
    """Some servers repeat the first of the `tool_calls` in the old field."""
    return None if message.get("tool_calls") else message.get("function_call")


def _read_assistant(message: Message, reader: Reader, text: str, name: str) -> Reading:
    calls = []
    if tool_calls := message.get("tool_calls"):
        if not isinstance(tool_calls, list):
            raise MalformedMessage("tool_calls must be a list")
        calls = [_read_call(call, f"tool_calls[{index}]", reader) for index, call in enumerate(tool_calls)]
    elif legacy := message.get("function_call"):
        calls = [_read_function(None, legacy, "function_call", "arguments", reader)]
    if refusal := optional_string(message, "refusal"):
        text = f"{text}\n{reader.text(refusal)}" if text else reader.text(refusal)
    if message.get("audio"):
        reader.priced += _EARLIER_AUDIO_TOKENS
    reader.extras(message, _ASSISTANT_FIELDS)
    return reader.reading("assistant", text, tuple(calls), name=name)


def _holder(call: Message) -> tuple[str, str]:
    """Where a call keeps its name, and what it calls its arguments."""
    return ("custom", "input") if call.get("type") == "custom" else ("function", "arguments")


def _read_call(call: Any, path: str, reader: Reader) -> Call:
    call_id = string(mapping(call, path), "id", f"{path}.")
    reader.extras(call, _CALL_FIELDS)
    holder, field = _holder(call)
    if holder not in call and call.get("type") not in (None, holder):  # A kind of call that we do not know.
        return Call(call_id, kind_of(call), "")
    return _read_function(call_id, call.get(holder), f"{path}.{holder}", field, reader)


def _read_function(call_id: str | None, function: Any, path: str, field: str, reader: Reader) -> Call:
    name = string(mapping(function, path), "name", f"{path}.")
    reader.extras(function, _FUNCTION_FIELDS)
    arguments = reader.text(string(function, field, f"{path}."))
    return Call(_LEGACY_ID + name if call_id is None else call_id, name, arguments)


def _clip_assistant(clipped: Message, message: Message, shorten: Shorten) -> Message:
    # Some servers require `reasoning_content` beside calls.
    for field in ("refusal", "reasoning_content"):
        if isinstance(message.get(field), str):
            clipped[field] = clip_text(message[field], shorten)
    if message.get("tool_calls"):
        clipped["tool_calls"] = [_clip_call(call, shorten) for call in message["tool_calls"]]
    elif legacy := message.get("function_call"):
        clipped["function_call"] = _clip_function(legacy, "arguments", shorten)
    if clipped.pop("audio", None) and not clipped.get("content"):
        clipped["content"] = "[audio]"
    return clipped


def _clip_call(call: Message, shorten: Shorten) -> Message:
    # Gemini rejects a call that has lost the signature in its `extra_content`.
    clipped = clip_extras(call, _CALL_FIELDS | {"extra_content"}, shorten)
    holder, field = _holder(call)
    if holder in call:
        clipped[holder] = _clip_function(call[holder], field, shorten)
    return clipped


def _clip_function(function: Message, field: str, shorten: Shorten) -> Message:
    clip = clip_arguments if field == "arguments" else clip_text
    return {**clip_extras(function, _FUNCTION_FIELDS, shorten), field: clip(function[field], shorten)}
