"""The Redis backend. Each script in `lua/` states its arguments and its reply."""

import re
import secrets
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from precompact_policies.errors import StoreUnavailable
from precompact_policies.events import Cursor
from precompact_store.backend import (
    FEED_LENGTH,
    FEED_PAGE,
    FORMAT_VERSION,
    MAX_MISSED,
    Backlog,
    Demand,
    Lease,
    Listing,
    Outgoing,
    Record,
    Slot,
    Stall,
    Synced,
)
from precompact_store.names import key_prefix, to_bytes, to_text
from precompact_store.redis.client import Argument, Client
from precompact_store.refusals import bad_bookmark, check_format, off_the_log
from precompact_store.urls import RedisAddress

NO_DEMAND = Demand()


class RedisBackend:
    def __init__(self, address: RedisAddress, namespace: str, timeout: float) -> None:
        self._client = Client(address, timeout)
        self._listener = Client(address, timeout)  # Readers of the feed hold a connection for long.
        self._prefix = key_prefix(namespace).encode()

    def sync(
        self,
        conversation: str,
        cursor: Cursor | None,
        events: Sequence[Outgoing] = (),
        demand: Demand | None = None,
        watch: Sequence[str] = (),
    ) -> Synced:
        slots = _slot_fields(*watch)
        if cursor is not None and not events and demand is None:  # Usually no news, and so no script.
            head = self._key(b"head:", conversation)
            position, hash_, *versions = self._client.call("HMGET", head, b"position", b"hash", *slots)
            if position and (int(position), hash_.decode()) == (cursor.position, cursor.hash):
                return Synced([], [], cursor, [int(version or 0) for version in versions], False)
        seen: tuple[Argument, ...] = (b"", b"") if cursor is None else (cursor.position, cursor.hash)
        arguments = [to_bytes(conversation), *seen, MAX_MISSED, len(slots), *slots]
        if events or demand is not None:
            demand = demand or NO_DEMAND
            mark = _optional(demand.mark)
            arguments += (FORMAT_VERSION, mark, int(demand.urgent), demand.lead, FEED_LENGTH)
        for event in events:
            arguments += (to_bytes(event.writer), event.counter, event.body, event.weight)
            arguments += (to_bytes(event.landmark), event.notice, len(event.payloads))
            for digest, data in event.payloads.items():
                arguments += (to_bytes(digest), data)
        reply = self._client.run("sync", self._prefix, *arguments)
        if isinstance(reply, bytes):
            raise off_the_log(conversation, deleted=reply == b"deleted")
        position, hash_, missed, versions, hashes, wake = reply
        last = Cursor(position, hash_.decode())
        placed: list[Cursor | None] = []
        for new in hashes:
            if new:
                last = Cursor(last.position + 1, new.decode())
            placed.append(last if new else None)
        return Synced(missed and _records(missed), placed, last, versions, wake == 1)

    def read(self, conversation: str, first: int, last: int) -> list[Record]:
        return _records(self._run("read", conversation, first, last))

    def pick(self, conversation: str, positions: Sequence[int]) -> list[Record]:
        return _records(self._run("pick", conversation, *positions))

    def landmarks(self, conversation: str, index: str, after: int = 0) -> list[Record]:
        return _records(self._run("landmarks", conversation, to_bytes(index), max(after, 0)))

    def counter(self, conversation: str, writer: str) -> int:
        return int(self._client.call("HGET", self._key(b"writers:", conversation), to_bytes(writer)) or 0)

    def payloads(self, conversation: str, digests: Sequence[str]) -> list[bytes | None]:
        key = self._key(b"payloads:", conversation)
        return self._client.call("HMGET", key, *map(to_bytes, digests)) if digests else []

    def get(self, conversation: str, name: str, version: int | None = None) -> Slot | None:
        if version is None:
            newest = self._run("newest", conversation, to_bytes(name))
            return Slot(*newest) if newest else None
        # Not by script, since Lua copies and hashes every string that passes through it.
        data = self._client.call("HGET", self._key(b"slots:", conversation), to_bytes(f"{version}:{name}"))
        return None if data is None else Slot(version, data)

    def put(
        self,
        conversation: str,
        name: str,
        data: bytes,
        *,
        expected: int,
        at: Cursor,
        lease: Lease | None = None,
        keep: int | None = None,
        tally: Mapping[str, float] | None = None,
    ) -> bool:
        slot = (to_bytes(name), data, expected, at.position, at.hash, _optional(keep))
        held = (b"", b"") if lease is None else (to_bytes(lease.conversation), lease.token)
        return bool(self._run("put", conversation, *slot, *held, *_pairs(tally or {})))

    def slots(self, conversation: str) -> dict[str, int]:
        fields = _mapping(self._client.call("HGETALL", self._key(b"head:", conversation)))
        return {name[2:]: int(version) for name, version in fields.items() if name.startswith("s:")}

    def park(self, conversation: str, writer: str, counter: int, body: bytes) -> None:
        self._run("park", conversation, to_bytes(writer), counter, body)

    def first_parked(self, conversation: str, writer: str, through: int) -> bytes | None:
        body: bytes | None = self._run("first_parked", conversation, to_bytes(writer), through)
        return body

    def unpark(self, conversation: str, writer: str, counter: int) -> None:
        self._run("unpark", conversation, to_bytes(writer), counter)

    def stalls(self) -> list[Stall]:
        return [
            Stall(to_text(conversation), to_text(writer), counter, float(waited))
            for conversation, writer, counter, waited in self._client.run("stalls", self._prefix)
        ]

    def claim(self, seconds: float, conversation: str | None = None) -> Lease | None:
        token = secrets.token_hex(8)
        only = () if conversation is None else (to_bytes(conversation),)
        reply = self._client.run("claim", self._prefix, token, seconds, *only)
        if reply is None:
            return None
        name, position, hash_, weight, waited = reply
        return Lease(to_text(name), token, Cursor(int(position), hash_.decode()), int(weight), float(waited))

    def renew(self, leases: Sequence[Lease], seconds: float) -> None:
        held = [part for lease in leases for part in (to_bytes(lease.conversation), lease.token.encode())]
        self._client.run("renew", self._prefix, seconds, *held)

    def release(self, lease: Lease, mark: int | None, *, again: bool = False) -> bool:
        return bool(self._run("release", lease.conversation, lease.token, _optional(mark), int(again)))

    def is_due(self, conversation: str) -> bool:
        return bool(self._client.call("HEXISTS", self._key(b"head:", conversation), "due"))

    def backlog(self) -> Backlog:
        waiting, leased, lag = self._client.run("backlog", self._prefix)
        return Backlog(waiting, leased, float(lag))

    def listing(self, conversation: str) -> Listing | None:
        reply = self._run("listing", conversation)
        return _listing(reply) if reply else None

    def conversations(self, offset: int = 0, limit: int = 100) -> list[Listing]:
        if limit <= 0:
            return []
        first = max(offset, 0)
        return list(map(_listing, self._client.run("conversations", self._prefix, first, first + limit - 1)))

    def delete(self, conversation: str, *, idle_since: float | None = None) -> bool:
        return bool(self._run("delete", conversation, _optional(idle_since)))

    def idle(self, since: float, limit: int = 100) -> list[str]:
        span = ("-inf", f"({since}", "LIMIT", 0, max(limit, 0))
        return list(map(to_text, self._client.call("ZRANGEBYSCORE", self._key(b"updated"), *span)))

    def tally(self, amounts: Mapping[str, float]) -> None:
        self._client.run("tally", self._prefix, *_pairs(amounts))

    def tallies(self) -> dict[str, float]:
        totals = _mapping(self._client.call("HGETALL", self._key(b"tallies")))
        return {name: float(amount) for name, amount in totals.items()}

    def hold(
        self, group: str, holder: str, seconds: float, *, limit: int | None = None, data: str = ""
    ) -> bool:
        return bool(self._run("hold", group, to_bytes(holder), seconds, _optional(limit), to_bytes(data)))

    def drop(self, group: str, holder: str) -> None:
        self._run("drop", group, to_bytes(holder))

    def holders(self, group: str) -> dict[str, str]:
        return {name: to_text(data) for name, data in _mapping(self._run("holders", group)).items()}

    def announce(self, notice: bytes) -> None:
        self._client.call("XADD", self._key(b"feed"), "MAXLEN", "~", FEED_LENGTH, "*", "notice", notice)

    def notices(self, after: str | None, wait: float) -> tuple[str, list[bytes]]:
        feed = self._key(b"feed")
        if after is None:
            newest = self._client.call("XREVRANGE", feed, "+", "-", "COUNT", 1)
            after = newest[0][0].decode() if newest else "0-0"
        elif not re.fullmatch(r"[0-9]{1,18}-[0-9]{1,18}", after):
            raise bad_bookmark()
        block = ("BLOCK", max(1, round(wait * 1000))) if wait > 0 else ()
        reply = self._listener.call(
            "XREAD", "COUNT", FEED_PAGE, *block, "STREAMS", feed, after, wait=max(wait, 0)
        )
        if not reply:
            return after, []
        entries = reply[0][1]
        return entries[-1][0].decode(), [fields[1] for _, fields in entries]

    def problems(self) -> list[str]:
        self.ping()  # An outage must not pass for a refusal of INFO.
        info: dict[str, str] = {}
        with suppress(StoreUnavailable):
            info = dict(re.findall(r"(?m)^(\w+):(\S*)", self._client.call("INFO").decode(errors="replace")))
        if not info:
            return ["Redis refuses INFO to this user, so its eviction and persistence cannot be checked."]
        found = []
        if (policy := info.get("maxmemory_policy", "noeviction")) != "noeviction":
            found.append(f"Redis may evict data (maxmemory-policy is {policy}): set it to noeviction.")
        if info.get("aof_enabled") == "0":
            found.append("Redis keeps no append-only file, so a restart loses events: set appendonly yes.")
        if info.get("role") == "slave":
            found.append("Redis is a replica, so it stores no events: point the URL at the master.")
        if int(info.get("used_memory", 0)) > 0.9 * int(info.get("maxmemory", 0)) > 0:
            found.append("Redis has used over 90% of its maxmemory: raise it, or delete conversations.")
        return found

    def ping(self) -> None:
        check_format(int(self._client.call("HGET", self._key(b"store"), "format") or 0))

    def close(self) -> None:
        self._client.close()
        self._listener.close()

    def _key(self, kind: bytes, name: str = "") -> bytes:
        return self._prefix + kind + to_bytes(name)

    def _run(self, script: str, name: str, *arguments: Argument) -> Any:
        return self._client.run(script, self._prefix, to_bytes(name), *arguments)


@lru_cache(maxsize=1_024)
def _slot_fields(*names: str) -> tuple[bytes, ...]:
    """Where a conversation's head keeps the versions of those slots."""
    return tuple(b"s:" + to_bytes(name) for name in names)


def _optional(number: float | None) -> Argument:
    return b"" if number is None else number


def _pairs(amounts: Mapping[str, float]) -> list[Argument]:
    return [part for name, amount in amounts.items() for part in (to_bytes(name), float(amount))]


def _mapping(flat: list[bytes]) -> dict[str, bytes]:
    return dict(zip(map(to_text, flat[::2]), flat[1::2], strict=True))


def _records(rows: list[Any]) -> list[Record]:
    return [Record(position, hash_.decode(), body) for position, hash_, body in rows]


def _listing(row: list[bytes]) -> Listing:
    name, position, hash_, weight, updated = row
    return Listing(to_text(name), Cursor(int(position), hash_.decode()), int(weight), float(updated))
