"""What an agent asks of the workers as it publishes."""

from collections.abc import Sequence

from precompact_policies import planning
from precompact_policies.events import URGENT, Rewind, Setup, Turn
from precompact_policies.turns import Draft
from precompact_policies.view import View
from precompact_store.backend import Demand


class Demands:
    """Workers fold in long strides. The agent knows when its trigger is near, and asks for short ones."""

    def __init__(self) -> None:
        self._stride = -1.0

    def of(self, view: View, drafts: Sequence[Draft]) -> Demand | None:
        mark, urgent, tokens = None, False, 0
        for event, _ in drafts:
            if type(event) is Turn:
                tokens += event.tokens
            elif isinstance(event, URGENT):
                urgent = True
            elif isinstance(event, Rewind):  # It may undo the fold.
                mark = 0
            elif isinstance(event, Setup) and event.budget and mark is None:
                mark = int(planning.WORK_STARTS * planning.Plan.of(event, event.reserved).trigger)
        setup = view.standing.setup
        pressure = (view.working_tokens + tokens) / view.plan.trigger if setup and setup.budget else 0.0
        stride = (pressure - planning.NEAR_TRIGGER) // planning.SEGMENT
        if stride >= 0 and stride != self._stride:
            mark = 0
        self._stride = stride
        return Demand(mark, urgent, pressure) if drafts or mark == 0 else None
