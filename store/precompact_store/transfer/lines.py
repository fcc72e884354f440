"""The file: a header, a line for each event and record, and a checksum of those lines.

Hashes name one store, so the file has none. A cursor is its position alone, and comes after the event
that it names. A link into a conversation that was deleted keeps the hash `GONE`.
"""

import codecs
import hashlib
import json
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from precompact_policies.errors import InvalidExport
from precompact_policies.events import Cursor, Event, Link, Opened, Turn
from precompact_policies.records import Audit, Fold, PhaseSummary, Swap
from precompact_store.codec import decode_record

VERSION = 1
GONE = "gone"
Anchored = Swap | Fold | PhaseSummary | Audit
# The records that hold a cursor, by what their slot's name starts with. Others are copied as they are.
_ANCHORED: dict[str, type[Anchored]] = {"swap": Swap, "fold": Fold, "phase": PhaseSummary, "audit": Audit}
_MAX_HEADER_BYTES = 1_000
_MAX_LINE_BYTES = 2**30


class _Line(Struct, frozen=True, tag_field="kind"):
    pass


class Header(_Line, frozen=True, tag="precompact-export"):
    version: int


class EventLine(_Line, frozen=True, tag="event"):
    conversation: str
    position: int
    event: Event


class RecordLine(_Line, frozen=True, tag="record"):
    conversation: str
    slot: str
    version: int
    position: int  # Of the log that it was made from.
    data: bytes  # As it is stored.


class Trailer(_Line, frozen=True, tag="end"):
    sha256: str


def link_of(event: Event) -> Link | None:
    return event.sender if isinstance(event, Opened) else event.report if isinstance(event, Turn) else None


def relinked(event: Event, hash: str) -> Event:
    if (link := link_of(event)) is None or not link.head.position:
        return event
    link = replace(link, head=Cursor(link.head.position, hash))
    return replace(event, sender=link) if isinstance(event, Opened) else replace(event, report=link)


def anchored(slot: str, data: bytes) -> Anchored | None:
    kind = _ANCHORED.get(slot.partition(":")[0])
    return decode_record(data, kind) if kind else None


def write_lines(file: BinaryIO, lines: Iterable[EventLine | RecordLine]) -> None:
    checksum = hashlib.sha256()
    file.write(_encoded(Header(VERSION)) + b"\n")
    for encoded in map(_encoded, lines):
        checksum.update(encoded)
        file.write(encoded + b"\n")
    file.write(_encoded(Trailer(checksum.hexdigest())) + b"\n")


def read_header(file: BinaryIO) -> Header | None:
    try:
        fields = json.loads(file.readline(_MAX_HEADER_BYTES).removeprefix(codecs.BOM_UTF8).decode())
        return msgspec.convert(fields, Header) if "kind" in fields else None
    except (ValueError, TypeError, RecursionError):
        return None


def read_lines(file: BinaryIO) -> Iterator[EventLine | RecordLine]:
    """Only reading to the end shows that the file is whole."""
    header = read_header(file)
    if header is None:
        raise InvalidExport("the file is not a precompact export in UTF-8")
    if header.version > VERSION:
        raise InvalidExport(f"the export has version {header.version}, and this release reads {VERSION}")
    checksum, ended = hashlib.sha256(), False
    for number, raw in enumerate(iter(lambda: file.readline(_MAX_LINE_BYTES), b""), 2):
        if not (encoded := raw.strip()):
            continue
        if ended:
            raise InvalidExport(f"line {number} comes after the export's end")
        try:
            line = msgspec.convert(json.loads(encoded), EventLine | RecordLine | Trailer)
        except (ValueError, RecursionError):
            raise InvalidExport(f"line {number} of the export is damaged or cut short") from None
        if not isinstance(line, Trailer):
            checksum.update(encoded)
            yield line
        elif not (ended := line.sha256 == checksum.hexdigest()):
            raise InvalidExport("the export is damaged: its checksum does not match")
    if not ended:
        raise InvalidExport("the export is cut short: its last line is missing")


def _encoded(line: _Line) -> bytes:
    return json.dumps(msgspec.to_builtins(line), separators=(",", ":")).encode()
