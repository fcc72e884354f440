"""Tells the formats apart by what only one of them has."""

from collections.abc import Iterable
from typing import Any

from precompact_policies.formats.anthropic import SERVER_CALLS, is_server_result
from precompact_policies.formats.reader import THINKING_PARTS, kind_of
from precompact_policies.messages import Message

CHAT, RESPONSES, ANTHROPIC = "openai-chat", "openai-responses", "anthropic"

_PARTS = {
    **dict.fromkeys(("input_text", "output_text", "input_image", "input_file"), RESPONSES),
    **dict.fromkeys(("tool_use", "tool_result", "compaction", "container_upload", *SERVER_CALLS), ANTHROPIC),
    **dict.fromkeys(("image_url", "file"), CHAT),
}


def marked_format(message: Message) -> str:
    """The only format that can hold this message, or nothing if several can."""
    if "role" not in message:
        return RESPONSES if kind_of(message) else ""
    if message["role"] in ("tool", "function") or message.get("tool_calls") or message.get("function_call"):
        return CHAT
    content = message.get("content")
    if isinstance(content, list):
        return next(filter(None, map(_part_format, content)), "")
    return RESPONSES if content is None and message.get("type") == "additional_tools" else ""


def foreign_format(format_name: str, message: Message) -> str:
    """The format that the message looks like, if that cannot be the one named."""
    if marked := marked_format(message):
        return "" if marked == format_name else marked
    if format_name == RESPONSES and kind_of(message) in ("", "message"):
        kinds = _part_kinds(message)
        if kinds & THINKING_PARTS:
            return ANTHROPIC
        if "text" in kinds:
            return f"{CHAT} or {ANTHROPIC}"
    elif format_name == ANTHROPIC and message.get("role") == "developer":
        return f"{CHAT} or {RESPONSES}"
    return ""


def detect_format(messages: Iterable[Any]) -> str:
    """The format of a recorded conversation; "openai-chat" if nothing tells them apart."""
    likely = CHAT
    for message in messages:
        if isinstance(message, dict):
            if marked := marked_format(message):
                return marked
            if _part_kinds(message) & THINKING_PARTS:  # Gateways put these in chat messages too.
                likely = ANTHROPIC
            elif likely == CHAT and message.get("type") == "message":
                likely = RESPONSES
    return likely


def _part_kinds(message: Message) -> set[str]:
    content = message.get("content")
    return set(map(kind_of, content)) if isinstance(content, list) else set()


def _part_format(part: Any) -> str:
    kind = kind_of(part)
    if is_server_result(kind) or (kind in ("image", "document", "search_result") and "source" in part):
        return ANTHROPIC
    if kind == "input_audio":
        return CHAT if "input_audio" in part else RESPONSES
    return _PARTS.get(kind, "")
