"""Many swaps, so that a p99 means something."""

from collections import Counter
from collections.abc import Iterator, Sequence

from benchmarks.peers.contenders import APPENDING, FLOOR, Contender
from benchmarks.peers.players import LIMIT, TRIGGER, Played, Player, playing
from benchmarks.peers.runs import Turn, endless
from benchmarks.peers.tables import Row, Table, percentile_ms

_RUN_UP = 8_000  # Tokens. More than a segment, so the fold is as old at the swap as in a whole run.
_PEER_RUN_UP = 3_000  # Its count differs a little from ours.
_MOST_TURNS_TO_A_SWAP = 2_000


def swap_times(contenders: Sequence[Contender], runs: Sequence[list[Turn]], repeats: int) -> Table:
    ours = [contender for contender in contenders if contender in APPENDING]
    peers = [peer for peer in contenders if peer.kind == "inline" and peer.counts_with_tiktoken]
    with playing([*ours, *(contender.without_workers() for contender in ours), *peers, FLOOR]) as players:
        streams = [_swaps(player, endless(runs)) for player in players[:-1]]
        rounds = []
        for _ in range(repeats):
            swaps, turns = zip(*(next(stream) for stream in streams), strict=True)
            rounds.append([*swaps, players[-1].play(turns[0])])
        columns = zip(*rounds, strict=True)
        rows = [_row(player, swaps) for player, swaps in zip(players, columns, strict=True)]
    method = (
        f"{repeats} swaps each, in one conversation that chains the runs again and again, with a scripted "
        "summarizer that answers at once. The whole turn is timed, stored appends included. Turns well below "
        f"the trigger arrive in bulk, untimed. With no worker, precompact swaps at the limit of {LIMIT:,}. "
        "Counting alone takes the turns at which the first contender swapped."
    )
    return Table("Swaps", method, rows)


def _swaps(player: Player, turns: Iterator[Turn]) -> Iterator[tuple[Played, Turn]]:
    contender = player.contender
    edge = TRIGGER - (_RUN_UP if contender.kind == "ours" else _PEER_RUN_UP)
    player.open()
    tokens = since_swap = 0
    bulk: list[Turn] = []
    for turn in turns:
        tokens, since_swap = tokens + turn.tokens, since_swap + 1
        if since_swap > _MOST_TURNS_TO_A_SWAP:
            raise SystemExit(f"{contender.name} does not swap")
        if tokens < edge:
            bulk.append(turn)
            continue
        if bulk:
            player.play(Turn.joined(bulk))
            bulk.clear()
        played = player.play(turn)
        tokens = played.tokens
        if played.swap:
            since_swap = 0
            yield played, turn


def _row(player: Player, swaps: Sequence[Played]) -> Row:
    seconds, kinds = [swap.seconds for swap in swaps], Counter(swap.swap for swap in swaps if swap.swap)
    return {
        "contender": player.contender.name,
        "p50 ms": percentile_ms(seconds, 50),
        "p90 ms": percentile_ms(seconds, 90),
        "p99 ms": percentile_ms(seconds, 99),
        "kinds": ", ".join(f"{number} {kind}" for kind, number in kinds.most_common()),
        "summarizer calls": len(player.summarizer.requests),
    }
