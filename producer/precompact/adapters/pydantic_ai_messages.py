"""pydantic-ai's messages as Chat Completions messages: one for a response, one for each part of a request."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from operator import attrgetter
from typing import Any

from pydantic_ai import messages as ai
from pydantic_core import to_json

from precompact.adapters.mirror import Dialect, Place
from precompact_policies.formats import format_named
from precompact_policies.formats.detection import CHAT
from precompact_policies.messages import Message

_RECORDS = frozenset({"tool-availability-delta", "capability-load-delta", "model-settings-delta"})
_REVEALING = ("tool-search", "capability-load")  # Calls from which the framework works out its tools.


class PydanticAIDialect(Dialect):
    sent_fields = ("content", "args")

    def states(self, messages: Iterable[ai.ModelMessage]) -> Iterable[Any]:
        return map(attrgetter("__dict__"), chain.from_iterable(map(attrgetter("parts"), messages)))

    def convert(self, message: ai.ModelMessage) -> list[Message]:
        if isinstance(message, ai.ModelRequest):
            return [_from_request(part) for part in message.parts]
        calls = [_call(part) for part in message.parts if isinstance(part, ai.ToolCallPart)]
        content = [_from_response(part) for part in message.parts if not isinstance(part, ai.ToolCallPart)]
        wire: Message = {"role": "assistant", "content": _simplest(content)}
        return [wire | {"tool_calls": calls} if calls else wire]

    def rebuild(self, original: ai.ModelMessage, shown: Mapping[int, Message | None]) -> ai.ModelMessage:
        if isinstance(original, ai.ModelRequest):
            parts = original.parts
            return replace(original, parts=[_clipped(parts[at], wire) for at, wire in sorted(shown.items())])
        wire = shown[0]
        assert wire is not None
        if wire == format_named(CHAT).unbind(self.convert(original)[0]):
            return replace(original, parts=[part for part in original.parts if not _is_signed(part)])
        # An item's id goes with its reasoning.
        arguments = {call["id"]: call["function"]["arguments"] for call in wire.get("tool_calls", ())}
        calls = [replace(call, id=None, args=arguments[call.tool_call_id]) for call in original.tool_calls]
        text = format_named(CHAT).read(wire).text
        return replace(original, parts=[*([ai.TextPart(text)] if text else []), *calls])

    def make(self, message: Message, tool: str) -> ai.ModelMessage:
        if message["role"] == "tool":
            return ai.ModelRequest([ai.ToolReturnPart(tool, message["content"], message["tool_call_id"])])
        return ai.ModelRequest([ai.UserPromptPart(format_named(CHAT).read(message).plain())])

    def outlasting(self, messages: Sequence[ai.ModelMessage], shown: set[Place]) -> list[ai.ModelMessage]:
        calls: dict[str, ai.ToolCallPart] = {}
        pairs: list[ai.ModelMessage] = []
        newest: dict[Hashable, Any] = {}
        for index, message in enumerate(messages):
            is_request = isinstance(message, ai.ModelRequest)
            for at, part in enumerate(message.parts):
                if (index, at if is_request else 0) in shown:
                    continue
                if isinstance(part, ai.ToolCallPart) and part.tool_kind in _REVEALING:
                    calls[part.tool_call_id] = replace(part, id=None)
                elif isinstance(part, ai.ToolReturnPart) and part.tool_call_id in calls:
                    pairs += (ai.ModelResponse([calls.pop(part.tool_call_id)]), ai.ModelRequest([part]))
                elif key := _record_key(part):
                    newest.pop(key, None)
                    newest[key] = part
        return [*pairs, ai.ModelRequest(list(newest.values()))] if newest else pairs


def _record_key(part: Any) -> Hashable:
    """Of the evicted records with one key, the newest stays. None for a part that is no record."""
    kind = part.part_kind
    if kind in _RECORDS:
        return kind, repr(part)
    if kind in ("instruction-baseline", "instruction-delta"):
        return kind, str(getattr(part, "id", ""))
    if isinstance(part, ai.StatePart):
        return kind, part.capability_id, part.kind, part.key
    if isinstance(part, ai.CapabilityPart) and (survival := part.compaction_survival):
        return kind, part.kind, *(repr(getattr(part, field, None)) for field in survival.keep_latest_by)
    return None


def _is_signed(part: Any) -> bool:
    """OpenAI's reasoning items are not bound to the messages before them, and survive a swap."""
    return (
        isinstance(part, ai.ThinkingPart) and bool(part.signature) and not (part.id or "").startswith("rs_")
    )


def _from_request(part: Any) -> Message:
    if isinstance(part, ai.ToolReturnPart):
        content = [_item(part.model_response_str()), *map(_item, part.files)]
        return {"role": "tool", "tool_call_id": part.tool_call_id, "content": _simplest(content)}
    if isinstance(part, ai.UserPromptPart):
        return {"role": "user", "content": _simplest(_items(part.content))}
    if isinstance(part, ai.SystemPromptPart):
        return {"role": "developer", "content": part.content}
    if part.part_kind == "retry-prompt" and part.tool_name:
        return {"role": "tool", "tool_call_id": part.tool_call_id, "content": part.model_response()}
    if isinstance(part, ai.SpeechPart):
        return {"role": "user", "content": part.transcript or "[audio]"}
    # The framework's own notes are counted, but not read: they must not pass for the user's word.
    return {"role": "developer", "content": [_unread(part)]}


def _from_response(part: Any) -> Message:
    if isinstance(part, ai.TextPart):
        return _item(part.content)
    if isinstance(part, ai.ThinkingPart):
        kind = "thinking" if _is_signed(part) else "reasoning"
        return {"type": kind, "thinking": part.content, "signature": part.signature or ""}
    return _item(part.content) if isinstance(part, ai.FilePart) else _unread(part)


def _unread(part: Any) -> Message:
    if isinstance(part, ai.CapabilityPart):
        return {"type": "block", "content": _items(part.model_content())}
    value = getattr(part, "content", None) or getattr(part, "args", None) or ""
    text = value if isinstance(value, str) else to_json(value, bytes_mode="base64", fallback=str).decode()
    return {"type": "block", "content": text, "encrypted_content": getattr(part, "encrypted_content", None)}


def _items(content: Any) -> list[Message]:
    items = content if isinstance(content, list | tuple) else [content]
    return [_item(item) for item in items if not isinstance(item, ai.CachePoint)]


def _item(item: Any) -> Message:
    if isinstance(item, str | ai.TextContent):
        return {"type": "text", "text": item if isinstance(item, str) else item.content}
    if isinstance(item, ai.BinaryContent):
        media, url = item.media_type.partition("/")[0], item.data_uri
    else:
        media, url = item.kind.removesuffix("-url"), getattr(item, "url", "")
    return {"type": media if media in ("image", "audio", "video") else "file", "url": url}


def _simplest(parts: list[Message]) -> Any:
    return parts[0]["text"] if len(parts) == 1 and parts[0]["type"] == "text" else parts or ""


def _call(part: ai.ToolCallPart) -> Message:
    function = {"name": part.tool_name, "arguments": part.args_as_json_str()}
    return {"id": part.tool_call_id, "type": "function", "function": function}


def _clipped(part: Any, wire: Message | None) -> Any:
    if wire is None:
        return part
    text = format_named(CHAT).instructions(wire["content"])
    if isinstance(part, ai.ToolReturnPart):  # Its subclasses take only content of their own types.
        return ai.ToolReturnPart(part.tool_name, text, part.tool_call_id, outcome=part.outcome)
    if isinstance(part, ai.SystemPromptPart) or part.part_kind == "retry-prompt":
        return replace(part, content=text)
    return ai.UserPromptPart(text)
