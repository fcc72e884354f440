"""While no worker answers, the agent folds a slice each turn, so that its swap at the limit is short."""

from bisect import bisect_left
from itertools import accumulate

from precompact_policies import planning
from precompact_policies.folding import absorb_without_model
from precompact_policies.records import unpack
from precompact_policies.view import View

SLICE_TOKENS = 4_000
_PACE = 2  # A few large results can use up the rest of the headroom.


class Prefold:
    """The view's last swap, carried on in memory. It holds until the transcript is laid out anew."""

    def __init__(self, view: View) -> None:
        self._transcript, self._headroom = view.transcript, view.plan.room - view.plan.trigger
        self.memory, self.covered = unpack(view.swap.memory), view.swap.covered

    def holds_for(self, view: View) -> bool:
        return view.transcript is self._transcript

    def advance(self, view: View) -> None:
        """Gets through the backlog faster than the turns get through the headroom."""
        entries = view.messages_after(self.covered)
        backlog = entries[: planning.recent_start(entries, view.plan, ())]
        headroom, before = view.plan.limit - view.tokens, self._headroom
        self._headroom, waiting = headroom, sum(entry.tokens for entry in backlog)
        if waiting < SLICE_TOKENS:
            return
        wanted = SLICE_TOKENS + _PACE * waiting * (before - headroom) // max(1, before)
        end = bisect_left(list(accumulate(entry.tokens for entry in backlog)), min(wanted, waiting)) + 1
        absorb_without_model(self.memory, backlog[:end], view.plan)
        self.covered = backlog[end - 1].position
