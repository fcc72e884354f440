"""The wire formats, by name."""

from typing import Any

from precompact_policies.errors import ConfigurationError, MalformedMessage
from precompact_policies.formats.anthropic import AnthropicFormat
from precompact_policies.formats.base import Format
from precompact_policies.formats.chat import ChatFormat
from precompact_policies.formats.detection import ANTHROPIC, CHAT, RESPONSES, detect_format, foreign_format
from precompact_policies.formats.responses import ResponsesFormat
from precompact_policies.formats.sdk import from_sdk
from precompact_policies.messages import Message, Reading

__all__ = [
    "DEFAULT_FORMAT",
    "FORMATS",
    "Format",
    "detect_format",
    "format_named",
    "from_sdk",
    "read_new",
    "tool_schema",
]

DEFAULT_FORMAT = CHAT
FORMATS: dict[str, Format] = {CHAT: ChatFormat(), RESPONSES: ResponsesFormat(), ANTHROPIC: AnthropicFormat()}


def format_named(name: str) -> Format:
    if not isinstance(name, str) or name not in FORMATS:
        raise ConfigurationError(f"unknown format {name!r}; choose from {', '.join(FORMATS)}")
    return FORMATS[name]


def read_new(format: Format, message: Message) -> Reading:
    """Reads a caller's message. One in another format gets an error that names that format."""
    if not isinstance(message, dict):
        raise MalformedMessage(f"a message must be an object, not {type(message).__name__}")
    if other := foreign_format(format.name, message):
        raise MalformedMessage(
            f"this message looks like {other}, but the conversation's format is {format.name}"
        )
    reading = format.read(message)
    if format.name == ANTHROPIC and reading.role == "user" and not message["content"]:
        raise MalformedMessage("content must not be empty in a user message")
    return reading


def tool_schema(format_name: str, name: str, description: str, parameters: dict[str, Any]) -> dict[str, Any]:
    """A function tool in the shape that the format's API takes."""
    described = {"name": name, "description": description}
    if format_named(format_name).name == ANTHROPIC:
        return {**described, "input_schema": parameters}
    if format_name == RESPONSES:  # Strict mode, the default there, allows no optional parameter.
        return {"type": "function", **described, "parameters": parameters, "strict": False}
    return {"type": "function", "function": {**described, "parameters": parameters}}
