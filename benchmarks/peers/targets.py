"""Holds the tables of one run against the project's targets."""

from collections.abc import Callable, Iterator

from benchmarks.peers.contenders import APPENDING, COMPACTING, ESTIMATE, FLOOR, PEERS, Contender
from benchmarks.peers.imports import OURS, THEIRS
from benchmarks.peers.tables import Row, Table
from benchmarks.peers.worker import MODES

Figure = tuple[str, float | None]
_MILLION: Figure = ("a million", 1e6)


def targets(tables: dict[str, Table]) -> Table:
    method = (
        "Ratios within this run. A tiktoken peer counts its whole context with it; the harness starts from "
        "the provider's last count, and has a row of its own. Our swap p99 is set against a peer's median. "
        "Counting alone shows how much of a target the tokenizer takes."
    )
    return Table("Targets", method, list(_rows(tables)))


def _rows(tables: dict[str, Table]) -> Iterator[Row]:
    def figure(section: str, column: str, name: str, mode: str | None = None) -> Figure:
        rows = tables[section].rows if section in tables else []
        found = (r for r in rows if name in (r.get("contender"), r.get("module")) and r.get("mode") == mode)
        return name, next(found, {}).get(column)

    def best(section: str, column: str, among: Callable[[Contender], bool]) -> Figure:
        figures = [figure(section, column, peer.name) for peer in PEERS if among(peer)]
        return min((f for f in figures if f[1] is not None), key=lambda f: f[1] or 0, default=("", None))

    def exact(peer: Contender) -> bool:
        return peer.counts_with_tiktoken

    def background(peer: Contender) -> bool:
        return peer.kind == "background"

    everyway, appending = [one.name for one in APPENDING + COMPACTING], [one.name for one in APPENDING]
    for what, column, peer, most in (
        ("Turn p50 ms, tiktoken peer", "p50 ms", best("turns", "p50 ms", exact), 0.1),
        ("Turn p99 ms, tiktoken peer", "p99 ms", best("turns", "p99 ms", exact), 0.2),
        ("Turn p50 ms, length estimate", "p50 ms", figure("turns", "p50 ms", ESTIMATE.name), 1),
        ("Turn p99 ms, length estimate", "p99 ms", figure("turns", "p99 ms", ESTIMATE.name), 1),
        ("Turn p50 ms, background peer", "p50 ms", best("turns", "p50 ms", background), None),
    ):
        yield from (_row(what, figure("turns", column, name), peer, most) for name in everyway)
    peer = best("swaps", "p50 ms", exact)
    for name in appending:
        ours = figure("swaps", "p99 ms", name)
        yield _row("Swap with a ready fold, p99 ms", ours, peer, 0.1)
        yield _row("The same, against the peer's p99", ours, best("swaps", "p99 ms", exact), None)
    yield _row("Swap p99 ms", figure("swaps", "p99 ms", FLOOR.name), peer, None)
    for name in (one.without_workers().name for one in APPENDING):
        yield _row("Swap with no worker, p99 ms", figure("swaps", "p99 ms", name), peer, 2)
    inline = best("stalled", "stalled s", lambda peer: peer.kind == "inline")
    yield _row("Stalled s, inline peer", figure("stalled", "stalled s", FLOOR.name), inline, None)
    for what, peer, most in (
        ("Stalled s, inline peer", inline, 0.01),
        ("Stalled s, background peer", best("stalled", "stalled s", background), 0.5),
    ):
        yield from (_row(what, figure("stalled", "stalled s", name), peer, most) for name in everyway)
    for name in appending:
        early = ("turn 100", figure("growth", "early p50 ms", name)[1])
        yield _row("Turn 10,000, p50 ms", figure("growth", "late p50 ms", name), early, 1.2)
    yield _row("Import ms", figure("import", "p50 ms", OURS), figure("import", "p50 ms", THEIRS), 1 / 3)
    for mode in MODES:
        for name in appending:
            speed = figure("worker", "tokens a second", name, mode)
            yield _row(f"Worker tokens a second, {mode}", speed, _MILLION, 1, at_least=True)


def _row(what: str, ours: Figure, theirs: Figure, bound: float | None, at_least: bool = False) -> Row:
    ratio = None if ours[1] is None or theirs[1] is None else ours[1] / theirs[1]
    if ratio is None:
        verdict = "not measured"
    elif bound is None:
        verdict = "no target"
    else:
        verdict = "met" if (ratio >= bound if at_least else ratio <= bound) else "not met"
    return {
        "what": what,
        "contender": ours[0],
        "ours": ours[1],
        "against": theirs[0],
        "theirs": theirs[1],
        "ratio": ratio,
        "target": "" if bound is None else f"{'at least' if at_least else 'at most'} {bound:.2g}",
        "verdict": verdict,
    }
