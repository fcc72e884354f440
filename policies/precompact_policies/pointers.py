"""Pointers, the short names of messages.

m14                the event at position 14. A receiver numbers on from its sender's last position.
m3kqzhabcdefgh     the third event of that writer: one that was named while it waited in a buffer.
m60.52             m52 of the subagent whose brief is m60.
"""

import re

from msgspec import Struct

from precompact_policies.errors import UnknownPointer
from precompact_policies.events import Stored

WRITER_LENGTH = 12
_POINTER = re.compile(rf"\[?m([0-9]{{1,15}})([a-z]{{{WRITER_LENGTH}}})?((?:\.[0-9]{{1,15}}){{0,50}})\]?")
CITATION = re.compile(r"\[m[0-9][^\]\n]{0,200}\]")
_NUMBER = re.compile(r"\bm(?=[0-9][0-9.]*\b)")


class Address(Struct, frozen=True):
    number: int  # A counter if there is a writer.
    writer: str = ""
    inner: tuple[int, ...] = ()


def pointer_of(stored: Stored, base: int) -> str:
    if stored.hash:
        return f"m{base + stored.position}"
    return f"m{stored.event.stamp.counter}{stored.event.stamp.writer}"


def parse_pointer(pointer: str) -> Address:
    match = _POINTER.fullmatch(pointer.strip()) if isinstance(pointer, str) else None
    if match is None:
        raise UnknownPointer("that is not a pointer; a pointer looks like m14")
    return Address(int(match[1]), match[2] or "", tuple(map(int, match[3].split(".")[1:])))


def nest_pointers(text: str, outer: str) -> str:
    """Makes a subagent's citations resolve from its parent, where its brief has the pointer `outer`."""
    return CITATION.sub(lambda citation: _NUMBER.sub(f"{outer}.", citation[0]), text)
