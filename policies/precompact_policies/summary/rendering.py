"""Writes the text that stands for the evicted messages, within its room."""

from collections.abc import Collection, Sequence

from precompact_policies.messages import Entry, Reading
from precompact_policies.strategies import Strategy
from precompact_policies.summary.absorbing import take_clipped
from precompact_policies.summary.composing import Composer, Rendered, Setting
from precompact_policies.summary.memory import LEDGER_SHARE, Memory
from precompact_policies.summary.text import LONGEST_READ, both_ends

_OF_LIMIT = 0.55  # To fill the limit would bring on the next swap at once.
_LEAST_ROOM = 300


def render(
    memory: Memory,
    strategy: Strategy,
    trigger: int,
    *,
    limit: int | None = None,
    shown: Sequence[Entry] = (),
    clipped: Sequence[Entry] = (),
    omit: Collection[str] = (),
    since: int = 0,
) -> Rendered:
    """`shown` stay verbatim beside the text, and `clipped` as excerpts; these are added to `memory`.

    `omit` names absorbed user messages that show elsewhere. Only what came after the clock value
    `since` is kept. If the room is too small even for the frame, the text is the frame alone.
    """
    room = strategy.room(trigger)
    if limit is not None:
        room = min(room, limit, max(_LEAST_ROOM, int(limit * _OF_LIMIT)))
    end = memory.last_step + 2
    take_clipped(memory, clipped, shown)
    cut = {entry.pointer for entry in clipped}
    readings = [entry.reading for entry in shown if entry.pointer not in cut]
    setting = Setting(
        beside="\n".join(both_ends(reading.plain(), LONGEST_READ) for reading in readings),
        omit={*omit, *cut},
        since=since,
        spoken="\n".join(map(_spoken, readings))[-8000:],
        agent_has_spoken=any(reading.role == "assistant" and reading.text for reading in readings),
        agent_has_replied=any(r.role == "assistant" and r.text and not r.calls for r in readings),
        end=end,
    )
    return Composer(memory, strategy, setting, room).compose(most_ledger=int(LEDGER_SHARE * trigger))


def _spoken(reading: Reading) -> str:
    return " ".join([reading.text[:2000], *(call.arguments[:300] for call in reading.calls)])
