"""Cuts a span into what may leave the machine, and that into one batch for each call."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from precompact_policies.checking.passages import encodable, passages
from precompact_policies.messages import MESSAGE_FRAMING, Entry
from precompact_policies.summary.secrets import redact
from precompact_policies.tokens import count

MAX_PIECES = 8  # About this many calls for one message. The middle of a longer one goes unread.
_HEADER_TOKENS = 7
_OVERLAP = 200  # Characters, so that a sentence at a cut is whole in one of the pieces.
# Encoded media in a tool's output or a user's text, where no format marks it as such.
_BASE64 = re.compile(
    r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{76}(?:[A-Za-z0-9+/]{324,}|(?:(?:\r?\n|\\n)[A-Za-z0-9+/]{76}){4,})"
)


class Section(Struct, frozen=True):
    pointer: str
    label: str
    text: str
    tokens: int  # With the header.


def sections(entries: Sequence[Entry], room: int) -> Iterator[Section]:
    """The transcript as it may leave the machine, with `room` as the tokens that one call takes."""
    longest = MAX_PIECES * room * 3
    for entry in entries:
        parts = [part for part in passages(entry) if part.text]
        # Most entries are one passage, whose count is known.
        counted = len(parts) == 1 and not (entry.reading.priced or entry.reading.unread)
        for part in parts:
            text = part.text if len(part.text) <= longest else _ends(part.text, longest // 2)
            text = encodable(redact(_BASE64.sub("[encoded data]", text)))
            tokens = entry.tokens - MESSAGE_FRAMING if counted and text == part.text else count(text)
            yield Section(entry.pointer, part.label, text, tokens + _HEADER_TOKENS)


def _ends(text: str, characters: int) -> str:
    """The start and the end, without the words at the cuts: half a credential is not recognized."""
    head, tail = text[:characters], text[-characters:]
    last_word, next_word = head[-_OVERLAP:].rpartition(" ")[2], tail[:_OVERLAP].partition(" ")[0]
    return f"{head.removesuffix(last_word)}\n…\n{tail.removeprefix(next_word)}"


def batches(transcript: Sequence[Section], room: int) -> list[list[Section]]:
    """Runs of at most `room` tokens, of about equal size, since a small call is mostly overhead."""
    pieces = [piece for section in transcript for piece in _pieces(section, room)]
    total = sum(piece.tokens for piece in pieces)
    even = total / max(1, -(-total // room))
    runs: list[list[Section]] = []
    size = 0
    for piece in pieces:
        if not runs or size >= even or size + piece.tokens > room:
            runs.append([])
            size = 0
        runs[-1].append(piece)
        size += piece.tokens
    return runs


def _pieces(section: Section, room: int) -> Iterator[Section]:
    text = section.text
    if section.tokens <= room or len(text) < 2:
        yield section
        return
    step = -(-len(text) // -(-section.tokens * 10 // (room * 9)))
    for start in range(0, len(text), step):
        piece = text[max(0, start - min(_OVERLAP, step // 20)) : start + step]
        yield from _pieces(replace(section, text=piece, tokens=count(piece) + _HEADER_TOKENS), room)
