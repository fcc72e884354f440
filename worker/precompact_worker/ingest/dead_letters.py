"""Events that could not be stored. Each waits on a queue as it came, with the reason in a header."""

import contextlib
import hashlib
import json
from collections.abc import Collection, Iterator
from datetime import UTC, datetime

from kombu import Message
from msgspec import Struct

from precompact_policies.errors import NotFound
from precompact_store.names import to_bytes
from precompact_worker.broker import Broker, declared_depth
from precompact_worker.ingest.outlet import Outlet

_REASON_LENGTH = 1_000


class DeadLetter(Struct, frozen=True):
    id: str  # Of the body, so copies share it.
    time: str
    reason: str
    body: bytes


def body_of(message: Message) -> bytes:
    return to_bytes(message.body) if isinstance(message.body, str) else bytes(message.body or b"")


def bury(outlet: Outlet, body: bytes, reason: str) -> None:
    reason = reason[:_REASON_LENGTH].encode(errors="backslashreplace").decode()
    outlet.send(body, {"reason": reason, "time": datetime.now(UTC).isoformat(timespec="seconds")})


def dead_letters(broker: Broker) -> Iterator[DeadLetter]:
    """The oldest first. They stay on the queue."""
    with _looking_through(broker) as letters:
        for letter, _ in letters:
            yield letter


def remove(broker: Broker, ids: Collection[str], *, resend: bool) -> int:
    """Resends or discards those dead letters, or all if none is named. Gives their number."""
    removed: list[str] = []
    with contextlib.closing(Outlet(broker, "events")) as events, _looking_through(broker) as letters:
        for letter, message in letters:
            if not ids or letter.id in ids:
                if resend:
                    events.send(_allowed_late(letter.body))
                message.ack()
                removed.append(letter.id)
    if unknown := set(ids).difference(removed):
        raise NotFound(f"no dead letter has the id {min(unknown)!r}; {len(removed)} other(s) were handled")
    return len(removed)


@contextlib.contextmanager
def _looking_through(broker: Broker) -> Iterator[Iterator[tuple[DeadLetter, Message]]]:
    def letters() -> Iterator[tuple[DeadLetter, Message]]:
        # Only those there now: one that is resent and refused again must not go round.
        for _ in range(declared_depth(queue, connection)):
            if (message := queue(connection.default_channel).get()) is None:
                return
            body, headers = body_of(message), message.headers
            id = hashlib.sha256(body).hexdigest()[:12]
            yield DeadLetter(id, str(headers.get("time")), str(headers.get("reason")), body), message

    queue = broker.queue("dead")
    with broker.typed_errors(), broker.connected() as connection:
        yield letters()


def _allowed_late(body: bytes) -> bytes:
    """By now, the event has most likely been recorded as missing."""
    try:
        return json.dumps({**json.loads(body), "late": True}).encode()
    except (ValueError, TypeError, RecursionError):
        return body
