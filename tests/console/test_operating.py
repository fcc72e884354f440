"""Status, delete, expiry and metrics."""

import contextlib
import json

import pytest
from click.testing import CliRunner
from prometheus_client.parser import text_string_to_metric_families

from precompact import Budget, Precompact
from precompact_console.cli import main
from precompact_store.connect import connect
from precompact_worker.fleet import Heartbeat, fleet_status
from precompact_worker.metrics import exposition
from precompact_worker.settings import Settings
from tests.store.helpers import command
from tests.support.brokers import event, send
from tests.support.dialogue import REQUEST, run_turns
from tests.support.redis_server import RedisServer, free_port
from tests.support.workers import wait_until


def run(*words, **variables):
    environment = {f"PRECOMPACT_{name.upper()}": value for name, value in variables.items()}
    return CliRunner().invoke(main, words, env=environment)


def samples(backend):
    families = text_string_to_metric_families(exposition(backend))
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


@pytest.fixture
def server(tmp_path):
    with RedisServer(tmp_path / "redis", "--appendonly", "yes") as server:
        yield server


@pytest.fixture
def backend(store_url, namespace):
    with contextlib.closing(connect(store_url, namespace=namespace)) as backend:
        yield backend


def test_status_fails_on_each_misconfiguration(server):
    assert run("status", url=server.url).output.endswith("No problems.\n")
    with Precompact(server.url) as pc:
        pc.conversation("c").phase("next")
    send(Settings(url=server.url), event(1))
    command(server, "LPUSH", "precompact:default:broker:dead", "?")
    command(server, "CONFIG", "SET", "maxmemory-policy", "allkeys-lru", "appendonly", "no")
    result = run("status", "--json", url=server.url)
    status = json.loads(result.output)
    expected = ["evict", "append-only", "folded, and no worker", "stored, and no worker", "events dead"]
    assert all(words in problem for words, problem in zip(expected, status["problems"], strict=True))
    assert (result.exit_code, status["backlog"]["waiting"], status["ready_rate"]) == (1, 1, None)
    unreachable = run("status", url=server.url, broker_url=f"redis://127.0.0.1:{free_port()}")
    assert unreachable.exit_code == 1 and "The broker cannot be used" in unreachable.output


def test_status_lists_workers_and_notices_that_they_differ(server, monkeypatch):
    with contextlib.closing(connect(server.url)) as backend:
        beats = [Heartbeat(backend, Settings(concurrency=8), lambda: 3)]
        monkeypatch.setattr("precompact_worker.fleet.version", lambda _: "9.9")
        beats.append(Heartbeat(backend, Settings(model="small\x1b[2J"), lambda: 0))
        for beat in beats:
            beat.start()
        wait_until(lambda: len(fleet_status(backend).workers) == 2)
        output = run("status", url=server.url).output
        for beat in beats:
            beat.stop()
        assert fleet_status(backend).workers == []
    assert "3/8 busy" in output and "versions differ" in output
    assert r"summarizers differ: extractive, model:small\x1b[2J." in output


@pytest.mark.parametrize("words", [["status"], ["inspect"], ["delete", "c"], ["export", "out.jsonl"]])
def test_a_mistyped_path_is_not_made_into_a_store(sqlite_url, tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    assert "there is no store" in run(*words, url=sqlite_url).output and not list(tmp_path.iterdir())


def test_embedded_work_needs_no_worker(sqlite_url):
    with Precompact(sqlite_url, workers=False) as pc:
        pc.conversation("c").phase("next")
    result = run("status", url=sqlite_url)
    assert result.exit_code == 0 and "1 waiting" in result.output


def test_delete_names_the_receivers_and_erases_held_events(store_url, namespace, backend):
    with Precompact(store_url, namespace=namespace, workers=False) as pc:
        chat = pc.conversation("c", budget=Budget(8_000))
        chat.append(REQUEST)
        chat.handoff("b", id="second").handoff("c", id="third")
    for name in ("c", "unborn"):
        backend.park(name, "broker:w", 2, event(2))
    options = {"url": store_url, "namespace": namespace}
    assert run("delete", "c", **options).output.split()[-2:] == ["second", "third"]
    assert run("delete", "unborn", **options).exit_code == 0
    assert backend.listing("c") is None and backend.stalls() == []
    assert "NotFound" in run("delete", "c", **options).output


def test_only_idle_conversations_expire(store_url, namespace, backend, monkeypatch, tmp_path):
    monkeypatch.setenv("PRECOMPACT_EXPIRE_DAYS", str(1.5 / 86_400))
    payloads = tmp_path / "payloads"
    with Precompact(store_url, namespace=namespace, workers=True, payload_url=str(payloads)) as pc:
        pc.conversation("idle").append({"role": "user", "content": "payload " * 2_000})
        assert list(payloads.glob("*/*/*"))
        wait_until(lambda: pc.conversation("live").append(REQUEST) and backend.tallies().get("expired"))
    assert [listing.conversation for listing in backend.conversations()] == ["live"]
    assert not list(payloads.glob("*/*/*"))


def test_metrics_count_what_happened(store_url, namespace, backend):
    assert samples(backend)["precompact_swaps_total", "fallback"] == 0
    with Precompact(store_url, namespace=namespace, workers=True) as pc:
        chat = pc.conversation("c", budget=Budget(3_000))
        chat.append(REQUEST)
        swaps = sum(context.swapped for context in run_turns(chat, 30, settle=pc.settle))
    backend.tally({'summarizer_errors:odd "kind"\n': 2})
    found, folds = samples(backend), backend.tallies()["folds"]
    assert sum(value for key, value in found.items() if key[0] == "precompact_swaps_total") == swaps > 0
    assert fleet_status(backend).ready_rate == found["precompact_swaps_total", "ready"] / swaps
    assert (
        found["precompact_fold_seconds_bucket", "100.0"] == found["precompact_fold_seconds_count",] == folds
    )
    assert found["precompact_summarizer_errors_total", 'odd "kind"\n'] == 2


def test_metrics_report_a_store_that_is_down(server):
    with contextlib.closing(connect(server.url)) as backend:
        server.kill()
        assert samples(backend) == {("precompact_store_up",): 0}
