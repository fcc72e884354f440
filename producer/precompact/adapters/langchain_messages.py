"""LangChain's messages as Chat Completions messages, whichever provider they are for."""

import json
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from pydantic_core import to_jsonable_python

from precompact.adapters.mirror import Dialect, frozen
from precompact_policies.formats import format_named
from precompact_policies.formats.detection import CHAT, marked_format
from precompact_policies.formats.reader import THINKING_PARTS, kind_of
from precompact_policies.messages import Message

_CALL_BLOCKS = frozenset({"tool_use", "tool_call", "function_call", "custom_tool_call", "invalid_tool_call"})
_REASONING_FIELDS = ("reasoning_content", "thinking_blocks", "reasoning_details")
# These would bring back a call's whole arguments, or the id of an item without its reasoning.
_BOUND_FIELDS = {
    *_REASONING_FIELDS,
    "tool_calls",
    "tool_outputs",
    "reasoning",
    "__openai_function_call_ids__",
}
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=str).encode


class LangChainDialect(Dialect):
    sent_fields = ("content", "tool_calls", "additional_kwargs")

    def states(self, messages: Iterable[BaseMessage]) -> Iterable[Any]:
        return map(attrgetter("__dict__"), messages)

    def convert(self, message: BaseMessage) -> list[Message]:
        content = message.content
        wire: Message = {"role": "user", "content": content if isinstance(content, str) else _parts(content)}
        if isinstance(message, ToolMessage):
            wire.update(role="tool", tool_call_id=message.tool_call_id)
        elif isinstance(message, AIMessage):
            wire["role"] = "assistant"
            if calls := [
                _call(call) for call in (*message.tool_calls, *message.invalid_tool_calls) if call["id"]
            ]:
                wire["tool_calls"] = calls
            for field in _REASONING_FIELDS:
                if value := message.additional_kwargs.get(field):
                    wire[field] = frozen(value)
        elif isinstance(message, SystemMessage) or getattr(message, "role", "") in ("system", "developer"):
            wire["role"] = "developer"  # Unlike a second system message, this one stays in its place.
        elif not isinstance(message, HumanMessage) and getattr(message, "role", "") not in ("user", "human"):
            wire["role"] = "assistant"
        return [wire]

    def rebuild(self, original: BaseMessage, shown: Mapping[int, Message | None]) -> BaseMessage:
        wire = shown[0]
        assert wire is not None
        extras = original.additional_kwargs
        reasoning = {field: frozen(wire[field]) for field in _REASONING_FIELDS if field in wire}
        if wire == format_named(CHAT).unbind(self.convert(original)[0]):
            content = original.content
            kept = content if isinstance(content, str) else [each for each in content if not _is_signed(each)]
            extras = {key: value for key, value in extras.items() if key not in _REASONING_FIELDS}
            return original.model_copy(
                update={"content": kept or "", "additional_kwargs": extras | reasoning}
            )
        update: dict[str, Any] = {"content": format_named(CHAT).instructions(wire["content"])}
        if isinstance(original, AIMessage):
            extras = {key: value for key, value in extras.items() if key not in _BOUND_FIELDS}
            update.update(
                id=None,
                additional_kwargs=extras | reasoning,
                tool_calls=[_clipped_call(call) for call in wire.get("tool_calls", ())],
                invalid_tool_calls=[],
            )
        return original.model_copy(update=update)

    def make(self, message: Message, tool: str) -> BaseMessage:
        if message["role"] == "tool":
            return ToolMessage(message["content"], tool_call_id=message["tool_call_id"], name=tool)
        return HumanMessage(format_named(CHAT).read(message).plain())


def used_server_tools(reply: AIMessage) -> bool:
    kinds = set() if isinstance(reply.content, str) else set(map(kind_of, reply.content)) - _CALL_BLOCKS
    return any(kind.endswith(("_call", "_tool_use")) for kind in kinds)


def _is_signed(block: Any) -> bool:
    """Anthropic's thinking, in each of LangChain's spellings. OpenAI's reasoning survives a swap."""
    kind = kind_of(block)
    if kind == "non_standard":
        return _is_signed(block.get("value"))
    if kind == "reasoning":
        return "signature" in (block.get("extras") or ())
    return kind in THINKING_PARTS or kind == "reasoning_content"


def _parts(content: Sequence[Any]) -> list[Message]:
    parts = []
    for block in content:
        kind = kind_of(block)
        if isinstance(block, str) or kind in ("text", "input_text", "output_text"):
            parts.append({"type": "text", "text": block if isinstance(block, str) else block.get("text", "")})
        elif kind not in _CALL_BLOCKS:
            parts.append(_other_part(to_jsonable_python(block, bytes_mode="base64", serialize_unknown=True)))
    return parts


def _other_part(block: Message) -> Message:
    if _is_signed(block):
        return {"type": "thinking", "content": block}
    if kind_of(block) and marked_format({"role": "user", "content": [block]}) in ("", CHAT):
        return block
    # Another provider's own block. A user's or a tool's is read; a model's is only counted.
    is_readable = kind_of(block) in ("image", "document", "search_result", "input_image", "input_file")
    return {"type": "search_result" if is_readable else "block", "content": [block]}


def _call(call: Mapping[str, Any]) -> Message:
    arguments = call["args"] if isinstance(call["args"], str) else _to_json(call["args"])
    return {
        "id": call["id"],
        "type": "function",
        "function": {"name": call["name"] or "", "arguments": arguments},
    }


def _clipped_call(call: Message) -> dict[str, Any]:
    text = call["function"]["arguments"]
    try:
        arguments = json.loads(text)
    except ValueError:
        arguments = None
    arguments = arguments if isinstance(arguments, dict) else {"excerpt": text}
    return {"type": "tool_call", "id": call["id"], "name": call["function"]["name"], "args": arguments}
