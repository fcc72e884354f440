"""While no worker answers, the agent folds a slice each turn, so that its swap at the limit is short."""

from precompact_policies import planning
from precompact_policies.folding import absorb_without_model
from precompact_policies.records import unpack
from precompact_policies.view import View

SLICE_TOKENS = 4_000


class Prefold:
    """The view's last swap, carried on in memory. It holds until the transcript is laid out anew."""

    def __init__(self, view: View) -> None:
        self._transcript = view.transcript
        self.memory, self.covered = unpack(view.swap.memory), view.swap.covered

    def holds_for(self, view: View) -> bool:
        return view.transcript is self._transcript

    def advance(self, view: View) -> None:
        entries = view.messages_after(self.covered)
        evictable, tokens, end = planning.recent_start(entries, view.plan, ()), 0, 0
        while end < evictable and tokens < SLICE_TOKENS:
            tokens += entries[end].tokens
            end += 1
        if tokens >= SLICE_TOKENS:
            absorb_without_model(self.memory, entries[:end], view.plan)
            self.covered = entries[end - 1].position
