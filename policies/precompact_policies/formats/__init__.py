"""The wire formats, by name."""

from precompact_policies.errors import ConfigurationError
from precompact_policies.formats.base import Format
from precompact_policies.formats.chat import ChatFormat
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
