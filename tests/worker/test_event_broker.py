"""Events on real Redis and real RabbitMQ."""

import contextlib
import json
import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import kombu
import pytest
import redis
from click.testing import CliRunner

from precompact import (
    BrokerUnavailable,
    Budget,
    BufferFull,
    MalformedMessage,
    Precompact,
    UndeliveredEvents,
)
from precompact.publisher import Publisher
from precompact_console.cli import main
from precompact_worker.broker import broker_of
from precompact_worker.fleet import fleet_status
from precompact_worker.ingest.consumer import EventConsumer
from precompact_worker.ingest.schema import parse_event
from precompact_worker.settings import Settings
from precompact_worker.stores import open_log
from precompact_worker.wakeups import MOST_WAITING, Waker
from tests.support.brokers import event, logged, rabbitmq, send, texts
from tests.support.dialogue import REQUEST, tool_turns
from tests.support.redis_server import RedisServer, free_port
from tests.support.workers import WorkerProcess, wait_until

DOCS = Path(__file__).parents[2] / "docs"
on_redis = pytest.mark.parametrize("settings", ["redis"], indirect=True)


@pytest.fixture(params=["redis", "rabbitmq"])
def settings(request, shared_redis, namespace):
    with rabbitmq(namespace) if request.param == "rabbitmq" else contextlib.nullcontext() as url:
        broker_url = url or shared_redis.url
        yield Settings(url=shared_redis.url, broker_url=broker_url, namespace=namespace, sweep_seconds=0.05)


@pytest.fixture
def log(settings):
    log = open_log(settings)
    with contextlib.closing(log.backend):
        yield log


@contextlib.contextmanager
def consuming(settings, **changes):
    settings = settings.model_copy(update=changes)
    log = open_log(settings)
    consumer = EventConsumer(broker_of(settings), log, settings, lambda: None)
    consumer.start()
    try:
        yield log
    finally:
        consumer.stop(30)
        log.backend.close()


def events_command(settings, *words):
    variables = {"PRECOMPACT_NAMESPACE": settings.namespace, "PRECOMPACT_BROKER_URL": settings.broker_url}
    return CliRunner().invoke(main, ["events", *words], env=variables)


def depth(settings, name):
    return broker_of(settings).depths()[name]


def user(text):
    return {"role": "user", "content": text}


def test_workers_ingest_what_was_published_before_they_started_though_one_is_killed(settings, log):
    turns, options = [REQUEST, *tool_turns(150)], {"gap_seconds": 12, "namespace": settings.namespace}
    with Publisher(settings.broker_url, namespace=settings.namespace) as publisher:
        chat = publisher.conversation("c", budget=Budget(8_000))
        assert all([chat.pin("Never refund twice"), *map(chat.append, turns)])
        chat.handoff("billing", id="r").append(user("Hello, billing"))
        with (
            WorkerProcess(settings.url, broker_url=settings.broker_url, **options) as doomed,
            WorkerProcess(settings.url, broker_url=settings.broker_url, **options),
        ):
            wait_until(lambda: len(fleet_status(log.backend).workers) == 2, 60)
            busy = publisher.conversation("busy")
            for number in range(400):
                busy.append(user(str(number)))
                if number == 300:
                    doomed.kill()
            wait_until(lambda: log.head("busy").position >= 400 and texts(log, "r"), 60)
            wait_until(lambda: log.backend.tallies().get("folds") and not depth(settings, "events"))
    assert texts(log, "busy") == list(map(str, range(400))) and depth(settings, "dead") == 0
    assert [found.message for found in logged(log) if hasattr(found, "message")] == turns
    with Precompact(settings.url, namespace=settings.namespace) as pc:
        receiver = pc.conversation("r")
        assert receiver.pins() == ["Never refund twice"] and receiver.recall("m3") == REQUEST


def test_what_a_silent_worker_holds_comes_back_before_it_is_given_up_on(settings):
    send(settings, event(1), event(2))
    broker = broker_of(settings)
    with broker.connected(redelivery=1) as silent:
        assert broker.queue("events")(silent.default_channel).get().body == event(1)
        with consuming(settings, gap_seconds=20) as log:
            wait_until(lambda: len(logged(log)) >= 2)
            assert texts(log) == ["w 1", "w 2"]


def test_dead_letters_are_listed_resent_and_discarded(settings):
    broker, bomb = broker_of(settings), pickle.dumps(SystemExit())
    with consuming(settings, gap_seconds=0.3) as log:
        send(settings, event(2), b"\xff")
        with broker.connected() as connection:
            options = {"routing_key": broker.queue("events").name, "content_encoding": "binary"}
            connection.Producer().publish(bomb, content_type="application/x-python-serialize", **options)
            connection.Producer().publish(b"{", content_type="x", headers={"compression": "zip"}, **options)
        wait_until(lambda: texts(log))
        send(settings, event(1))
        wait_until(lambda: depth(settings, "dead") == 4)
        listed = events_command(settings, "dead").output.splitlines()
        assert ["not JSON" in line for line in listed] == [True, True, True, False]
        wait_until(lambda: depth(settings, "dead") == 4)
        last = json.loads(events_command(settings, "dead", "--json").output.splitlines()[-1])
        assert last["body"] == event(1).decode() and "recorded as missing" in last["reason"]
        wait_until(lambda: depth(settings, "dead") == 4)
        assert events_command(settings, "resend", last["id"]).output == "Resent 1 event(s).\n"
        wait_until(lambda: texts(log) == ["w 2", "w 1"] and depth(settings, "dead") == 3)
        assert events_command(settings, "resend").output == "Resent 3 event(s).\n"
        wait_until(lambda: log.backend.tallies().get("events:dead") == 7)
    assert events_command(settings, "discard").exit_code == 2
    assert events_command(settings, "discard", "--all").output == "Discarded 3 event(s).\n"
    assert events_command(settings, "dead").output == "No dead letters.\n"
    assert "NotFound" in events_command(settings, "resend", "0123").output


def test_a_stock_kombu_producer_is_understood(settings):
    broker = broker_of(settings)
    queue = broker.queue("events")
    with kombu.Connection(broker.url, transport_options=broker.options) as connection:
        producer = connection.Producer(exchange=queue.exchange, routing_key=queue.name)
        producer.publish(json.loads(event(1, message=user("naïve 注文"))), declare=[queue])
    with consuming(settings) as log:
        assert wait_until(lambda: texts(log)) == ["naïve 注文"]


@on_redis
def test_the_documented_redis_command_works(settings):
    key, body = re.search(r"LPUSH (\S+) '(.*)'", (DOCS / "events.md").read_text()).groups()
    with redis.Redis.from_url(settings.url) as client:
        client.lpush(key.replace("default", settings.namespace), b"garbage", body)
    with consuming(settings) as log:
        wait_until(lambda: texts(log, json.loads(body)["conversation"]))
    assert depth(settings, "dead") == 1 and depth(settings, "events") == 0


def test_a_large_message_arrives_whole(settings):
    text = "A long tool result, 注文 \ud83d. " * 200_000
    with Publisher(settings.broker_url, namespace=settings.namespace) as publisher:
        publisher.conversation("c").append(user(text))
    with consuming(settings) as log:
        assert wait_until(lambda: texts(log)) == [text]


def test_nothing_is_acked_while_the_store_is_down(settings, tmp_path):
    with (
        RedisServer(tmp_path, "--appendonly", "yes", "--appendfsync", "always") as store,
        consuming(settings, url=store.url) as log,
    ):
        send(settings, event(1))
        wait_until(lambda: texts(log))
        store.kill()
        send(settings, event(2), event(3))
        wait_until(lambda: depth(settings, "events") >= 2)
        store.start()
        wait_until(lambda: len(logged(log)) == 3)
        assert texts(log) == ["w 1", "w 2", "w 3"]


@on_redis
def test_publisher_and_consumer_ride_out_a_broker_outage(settings, tmp_path, monkeypatch):
    monkeypatch.setenv("PRECOMPACT_BUFFER_MB", "0.01")
    with (
        RedisServer(tmp_path, "--appendonly", "yes", "--appendfsync", "always") as broker,
        consuming(settings, broker_url=broker.url, gap_seconds=12) as log,
        Publisher(broker.url, namespace=settings.namespace) as publisher,
    ):
        chat = publisher.conversation("c")
        assert chat.append(user("1"))
        broker.kill()
        assert not chat.append(user("2")) and not chat.append(user("3"))
        with pytest.raises(BufferFull):
            chat.append(user("x" * 20_000))
        with pytest.raises(UndeliveredEvents, match="2 event"):
            publisher.close(0)
        broker.start()
        chat.append(user("4"))
        wait_until(lambda: len(logged(log)) >= 4)
        assert texts(log) == ["1", "2", "3", "4"]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_refused_call_and_a_fork_leave_no_gap(settings):
    with Publisher(settings.broker_url, namespace=settings.namespace) as publisher:
        chat = publisher.conversation("c")
        chat.append(user("1"))
        for refused in (lambda: chat.pin(" "), lambda: chat.append("text"), lambda: chat.handoff("")):
            with pytest.raises(MalformedMessage):
                refused()
        if not (child := os.fork()):
            try:
                chat.append(user("child"))
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        publisher.conversation("c").append(user("2"))
    with consuming(settings) as log:
        wait_until(lambda: len(logged(log)) == 3)
        assert texts(log) == ["1", "child", "2"]


@on_redis
def test_the_publisher_loads_neither_celery_nor_the_tokenizer(settings):
    program = (
        "import sys; from precompact.publisher import Publisher\n"
        f"Publisher({settings.url!r}, namespace={settings.namespace!r}).conversation('c').pin('x')\n"
        "print(*{'celery', 'tiktoken', 'openai'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program]).strip() == b""
    assert depth(settings, "events") == 1


@pytest.mark.parametrize("scheme", ["redis", "amqp"])
def test_an_unreachable_broker_is_a_typed_error_without_the_password(scheme):
    with pytest.raises(BrokerUnavailable, match=r"127\.0\.0\.1") as caught:
        Publisher(f"{scheme}://user:hunter2@127.0.0.1:{free_port()}/0")
    assert "hunter2" not in str(caught.value)


def test_wake_ups_do_not_pile_up(settings):
    for _ in range(2):
        waker = Waker(settings)
        for _ in range(MOST_WAITING):
            waker.wake("c")
        wait_until(lambda: depth(settings, "wakeups") >= MOST_WAITING)
        waker.close()
    assert depth(settings, "wakeups") == MOST_WAITING


def test_the_published_schema_and_examples_are_true():
    assert CliRunner().invoke(main, ["events", "schema"]).output == (DOCS / "event.schema.json").read_text()
    examples = re.findall(r'^\s*(\{"version".*\})$', (DOCS / "events.md").read_text(), re.MULTILINE)
    assert {parse_event(example.encode()).type for example in examples} >= {"setup", "turn", "pin", "handoff"}
