"""Builds a view's next swap, from a worker's fold or without one. Nothing here calls a model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from precompact_policies import planning
from precompact_policies.errors import BudgetExceeded
from precompact_policies.folding import absorb_without_model, summary_of
from precompact_policies.messages import MESSAGE_FRAMING, Entry, Message
from precompact_policies.prefolding import Prefold
from precompact_policies.records import Fold, Reach, Summary, Swap, pack, unpack
from precompact_policies.transcript import Transcript
from precompact_policies.view import View

MIN_SUMMARY = 48


@dataclass(frozen=True, slots=True)
class Proposal:
    swap: Swap
    transcript: Transcript


class SwapBuilder:
    def __init__(self, view: View) -> None:
        self._view, self._plan = view, view.plan
        first = view.standing.first
        self._first = [first] if first else []
        self._entries = [
            entry for entry in view.entries.values() if not first or entry.position != first.position
        ]
        self._recent = [entry for entry in self._entries if entry.position >= view.swap.start]
        self._request = next(
            (entry for entry in reversed(self._entries) if entry.reading.role == "user"), None
        )
        self._payloads = planning.seen_payloads(self._recent, self._plan, view.agent)
        self._pins = view.standing.pins_text()

    def is_ready(self, fold: Fold) -> bool:
        evicted = sum(entry.tokens for entry in self._recent if entry.position < fold.start)
        evicted += sum(entry.tokens for entry in self._payloads if entry.position >= fold.start)
        return evicted >= planning.READY_COVERS * self._plan.trigger

    def is_worth_a_cache_miss(self, proposal: Proposal) -> bool:
        saving = self._view.tokens - proposal.swap.tokens_after
        least = min(planning.PHASE_MIN_SAVING, self._plan.trigger // 5)
        return saving >= max(least, self._view.working_tokens // 5)

    def as_ready(self, fold: Fold, early: bool = False) -> Proposal | None:
        """The fold's text as it stands, if the turns since are few enough to stay verbatim.

        An `early` swap, at a phase change, keeps all of the new phase.
        """
        payloads = [entry for entry in self._payloads if entry.position >= fold.start]
        if not fold.summary.text or fold.start <= self._view.swap.start:
            return None
        if any(entry.position not in fold.clipped for entry in payloads):
            return None
        kept = self._kept(fold.start)
        if fold.holds_request:
            if fold.request not in self._view.entries:
                return None
            kept.add(fold.request)
        plan = self._plan
        since = (
            entry for entry in self._recent if entry.position >= fold.start and not plan.is_payload(entry)
        )
        slack = plan.recent_share(0) + (planning.MODEL_SLACK if fold.modelled else planning.READY_SLACK)
        if not early and sum(entry.tokens for entry in since) > slack * plan.trigger:
            return None
        swap = self._swap(
            fold.start, kept, {entry.position: fold.clipped[entry.position] for entry in payloads}
        )
        swap = replace(
            swap, covered=fold.covered, through=fold.through, summary=fold.summary, memory=fold.memory
        )
        proposal = self._finished(swap, fold)
        return proposal if proposal.swap.tokens_after - self._view.standing.tokens <= plan.trigger else None

    def bridged(
        self, base: Reach, gap: Sequence[Entry] = (), after: int = 0, ahead: Prefold | None = None
    ) -> Proposal:
        """Carries `base` on by code alone. `gap` is what lies between it and the view's own messages.

        No message up to position `after` stays among the recent turns. `ahead` has carried `base` on
        part of the way, and is used up.
        """
        swap, free = self._fitting([entry for entry in self._recent if entry.position > after])
        memory, covered = (ahead.memory, ahead.covered) if ahead else (unpack(base.memory), base.covered)
        unseen = self._view.messages_after(covered, gap)
        absorb_without_model(memory, [entry for entry in unseen if entry.position < swap.start], self._plan)
        covered = max(covered, swap.start - 1)
        swap = replace(
            swap,
            covered=covered,
            through=max([covered, *swap.clipped]),
            memory=pack(memory),
            source="bridged" if base.covered > self._view.swap.covered else "fallback",
        )
        staying = [
            entry for entry in self._entries if entry.position >= swap.start or entry.position in swap.kept
        ]
        shown = self._first + [entry for entry in staying if entry.position not in swap.clipped]
        clipped = [entry for entry in staying if entry.position in swap.clipped and entry.position > covered]
        evicts = any(entry.position < swap.start for entry in self._recent)
        if not (evicts or swap.clipped or self._view.swap.summary.text):
            return self._finished(swap, base)
        limit = free
        while True:
            summary = summary_of(memory, self._plan, shown=shown, clipped=clipped, limit=limit)
            tokens = self._view.counter(summary.text) if self._view.counter else summary.tokens
            if tokens <= free:
                return self._finished(replace(swap, summary=summary), base)
            if limit < MIN_SUMMARY // 2:
                raise self._exceeded(tokens - free)
            limit, memory = min(limit, summary.tokens) * free // tokens - 1, unpack(swap.memory)

    def _fitting(self, recent: list[Entry]) -> tuple[Swap, int]:
        """The fullest choice of messages that leaves room for a summary, and that room."""
        free = 0
        for swap, wanted in self._choices(recent):
            free = self._free(swap)
            if free >= wanted:
                return swap, free
        raise self._exceeded(MIN_SUMMARY - free)

    def _choices(self, recent: list[Entry]) -> Iterator[tuple[Swap, int]]:
        """From generous to bare, each with the least summary that it should leave room for."""
        plan, end = self._plan, self._view.position + 1
        wanted = max(MIN_SUMMARY, plan.strategy.room(plan.trigger) // 2)
        too_large = [
            entry for entry in self._entries if entry.tokens > plan.room - MIN_SUMMARY - MESSAGE_FRAMING
        ]
        excerpted = self._payloads + too_large

        def choice(index: int, excerpted: Sequence[Entry], pending: bool = True) -> Swap:
            start = recent[index].position if index < len(recent) else end
            kept = self._kept(start, pending)
            staying = [entry for entry in self._entries if entry.position >= start or entry.position in kept]
            return self._swap(start, kept, planning.clip_among(staying, excerpted))

        yield choice(planning.recent_start(recent, plan, excerpted), excerpted), wanted
        newest = planning.newest_turn(recent)
        swap = choice(newest, excerpted)
        yield swap, wanted
        excess = wanted - self._free(swap)
        for entry in sorted(recent[newest:], key=lambda entry: -entry.tokens):
            saving = entry.tokens - planning.EXCERPT_TOKENS * 3 // 2
            if (
                excess > 0
                and saving > 0
                and entry is not self._request
                and entry.position not in swap.clipped
            ):
                excerpted.append(entry)
                excess -= saving
        yield choice(newest, excerpted), MIN_SUMMARY
        others = [entry for entry in recent[newest:] if entry is not self._request]
        yield choice(newest, others + too_large, pending=False), MIN_SUMMARY
        yield choice(len(recent), too_large, pending=False), MIN_SUMMARY
        yield choice(len(recent), self._entries, pending=False), MIN_SUMMARY
        yield self._swap(end, set(), {}), MIN_SUMMARY

    def _kept(self, start: int, pending: bool = True) -> set[int]:
        before = [entry for entry in self._entries if entry.position < start]
        allowance = planning.PENDING_CAP * self._plan.trigger if pending else 0
        kept = planning.pending_calls(before, self._entries[len(before) :], self._view.agent, allowance)
        if self._request and self._request.position < start:
            kept.append(self._request)
        return {entry.position for entry in kept}

    def _swap(self, start: int, kept: set[int], clipped: dict[int, Message]) -> Swap:
        view = self._view
        return Swap(
            head=replace(view.cursor, position=view.position),
            start=start,
            clipped=clipped,
            summary=Summary(),
            standing=[stored.position for stored in view.standing.events()],
            kept=sorted(kept),
            pins=self._pins,
            previous_start=view.swap.start,
            tokens_before=view.tokens,
        )

    def _free(self, swap: Swap) -> int:
        used = self._view.standing.outside_transcript + self._view.lay_out(swap).tokens
        return self._plan.limit - used - MESSAGE_FRAMING

    def _finished(self, swap: Swap, base: Reach) -> Proposal:
        transcript = self._view.lay_out(swap)
        evicted = [entry for entry in self._recent if entry.position < swap.start]
        ranges = base.modelled if isinstance(base, Fold) else ()
        tokens = sum(entry.tokens for entry in evicted)
        swap = replace(
            swap,
            tokens_after=self._view.standing.outside_transcript + transcript.tokens,
            evicted=tokens,
            evicted_modelled=sum(
                e.tokens for first, last in ranges for e in evicted if first <= e.position <= last
            ),
            evicted_in_all=self._view.swap.evicted_in_all + tokens,
        )
        return Proposal(swap, transcript)

    def _exceeded(self, over_by: int) -> BudgetExceeded:
        return pinned_part_exceeds(self._view.standing.tokens, self._plan.limit, over_by)


def pinned_part_exceeds(pinned: int, limit: int, over_by: int) -> BudgetExceeded:
    over_by = pinned - limit if pinned > limit else over_by
    return BudgetExceeded(
        f"the system prompt, tools, first request and pins take {pinned} of the {limit} tokens that the "
        f"budget allows a prompt: {over_by} more are needed. Raise the window, or shorten one of them.",
        over_by,
    )
