"""The benchmarks run and draw the right conclusions. Nothing here asserts a speed."""

import threading

import pytest

from benchmarks import interfaces
from benchmarks.peers import turns
from benchmarks.peers.contenders import APPENDING, PEERS
from benchmarks.peers.players import TRIGGER
from benchmarks.peers.runs import generated_run, turns_of
from benchmarks.peers.summarizer import Summarizer
from benchmarks.peers.swaps import swap_times
from benchmarks.peers.tables import Table, percentile_ms
from benchmarks.peers.targets import targets
from benchmarks.peers.worker import throughput

EMBEDDED = APPENDING[0]
NAMED = {peer.name: peer for peer in PEERS}


@pytest.fixture(scope="module")
def runs():
    """Few turns, which pass the trigger."""
    return [turns_of(generated_run(40, scale=6))]


@pytest.mark.parametrize("name", ["langmem, tiktoken", "pydantic-ai-harness, estimate"])
def test_a_peer_summarizes_through_the_server_at_the_trigger(name, runs):
    if not NAMED[name].is_installed:
        pytest.skip(f"{name} is not installed")
    (row,) = turns.time_per_turn([NAMED[name]], runs).rows
    assert row["swaps"] >= 1
    assert row["summarizer prompt tokens"] > TRIGGER / 4
    assert TRIGGER / 2 < row["largest context"] < TRIGGER * 1.05


def test_an_inline_peer_is_charged_for_its_wait(runs):
    peer = NAMED["SummarizationMiddleware untrimmed, estimate"]
    if not peer.is_installed:
        pytest.skip("LangChain is not installed")
    (row,) = turns.time_stalled([peer], runs, pace=2, delay=0.4).rows
    assert row["stalled s"] >= 0.4 * row["swaps"] > 0


def test_swaps_are_measured_with_a_fold_and_without_a_worker():
    with_fold, alone, counting = swap_times([EMBEDDED], [turns_of(generated_run(100))], repeats=2).rows
    assert "fallback" not in with_fold["kinds"]
    assert alone["kinds"] == "2 fallback"
    assert (counting["contender"], counting["kinds"]) == ("counting alone", "")


def test_the_worker_is_credited_only_with_what_it_folds(runs):
    for row in throughput(APPENDING, runs).rows:
        assert TRIGGER / 2 < row["tokens"] <= sum(turn.tokens for turn in runs[0]) * 1.01


def test_skipping_a_pause_brings_the_answer_forward():
    with Summarizer() as server:
        server.delay = 1_000
        thinking = threading.Thread(target=server.think, daemon=True)
        thinking.start()
        thinking.join(0.2)
        assert not server.skip(500)
        assert thinking.is_alive()
        assert server.skip(500)
        thinking.join(30)
        assert not thinking.is_alive()


@pytest.mark.parametrize(("ours", "verdict"), [(0.9, "met"), (1.1, "not met"), (None, "not measured")])
def test_a_turn_is_held_against_the_fastest_peer_that_counts_with_tiktoken(ours, verdict):
    times = {
        EMBEDDED.name: ours,
        "langmem, tiktoken": 20.0,
        "SummarizationMiddleware, tiktoken": 10.0,
        "SummarizationMiddleware, estimate": 0.5,
    }
    table = Table("", "", [{"contender": name, "p50 ms": ms} for name, ms in times.items()])
    row = targets({"turns": table}).rows[0]
    assert (row["against"], row["verdict"]) == ("SummarizationMiddleware, tiktoken", verdict)


def test_percentiles_are_by_nearest_rank():
    assert [percentile_ms(range(1, 101), percent) for percent in (50, 99)] == [50_000, 99_000]


def test_every_interface_is_timed():
    rows = {row["call"]: row for row in interfaces.client_table("embedded", ["small"]).rows}
    assert {"compact", "recall", "reopen + context", "async search: loop stall"} <= set(rows)
    assert "| recall_page |" in Table("", "", list(rows.values())).markdown()
