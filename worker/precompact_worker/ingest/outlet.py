"""Puts messages on a durable queue."""

import contextlib
from collections.abc import Mapping

from amqp.exceptions import MessageNacked, PreconditionFailed
from kombu import Producer

from precompact_policies.errors import BrokerUnavailable, LimitExceeded
from precompact_worker.broker import Broker, QueueName


class Outlet:
    """For one thread at a time. It connects when it has to."""

    def __init__(self, broker: Broker, name: QueueName) -> None:
        self._broker, self._queue = broker, broker.queue(name)
        self._connection = contextlib.ExitStack()
        self._producer: Producer | None = None

    def open(self) -> Producer:
        """Declares the queue, so that nothing is lost while no worker has ever run."""
        if self._producer is None:
            with self._broker.typed_errors(), contextlib.ExitStack() as attempt:
                connection = attempt.enter_context(self._broker.connected())
                self._queue(connection.default_channel).declare()
                self._producer = connection.Producer(exchange=self._queue.exchange)
                self._connection = attempt.pop_all()
        return self._producer

    def send(self, body: bytes, headers: Mapping[str, str] | None = None) -> None:
        """Returns once the broker has the message. After `BrokerUnavailable`, it may or may not have it."""
        if self._producer is not None:
            with contextlib.suppress(BrokerUnavailable):  # The broker may have restarted since.
                return self._send(body, headers)
        return self._send(body, headers)

    def close(self) -> None:
        self._producer = None
        self._connection.close()

    def _send(self, body: bytes, headers: Mapping[str, str] | None) -> None:
        producer, timeout = self.open(), self._broker.timeout
        try:
            producer.publish(
                body,
                routing_key=self._queue.routing_key,
                headers=dict(headers or {}),
                content_type="application/json",
                content_encoding="binary",  # So that no client turns the bytes into text on the way.
                delivery_mode="persistent",
                timeout=timeout,
                confirm_timeout=timeout,
            )
        except BaseException as error:
            self.close()
            if isinstance(error, PreconditionFailed):
                raise LimitExceeded("the event is larger than RabbitMQ's max_message_size") from None
            if isinstance(error, MessageNacked):
                raise BrokerUnavailable("The broker refused the message.") from None
            with self._broker.typed_errors():
                raise
