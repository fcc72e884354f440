"""The size of an agent's context along its log, by tier.

It is exact at swaps and rewinds. Between them each message adds its own tokens.
"""

from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from precompact_policies.entries import entry_of, is_message
from precompact_policies.events import Event, Instructions, Pin, Rewind, Setup, Stored, Tools, Turn, Unpin
from precompact_policies.planning import Plan
from precompact_policies.policy import Policy
from precompact_policies.records import Summary, Swap
from precompact_policies.standing import Standing
from precompact_policies.view import View
from precompact_store.codec import SealedEvent
from precompact_store.log import PAGE, Log
from precompact_store.slots import briefing_slot
from precompact_store.views import load_view

_DETAILED = 3_000  # Events. In a longer log, a straight line joins one swap to the next.
_STEPS = 600  # At most about so many points between swaps.
_EXACT_REWINDS = 12  # Each loads a view. The next swap makes up for the others.


class Point(Struct, array_like=True):
    position: int
    pinned: int
    summary: int
    ledger: int
    digest: int
    recent: int
    trigger: int | None  # The size at which a swap is due.
    limit: int | None


class Curve:
    def __init__(self, log: Log, conversation: str, agent: str, swaps: Sequence[Swap], head: int) -> None:
        self._log, self._conversation, self._agent, self._swaps = log, conversation, agent, swaps
        self._head = head
        briefing = briefing_slot(log.backend, conversation).get()[1]
        self._opening = briefing.brief.opening if briefing else ""
        self._standings: dict[tuple[int, ...], Standing] = {}
        self._standing = self._standing_of(())
        self._summary, self._tokens = Summary(), self._standing.tokens
        if briefing:
            self._load(0, 1)
        self._exact = {stored.position for stored in log.landmarks(conversation, Rewind)[-_EXACT_REWINDS:]}

    def points(self) -> Iterator[Point]:
        yield self._point(0)
        position = number = 0
        for swap in self._swaps:
            at = swap.head.position
            if self._head <= _DETAILED or not number:
                yield from self._walk(position + 1, at, number)
            self._standing, self._tokens = self._standing_of(tuple(swap.standing)), swap.tokens_before
            yield self._point(at)
            self._summary, self._tokens = swap.summary, swap.tokens_after
            yield self._point(at)
            position, number = at, swap.number
        yield from self._walk(position + 1, self._head, number)
        yield self._point(self._head)

    def _walk(self, first: int, last: int, swap_number: int) -> Iterator[Point]:
        self._standing = View(self._agent, Swap(), self._standing.events(), opening=self._opening).standing
        stride = self._head // _STEPS + 1
        for start in range(first, last + 1, PAGE):
            for record in self._log.backend.read(self._conversation, start, min(last, start + PAGE - 1)):
                if record.position in self._exact:
                    yield self._point(record.position - 1)
                    self._load(swap_number, record.position)
                else:
                    self._take(record.position, SealedEvent(record.body).outline())
                if record.position < last and (
                    record.position % stride == 0 or record.position in self._exact
                ):
                    yield self._point(record.position)

    def _take(self, position: int, event: Event) -> None:
        standing, before = self._standing, self._standing.tokens
        if type(event) is Turn and not event.prompt:
            self._tokens += event.tokens
            if not (standing.first or standing.opening) and event.message.get("role") == "user":
                self._apply(standing, self._log.pick(self._conversation, [position]))
        elif isinstance(event, Turn | Setup | Tools | Instructions | Pin | Unpin):
            self._apply(standing, self._log.pick(self._conversation, [position]))
            self._tokens += standing.tokens - before

    def _load(self, swap_number: int, position: int) -> None:
        view = load_view(self._log, self._conversation, self._agent, number=swap_number, until=position).view
        self._standing, self._tokens = view.standing, view.tokens
        self._summary = view.swap.summary

    def _standing_of(self, positions: tuple[int, ...]) -> Standing:
        if positions not in self._standings:
            events = self._log.pick(self._conversation, positions)
            self._standings[positions] = View(self._agent, Swap(), events, opening=self._opening).standing
        return self._standings[positions]

    @staticmethod
    def _apply(standing: Standing, events: list[Stored]) -> None:
        for stored in events:
            standing.apply(stored, entry_of(stored, 0) if is_message(stored) else None)

    def _point(self, position: int) -> Point:
        pinned, setup, summary = self._standing.tokens, self._standing.setup, self._summary
        ledger, digest = (summary.tiers.get(tier, 0) for tier in ("ledger", "digest"))
        notes, recent = (
            max(0, summary.tokens - ledger - digest),
            max(0, self._tokens - pinned - summary.tokens),
        )
        if setup is None or setup.budget is None:
            return Point(position, pinned, notes, ledger, digest, recent, None, None)
        # The default policy gives the same sizes, and needs no plugin.
        plan = Plan.of(replace(setup, policy=Policy()), pinned)
        return Point(position, pinned, notes, ledger, digest, recent, pinned + plan.trigger, plan.limit)
