"""Where wake-ups travel, as both kombu and Celery need to know it."""

import hashlib
import ssl
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from precompact_policies.errors import ConfigurationError
from precompact_store.urls import RedisAddress, is_embedded, parse_redis_url
from precompact_worker.settings import Settings

WAKE_TASK = "precompact.refresh"


@dataclass(frozen=True, slots=True)
class Broker:
    url: str = field(repr=False)
    options: dict[str, Any] = field(repr=False)
    ssl: dict[str, Any] | None
    prefix: str  # Of this namespace's queues and exchanges.

    @property
    def wake_queue(self) -> str:
        return f"{self.prefix}.wakeups"


def broker_of(settings: Settings) -> Broker:
    url = settings.broker_url or settings.url
    if url is None or is_embedded(url):
        raise ConfigurationError(
            "workers in their own processes need Redis: set PRECOMPACT_URL or pass --url"
        )
    prefix = (
        f"precompact.{hashlib.sha256(settings.namespace.encode(errors='surrogatepass')).hexdigest()[:12]}"
    )
    if url.lower().startswith(("amqp://", "amqps://")):
        return Broker(url, {"confirm_publish": True}, None, prefix)
    return _redis_broker(parse_redis_url(url), settings, prefix)


def _redis_broker(address: RedisAddress, settings: Settings, prefix: str) -> Broker:
    # kombu sets no timeout of its own.
    timeout = max(settings.store_timeout, 5.0)
    options: dict[str, Any] = {"socket_timeout": timeout, "socket_connect_timeout": timeout}
    login = (
        f"{quote(address.username or '', safe='')}:{quote(address.password, safe='')}@"
        if address.password
        else ""
    )
    scheme = "sentinel" if address.service else "rediss" if address.tls else "redis"
    hosts = (f"[{host}]:{port}" if ":" in host else f"{host}:{port}" for host, port in address.hosts)
    if address.service:
        options["master_name"] = address.service
        options["sentinel_kwargs"] = {
            "username": address.sentinel_username,
            "password": address.sentinel_password,
        }
    tls = None
    if address.tls:
        required = address.tls["ssl_cert_reqs"] == "required"
        tls = {**address.tls, "ssl_cert_reqs": ssl.CERT_REQUIRED if required else ssl.CERT_NONE}
    return Broker(";".join(f"{scheme}://{login}{host}/{address.db}" for host in hosts), options, tls, prefix)
