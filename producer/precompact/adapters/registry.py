"""Which conversation a model call belongs to, and the end of those that nobody can ask for again.

A history without an id gets a throwaway conversation with a random one. Its next call finds it by the
model's last reply, which only the holder of that history has.
"""

import atexit
import contextlib
import secrets
import threading
from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass
from typing import ClassVar

from precompact.adapters.bridge import Bridge
from precompact.adapters.mirror import Dialect
from precompact.client import Precompact
from precompact_policies.errors import PrecompactError
from precompact_store.forks import after_fork
from precompact_worker.logs import logger

THROWAWAY = "throwaway-"
KEPT_OPEN = 512


def conversation_id(thread: str, agent: str | None = None) -> str:
    """Agents see each other's turns in a shared conversation, so each name gets one of its own."""
    escaped = thread.replace("%", "%25").replace("#", "%23")
    return f"{escaped}#{agent}" if agent else escaped


def throwaway_id() -> str:
    return THROWAWAY + secrets.token_hex(12)


@dataclass(slots=True)
class _Open:
    bridge: Bridge
    is_throwaway: bool = False
    is_generated: bool = False  # The framework made the id up, and may never use it again.
    token: Hashable = None


class Registry:
    """One for each client, shared by its adapters."""

    _all: ClassVar[dict[Precompact, "Registry"]] = {}

    @classmethod
    def of(cls, client: Precompact) -> "Registry":
        if client not in cls._all:
            cls._all[client] = cls(client)
        return cls._all[client]

    def __init__(self, client: Precompact) -> None:
        self.client = client
        self._start_empty()
        after_fork(self, Registry._start_empty)  # A child must not end its parent's conversations.
        client._before_close.append(self._end_all)
        atexit.register(self._end_all)

    def _start_empty(self) -> None:
        self._lock = threading.Lock()
        self._open: OrderedDict[str, _Open] = OrderedDict()
        self._replies: dict[Hashable, Bridge] = {}

    def named(self, dialect: Dialect, id: str, is_generated: bool = False) -> Bridge:
        with self._lock:
            known = self._open.get(id)
            if known and known.bridge.dialect is dialect:
                self._open.move_to_end(id)
                return known.bridge
        return self._add(_Open(Bridge(self.client.conversation(id), dialect), is_generated=is_generated))

    def throwaway(self, dialect: Dialect, id: str | None = None) -> Bridge:
        bridge = Bridge(self.client.conversation(id or throwaway_id()), dialect)
        return self._add(_Open(bridge, is_throwaway=True))

    def is_known(self, id: str) -> bool:
        with contextlib.suppress(PrecompactError):
            return id in self._open or self.client._runtime.log.head(id).position > 0
        return False

    def leave(self, bridge: Bridge, token: Hashable) -> None:
        """Whoever comes with this token may continue a throwaway conversation."""
        with self._lock:
            known = self._open.get(bridge.chat.id)
            if known and known.is_throwaway:
                self._forget_token(known)
                known.token, self._replies[token] = token, bridge
                self._open.move_to_end(bridge.chat.id)

    def peek(self, token: Hashable) -> Bridge | None:
        return self._replies.get(token)

    def take(self, token: Hashable) -> Bridge | None:
        """Only one gets it: a second branch of the same history starts a conversation of its own."""
        return self._replies.pop(token, None)

    def _add(self, new: _Open) -> Bridge:
        id = new.bridge.chat.id
        with self._lock:
            if id not in self._open or self._open[id].bridge.dialect is not new.bridge.dialect:
                self._open[id] = new
            bridge = self._open[id].bridge
            oldest = self._open.popitem(last=False)[1] if len(self._open) > KEPT_OPEN else None
        if oldest:
            self._end(oldest)
        return bridge

    def _forget_token(self, known: _Open) -> None:
        if self._replies.get(known.token) is known.bridge:
            self._replies.pop(known.token, None)

    def _end(self, known: _Open) -> None:
        self._forget_token(known)
        try:
            if known.is_throwaway or (known.is_generated and not known.bridge.is_worth_keeping()):
                self.client.delete(known.bridge.chat.id)
        except PrecompactError as error:
            logger.warning("throwaway_left", conversation=known.bridge.chat.id, error=type(error).__name__)

    def _end_all(self) -> None:
        atexit.unregister(self._end_all)
        self._all.pop(self.client, None)
        with self._lock:
            ended, self._open = self._open, OrderedDict()
        for known in ended.values():
            self._end(known)
