"""Whether a turn gets slower as the conversation gets older."""

import itertools
import statistics
from collections.abc import Sequence

from benchmarks.peers.contenders import APPENDING, Contender
from benchmarks.peers.players import Played, playing
from benchmarks.peers.runs import OPENING, Turn, tool_turn
from benchmarks.peers.tables import Row, Table, percentile_ms

_LINES = 32
_WINDOW = range(80, 120)
_BULK = 20


def growth(contenders: Sequence[Contender], age: int = 10_000, windows: int = 5) -> Table:
    method = (
        f"Generated turns of about 550 tokens, with extractive workers. Turns {_WINDOW.start} to "
        f"{_WINDOW.stop} of a new conversation alternate with the same messages in one that is past turn "
        f"{age:,} and whose context is as full, {windows} times over. Each has its own process and store. "
        f"The old one was aged {_BULK} turns at a time."
    )
    rows = [_row(contender, age, windows) for contender in contenders if contender in APPENDING]
    return Table(f"Turn {age:,} against turn 100", method, rows)


def _row(contender: Contender, age: int, windows: int) -> Row:
    turns = (Turn.of(tool_turn(number, _LINES)) for number in itertools.count())
    early: list[Played] = []
    late: list[Played] = []
    with playing([contender, contender], model=False) as (young, old):
        old.open()
        old.play(Turn.of(OPENING))
        for _ in range(age // _BULK):
            old.play(Turn.joined(list(itertools.islice(turns, _BULK))))
        for _ in range(windows):
            young.open()
            young.play(Turn.of(OPENING))
            fill = [young.play(next(turns)) for _ in range(_WINDOW.start)][-1].tokens
            while not old.play(next(turns)).swap:
                pass
            while old.play(turn := next(turns)).tokens + turn.tokens // 2 < fill:
                pass
            for turn in itertools.islice(turns, len(_WINDOW)):
                early.append(young.play(turn))
                late.append(old.play(turn))
    return {
        "contender": contender.name,
        "early p50 ms": percentile_ms((turn.seconds for turn in early), 50),
        "late p50 ms": percentile_ms((turn.seconds for turn in late), 50),
        "early context": statistics.fmean(turn.tokens for turn in early),
        "late context": statistics.fmean(turn.tokens for turn in late),
    }
