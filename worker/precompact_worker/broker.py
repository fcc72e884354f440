"""Where wake-ups and events travel, as both kombu and Celery need to know it."""

import contextlib
import hashlib
import ssl
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import parse_qsl, quote, urlsplit

from kombu import Connection, Exchange, Queue
from kombu.exceptions import OperationalError

from precompact_policies.errors import BrokerUnavailable, ConfigurationError, StoreUnavailable
from precompact_store.names import key_prefix, to_bytes
from precompact_store.urls import RedisAddress, is_embedded, parse_redis_url, public_url
from precompact_worker.redis_transport import RedisTransport
from precompact_worker.settings import Settings

WAKE_TASK = "precompact.refresh"
QueueName = Literal["wakeups", "events", "dead"]
_LEAST_TIMEOUT = 5.0
_LONGEST_AMQP_NAMESPACE = 200  # A queue's name may have 255 bytes.
_AMQP_TLS_FILES = {"ssl_ca_certs": "ca_certs", "ssl_certfile": "certfile", "ssl_keyfile": "keyfile"}


@dataclass(frozen=True, slots=True)
class Broker:
    url: str = field(repr=False)
    options: dict[str, Any] = field(repr=False)
    ssl: dict[str, Any] | None
    timeout: float
    prefix: str = ""  # Of this namespace's queues and exchanges. On Redis, the keys have one instead.
    redis: RedisAddress | None = None

    def queue(self, name: QueueName) -> Queue:
        """A durable queue, bound to a direct exchange. Both, and the routing key, have one name."""
        full_name = self.prefix + name
        return Queue(full_name, Exchange(full_name), routing_key=full_name)

    @contextlib.contextmanager
    def connected(self, redelivery: float | None = None) -> Iterator[Connection]:
        """Unacked messages go back at its end, or about `redelivery` seconds after it falls silent."""
        connection = self._connection(redelivery)
        try:
            connection.ensure_connection(max_retries=0, reraise_as_library_errors=False)
            yield connection
        finally:
            try:
                connection.release()
            except Exception:  # Each transport has errors of its own.
                connection.collect()

    @contextlib.contextmanager
    def typed_errors(self) -> Iterator[None]:
        kinds = self._connection(None)
        try:
            yield
        except StoreUnavailable as error:  # From the Redis client, which the store shares.
            raise BrokerUnavailable(f"The broker cannot be used. {error}") from None
        except (OSError, OperationalError, *kinds.connection_errors, *kinds.channel_errors) as error:
            cause = str(error).rstrip(".") or type(error).__name__
            raise BrokerUnavailable(
                f"The broker at {public_url(self.url)} is unavailable: {cause}."
            ) from None

    def depths(self) -> dict[QueueName, int]:
        """How many messages each queue holds. Queues that are missing are made."""
        names: tuple[QueueName, ...] = ("wakeups", "events", "dead")
        with self.typed_errors(), self.connected() as connection:
            return {name: declared_depth(self.queue(name), connection) for name in names}

    def _connection(self, redelivery: float | None) -> Connection:
        if self.redis:
            place = {"address": self.redis, "prefix": self.options["global_keyprefix"]}
            options = {**place, "timeout": self.timeout, "redelivery": redelivery, "max_retries": 0}
            return Connection(transport=RedisTransport, transport_options=options)
        timeouts = {"read_timeout": self.timeout, "write_timeout": self.timeout}
        return Connection(
            self.url,
            transport_options={**self.options, **timeouts, "confirm_publish": True, "max_retries": 0},
            ssl=self.ssl or False,
            connect_timeout=self.timeout,
            heartbeat=max(2, round(redelivery)) if redelivery else 0,
        )


def declared_depth(queue: Queue, connection: Connection) -> int:
    bound = queue(connection.default_channel)
    bound.declare()
    return int(bound.queue_declare().message_count)


def broker_of(settings: Settings) -> Broker:
    url = settings.broker_url or settings.url
    if url is None or is_embedded(url):
        raise ConfigurationError("this needs a broker, such as Redis: set PRECOMPACT_URL or pass its URL")
    timeout = max(settings.store_timeout, _LEAST_TIMEOUT)
    if url.lower().startswith(("amqp://", "amqps://")):
        return _amqp_broker(url, settings.namespace, timeout)
    return _redis_broker(parse_redis_url(url), settings.namespace, timeout)


def _amqp_broker(url: str, namespace: str, timeout: float) -> Broker:
    url, _, query = url.partition("?")
    try:
        parts = urlsplit(url)
        is_sound = bool(parts.hostname) and parts.port != 0 and "@" not in parts.path + parts.fragment
    except ValueError:
        is_sound = False
    if not is_sound or "@" in query:
        raise ConfigurationError("The broker's URL has no valid host and port. Percent-encode its password.")
    options, secure = dict(parse_qsl(query)), parts.scheme == "amqps"
    if not options.keys() <= (_AMQP_TLS_FILES.keys() if secure else set()):
        raise ConfigurationError(f"Only amqps:// takes options, and only {', '.join(_AMQP_TLS_FILES)}.")
    # Left to itself, kombu would accept any certificate.
    tls = {"cert_reqs": ssl.CERT_REQUIRED, "server_hostname": parts.hostname}
    tls.update((_AMQP_TLS_FILES[name], file) for name, file in options.items())
    name = quote(to_bytes(namespace), safe="")
    if len(name) > _LONGEST_AMQP_NAMESPACE:
        name = hashlib.sha256(name.encode()).hexdigest()
    return Broker(parts.geturl(), {}, tls if secure else None, timeout, f"precompact.{name}.")


def _redis_broker(address: RedisAddress, namespace: str, timeout: float) -> Broker:
    timeouts = {"socket_timeout": timeout, "socket_connect_timeout": timeout}  # kombu sets none.
    options: dict[str, Any] = {
        **timeouts,
        "global_keyprefix": f"{key_prefix(namespace)}broker:",
        "priority_steps": [0],
        "ack_emulation": False,  # A wake-up may be lost.
    }
    tls = None
    if address.tls:
        required = address.tls["ssl_cert_reqs"] == "required"
        tls = {**address.tls, "ssl_cert_reqs": ssl.CERT_REQUIRED if required else ssl.CERT_NONE}
    if address.service:
        options["master_name"] = address.service
        options["sentinel_kwargs"] = {
            **timeouts,
            **({**tls, "ssl": True} if tls else {}),
            "username": address.sentinel_username,
            "password": address.sentinel_password,
        }
    user, password = (quote(part or "", safe="") for part in (address.username, address.password))
    login = f"{user}:{password}@" if user or password else ""
    scheme = "sentinel" if address.service else "rediss" if address.tls else "redis"
    hosts = (f"[{host}]:{port}" if ":" in host else f"{host}:{port}" for host, port in address.hosts)
    url = ";".join(f"{scheme}://{login}{host}/{address.db}" for host in hosts)
    return Broker(url, options, tls, timeout, redis=address)
