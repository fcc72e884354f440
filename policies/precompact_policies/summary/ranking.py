"""Which values and steps are worth their tokens, and what memory lets go of.

Worth falls with age by a power law, not by halving, so that what mattered once fades slowly.
"""

import functools
import re
from collections import Counter
from collections.abc import Collection, Sequence
from operator import attrgetter

from precompact_policies.summary.memory import CHANGE, EDIT, Item, Memory
from precompact_policies.summary.values import words_in

_FRESH = 0.6  # In triggers. Younger values are all about as likely to be needed.
_FRESH_STEP = 0.1
_AT_HAND = 1.3  # For all of a record whose own id is talked about, its rows included.
_QUOTED = 2.0  # The least worth of a row's price that is talked about.
_FIGURE = re.compile(r"\d[\d.]{2,20}\d")
_SPOKEN_OF = 2.5  # For the values of a record that is talked about or was acted on.
# A value must earn its tokens even where there is room, and the more so in a small summary, which is
# written again every few turns. Each bar: its height, the room from which it falls, and how steeply.
_BAR = (0.08, 1200, 2)
_SAID_BAR = (1.6, 1150, 3)  # What was said mostly repeats a result, and needs its sentence.
_FIELD_BAR = (0.32, 2750, 1)  # It falls later, since one recall brings a whole record back.
_LOWEST_BAR = 0.02
# An id is outdated by others of its sort more than by time: the only one there is hardly ages.
_RARE, _COMMON, _SLOWLY = 1.6, 100, 0.08
_IN_USE = 30  # The weight from which an id is more than one of a routine sort.
_TITLE = 31  # Tokens that a step's values must make up for, to get a line.
_INDEX = 1.5  # The same for the index and its heading, in titles.
_FULL_TITLE = 1500  # The room above which they need to make up for less.
_STEP_BAR = 6.0


def _worths(memory: Memory, items: Sequence[Item], spoken: str = "") -> list[float]:
    """For each token of cost."""
    soon, scale, spoken = memory.time + _FRESH * memory.trigger, memory.trigger, spoken.lower()
    words = functools.cache(lambda: words_in(spoken))
    figures = functools.cache(lambda: set(_FIGURE.findall(spoken)))

    @functools.cache
    def named(name: str) -> bool:
        return len(name) > 3 and (
            name in spoken if " " in name or not name.isascii() else name.lower() in words()
        )

    def acted_on(field: Item) -> bool:
        row = memory.items.get(field.owner)
        return row is not None and row.lasting and row is not field

    at_hand = {
        n for n, step in memory.steps.items() if step.subject and named(step.subject.rpartition(" ")[2])
    }
    sizes = Counter(filter(None, map(attrgetter("sort"), memory.items.values())))
    # Nothing is rare until something else is common.
    common = min(max(sizes.values(), default=0), _COMMON) / _COMMON
    floors = {0: 0.0} | {sort: _RARE * (common / size) ** 0.5 for sort, size in sizes.items()}
    routine = {sort: _COMMON / size for sort, size in sizes.items() if size > _COMMON}

    def of_lasting(item: Item) -> float:  # An id, or a record's value, holds until it is replaced.
        freshness = scale / (soon - item.time)
        kept = freshness**0.5 if item.part or item.lasting else freshness
        worth: float = item.weight / (item.cost + 1) * max(kept, floors[item.sort] * freshness**_SLOWLY)
        if item.names_its_row and item.value in figures():
            return max(worth, _QUOTED)
        if item.part:
            chosen = (
                named(item.owner) or named(item.about) or (acted_on(item) if item.row else named(item.value))
            )
            return worth * (_SPOKEN_OF if chosen else 1) * (_AT_HAND if item.step in at_hand else 1)
        return worth if item.weight > _IN_USE else worth * routine.get(item.sort, 1)

    return [
        of_lasting(item)
        if item.part or item.lasting or item.sort
        else item.weight * scale / ((item.cost + 1) * (soon - item.time))
        for item in items
    ]


def worth_showing(
    memory: Memory, items: Sequence[Item], spoken: str, room: int | None, headed: Collection[int]
) -> list[Item]:
    """The best first. `spoken` is what the user and the agent have been saying.

    Without `room`, for a text that is written once, the bars are at their lowest. The values of a step
    that is not `headed` yet must earn its title too.
    """
    bar, said_bar, field_bar = (
        max(_LOWEST_BAR, height * min(1, start / room) ** steepness if room else 0)
        for height, start, steepness in (_BAR, _SAID_BAR, _FIELD_BAR)
    )
    title = _TITLE * min(1, _FULL_TITLE / room) if room else 0
    worths = _worths(memory, items, spoken)
    gains = dict.fromkeys(memory.steps, 0.0) | dict.fromkeys(headed, title)
    index_gain, passed = 0.0, []
    for at, item in enumerate(items):
        height = field_bar if item.part else bar if item.loose or item.step < 0 or item.step % 2 else said_bar
        if worths[at] >= height:
            passed.append(at)
            if item.step > 0 and not item.loose:
                gains[item.step] += (worths[at] / height - 1) * (item.cost + 1)
            elif index_gain < _INDEX * title and item.loose:
                index_gain += (worths[at] / height - 1) * (item.cost + 1)
    has_index = index_gain >= _INDEX * title
    best = map(items.__getitem__, sorted(passed, key=worths.__getitem__, reverse=True))
    return [
        item for item in best if (has_index if item.loose else item.step < 0 or gains[item.step] >= title)
    ]


def telling_steps(memory: Memory, thrift: float = 0) -> list[int]:
    """Those with a digest line, the most telling first. A result goes with its call."""
    trigger, bar = memory.trigger, thrift * _STEP_BAR
    soon = memory.time + _FRESH_STEP * trigger
    worths = {  # A change stays true, and an edit or a failure is long worth knowing.
        number: weight
        * (trigger / (soon - step.time)) ** (_SLOWLY if weight >= CHANGE else 0.5 if weight >= EDIT else 1)
        for number, step in memory.steps.items()
        if step.line and not number % 2 and (weight := step.weight)
    }
    telling = [n for n, worth in worths.items() if worth > bar or memory.steps[n].weight == EDIT]
    return sorted(telling, key=worths.__getitem__, reverse=True)


def prune_items(memory: Memory, most: int) -> None:
    """Goes well below `most`, so that it is seldom due."""
    if len(memory.items) > most:
        worths = dict(zip(memory.items, _worths(memory, list(memory.items.values())), strict=True))
        kept = {*memory.awaited, *sorted(worths, key=worths.__getitem__, reverse=True)[: most * 4 // 5]}
        memory.items = {key: item for key, item in memory.items.items() if key in kept}


def prune_steps(memory: Memory, most_lines: int) -> None:
    lines = {*telling_steps(memory)[:most_lines], *(call.step for call in memory.pending.values())}
    needed = lines | {step & ~1 for step in set(map(attrgetter("step"), memory.items.values()))}
    memory.steps = {number: step for number, step in memory.steps.items() if number & ~1 in needed}
    for number in needed - lines:
        for step in filter(None, map(memory.steps.get, (number, number + 1))):
            step.line = ""
