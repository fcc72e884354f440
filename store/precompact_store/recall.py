"""Finds original messages, by pointer or by their words, through handoffs and subagents' briefs."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass

from precompact_policies.entries import entry_of, is_message, removes
from precompact_policies.errors import UnknownPointer
from precompact_policies.events import Link, Rewind, Stored, Turn
from precompact_policies.messages import Entry
from precompact_policies.pointers import Address, parse_pointer
from precompact_policies.retrieval import Hit, Query
from precompact_store.log import Log
from precompact_store.views import opening_of


@dataclass(frozen=True, slots=True)
class _Stretch:
    """The part of one log that a reader may see."""

    conversation: str
    base: int
    last: int


def _lineage(log: Log, link: Link) -> Iterator[_Stretch]:
    """The log, then its sender's up to the handoff, and so on. It ends at one that was deleted."""
    while log.holds(link.conversation, link.head):
        opened = opening_of(log, link.conversation)
        yield _Stretch(link.conversation, opened.base if opened else 0, link.head.position)
        if opened is None:
            return
        link = opened.sender


def _locate(log: Log, link: Link, address: Address) -> tuple[_Stretch, Stored] | None:
    for stretch in _lineage(log, link):
        if address.writer:
            if log.backend.counter(stretch.conversation, address.writer) < address.number:
                continue
            for page in log.pages(stretch.conversation, 1, stretch.last):
                for stored in page:
                    if (stored.event.stamp.writer, stored.event.stamp.counter) == (
                        address.writer,
                        address.number,
                    ):
                        return stretch, stored
        elif address.number > stretch.base:
            position = address.number - stretch.base
            found = log.pick(stretch.conversation, [position]) if position <= stretch.last else []
            return (stretch, found[0]) if found else None
    return None


def recall(log: Log, reader: Link, pointer: str) -> Entry:
    address, link = parse_pointer(pointer), reader
    while found := _locate(log, link, address):
        stretch, stored = found
        turn = stored.event
        if not isinstance(turn, Turn):
            break
        if any(
            removes(rewind, stored) for rewind in log.landmarks(stretch.conversation, Rewind, stored.position)
        ):
            raise UnknownPointer(f"the message {pointer} was removed by a rewind or an edit")
        if turn.prompt and (stretch.conversation, turn.stamp.agent) != (reader.conversation, reader.agent):
            break
        if not address.inner:
            return entry_of(stored, stretch.base)
        if turn.report is None:
            break
        link, address = turn.report, Address(address.inner[0], inner=address.inner[1:])
    raise UnknownPointer(f"this conversation can read no message {pointer}")


def search(log: Log, reader: Link, query: Query, limit: int, evicted_before: int) -> list[Hit]:
    """The best matches: first by their words, then those out of the context, then the newest."""

    def matches() -> Iterator[tuple[int, bool, int, Entry]]:
        for stretch in _lineage(log, reader):
            rewinds = log.landmarks(stretch.conversation, Rewind)
            for page in log.pages(stretch.conversation, 1, stretch.last, holding=query.fragments):
                for stored in filter(is_message, page):
                    entry = entry_of(stored, stretch.base)
                    score = query.score(entry)
                    if score and not any(removes(rewind, stored) for rewind in rewinds):
                        number = stretch.base + stored.position
                        yield score, number < evicted_before, number, entry

    return [query.hit(match[-1]) for match in heapq.nlargest(limit, matches(), key=lambda match: match[:3])]
