"""Each worker's consumer of events. It acks one only once the store, or the dead-letter queue, has it."""

import contextlib
import functools
import threading
import time
from collections import deque
from collections.abc import Callable

from kombu import Connection, Message

from precompact_policies.errors import PrecompactError
from precompact_store.log import Log
from precompact_worker.broker import Broker
from precompact_worker.ingest.dead_letters import body_of, bury
from precompact_worker.ingest.ordering import Sequencer
from precompact_worker.ingest.outlet import Outlet
from precompact_worker.logs import logger
from precompact_worker.settings import Settings

_REDELIVERIES_PER_GAP = 6  # What a dead worker held must be back well before it is given up on.
_PREFETCH = 16
_POLL_SECONDS = 0.25
_PAUSE_AFTER_FAILURE = 0.5


class EventConsumer:
    def __init__(self, broker: Broker, log: Log, settings: Settings, wake: Callable[[], None]) -> None:
        self._broker, self._log, self._settings = broker, log, settings
        self._dead = Outlet(broker, "dead")
        self._sequencer = Sequencer(log, settings.gap_seconds, functools.partial(bury, self._dead), wake)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._keep_consuming, name="precompact-events", daemon=True)
        self._trouble = ""

    def start(self) -> None:
        self._thread.start()

    def refuse_work(self) -> None:
        self._stopping.set()

    def stop(self, wait: float) -> None:
        self.refuse_work()
        if self._thread.is_alive():
            self._thread.join(wait)

    def _keep_consuming(self) -> None:
        redelivery = self._settings.gap_seconds / _REDELIVERIES_PER_GAP
        while not self._stopping.is_set():
            try:
                self._log.backend.ping()  # Take no event that cannot be stored.
                with self._broker.connected(redelivery) as connection, contextlib.closing(self._dead):
                    self._consume(connection)
            except Exception as error:  # Each transport has errors of its own.
                trouble = str(error) if isinstance(error, PrecompactError) else type(error).__name__
                if trouble != self._trouble:
                    logger.warning("events_paused", cause=trouble)
                self._trouble = trouble
                self._stopping.wait(_PAUSE_AFTER_FAILURE)

    def _consume(self, connection: Connection) -> None:
        delivered: deque[Message] = deque()
        connection.Consumer(
            [self._broker.queue("events")],
            on_message=delivered.append,  # kombu then decodes nothing.
            on_decode_error=lambda message, _: delivered.append(message),
            prefetch_count=_PREFETCH,
        ).consume()
        began = swept = time.monotonic()
        while not self._stopping.is_set():
            with contextlib.suppress(TimeoutError):
                connection.drain_events(timeout=_POLL_SECONDS)
            while delivered:
                message = delivered.popleft()
                self._sequencer.receive(body_of(message))
                message.ack()
            connection.heartbeat_check()
            if (now := time.monotonic()) - swept >= self._settings.sweep_seconds:
                self._sequencer.sweep(listened=now - began)
                swept, self._trouble = time.monotonic(), ""
        self._sequencer.flush_tally()
