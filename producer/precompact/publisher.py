"""Publishes events over the broker, for a process that has no access to the store."""

import os
import secrets
from dataclasses import asdict, dataclass
from typing import Any, Self

from precompact_policies.budget import Budget
from precompact_policies.errors import ConfigurationError, InvalidBudget
from precompact_policies.events import PinKind
from precompact_policies.values import checked_name, plain
from precompact_worker.broker import broker_of
from precompact_worker.ingest.outbox import Outbox
from precompact_worker.ingest.outlet import Outlet
from precompact_worker.settings import load_settings


class Publisher:
    """Connects to the broker at `url`, `PRECOMPACT_BROKER_URL` or `PRECOMPACT_URL`.

    Through an outage, events wait in a bounded buffer. Safe across threads and after a fork.
    """

    def __init__(self, url: str | None = None, *, namespace: str | None = None) -> None:
        settings = load_settings(broker_url=url, namespace=namespace)
        self._broker, self._capacity = broker_of(settings), settings.buffer_mb * 2**20
        # By process. A child must neither use its parent's connection nor close it.
        self._outboxes: dict[int, Outbox] = {}
        self._closed = False
        self._outbox().outlet.open()

    def conversation(
        self,
        id: str,
        *,
        agent: str | None = None,
        budget: Budget | None = None,
        format: str | None = None,
        policy: str | None = None,
        after_handoff: bool = False,
    ) -> "PublishedConversation":
        """Publishes the settings that are given. Set `after_handoff` if a published handoff opens it."""
        if not isinstance(budget, Budget | None):
            raise InvalidBudget(f"budget must be a Budget, not {type(budget).__name__}")
        chat = PublishedConversation(self, checked_name(id, "a conversation's id"), agent, after_handoff)
        if budget or format or policy:
            chat._publish("setup", budget=budget and asdict(budget), format=format, policy=policy)
        return chat

    def close(self, timeout: float = 5.0) -> None:
        """Raises `UndeliveredEvents`, and stays open, if buffered events are not sent in time."""
        if not self._closed:
            self._outbox().close(timeout)
            self._closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _outbox(self) -> Outbox:
        if self._closed:
            raise ConfigurationError("this publisher is closed")
        return self._outboxes.get(os.getpid()) or self._outboxes.setdefault(
            os.getpid(), Outbox(Outlet(self._broker, "events"), self._capacity)
        )


@dataclass(frozen=True, slots=True)
class PublishedConversation:
    """As `Conversation`, for writing only. A method gives True if its event was sent, False if buffered."""

    _publisher: Publisher
    id: str
    agent: str | None
    _after_handoff: bool

    def append(self, message: Any) -> bool:
        return self._publish("turn", message=plain(message))

    def pin(self, text: str, kind: PinKind = "constraint") -> bool:
        return self._publish("pin", text=text, kind=kind)

    def unpin(self, text: str) -> bool:
        return self._publish("unpin", text=text)

    def phase(self, name: str | None) -> bool:
        """Without a name, it is only a boundary."""
        return self._publish("phase", name=name)

    def handoff(
        self, to: str, *, max_tokens: int | None = None, note: str | None = None, id: str | None = None
    ) -> "PublishedConversation":
        receiver = f"handoff-{secrets.token_hex(12)}" if id is None else id
        self._publish("handoff", to=to, receiver=receiver, max_tokens=max_tokens, note=note)
        return PublishedConversation(self._publisher, receiver, to, True)

    def _publish(self, type: str, **fields: Any) -> bool:
        fields.update(type=type, agent=self.agent, after_handoff=self._after_handoff or None)
        given = {name: value for name, value in fields.items() if value is not None}
        return self._publisher._outbox().send(self.id, given)
