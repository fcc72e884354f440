"""A publisher's numbering of events, and its buffer for outages."""

import atexit
import json
import os
import secrets
import threading
import time
from collections import OrderedDict, deque
from typing import Any

from precompact_policies.errors import BrokerUnavailable, BufferFull, LimitExceeded, UndeliveredEvents
from precompact_worker.ingest.outlet import Outlet
from precompact_worker.ingest.schema import VERSION, check_size, checked_event
from precompact_worker.logs import logger

_REMEMBERED = 100_000  # Conversations. One that is forgotten goes on under a new writer's name.
_RETRY_SECONDS = 0.25
_EXIT_SECONDS = 2.0


class Outbox:
    """Numbers one process's events. While some are buffered, only its retrying thread uses the outlet."""

    def __init__(self, outlet: Outlet, capacity: float) -> None:
        self.outlet, self._capacity = outlet, capacity
        self._writers: OrderedDict[str, tuple[str, int]] = OrderedDict()
        self._buffer: deque[bytes] = deque()
        self._buffered_bytes, self._cause = 0, ""
        self._changed = threading.Condition()

    def send(self, conversation: str, fields: dict[str, Any]) -> bool:
        with self._changed:
            writer, counter = self._writers.get(conversation) or (secrets.token_hex(8), 0)
            fields.update(conversation=conversation, writer=writer, counter=counter + 1)
            fields.update(version=VERSION, time=round(time.time(), 3))
            checked_event(fields)
            body = json.dumps(fields, ensure_ascii=False).encode(errors="backslashreplace")
            check_size(body)
            sent = not self._buffer and self._try(body)
            if not sent:
                self._keep(body)
            self._writers[conversation] = (writer, counter + 1)
            self._writers.move_to_end(conversation)
            if len(self._writers) > _REMEMBERED:
                self._writers.popitem(last=False)
            return sent

    def close(self, timeout: float) -> None:
        with self._changed:
            if not self._changed.wait_for(lambda: not self._buffer, timeout):
                raise UndeliveredEvents(f"{len(self._buffer)} event(s) are not sent: {self._cause}")
            self.outlet.close()

    def _close_at_exit(self, process: int) -> None:
        if process == os.getpid():  # A forked child leaves the buffer to its parent.
            self.close(_EXIT_SECONDS)

    def _try(self, body: bytes) -> bool:
        try:
            self.outlet.send(body)
        except BrokerUnavailable as error:
            self._cause = str(error)
            return False
        return True

    def _keep(self, body: bytes) -> None:
        # The first is kept whatever its size: the broker may have it, so its counter is spent.
        if self._buffer and self._buffered_bytes + len(body) > self._capacity:
            raise BufferFull(f"the outage buffer is full ({self._cause}); the event was not taken")
        self._buffer.append(body)
        self._buffered_bytes += len(body)
        if len(self._buffer) == 1:
            logger.warning("broker_unavailable", cause=self._cause)
            atexit.register(self._close_at_exit, os.getpid())
            threading.Thread(target=self._keep_retrying, name="precompact-publisher", daemon=True).start()

    def _keep_retrying(self) -> None:
        while True:
            try:
                while not self._try(self._buffer[0]):
                    time.sleep(_RETRY_SECONDS)
            except LimitExceeded as error:  # Workers will record it as a gap.
                logger.error("event_lost", cause=str(error))
            with self._changed:
                self._buffered_bytes -= len(self._buffer.popleft())
                if not self._buffer:
                    atexit.unregister(self._close_at_exit)
                    self._changed.notify_all()
                    return
