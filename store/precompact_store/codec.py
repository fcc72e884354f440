"""Events and records as bytes."""

import hashlib
import json
from collections.abc import Collection, Iterator, Mapping
from typing import Any, TypeVar

import msgspec
import zstandard

from precompact_policies.errors import StoreError
from precompact_policies.events import SCHEMA_VERSION, Event, Turn
from precompact_policies.records import RECORD_VERSION
from precompact_store.backend import Outgoing

PAYLOAD_LENGTH = 8_192  # A string this long is stored apart from its event: once, and compressed.
Path = list[str | int]
R = TypeVar("R", bound=msgspec.Struct)

_envelope = msgspec.msgpack.Decoder(tuple[int, bytes, bytes])


def encode_event(event: Event) -> Outgoing:
    body, payloads = _dumps((SCHEMA_VERSION, event, ())), {}
    if len(body) > PAYLOAD_LENGTH:
        fields, places = msgspec.to_builtins(event), []
        for holder, path in list(_long_strings(fields, [])):
            text = holder[path[-1]].encode("utf-8", "surrogatepass")
            digest = hashlib.sha256(text).hexdigest()[:32]
            payloads[digest], holder[path[-1]] = zstandard.compress(text, 1), ""
            places.append((path, digest))
        body = _dumps((SCHEMA_VERSION, fields, places))
    return Outgoing(
        event.stamp.writer,
        event.stamp.counter,
        body,
        event.tokens if type(event) is Turn and not event.prompt else 0,
        index_of(type(event)) if event.landmark else "",
        payloads,
    )


def index_of(kind: type[Event]) -> str:
    return kind.__name__.lower()


def may_hold(body: bytes, fragments: Collection[bytes]) -> bool:
    has_payloads = not body.endswith(b",[]]")
    return has_payloads or any(map(body.lower().__contains__, fragments))


class _Holder(msgspec.Struct, array_like=True):
    """msgspec analyses a struct's types once, and a bare union's at each call."""

    event: Event


class SealedEvent:
    """A stored event that still needs its payloads."""

    def __init__(self, body: bytes) -> None:
        version, *parts = _loads(body)
        _check_version(version, SCHEMA_VERSION, "an event")
        self._fields, self._places = parts
        self.digests: list[str] = [digest for _, digest in self._places]

    def open(self, payloads: Mapping[str, bytes]) -> Event:
        for path, digest in self._places:
            holder = self._fields
            for key in path[:-1]:
                holder = holder[key]
            holder[path[-1]] = zstandard.decompress(payloads[digest]).decode("utf-8", "surrogatepass")
        return self.outline()

    def outline(self) -> Event:
        """Until it is opened, the event with its long strings left empty."""
        return msgspec.convert((self._fields,), _Holder).event


def encode_record(record: msgspec.Struct) -> bytes:
    """A record's packed memory travels beside its JSON, so that it is not compressed twice."""
    memory = getattr(record, "memory", b"")
    if memory:
        record = msgspec.structs.replace(record, memory=b"")
    return msgspec.msgpack.encode((RECORD_VERSION, zstandard.compress(_dumps(record), 1), memory))


def decode_record(data: bytes, kind: type[R]) -> R:
    version, packed, memory = _envelope.decode(data)
    _check_version(version, RECORD_VERSION, f"a {kind.__name__.lower()}")
    record = msgspec.convert(_loads(zstandard.decompress(packed)), kind, str_keys=True)
    return msgspec.structs.replace(record, memory=memory) if memory else record


def _dumps(value: object) -> bytes:
    """msgspec is several times as fast as the standard library, which alone takes lone surrogates."""
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return json.dumps(msgspec.to_builtins(value), separators=(",", ":")).encode()


def _loads(data: bytes) -> Any:
    try:
        return msgspec.json.decode(data)
    except msgspec.DecodeError:
        return json.loads(data)


def _long_strings(value: Any, path: Path) -> Iterator[tuple[Any, Path]]:
    for key, item in value.items() if type(value) is dict else enumerate(value):
        if type(item) is str:
            if len(item) >= PAYLOAD_LENGTH:
                yield value, [*path, key]
        elif type(item) is dict or type(item) is list:
            yield from _long_strings(item, [*path, key])


def _check_version(found: int, known: int, what: str) -> None:
    if found > known:
        raise StoreError(
            f"the store holds {what} of version {found}, and this release reads {known}; upgrade it"
        )
