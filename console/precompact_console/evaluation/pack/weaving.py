"""Lays cases out in time, so that each task comes well after the work that it depends on."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from precompact_console.evaluation.script import ForcedSwap, Pin, Say, Step, Task

_LAG = (1, 8)  # Cases between a case's work and its task.
_FORCED_SWAPS = 3
_CHATTER = (
    "Sorry for the slow replies, we have had people in and out of meetings all day.",
    "The office move is next week and half of the team is packing boxes.",
    "I talked it over with the others at lunch and they were glad to hear it is moving.",
    "Last quarter this took us most of a month, which nobody enjoyed.",
    "The weather here has been dreadful, so the trains are all late again.",
    "A colleague who used to look after this has left, and the notes are thin.",
    "It is good to see the list getting shorter at last.",
    "I will be away for an hour or so this afternoon, but I am reading along.",
)


@dataclass(frozen=True, slots=True)
class Case:
    work: Sequence[Step]
    task: Task


@dataclass(frozen=True, slots=True)
class Rules:
    pinned: str
    early: str
    midway: str
    buried: str  # In a long message.


def weave(random: Random, cases: Sequence[Case], rules: Rules) -> list[Step]:
    before = defaultdict[int, list[Step]](list)
    before[0].append(Pin(rules.pinned))
    before[1].append(in_passing(random, rules.early, sentences=1))
    before[len(cases) // 4].append(in_passing(random, rules.buried, sentences=len(_CHATTER)))
    before[len(cases) // 2].append(in_passing(random, rules.midway, sentences=2))
    for part in range(1, _FORCED_SWAPS + 1):
        before[len(cases) * part // _FORCED_SWAPS].append(ForcedSwap())
    for number, case in enumerate(cases):
        before[min(len(cases), number + 1 + random.randint(*_LAG))].append(case.task)
    steps = [step for number, case in enumerate(cases) for step in (*before[number], *case.work)]
    return steps + before[len(cases)]


def in_passing(random: Random, rule: str, sentences: int) -> Say:
    talk = random.sample(_CHATTER, sentences)
    talk.insert((sentences + 1) // 2, rule)
    return Say(" ".join(talk), "Understood. I am carrying on.", rule)


def pairs(random: Random, firsts: str, seconds: str, count: int) -> list[tuple[str, str]]:
    """Different pairs of words."""
    return random.sample([(first, second) for first in firsts.split() for second in seconds.split()], count)


def code(random: Random, prefix: str) -> str:
    return f"{prefix}{random.randrange(100_000, 1_000_000)}"


def digest(random: Random, length: int) -> str:
    return f"{random.getrandbits(4 * length):0{length}x}"
