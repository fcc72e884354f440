"""Writes an export. Agents and workers may carry on meanwhile."""

import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from precompact_policies.errors import ConfigurationError, ConversationGone, NotFound
from precompact_policies.events import Cursor, Stored
from precompact_store.backend import Slot
from precompact_store.codec import encode_record
from precompact_store.files import written_whole
from precompact_store.log import Log
from precompact_store.transfer.lines import (
    GONE,
    EventLine,
    RecordLine,
    anchored,
    link_of,
    read_header,
    relinked,
    write_lines,
)

_ALL = 2**31 - 1
_PAGE = 64
_MOST_KEPT = 100  # Versions of a slot other than an agent's swaps.


def export(log: Log, path: str | os.PathLike[str], conversations: Sequence[str] = ()) -> list[str]:
    """Those conversations and the ones that their pointers lead into, or all. Gives the ids written."""
    target = Path(path).resolve()
    _check_replaceable(target)
    for conversation in conversations:
        if log.backend.listing(conversation) is None:
            raise NotFound(f"no conversation has the id {conversation!r}")
    walk = _Walk(log, conversations or log.backend.idle(math.inf, _ALL))
    with written_whole(target, private=True) as file:
        write_lines(file, walk.lines())
        file.flush()
        os.fsync(file.fileno())
    return [conversation for conversation, written in walk.written.items() if written.position]


def _check_replaceable(target: Path) -> None:
    if not target.parent.is_dir():
        raise ConfigurationError(f"there is no folder {target.parent}")
    if target.is_file():
        with target.open("rb") as file:
            if not target.stat().st_size or read_header(file):
                return
    if target.exists():
        raise ConfigurationError(f"{target} exists and is not an export, so it is left as it is")


class _Walk:
    def __init__(self, log: Log, conversations: Sequence[str]) -> None:
        self._log = log
        self.written = dict.fromkeys(conversations, Cursor())
        self._wanted = list(self.written)

    def lines(self) -> Iterator[EventLine | RecordLine]:
        for conversation in self._wanted:  # It grows as links are met.
            yield from self._events(conversation, self._log.head(conversation).position)
            for name, newest in self._log.backend.slots(conversation).items():
                for version, slot in enumerate(self._versions(conversation, name, newest), 1):
                    position, data = _portable(name, slot.data)
                    yield from self._events(conversation, position)
                    yield RecordLine(conversation, name, version, position, data)
            if not self._log.holds(conversation, self.written[conversation]):
                raise _deleted(conversation)

    def _versions(self, conversation: str, name: str, newest: int) -> Iterator[Slot]:
        versions: Sequence[int | None] = range(1, newest + 1)
        if not name.startswith("swap:"):  # A worker may replace the newest at any moment.
            versions = [*versions[-_MOST_KEPT:-1], None]
        return filter(None, (self._log.backend.get(conversation, name, version) for version in versions))

    def _events(self, conversation: str, last: int) -> Iterator[EventLine]:
        """Up to a position, each after the events that it links to. Chains of handoffs may be deep."""
        goals = [(conversation, last)]
        while goals:
            conversation, last = goals[-1]
            if self.written[conversation].position >= last:
                goals.pop()
                continue
            for stored in self._next_page(conversation, last):
                link = link_of(stored.event)
                is_live = link is not None and self._log.holds(link.conversation, link.head)
                if link and is_live:
                    if link.conversation not in self.written:
                        self.written[link.conversation] = Cursor()
                        self._wanted.append(link.conversation)
                    if self.written[link.conversation].position < link.head.position:
                        goals.append((link.conversation, link.head.position))
                        break
                event = relinked(stored.event, "" if is_live else GONE)
                yield EventLine(conversation, stored.position, event)
                self.written[conversation] = stored.cursor

    def _next_page(self, conversation: str, last: int) -> list[Stored]:
        written = self.written[conversation]
        page = self._log.read(conversation, written.position + 1, min(last, written.position + _PAGE))
        if not page or not self._log.holds(conversation, written):
            raise _deleted(conversation)
        return page


def _portable(name: str, data: bytes) -> tuple[int, bytes]:
    if (record := anchored(name, data)) is None:
        return 0, data
    return record.head.position, encode_record(replace(record, head=Cursor(record.head.position)))


def _deleted(conversation: str) -> ConversationGone:
    return ConversationGone(f"conversation {conversation!r} was deleted during the export; run it again")
