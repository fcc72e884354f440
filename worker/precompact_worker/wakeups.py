"""Sends wake-ups in Celery's message format, without loading Celery or making the agent wait.

A wake-up names no conversation: the worker takes the most urgent one from the store. A lost one
costs at most the time until the next sweep.
"""

import threading
import uuid

from kombu import Connection, Exchange, Queue

from precompact_worker.broker import WAKE_TASK, Broker, broker_of
from precompact_worker.logs import logger
from precompact_worker.settings import Settings

_MOST_OWED = 1_000
_PAUSE_AFTER_FAILURE = 1.0


def connection_to(broker: Broker) -> Connection:
    options = {**broker.options, "max_retries": 0}
    return Connection(broker.url, transport_options=options, ssl=broker.ssl or False, connect_timeout=5)


def wake_queue(broker: Broker) -> Queue:
    return Queue(broker.wake_queue, Exchange(broker.wake_queue), routing_key=broker.wake_queue)


class Waker:
    def __init__(self, settings: Settings) -> None:
        self._broker = broker_of(settings)
        self._owed = 0
        self._closed = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._keep_sending, name="precompact-waker", daemon=True)
        self._thread.start()

    def wake(self, conversation: str) -> None:
        with self._changed:
            self._owed = min(self._owed + 1, _MOST_OWED)
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join(_PAUSE_AFTER_FAILURE)

    def _take(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._owed or self._closed)
            owed, self._owed = self._owed, max(0, self._owed - 1)
            return owed > 0

    def _keep_sending(self) -> None:
        queue = wake_queue(self._broker)
        while not self._closed:
            try:
                with connection_to(self._broker) as connection:
                    producer = None
                    while self._take():
                        producer = producer or connection.Producer(exchange=queue.exchange, serializer="json")
                        headers = {"lang": "py", "task": WAKE_TASK, "id": uuid.uuid4().hex}
                        producer.publish(
                            [[], {}, {}], routing_key=queue.routing_key, headers=headers, declare=[queue]
                        )
            except Exception as error:  # Each transport has errors of its own.
                logger.warning("wakeup_lost", error=type(error).__name__)
                with self._changed:
                    self._changed.wait_for(lambda: self._closed, _PAUSE_AFTER_FAILURE)
                    self._owed = 0
