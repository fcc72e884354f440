"""The parts of a message, each with the party that wrote it."""

import re
from collections.abc import Iterator

from msgspec import Struct

from precompact_policies.messages import DEFAULT_AGENT, Entry
from precompact_policies.notes import Origin
from precompact_policies.summary.text import BRIEF_OPENING, SUMMARY_OPENING

_SURROGATE = re.compile("[\ud800-\udfff]")
_MAX_NAME = 64
_UNNAMED = "another agent"


class Passage(Struct, frozen=True):
    label: str  # Such as "user", "call" or "tool error".
    origin: Origin
    text: str
    reporter: str = ""


def passages(entry: Entry) -> Iterator[Passage]:
    """All that can be quoted: no media and no reasoning."""
    reading = entry.reading
    for result in reading.results:
        yield Passage("tool error" if result.failed else "tool", "tool", result.text)
    for call, result in reading.served:
        yield Passage("call", "agent", f"{call.name}({call.arguments})")
        yield Passage("tool error" if result.failed else "tool", "tool", result.text)
    if reading.text:
        yield _speech(entry)
    for call in reading.calls:
        yield Passage("call", "agent", f"{call.name}({call.arguments})")


def _speech(entry: Entry) -> Passage:
    reading = entry.reading
    name = _one_line(reading.name)
    if reading.role == "system":
        return Passage("system", "system", reading.text)
    # Our own summaries and briefs travel in the user's role, and quote tools and agents.
    if reading.role == "user" and reading.text.startswith((BRIEF_OPENING, SUMMARY_OPENING)):
        return Passage("report", "agent", reading.text, name or _UNNAMED)
    if reading.role == "user" or reading.results:
        return Passage("user", "user", reading.text, name)
    if reading.role == "tool":
        return Passage("tool", "tool", reading.text)
    if not name and entry.agent != DEFAULT_AGENT:
        name = _one_line(entry.agent)
    if reading.role == "report":
        return Passage("report", "agent", reading.text, name or _UNNAMED)
    return Passage("assistant", "agent", reading.text, name)


def _one_line(name: str) -> str:
    return encodable(" ".join(name[:_MAX_NAME].split()))


def encodable(text: str) -> str:
    """The text with each lone surrogate replaced."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
