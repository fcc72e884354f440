"""The one interface that Redis and SQLite implement. It deals in bytes and knows no event types.

Each method is atomic, safe across threads, processes and forks, and raises `StoreUnavailable` in
place of any driver error. Names and ids are arbitrary text. Times come from the store's clock.
"""

from collections.abc import Mapping, Sequence
from typing import Protocol

from msgspec import Struct

from precompact_policies.events import Cursor

FORMAT_VERSION = 1
MAX_MISSED = 1_000
FEED_LENGTH = 10_000
FEED_PAGE = 1_000
# How far ahead of its time in the queue a conversation is put, in seconds.
URGENT_LEAD = 3_600
PRESSURE_LEAD = 30


class Outgoing(Struct, frozen=True, gc=False):
    writer: str
    counter: int
    body: bytes
    weight: int = 0  # Tokens.
    landmark: str = ""  # The index to list it in.
    payloads: Mapping[str, bytes] = {}  # By digest; each is kept once per conversation.
    notice: bytes = b""  # For the feed, in the same atomic step, unless the event is a duplicate.


class Record(Struct, frozen=True, gc=False):
    position: int  # From 1.
    hash: str  # Opaque: it names the store, this life of the conversation, and the events so far.
    body: bytes


class Demand(Struct, frozen=True):
    """What an append asks of the workers.

    A conversation falls due when its weight reaches its mark, which starts out infinite.
    """

    mark: int | None = None  # Lowers the mark to this.
    urgent: bool = False  # Due now, ahead of routine work.
    pressure: float = 0.0  # How near the writer is to its trigger, which is at 1.

    @property
    def lead(self) -> int:
        return URGENT_LEAD * self.urgent + int(PRESSURE_LEAD * min(1.0, max(0.0, self.pressure)))


class Synced(Struct, frozen=True):
    # Between the cursor and the new events; None without a cursor, or past MAX_MISSED.
    missed: list[Record] | None
    placed: list[Cursor | None]  # For each event; None for a duplicate.
    head: Cursor
    versions: list[int]  # Of the watched slots; 0 for an empty one.
    wake: bool  # The conversation has just fallen due, and nobody holds it: send a wake-up.


class Slot(Struct, frozen=True):
    version: int  # From 1.
    data: bytes


class Lease(Struct, frozen=True):
    conversation: str
    token: str
    head: Cursor  # At the claim, as is the weight.
    weight: int
    waited: float  # Seconds since it fell due.


class Listing(Struct, frozen=True):
    conversation: str
    head: Cursor
    weight: int
    updated: float  # Unix seconds.


class Backlog(Struct, frozen=True):
    waiting: int  # Free to claim, those with a lapsed lease included.
    leased: int
    lag: float  # The longest wait in seconds.


class Stall(Struct, frozen=True):
    """A writer with parked events."""

    conversation: str
    writer: str
    counter: int  # The lowest of them.
    waited: float  # Seconds since that one was parked.


class Backend(Protocol):
    # The log.

    def sync(
        self,
        conversation: str,
        cursor: Cursor | None,
        events: Sequence[Outgoing] = (),
        demand: Demand | None = None,
        watch: Sequence[str] = (),
    ) -> Synced:
        """Appends events, marks the conversation due if it is, and reports news, in one round trip.

        An event whose counter is not above its writer's highest is a duplicate. Without events it
        creates nothing. If `cursor` is not on the log, nothing is written: it raises
        `ConversationGone` where the conversation was deleted, even if its id is in use again, and
        `StoreBehind` where the log is lost, shorter or different, or the store was emptied.
        A demand counts without events too. `Cursor()` is on every log.
        """

    def read(self, conversation: str, first: int, last: int) -> list[Record]:
        """The records from `first` to `last`, as far as they exist."""

    def pick(self, conversation: str, positions: Sequence[int]) -> list[Record]:
        """Those of the records that exist, in the order asked."""

    def landmarks(self, conversation: str, index: str, after: int = 0) -> list[Record]: ...

    def counter(self, conversation: str, writer: str) -> int:
        """The writer's highest stored counter, or 0."""

    def payloads(self, conversation: str, digests: Sequence[str]) -> list[bytes | None]: ...

    # Slots: named, versioned values beside a log, such as folds and swaps.

    def get(self, conversation: str, name: str, version: int | None = None) -> Slot | None: ...

    def put(
        self,
        conversation: str,
        name: str,
        data: bytes,
        *,
        expected: int,
        at: Cursor,
        lease: Lease | None = None,
        keep: int | None = None,
        tally: Mapping[str, float] | None = None,
    ) -> bool:
        """Writes version `expected + 1`, keeps the newest `keep` (all by default) and adds to the tallies.

        Refused, with no effect, unless the slot is at `expected`, the conversation exists, `at` is
        on its log, and the lease, if one is given, has not lapsed.
        """

    def slots(self, conversation: str) -> dict[str, int]:
        """Each slot's newest version."""

    # Parked events: those that came before their turn. Their conversation need not exist.

    def park(self, conversation: str, writer: str, counter: int, body: bytes) -> None:
        """Done again, it changes nothing. A counter has at most 15 digits."""

    def first_parked(self, conversation: str, writer: str, through: int) -> bytes | None:
        """The body with the writer's lowest counter, if that is at most `through`."""

    def unpark(self, conversation: str, writer: str, counter: int) -> None: ...

    def stalls(self) -> list[Stall]:
        """The longest wait first."""

    # Work.

    def claim(self, seconds: float, conversation: str | None = None) -> Lease | None:
        """Leases the queue's first conversation, or that one. One whose lease has lapsed is due again."""

    def renew(self, leases: Sequence[Lease], seconds: float) -> None:
        """Extends those that are still held."""

    def release(self, lease: Lease, mark: int | None, *, again: bool = False) -> bool:
        """Ends a lease that is still held and sets the mark (None for infinite). True if due again.

        It is due again, at the back of the queue, if `again`, if its weight has reached the mark, or
        if an append since the claim was urgent (it stays urgent) or gave a mark.
        """

    def is_due(self, conversation: str) -> bool:
        """Whether it is queued or leased."""

    def backlog(self) -> Backlog: ...

    # Conversations.

    def listing(self, conversation: str) -> Listing | None: ...

    def conversations(self, offset: int = 0, limit: int = 100) -> list[Listing]:
        """The most recently updated first."""

    def delete(self, conversation: str, *, idle_since: float | None = None) -> bool:
        """Erases all of it, its lease and parked events included.

        With `idle_since`, only if it was not updated after that time and has no parked event.
        """

    def idle(self, since: float, limit: int = 100) -> list[str]:
        """Conversations last updated before that Unix time."""

    # The fleet.

    def tally(self, amounts: Mapping[str, float]) -> None:
        """Adds to the namespace's running totals."""

    def tallies(self) -> dict[str, float]: ...

    def hold(
        self, group: str, holder: str, seconds: float, *, limit: int | None = None, data: str = ""
    ) -> bool:
        """Joins a group, or stays in it, for some seconds. False if `limit` others are in it.

        Worker heartbeats, concurrency permits, rate limits and shared pauses are all such groups.
        """

    def drop(self, group: str, holder: str) -> None: ...

    def holders(self, group: str) -> dict[str, str]:
        """Each current holder's data."""

    def announce(self, notice: bytes) -> None:
        """Adds to the namespace's feed, which keeps about the newest 10,000 notices."""

    def notices(self, after: str | None, wait: float) -> tuple[str, list[bytes]]:
        """The notices after a bookmark (None for now), waiting for some; and the next bookmark."""

    def problems(self) -> list[str]:
        """Settings of the server that put data at risk, each as a sentence."""

    def ping(self) -> None:
        """Raises unless the store answers and this release reads its format."""

    def close(self) -> None: ...
