"""The typed event log, over a backend."""

from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from precompact_policies.errors import StoreError
from precompact_policies.events import Cursor, Event, Stored
from precompact_store.backend import Backend, Demand, Outgoing, Record, Synced
from precompact_store.codec import SealedEvent, encode_event, index_of, may_hold
from precompact_store.payloads import PayloadFolder

PAGE = 256


class Log:
    def __init__(self, backend: Backend, folder: PayloadFolder | None = None) -> None:
        self.backend, self.folder = backend, folder

    def sync(
        self,
        conversation: str,
        cursor: Cursor | None,
        events: Sequence[Outgoing] = (),
        demand: Demand | None = None,
        watch: Sequence[str] = (),
    ) -> Synced:
        if self.folder and any(event.payloads for event in events):
            self.folder.put(
                conversation, {key: data for event in events for key, data in event.payloads.items()}
            )
            events = [replace(event, payloads={}) for event in events]
        return self.backend.sync(conversation, cursor, events, demand, watch)

    def append(
        self,
        conversation: str,
        events: Sequence[Event],
        demand: Demand | None = None,
        after: Cursor | None = None,
    ) -> Synced:
        """For a writer that keeps no view. With `after`, only onto a log that holds that prefix."""
        return self.sync(conversation, after, [encode_event(event) for event in events], demand)

    def head(self, conversation: str) -> Cursor:
        listing = self.backend.listing(conversation)
        return listing.head if listing else Cursor()

    def holds(self, conversation: str, cursor: Cursor) -> bool:
        records = self.backend.pick(conversation, [cursor.position]) if cursor.position else None
        return records is None or [record.hash for record in records] == [cursor.hash]

    def pages(
        self, conversation: str, first: int, last: int, holding: Collection[bytes] = ()
    ) -> Iterator[list[Stored]]:
        """With `holding`, events that are sure to hold none of those lower-case fragments are left out."""
        for start in range(first, last + 1, PAGE):
            records = self.backend.read(conversation, start, min(last, start + PAGE - 1))
            if holding:
                records = [record for record in records if may_hold(record.body, holding)]
            yield self.decode(conversation, records)

    def read(self, conversation: str, first: int, last: int) -> list[Stored]:
        return [stored for page in self.pages(conversation, first, last) for stored in page]

    def pick(self, conversation: str, positions: Sequence[int]) -> list[Stored]:
        return self.decode(conversation, self.backend.pick(conversation, positions)) if positions else []

    def landmarks(self, conversation: str, kind: type[Event], after: int = 0) -> list[Stored]:
        return self.decode(conversation, self.backend.landmarks(conversation, index_of(kind), after))

    def decode(self, conversation: str, records: Sequence[Record]) -> list[Stored]:
        sealed = [SealedEvent(record.body) for record in records]
        payloads = self.payloads(conversation, list({digest for event in sealed for digest in event.digests}))
        return [
            Stored(record.position, record.hash, event.open(payloads))
            for record, event in zip(records, sealed, strict=True)
        ]

    def payloads(self, conversation: str, digests: Sequence[str]) -> dict[str, bytes]:
        found: dict[str, bytes] = {}
        for source in (self.backend.payloads, *([self.folder.get] if self.folder else [])):
            if missing := [digest for digest in digests if digest not in found]:
                pairs = zip(missing, source(conversation, missing), strict=True)
                found.update((digest, data) for digest, data in pairs if data is not None)
        if len(found) < len(digests):
            raise StoreError(
                f"a payload of conversation {conversation!r} is missing; every process needs the same "
                "PRECOMPACT_PAYLOAD_URL"
            )
        return found
