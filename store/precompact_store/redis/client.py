"""Commands and scripts over pooled redis-py connections.

redis-py's own client costs more a command than the round trip does, so only its connections are used.
"""

import re
from functools import cache
from hashlib import sha1
from importlib.resources import files
from typing import Any

import redis
from hiredis import pack_command
from redis.exceptions import NoScriptError, ReadOnlyError

from precompact_policies.errors import StoreUnavailable
from precompact_store.forks import after_fork
from precompact_store.pool import Pool
from precompact_store.urls import RedisAddress

CONNECTIONS = 32

Argument = bytes | str | int | float


class Client:
    def __init__(self, address: RedisAddress, timeout: float) -> None:
        self._address = address
        self._timeout = timeout
        self._sentinels = address.hosts
        self._pool: Pool[Any] = Pool(CONNECTIONS, timeout, lambda connection: connection.disconnect())
        after_fork(self._pool, Pool.reset)

    def call(self, *command: Argument, wait: float = 0) -> Any:
        """Runs a command, which may block on the server for `wait` seconds."""
        return self._send(command, wait)

    def run(self, script: str, prefix: bytes, *arguments: Argument) -> Any:
        # As a key, the prefix makes the server refuse a fenced-out user before the script starts.
        digest, source = _script(script)
        try:
            return self._send((b"EVALSHA", digest, b"1", prefix, *arguments))
        except NoScriptError:
            return self._send((b"EVAL", source, b"1", prefix, *arguments))

    def close(self) -> None:
        self._pool.close_idle()

    def _send(self, command: tuple[Argument, ...], wait: float = 0) -> Any:
        request = (pack_command(command),)  # type: ignore[arg-type]  # Its stub allows one argument only.
        pool = self._pool
        connection = pool.take()
        try:
            if connection is not None:
                try:
                    return self._exchange(connection, request, wait)
                except (redis.ConnectionError, ReadOnlyError):
                    # Left over from before a restart or failover, as the other idle ones will be.
                    connection.disconnect()
                    connection = None
                    pool.close_idle()
            connection = self._connect()
            return self._exchange(connection, request, wait)
        except BaseException as error:
            refused = isinstance(error, redis.ResponseError) and not isinstance(error, ReadOnlyError)
            if refused:
                pool.outage = None
            elif connection is not None:  # A reply may still be on its way.
                connection.disconnect()
                connection = None
            if isinstance(error, NoScriptError) or not isinstance(error, redis.RedisError | OSError):
                raise
            message = self._describe(error)
            if not refused:
                pool.outage = message
                pool.close_idle()
            raise StoreUnavailable(message) from None
        finally:
            pool.give(connection)

    def _exchange(self, connection: Any, request: tuple[bytes], wait: float) -> Any:
        connection.send_packed_command(request, False)
        reply = connection.read_response(timeout=self._timeout + wait) if wait else connection.read_response()
        self._pool.outage = None
        return reply

    def _connect(self) -> Any:
        address = self._address
        host = self._find_master(address.service) if address.service else address.hosts[0]
        return self._open(host, self._timeout, address.username, address.password, address.db)

    def _find_master(self, service: str) -> tuple[str, int]:
        address, sentinels = self._address, self._sentinels
        share = self._timeout / len(sentinels)
        cause = "none knows the service"
        for number, host in enumerate(sentinels):
            try:
                sentinel = self._open(host, share, address.sentinel_username, address.sentinel_password)
                try:
                    sentinel.send_command("SENTINEL", "GET-MASTER-ADDR-BY-NAME", service)
                    master = sentinel.read_response()
                finally:
                    sentinel.disconnect()
            except redis.RedisError as error:
                cause = str(error)
                continue
            if master:
                self._sentinels = sentinels[number:] + sentinels[:number]
                return master[0].decode(), int(master[1])
        raise redis.ConnectionError(f"No sentinel named a master: {cause}")

    def _open(
        self, host: tuple[str, int], timeout: float, username: str | None, password: str | None, db: int = 0
    ) -> Any:
        tls = self._address.tls
        kind: Any = redis.Connection if tls is None else redis.SSLConnection
        connection = kind(
            host=host[0],
            port=host[1],
            db=db,
            username=username,
            password=password,
            socket_timeout=timeout,
            socket_connect_timeout=timeout,
            socket_keepalive=True,
            protocol=2,
            driver_info=None,
            **(tls or {}),
        )
        connection.connect()
        return connection

    def _describe(self, error: Exception) -> str:
        # The server's answer to an unknown command quotes its arguments.
        cause = re.split(r", with args| script: ", str(error))[0].rstrip(".")
        if isinstance(error, redis.AuthenticationError):
            cause = f"authentication failed ({cause})"
        return f"Redis at {self._address!r} is unavailable: {cause}."


@cache
def _script(name: str) -> tuple[bytes, bytes]:
    """A script's digest and source, with the helpers that it includes."""
    folder = files(__package__) / "lua"
    source = re.sub(
        rb"(?m)^--include (\w+)",
        lambda line: (folder / "helpers" / f"{line[1].decode()}.lua").read_bytes(),
        (folder / f"{name}.lua").read_bytes(),
    )
    return sha1(source, usedforsecurity=False).hexdigest().encode(), source
