"""Whole runs, turn by turn: the time for a turn, and the total time stalled.

Contenders take each turn one after another, so they meet the same machine and never compete for a core.
"""

import statistics
import time
from collections.abc import Sequence

from benchmarks.peers.contenders import Contender
from benchmarks.peers.players import TRIGGER, Played, Player, playing
from benchmarks.peers.runs import Turn
from benchmarks.peers.tables import Row, Table, percentile_ms

SUMMARIZER_SECONDS = 8.0
_SHORTEST_ROUND = 0.05
_GAP = 0.002  # Lets the last contender's process fall asleep.
_STALLED_AFTER = 0.25  # The others then go on without it.
_TO_TAKE_AN_ANSWER = 0.1


def time_per_turn(contenders: Sequence[Contender], runs: Sequence[list[Turn]]) -> Table:
    rounds = []
    with playing(contenders) as players:
        played: dict[Player, list[Played]] = {player: [] for player in players}
        for turns in runs:
            for player in players:
                player.open()
            for turn in turns:
                began = time.monotonic()
                for player in players:
                    played[player].append(player.play(turn))
                    time.sleep(_GAP)
                _sleep_until(began + _SHORTEST_ROUND)
                rounds.append(time.monotonic() - began)
        rows = [_turn_row(player, played[player]) for player in players]
    method = (
        f"{len(rounds):,} turns, tripping at {TRIGGER:,} tokens, with a scripted summarizer that answers at "
        f"once. All take a turn every {statistics.median(rounds) * 1000:.0f} ms or so, and background work "
        "ends in that pause. A turn of precompact is two stored appends and the context, back to back, or "
        "one `compact` of the raw list. A peer's is its hook alone. Swaps are left out of the turn columns."
    )
    return Table("Time per turn", method, rows)


def _turn_row(player: Player, played: list[Played]) -> Row:
    ordinary = [turn.seconds for turn in played if not turn.swap]
    return {
        "contender": player.contender.name,
        "p50 ms": percentile_ms(ordinary, 50),
        "p99 ms": percentile_ms(ordinary, 99),
        "swaps": len(played) - len(ordinary),
        "swap p50 ms": percentile_ms((turn.seconds for turn in played if turn.swap), 50),
        "mean context": statistics.fmean(turn.tokens for turn in played),
        "largest context": max(turn.tokens for turn in played),
        "summarizer calls": len(player.summarizer.requests),
        "summarizer prompt tokens": player.summarizer.prompt_tokens(),
    }


class _PacedAgent:
    """Plays the runs with `pace` seconds on its summarizer's clock between turns. It never settles."""

    def __init__(self, player: Player, runs: Sequence[list[Turn]], pace: float) -> None:
        self.player, self._pace = player, pace
        self.played: list[Played] = []
        self._turns = [(index == 0, turn) for turns in runs for index, turn in enumerate(turns)]
        self._free_since: float | None = time.monotonic()

    @property
    def is_done(self) -> bool:
        return len(self.played) == len(self._turns)

    def step(self) -> None:
        patience = 0.0
        if self._free_since is not None:
            is_first, turn = self._turns[len(self.played)]
            if is_first:
                self.player.open()
            rest_of_pause = self._pace - (time.monotonic() - self._free_since) - _TO_TAKE_AN_ANSWER
            if self.player.summarizer.skip(max(0, rest_of_pause)):
                time.sleep(_TO_TAKE_AN_ANSWER)
            else:
                self.player.summarizer.skip(_TO_TAKE_AN_ANSWER)
            self.player.begin(turn)
            self._free_since, patience = None, _STALLED_AFTER
        if result := self.player.result(patience):
            self.played.append(result)
            self._free_since = time.monotonic()
            time.sleep(_GAP)


def time_stalled(
    contenders: Sequence[Contender],
    runs: Sequence[list[Turn]],
    pace: float,
    delay: float = SUMMARIZER_SECONDS,
) -> Table:
    with playing([contender for contender in contenders if contender.kind != "no model"]) as players:
        agents = [_PacedAgent(player, runs, pace) for player in players]
        for player in players:
            player.summarizer.delay = delay
        while unfinished := [agent for agent in agents if not agent.is_done]:
            began = time.monotonic()
            for agent in unfinished:
                agent.step()
            _sleep_until(began + _SHORTEST_ROUND)
        rows = [_stall_row(agent.player, agent.played) for agent in agents]
    method = (
        f"All the time inside the compactor's calls, over {sum(map(len, runs)):,} turns. The scripted "
        f"summarizer takes {delay:g} s, and the agent's own model call {pace:g} s. That pause is mostly "
        "skipped, by putting the summarizer's clock forward; a wait for the summarizer is sat through in "
        "real time. Above ordinary is the total less the contender's mean ordinary turn, for every turn. "
        "By default `SummarizationMiddleware` calls no model if the last 4,000 tokens that it evicts hold no "
        "user message: it drops them all with no summary, so it may have fewer calls than swaps."
    )
    return Table("Time stalled", method, rows)


def _stall_row(player: Player, played: list[Played]) -> Row:
    total = sum(turn.seconds for turn in played)
    ordinary = statistics.fmean(turn.seconds for turn in played if not turn.swap)
    return {
        "contender": player.contender.name,
        "stalled s": total,
        "above ordinary s": total - ordinary * len(played),
        "longest ms": 1000 * max(turn.seconds for turn in played),
        "swaps": sum(bool(turn.swap) for turn in played),
        "largest context": max(turn.tokens for turn in played),
        "summarizer calls": len(player.summarizer.requests),
        "summarizer prompt tokens": player.summarizer.prompt_tokens(),
    }


def _sleep_until(moment: float) -> None:
    time.sleep(max(0, moment - time.monotonic()))
