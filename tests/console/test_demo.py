import json
import re
import signal
import subprocess
import sys
import threading
import urllib.request

import pytest
from click.testing import CliRunner

from precompact import Precompact
from precompact_console.cli import main
from precompact_console.demo import lanes
from precompact_console.demo.story import story
from precompact_store.urls import sqlite_path
from tests.support.redis_server import free_port
from tests.support.summary_server import SummaryServer

QUICK_DEMO = (
    "from precompact_console.demo import lanes; lanes.TURN_SECONDS = lanes.SUMMARY_SECONDS = 0;"
    "from precompact_console.cli import main; main()"
)


@pytest.fixture
def demo(monkeypatch):
    monkeypatch.setattr(lanes, "TURN_SECONDS", 0.002)
    monkeypatch.setattr(lanes, "SUMMARY_SECONDS", 0.02)
    return lambda *options, **env: CliRunner().invoke(
        main, ["demo", *options], env=env, catch_exceptions=False
    )


def test_it_compares_both_runs_and_leaves_the_users_model_and_store_alone(demo, sqlite_url, tmp_path):
    with SummaryServer() as model:
        result = demo(
            **model.environment, PRECOMPACT_URL=sqlite_url, PRECOMPACT_PAYLOAD_URL=str(tmp_path / "p")
        )
    assert result.exit_code == 0 and result.stderr == ""
    assert "scripted" in result.stdout and "simulated" in result.stdout
    assert re.search(r"time stalled +[\d.]+ s +[\d.]+ s", result.stdout)
    peaks = re.search(r"peak +([\d,]+) +([\d,]+)", result.stdout).groups()
    assert all(int(peak.replace(",", "")) <= lanes.BUDGET.limit for peak in peaks)
    assert model.calls == 0
    assert not list(tmp_path.iterdir()) and not sqlite_path(None).exists()


def test_with_a_url_the_run_stays_in_that_store(demo, shared_redis):
    triage, billing = re.findall(r"demo-[\w-]+", demo("--url", shared_redis.url).stdout)
    with Precompact(shared_redis.url, namespace="demo") as pc:
        assert pc.conversation(triage).phases() == ["start", "intake", "repair"]
        assert "Harbour Hotels" in pc.conversation(billing).brief().goal


def test_an_unreachable_store_gets_a_typed_error(demo):
    assert "StoreUnavailable" in demo("--url", f"redis://127.0.0.1:{free_port()}").stderr


def test_a_hung_summarizer_stops_only_the_inline_agent(sqlite_url):
    stop = threading.Event()
    with lanes.background_lane(sqlite_url, "demo", 0) as background, lanes.inline_lane(0) as inline:
        background.summarizer.hang()
        inline.summarizer.hang()
        stuck = threading.Thread(target=inline.play, args=(0, stop), daemon=True)
        stuck.start()
        background.play(0, stop)
        assert background.performance.steps_done == background.steps
        assert stuck.is_alive() and not inline.outcome.swaps
        background.summarizer.resume()
        inline.summarizer.resume()
        stuck.join()
    assert inline.performance.steps_done == inline.steps
    assert 2 <= len(inline.summarizer.requests) <= len(inline.outcome.swaps) + 1


def test_the_story_has_phases_swaps_and_a_handoff(sqlite_url):
    summarizer = lanes.SimulatedModel()
    with Precompact(sqlite_url, summarizer=summarizer) as pc:
        lane = lanes.Lane("precompact", pc, story(), summarizer, lambda _: pc.settle())
        lane.play(0, threading.Event())
        triage, billing = (chat.id for chat in lane.performance.conversations)
        assert "ORD-" in pc.conversation(triage).phase_summary("intake")
        assert pc.conversation(billing).pins() == pc.conversation(triage).pins() != []
        assert "<conversation_summary>" in json.dumps(pc.conversation(billing).context().messages)


def test_serve_opens_on_the_demos_data():
    command = [sys.executable, "-c", QUICK_DEMO, "demo", "--serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = next(filter(None, (re.search(r"http://[\d.:]+", line) for line in process.stdout)))[0]
            headers = {"content-type": "application/json"}
            listing = urllib.request.Request(f"{address}/inspector/conversations", b"{}", headers)
            with urllib.request.urlopen(listing) as answer:
                assert b"-billing" in answer.read()
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
