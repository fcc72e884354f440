"""Answers each question about a conversation, with its text redacted."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from precompact_console.inspection import catalog
from precompact_console.inspection.curve import Curve, Point
from precompact_console.inspection.diff import Diff, SwapRow, diff_of
from precompact_policies.budget import Budget
from precompact_policies.entries import undone
from precompact_policies.events import Link, Phase, Rewind
from precompact_policies.masking import masked_text
from precompact_policies.messages import DEFAULT_AGENT
from precompact_policies.notes import Note, Rejection
from precompact_policies.records import Reach, Swap, unpack
from precompact_store.backend import Listing
from precompact_store.log import Log
from precompact_store.recall import recall
from precompact_store.sides import swap_sides
from precompact_store.slots import audit_slot, swap_slot
from precompact_store.views import load_fold, load_view, opening_of
from precompact_worker.handoffs import with_budget
from precompact_worker.setups import setups_of

_MESSAGE_PAGE = 100_000  # Characters.


class Overview(Struct):
    row: catalog.Row
    agent: str
    agents: list[str]
    format: str | None
    policy: str | None
    budget: Budget | None
    swaps: list[SwapRow]
    phases: list[tuple[int, str]]  # Where each starts.
    curve: list[Point]
    redacted: bool


class Rejections(Struct):
    accepted: int  # In the same folds.
    rejections: list[Rejection]


class MessageText(Struct):
    pointer: str
    role: str
    agent: str
    tokens: int
    text: str
    next_offset: int | None


class Inspector:
    def __init__(self, log: Log, *, redact: bool = True) -> None:
        self._log, self._redact = log, redact

    def browse(self, offset: int = 0, *, flagged: bool = False, containing: str = "") -> catalog.Rows:
        return catalog.browse(self._log, offset, flagged, containing, self._mask)

    def overview(self, conversation: str, agent: str | None) -> Overview:
        log, listing, agent = self._log, self._listing(conversation), self._agent(conversation, agent)
        setups = setups_of(log, conversation)
        setup, swaps = setups.get(agent), list(self._swaps(conversation, agent))
        head = log.head(conversation).position  # After the swaps, so that none lies beyond it.
        rewinds = log.landmarks(conversation, Rewind)
        phases = ((stored.position, stored.event) for stored in log.landmarks(conversation, Phase))
        return Overview(
            catalog.row_of(log, listing, self._mask),
            agent,
            list(dict.fromkeys([*setups, agent])),
            setup.format if setup else None,
            setup.policy.name if setup else None,
            setup.budget if setup else None,
            [
                SwapRow.of(swap, undone(rewinds, made_at=swap.head.position, through=swap.through))
                for swap in swaps
            ],
            [(at, self._mask(event.name)) for at, event in phases if isinstance(event, Phase) and event.name],
            list(Curve(log, conversation, agent, swaps, head).points()),
            self._redact,
        )

    def diff(self, conversation: str, agent: str | None, number: int) -> Diff:
        sides = swap_sides(self._log, conversation, self._agent(conversation, agent), number)
        return diff_of(sides, self._mask)

    def facts(self, conversation: str, agent: str | None) -> list[Note]:
        """The checked items of the newest summary, whether or not it has been swapped in."""
        view = load_view(self._log, conversation, self._agent(conversation, agent)).view
        fold = load_fold(self._log, conversation, with_budget(view.standing.setup))[1]
        newest: Reach = fold if fold and fold.covered >= view.swap.covered else view.swap
        return [
            replace(note, text=self._mask(note.text), quote=self._mask(note.quote))
            for note in unpack(newest.memory).notes
        ]

    def rejections(self, conversation: str) -> Rejections:
        """From the audits that are kept, the newest first."""
        self._listing(conversation)
        log, found = self._log, Rejections(0, [])
        slot, rewinds = audit_slot(log.backend, conversation), log.landmarks(conversation, Rewind)
        version, audit = slot.get()
        while audit:
            if not undone(rewinds, made_at=audit.head.position, through=audit.through):
                found.accepted += audit.accepted
                found.rejections += map(self._masked_rejection, audit.rejections)
            version, audit = slot.get(version - 1) if version > 1 else (0, None)
        return found

    def handoffs(self, conversation: str) -> list[catalog.Node]:
        self._listing(conversation)
        return catalog.handoff_tree(self._log, conversation, self._mask)

    def message(self, conversation: str, agent: str | None, pointer: str, offset: int = 0) -> MessageText:
        reader = Link(conversation, self._agent(conversation, agent), self._log.head(conversation))
        entry = recall(self._log, reader, pointer)
        text, end = self._mask(entry.reading.plain()), offset + _MESSAGE_PAGE
        more = end if end < len(text) else None
        return MessageText(pointer, entry.reading.role, entry.agent, entry.tokens, text[offset:end], more)

    def _mask(self, text: str) -> str:
        return masked_text(text) if self._redact else text

    def _masked_rejection(self, rejection: Rejection) -> Rejection:
        texts = {name: self._mask(getattr(rejection.claim, name)) for name in ("text", "quote", "pointer")}
        return replace(
            rejection, claim=replace(rejection.claim, **texts), reason=self._mask(rejection.reason)
        )

    def _listing(self, conversation: str) -> Listing:
        listing = self._log.backend.listing(conversation)
        if listing is None:
            raise catalog.unknown(conversation)
        return listing

    def _agent(self, conversation: str, named: str | None) -> str:
        """By default a handoff's receiver, or else the first agent with a budget."""
        self._listing(conversation)
        if named is not None:
            return named
        if opened := opening_of(self._log, conversation):
            return opened.stamp.agent
        setups = setups_of(self._log, conversation)
        return next((name for name, setup in setups.items() if setup.budget), DEFAULT_AGENT)

    def _swaps(self, conversation: str, agent: str) -> Iterator[Swap]:
        """Without their text, as a long run has thousands."""
        slot = swap_slot(self._log.backend, conversation, agent)
        for number in range(1, slot.get()[0] + 1):
            if swap := slot.get(number)[1]:
                yield replace(swap, memory=b"", clipped={}, summary=replace(swap.summary, text=""))
