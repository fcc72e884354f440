"""Sends wake-ups in Celery's message format, without loading Celery or making the agent wait.

A wake-up names no conversation: the worker takes the most urgent one from the store. A lost one
costs at most the time until the next sweep.
"""

import threading
import uuid

from kombu import Connection

from precompact_worker.broker import WAKE_TASK, broker_of, declared_depth
from precompact_worker.logs import logger
from precompact_worker.settings import Settings

MOST_WAITING = 1_000  # In this process, and about as many on the queue.
_SENT_BETWEEN_LOOKS = 32
_PAUSE_AFTER_FAILURE = 1.0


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
            self._owed = min(self._owed + 1, MOST_WAITING)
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
        while self._take():
            try:
                with self._broker.connected() as connection:
                    self._send_all(connection)
            except Exception as error:  # Each transport has errors of its own.
                logger.warning("wakeup_lost", error=type(error).__name__)
                with self._changed:
                    self._changed.wait_for(lambda: self._closed, _PAUSE_AFTER_FAILURE)
                    self._owed = 0

    def _send_all(self, connection: Connection) -> None:
        queue, producer, room = self._broker.queue("wakeups"), connection.Producer(serializer="json"), 0
        while True:
            if room <= 0:  # With no worker running, the queue must not grow without end.
                room = min(_SENT_BETWEEN_LOOKS, MOST_WAITING - declared_depth(queue, connection))
            if room > 0:
                headers = {"lang": "py", "task": WAKE_TASK, "id": uuid.uuid4().hex}
                producer.publish([[], {}, {}], routing_key=queue.name, headers=headers, delivery_mode=1)
                room -= 1
            if not self._take():
                return
