"""A kombu transport for Redis lists that carry data. It reads and writes what kombu's own does.

kombu's own pops an item and only then notes it as unacked, so a worker killed in between loses it, as
it loses any item that is not in its envelope. This one takes and notes in one step, and passes on a
bare item as a message's body.
"""

import base64
import contextlib
import json
import uuid
from collections.abc import Callable
from importlib.resources import files
from queue import Empty
from typing import Any

from kombu.transport import virtual

from precompact_policies.errors import StoreUnavailable
from precompact_store.redis.client import Client

_TAKE, _SETTLE = ((files(__package__) / name).read_bytes() for name in ("take.lua", "settle.lua"))
_OPERATOR_REDELIVERY = 300.0  # Seconds, for a command that looks through a queue.


class _Channel(virtual.Channel):  # type: ignore[misc]
    do_restore = False  # See `close`. kombu would write what it cannot put back to a temporary file.

    def __init__(self, connection: Any, **kwargs: Any) -> None:
        super().__init__(connection, **kwargs)
        options = connection.client.transport_options
        self._prefix, self._redelivery = options["prefix"], options["redelivery"] or _OPERATOR_REDELIVERY
        self._redis = Client(options["address"], options["timeout"])
        self._unacked: dict[str, str] = {}  # Each tag's queue, in order of delivery.

    def queue_bind(self, queue: str, exchange: str, routing_key: str, *args: Any, **kwargs: Any) -> None:
        super().queue_bind(queue, exchange, routing_key, *args, **kwargs)
        # Where producers on kombu's own transport look the exchange up.
        self._redis.call(
            "SADD", f"{self._prefix}_kombu.binding.{exchange}", f"{routing_key}\6\26\6\26{queue}"
        )

    def drain_events(self, timeout: float, callback: Callable[..., None]) -> None:
        [queue] = self._active_queues
        try:
            self._get_and_deliver(queue, callback)
        except Empty:
            key = self._prefix + queue  # Moving the first item onto itself waits for one, and takes none.
            self._redis.call("BLMOVE", key, key, "RIGHT", "RIGHT", timeout, wait=timeout)
            self._get_and_deliver(queue, callback)

    def basic_ack(self, delivery_tag: str, multiple: bool = False) -> None:
        self.basic_reject(delivery_tag)

    def basic_reject(self, delivery_tag: str, requeue: bool = False) -> None:
        keys = self._keys(self._unacked.pop(delivery_tag))
        self._redis.call("EVAL", _SETTLE, len(keys), *keys, delivery_tag, int(requeue))
        self.qos.ack(delivery_tag)

    def close(self) -> None:
        with contextlib.suppress(StoreUnavailable):  # Then they come back at their deadlines.
            for tag in reversed(list(self._unacked)):
                self.basic_reject(tag, requeue=True)
        self._redis.close()
        super().close()

    def _put(self, queue: str, message: dict[str, Any], **_: Any) -> None:
        self._redis.call("LPUSH", self._prefix + queue, json.dumps(message))

    def _get(self, queue: str, timeout: float | None = None) -> dict[str, Any]:
        tag, keys = uuid.uuid4().hex, self._keys(queue)
        item = self._redis.call("EVAL", _TAKE, len(keys), *keys, tag, self._redelivery)
        if item is None:
            raise Empty
        self._unacked[tag] = queue
        body, headers = _unwrapped(item)
        return {"body": body, "headers": headers, "properties": {"delivery_tag": tag}}

    def _size(self, queue: str) -> int:
        waiting, unacked, _ = self._keys(queue)
        return int(self._redis.call("LLEN", waiting) + self._redis.call("HLEN", unacked))

    def _keys(self, queue: str) -> tuple[str, str, str]:
        key = self._prefix + queue
        return key, f"{key}:unacked", f"{key}:deadlines"


class RedisTransport(virtual.Transport):  # type: ignore[misc]
    Channel = _Channel
    driver_type = driver_name = "precompact-redis"
    polling_interval = None  # The channel blocks instead.


def _unwrapped(item: bytes) -> tuple[bytes, dict[str, Any]]:
    try:
        envelope = json.loads(item)
        body, is_encoded = envelope["body"], envelope["properties"].get("body_encoding") == "base64"
        return base64.b64decode(body) if is_encoded else body.encode(), dict(envelope.get("headers") or {})
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        return item, {}
