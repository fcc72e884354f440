"""Reads an export twice: to check all of it, and only then to store it."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from precompact_policies.errors import ConfigurationError, InvalidExport, StoreError
from precompact_policies.events import Cursor, Event
from precompact_store.backend import Demand, Outgoing
from precompact_store.codec import encode_event, encode_record
from precompact_store.deletion import delete
from precompact_store.log import Log
from precompact_store.transfer.lines import (
    GONE,
    EventLine,
    RecordLine,
    anchored,
    link_of,
    read_lines,
    relinked,
)

_BATCH_EVENTS, _BATCH_BYTES = 200, 4 * 2**20


def import_(log: Log, path: str | os.PathLike[str]) -> list[str]:
    """Gives the ids in the file. One that the store has already gains what it lacks, if it is the same."""
    with Path(path).open("rb") as file:
        if not file.seekable():
            raise ConfigurationError("an export is read twice, so it must be a file and not a pipe")
        present = _check(log, read_lines(file))
        file.seek(0)
        writer = _Writer(log, present)
        try:
            writer.write(read_lines(file))
        except BaseException:
            # If the store is down, what is left is a sound prefix, which the next import completes.
            with contextlib.suppress(StoreError):
                for conversation in writer.created:
                    delete(log, conversation)
            raise
    return list(present)


def _check(log: Log, lines: Iterator[EventLine | RecordLine]) -> dict[str, int]:
    """How many events the store has of each conversation."""
    present: dict[str, int] = {}
    seen: dict[str, int] = {}
    different = None
    for line in lines:
        conversation = line.conversation
        if not _follows(line, seen):
            raise InvalidExport(f"the export is damaged: conversation {conversation!r} is out of order")
        if isinstance(line, EventLine):
            seen[conversation] = line.position
            if conversation not in present:
                present[conversation] = log.head(conversation).position
            if different is None and line.position <= present[conversation]:
                stored = [_unlinked(stored.event) for stored in log.pick(conversation, [line.position])]
                different = None if stored == [_unlinked(line.event)] else conversation
    if different is not None:  # Only now, as damage would look the same.
        raise _taken(different)
    return present


def _follows(line: EventLine | RecordLine, seen: dict[str, int]) -> bool:
    reached = seen.get(line.conversation, 0)
    if isinstance(line, RecordLine):
        return 0 <= line.position <= reached > 0
    link = link_of(line.event)
    is_linked = not link or link.head.hash == GONE or link.head.position <= seen.get(link.conversation, 0)
    return line.position == reached + 1 and is_linked


def _unlinked(event: Event) -> Event:
    return relinked(event, "")


class _Writer:
    def __init__(self, log: Log, present: dict[str, int]) -> None:
        self._log, self._present = log, present
        self.created: list[str] = []
        self._batch: list[Outgoing] = []
        self._conversation, self._after, self._bytes = "", 0, 0

    def write(self, lines: Iterable[EventLine | RecordLine]) -> None:
        for line in lines:
            if isinstance(line, RecordLine):
                self._flush()
                self._put(line)
            elif line.position > self._present[line.conversation]:
                self._add(line)
        self._flush()
        for conversation in self._present:  # So that its next message brings a worker.
            if listing := self._log.backend.listing(conversation):
                self._log.sync(conversation, None, demand=Demand(mark=listing.weight + 1))

    def _add(self, line: EventLine) -> None:
        is_full = len(self._batch) >= _BATCH_EVENTS or self._bytes >= _BATCH_BYTES
        if is_full or line.conversation != self._conversation:
            self._flush()
        if not self._batch:
            self._conversation, self._after, self._bytes = line.conversation, line.position - 1, 0
        event, link = line.event, link_of(line.event)
        if link and link.head.hash != GONE:
            event = relinked(event, self._cursor(link.conversation, link.head.position).hash)
        self._batch.append(outgoing := encode_event(event))
        self._bytes += len(outgoing.body) + sum(map(len, outgoing.payloads.values()))

    def _flush(self) -> None:
        batch, self._batch = self._batch, []
        if not batch:
            return
        head = self._log.head(self._conversation)
        if head.position != self._after:
            raise _taken(self._conversation)
        if not head.position:
            self.created.append(self._conversation)
        if self._log.sync(self._conversation, head, batch).head.position != self._after + len(batch):
            raise _taken(self._conversation)

    def _put(self, line: RecordLine) -> None:
        """A slot that the store has moved on from is left as it is."""
        at, data = self._cursor(line.conversation, line.position), line.data
        if record := anchored(line.slot, data):
            data = encode_record(replace(record, head=at))
        self._log.backend.put(line.conversation, line.slot, data, expected=line.version - 1, at=at)

    def _cursor(self, conversation: str, position: int) -> Cursor:
        if not position:
            return Cursor()
        for record in self._log.backend.pick(conversation, [position]):
            return Cursor(position, record.hash)
        raise StoreError(f"conversation {conversation!r} was deleted during the import")


def _taken(conversation: str) -> ConfigurationError:
    return ConfigurationError(f"the store has a different conversation with the id {conversation!r}")
