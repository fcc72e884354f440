"""Broker events for tests, and the brokers to send them on."""

import contextlib
import json
import os

import pytest

from precompact_policies.events import Turn
from precompact_worker.broker import broker_of
from precompact_worker.ingest.outlet import Outlet
from precompact_worker.settings import Settings


def event(counter, type="turn", conversation="c", writer="w", **fields):
    if type == "turn":
        fields.setdefault("message", {"role": "user", "content": f"{writer} {counter}"})
    identity = {"conversation": conversation, "writer": writer, "counter": counter}
    return json.dumps({"version": 1, "type": type, **identity, **fields}).encode()


def logged(log, conversation="c"):
    return [stored.event for stored in log.read(conversation, 1, log.head(conversation).position)]


def texts(log, conversation="c"):
    return [event.message["content"] for event in logged(log, conversation) if isinstance(event, Turn)]


def send(settings, *bodies):
    with contextlib.closing(Outlet(broker_of(settings), "events")) as outlet:
        for body in bodies:
            outlet.send(body)


@contextlib.contextmanager
def rabbitmq(namespace):
    """Its URL. The namespace's queues and exchanges are deleted afterwards."""
    url = os.environ.get("RABBITMQ_URL") or pytest.skip("RABBITMQ_URL is not set")
    broker = broker_of(Settings(broker_url=url, namespace=namespace))
    try:
        yield url
    finally:
        with broker.connected() as connection:
            for name in ("wakeups", "events", "dead"):
                queue = broker.queue(name)(connection.default_channel)
                queue.delete()
                queue.exchange.delete()
