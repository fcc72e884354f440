"""Decides when a view swaps, and commits the swap. It reads what is ready and waits for nothing."""

import time

from msgspec.structs import replace

from precompact.channel import Channel
from precompact_policies.events import Deferred
from precompact_policies.planning import MODEL_PATIENCE
from precompact_policies.prefolding import Prefold
from precompact_policies.records import Fold, Swap, SwapCause
from precompact_policies.swapping import Proposal, SwapBuilder, pinned_part_exceeds
from precompact_store.slots import swap_slot
from precompact_store.views import load_fold
from precompact_worker.handoffs import best_base, freeze_brief
from precompact_worker.logs import logger


class Swapper:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._declined: tuple[object, ...] | None = None  # So that a fold is weighed once.
        self._settled_boundary = self._folds_at_swap = 0
        self._prefold: Prefold | None = None

    def make_fit(self, forced: bool = False) -> None:
        """Leaves the view with no open call, within its limit, and swapped if that is due."""
        channel = self._channel
        self._freeze_brief()
        version = channel.swap_version
        while True:
            if channel.view.transcript.has_open_calls:
                channel.publish([(Deferred(channel.stamp()), None)])
                continue
            cause = self._cause(forced and channel.swap_version == version)
            if cause is None:
                self._fold_ahead()
                return
            with channel.surviving_outage():
                if self._swap(cause):
                    return
                channel.publish()  # Another process has swapped first: take its swap.

    def _fold_ahead(self) -> None:
        view = self._channel.view
        workers_answer = self._channel.fold_version > self._folds_at_swap
        if view.pressure <= 1 or (workers_answer and self._is_patient):
            self._prefold = None
            return
        if self._prefold is None or not self._prefold.holds_for(view):
            self._prefold = Prefold(view)
        self._prefold.advance(view)

    def _freeze_brief(self) -> None:
        channel = self._channel
        if channel.briefing and not channel.briefing.frozen and channel.is_online():
            with channel.surviving_outage():
                freeze_brief(channel.runtime.log, channel.conversation, channel.view.cursor)
                channel.load()  # A worker may have improved it.

    def _cause(self, forced: bool) -> SwapCause | None:
        view, channel = self._channel.view, self._channel
        plan = view.plan
        if view.standing.tokens > plan.limit:
            raise pinned_part_exceeds(view.standing.tokens, plan.limit, 0)
        if view.tokens > plan.limit:
            return "limit"
        if forced:
            return "forced"
        cause: SwapCause
        if view.pressure > 1 and view.position > view.swap.head.position:
            cause = "trigger"
        elif view.boundary > max(view.swap.start - 1, self._settled_boundary):
            cause = "phase"
        else:
            return None
        if channel.fault or self._declined == self._situation(cause):
            return None
        return cause

    def _situation(self, cause: SwapCause) -> tuple[object, ...]:
        return cause, self._channel.fold_version, self._channel.swap_version, self._is_patient

    @property
    def _is_patient(self) -> bool:
        return self._channel.view.pressure <= MODEL_PATIENCE

    def _swap(self, cause: SwapCause) -> bool:
        """False if it lost the race to commit."""
        channel, began = self._channel, time.perf_counter()
        view, fold = channel.view, self._newest_fold()
        if fold and fold.head.position > view.position:
            return False
        proposal = self._propose(cause, fold)
        if proposal is None:
            self._declined = self._situation(cause)
            channel.runtime.adopt(channel.conversation)
            self._fold_ahead()
            return True
        swap = replace(
            proposal.swap,
            number=max(channel.swap_version, view.swap.number if channel.fault else 0) + 1,
            cause=cause,
            time=round(time.time(), 3),
            seconds=time.perf_counter() - began,
        )
        if not channel.fault and not self._commit(swap):
            return False
        view.adopt(swap, proposal.transcript)
        self._folds_at_swap = channel.fold_version
        if swap.source == "fallback":
            channel.runtime.adopt(channel.conversation)
        logger.info(
            "swap",
            conversation=channel.conversation,
            agent=view.agent,
            number=swap.number,
            source=swap.source,
            cause=cause,
            provisional=channel.fault is not None,
            tokens_before=swap.tokens_before,
            tokens_after=swap.tokens_after,
            user_text_evicted=swap.summary.user_text_evicted,
            duration_ms=round((time.perf_counter() - began) * 1000, 2),
        )
        return True

    def _newest_fold(self) -> Fold | None:
        channel = self._channel
        setup = channel.view.standing.setup
        if setup is None or not channel.is_online():
            return None
        return load_fold(
            channel.runtime.log, channel.conversation, setup, channel.fold_version, channel.tail
        )[1]

    def _commit(self, swap: Swap) -> bool:
        channel = self._channel
        slot = swap_slot(channel.runtime.log.backend, channel.conversation, channel.view.agent)
        if not slot.put(swap, expected=channel.swap_version, at=swap.head, tally={f"swaps:{swap.source}": 1}):
            return False
        channel.swap_version = swap.number
        if channel.runtime.swap_log:
            channel.runtime.swap_log.swapped(channel.conversation, channel.view.agent, swap)
        return True

    def _propose(self, cause: SwapCause, fold: Fold | None) -> Proposal | None:
        """None where the swap can wait, and is better left until a later turn."""
        view, builder = self._channel.view, SwapBuilder(self._channel.view)
        # The position of a phase change that the fold has reached and no swap has.
        phase_end = view.boundary if fold and fold.boundary >= view.boundary >= view.swap.start else 0
        ready = fold if fold and (phase_end or (cause != "phase" and builder.is_ready(fold))) else None
        if cause in ("limit", "forced"):
            proposal = builder.as_ready(ready) if ready and cause == "limit" else None
            return proposal or self._bridged(builder, fold, phase_end)
        if ready is None:
            return None
        proposal = builder.as_ready(ready, early=cause == "phase")
        if proposal is None and cause == "trigger" and ready.modelled and self._is_patient:
            return None
        proposal = proposal or self._bridged(builder, fold, phase_end)
        if builder.is_worth_a_cache_miss(proposal):
            return proposal
        self._settled_boundary = phase_end or self._settled_boundary
        return None

    def _bridged(self, builder: SwapBuilder, fold: Fold | None, phase_end: int) -> Proposal:
        channel, view = self._channel, self._channel.view
        base, gap = best_base(channel.runtime.log, channel.conversation, view, fold)
        ahead, self._prefold = self._prefold, None
        usable = ahead is not None and base is view.swap and ahead.holds_for(view)
        return builder.bridged(base, gap, phase_end, ahead if usable else None)
