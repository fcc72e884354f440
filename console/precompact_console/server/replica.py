"""One server process's open conversations. They are a cache: each request starts from the store."""

import contextlib
import hashlib
import json
import string
import threading
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from precompact.channel import Channel
from precompact.context import Receipt
from precompact.conversation import Conversation
from precompact.runtime import Runtime
from precompact.session import Session
from precompact_console.inspection.catalog import unknown
from precompact_console.server.requests import SettingsFields, Target
from precompact_policies.errors import ConversationGone, LimitExceeded, MalformedMessage, PrecompactError
from precompact_policies.pointers import WRITER_LENGTH, pointer_of
from precompact_policies.values import plain
from precompact_store.deletion import delete
from precompact_worker.settings import Settings
from precompact_worker.writers import Writer

_KEPT_OPEN = 1_024


@contextlib.contextmanager
def about(field: str, *kinds: type[PrecompactError]) -> Iterator[None]:
    """Names the request's field in errors of those kinds."""
    try:
        yield
    except kinds as error:
        vars(error).setdefault("field", field)
        raise


@dataclass(frozen=True, slots=True)
class Open:
    chat: Conversation
    session: Session

    def configure(self, settings: SettingsFields | None) -> None:
        if settings:
            with about("settings", PrecompactError):
                self.chat.configure(**dict(settings))

    def append(self, messages: list[Any], key: str | None) -> Receipt:
        with about("messages", MalformedMessage, LimitExceeded):
            if key is None:
                return self.session.append(messages)
            return self._append_once(messages, key)

    def _append_once(self, messages: list[Any], key: str) -> Receipt:
        """The key names a writer of its own, and the store takes each of a writer's events once.

        The messages are part of that name, so a key that is used again by mistake loses nothing.
        """
        channel, agent = self.session.channel, self.chat.agent
        identity = json.dumps([key, agent, *map(plain, messages)], sort_keys=True)
        digest = hashlib.sha256(identity.encode()).digest()
        writer = Writer("".join(string.ascii_lowercase[byte % 26] for byte in digest[:WRITER_LENGTH]))
        known = [stored for stored in channel.view.events if stored.event.stamp.writer == writer.name]
        if len(known) == len(messages) or (known and channel.fault):
            stored = self.session.publish().stored
            return Receipt(stored, [pointer_of(event, channel.view.base) for event in known])
        return self.session.append(messages, lambda: writer.stamp(agent))


class Replica:
    def __init__(self, settings: Settings) -> None:
        self.settings, self._runtime = settings, Runtime(settings, None, None)
        self.log = self._runtime.log
        self._open: OrderedDict[tuple[str, str | None], Open] = OrderedDict()
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def opened(self, target: Target, *, create: bool = False) -> Iterator[Open]:
        """The conversation as the store has it now, for this request alone."""
        entry = self._entry(target.conversation, target.agent)
        with entry.session as session:
            channel = session.channel
            try:
                channel.publish()
            except ConversationGone:  # Through another replica. The id may be in use again.
                channel.open()
            if not (create or channel.view.position):
                channel.require_store()
                raise unknown(target.conversation)
            try:
                yield entry
            finally:
                session.configuration.discard()
                session.measure_only = False

    def delete(self, conversation: str) -> list[str]:
        if self.log.backend.listing(conversation) is None:
            raise unknown(conversation)
        dependants = delete(self.log, conversation)
        with self._lock:
            channels = [entry.session.channel for key, entry in self._open.items() if key[0] == conversation]
        for channel in channels:
            with channel.lock:
                channel.forget()
        return dependants

    def close(self) -> None:
        self._runtime.close(timeout=5)

    def _entry(self, conversation: str, agent: str | None) -> Open:
        key = (conversation, agent)
        with self._lock:
            if key not in self._open:
                self._make_room()
                session = Session(Channel(self._runtime, conversation, agent, None))
                self._open[key] = Open(Conversation(session, self._receiver), session)
            self._open.move_to_end(key)
            return self._open[key]

    def _receiver(self, conversation: str, **_stored_settings: Any) -> Conversation:
        return self._entry(conversation, None).chat

    def _make_room(self) -> None:
        if len(self._open) >= _KEPT_OPEN:
            # One with buffered events stays, so that later ones queue up behind them.
            in_step = (key for key, entry in self._open.items() if entry.session.channel.fault is None)
            if oldest := next(in_step, None):
                del self._open[oldest]
