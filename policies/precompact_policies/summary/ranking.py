"""Which values and steps are worth their tokens, and what memory lets go of.

Worth falls with age by a power law, not by halving, so that what mattered once fades slowly.
"""

import functools
from collections import Counter
from collections.abc import Sequence
from operator import attrgetter, itemgetter

from precompact_policies.summary.memory import Item, Memory
from precompact_policies.summary.values import words_in

_FRESH = 0.6  # In triggers. Younger values are all about as likely to be needed.
_FRESH_STEP = 0.1
_SPOKEN_OF = 2.0  # For the values of a record that the user or the agent talks about.
# A value must earn its tokens even where there is room, and the more so in a small summary, which is
# written again every few turns. Each bar: its lowest, its highest, and itself times the room.
_BAR = (0.02, 0.14, 60)
_FIELD_BAR = (0.02, 0.26, 600)  # Higher, since one recall brings a whole record back.
# An id is outdated by others of its sort more than by time: the only one there is hardly ages.
_RARE, _COMMON, _SLOWLY = 1.6, 0.5, 0.08
_SORT = attrgetter("sort")
_TITLE = 28  # Tokens that a step's values must make up for, to get a line.
_STEP_BAR = 0.5


def _worths(memory: Memory, items: Sequence[Item], spoken: str = "") -> list[float]:
    """For each token of cost."""
    soon, scale, spoken = memory.time + _FRESH * memory.trigger, memory.trigger, spoken.lower()
    words = functools.cache(lambda: words_in(spoken))

    @functools.cache
    def named(name: str) -> bool:
        return len(name) > 3 and (
            name in spoken if " " in name or not name.isascii() else name.lower() in words()
        )

    rarity = {
        sort: _RARE / alike**_COMMON for sort, alike in Counter(map(_SORT, memory.items.values())).items()
    }
    rarity[0] = 0.0

    def of_lasting(item: Item) -> float:  # An id, or a record's value, holds until it is replaced.
        freshness = scale / (soon - item.time)
        kept = freshness**0.5 if item.part or item.lasting else freshness
        worth: float = item.weight / (item.cost + 1) * max(kept, rarity[item.sort] * freshness**_SLOWLY)
        return worth * _SPOKEN_OF if item.part and (named(item.owner) or named(item.about)) else worth

    return [
        of_lasting(item)
        if item.part or item.lasting or item.sort
        else item.weight * scale / ((item.cost + 1) * (soon - item.time))
        for item in items
    ]


def worth_showing(memory: Memory, items: Sequence[Item], spoken: str, room: int | None) -> list[Item]:
    """The best first. `spoken` is what the user and the agent have been saying.

    Without `room`, for a text that is written once, the bars are at their lowest.
    """
    bar, field_bar = (
        min(max(low, times / room), high) if room else low for low, high, times in (_BAR, _FIELD_BAR)
    )
    gains = dict.fromkeys(memory.steps, 0.0)
    passed = []
    for pair in zip(_worths(memory, items, spoken), items, strict=True):
        worth, item = pair
        gain = worth / (field_bar if item.part else bar) - 1
        if gain >= 0:
            passed.append(pair)
            if item.step > 0:
                gains[item.step] += gain * (item.cost + 1)
    passed.sort(key=itemgetter(0), reverse=True)
    title = _TITLE * bar / _BAR[1] if room else 0
    return [item for _, item in passed if item.step < 0 or gains[item.step] >= title]


def telling_steps(memory: Memory, bar: float = _STEP_BAR) -> list[int]:
    """Those with a digest line, the most telling first. A result goes with its call."""
    soon = memory.time + _FRESH_STEP * memory.trigger
    worths = {
        number: step.weight * memory.trigger / (soon - step.time)
        for number, step in memory.steps.items()
        if step.line and not number % 2
    }
    return sorted((n for n in worths if worths[n] >= bar), key=worths.__getitem__, reverse=True)


def prune_items(memory: Memory, most: int) -> None:
    """Goes well below `most`, so that it is seldom due."""
    if len(memory.items) > most:
        worths = dict(zip(memory.items, _worths(memory, list(memory.items.values())), strict=True))
        kept = {*memory.awaited, *sorted(worths, key=worths.__getitem__, reverse=True)[: most * 4 // 5]}
        memory.items = {key: item for key, item in memory.items.items() if key in kept}


def prune_steps(memory: Memory, most_lines: int) -> None:
    lines = {*telling_steps(memory, 0)[:most_lines], *(call.step for call in memory.pending.values())}
    needed = lines | {step & ~1 for step in {item.step for item in memory.items.values()}}
    memory.steps = {number: step for number, step in memory.steps.items() if number & ~1 in needed}
    for number, step in memory.steps.items():
        if step.line and number & ~1 not in lines:
            step.line = ""
