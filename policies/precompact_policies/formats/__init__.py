"""The wire formats, by name."""

from typing import Any

from precompact_policies.errors import ConfigurationError
from precompact_policies.formats.base import Format
from precompact_policies.formats.chat import ChatFormat
from precompact_policies.formats.sdk import from_sdk as from_sdk
from precompact_policies.messages import Message, Reading

DEFAULT_FORMAT = "openai-chat"
FORMATS: dict[str, Format] = {format.name: format for format in (ChatFormat(),)}


def format_named(name: str) -> Format:
    if name not in FORMATS:
        raise ConfigurationError(f"unknown format {name!r}; choose from {', '.join(FORMATS)}")
    return FORMATS[name]


def read_new(format: Format, message: Message) -> Reading:
    """Reads a caller's message. One in another format gets an error that names that format."""
    return format.read(message)


def tool_schema(format_name: str, name: str, description: str, parameters: dict[str, Any]) -> dict[str, Any]:
    """A function tool in the shape that the format's API takes."""
    described = {"name": name, "description": description}
    if format_name == "anthropic":
        return {**described, "input_schema": parameters}
    if format_name == "openai-responses":  # Strict mode, the default there, allows no optional parameter.
        return {"type": "function", **described, "parameters": parameters, "strict": False}
    format_named(format_name)
    return {"type": "function", "function": {**described, "parameters": parameters}}
