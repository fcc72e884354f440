"""Rebuilds the context on both sides of a stored swap, without what a rewind has removed since."""

from dataclasses import dataclass

from precompact_policies.entries import removes
from precompact_policies.errors import NotFound
from precompact_policies.events import Rewind, Stored
from precompact_policies.records import Swap
from precompact_policies.transcript import Line
from precompact_policies.view import View
from precompact_store.log import Log
from precompact_store.slots import swap_slot
from precompact_store.views import is_sound, load_view


class SwapUndone(NotFound):
    """A rewind has removed text that the swap summarized."""


@dataclass(frozen=True, slots=True)
class Side:
    view: View
    lines: list[Line]  # The transcript, which leaves out the system prompt.
    withheld: int  # Lines left out, as a rewind has removed their messages since.


@dataclass(frozen=True, slots=True)
class Sides:
    swap: Swap
    before: Side
    after: Side


def swap_sides(log: Log, conversation: str, agent: str, number: int) -> Sides:
    swap = swap_slot(log.backend, conversation, agent).get(number)[1]
    if swap is None:
        raise NotFound(f"agent {agent!r} has made no swap {number} in this conversation")
    head = swap.head.position
    before, after = (
        load_view(log, conversation, agent, number=under, until=head).view for under in (number - 1, number)
    )
    if not all(is_sound(log, conversation, made) for made in (swap, before.swap)):
        raise SwapUndone(f"a rewind or an edit has undone swap {number}, so its text is not shown")
    rewinds = log.landmarks(conversation, Rewind, head)
    return Sides(swap, _side(before, rewinds), _side(after, rewinds))


def _side(view: View, rewinds: list[Stored]) -> Side:
    shown = [*view.standing.events(), *view.events]
    gone = {stored.position for rewind in rewinds for stored in shown if removes(rewind, stored)}
    lines = [line for line in view.transcript.lines if gone.isdisjoint(line.sources)]
    return Side(view, lines, len(view.transcript.lines) - len(lines))
