"""Keeps one view in step with its log: publishing, catching up, and buffering through outages.

A channel is in step, or it has a `fault`. With a fault it touches the store only in `recover`, and
its view runs ahead on buffered events. It never takes a shorter log for the truth.
"""

import contextlib
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence

from precompact.demands import Demands
from precompact.runtime import Runtime
from precompact_policies.entries import is_message
from precompact_policies.errors import ConversationGone, StoreBehind, StoreError, StoreUnavailable
from precompact_policies.events import URGENT, Cursor, Deferred, Rewind, Setup, Stamp, Stored, Turn
from precompact_policies.messages import DEFAULT_AGENT
from precompact_policies.records import Briefing, Swap
from precompact_policies.tokens import TokenCounter
from precompact_policies.turns import Draft
from precompact_policies.view import View
from precompact_store.backend import Demand, Outgoing, Synced
from precompact_store.forks import after_fork
from precompact_store.notices import encode_announced
from precompact_store.slots import fold_slot, swap_slot
from precompact_store.views import load_view
from precompact_worker.logs import logger, standard_logger
from precompact_worker.writers import Writer

_TAIL = 64  # Events, to send again if a crash takes them from the log.
_BATCH = 200


class Channel:
    def __init__(
        self, runtime: Runtime, conversation: str, agent: str | None, counter: TokenCounter | None
    ) -> None:
        self.runtime, self.conversation, self.counter = runtime, conversation, counter
        self._named_agent = agent
        self.view = View(agent or DEFAULT_AGENT, Swap(), counter=counter)
        self.briefing: Briefing | None = None
        self.swap_version = self.fold_version = self.loads = 0
        self.outside_edits = 0  # Rises when another writer may have changed this agent's messages.
        self.after_recovery: Callable[[], None] | None = None
        self._begin_in_this_process()
        after_fork(self, Channel._begin_in_this_process)

    def _begin_in_this_process(self) -> None:
        self.lock = threading.RLock()
        self._begin_as_new_writer()

    def _begin_as_new_writer(self) -> None:
        self.writer = Writer()
        self.fault: StoreError | None = None
        self.loaded = False  # If not, the view says nothing of what the log holds.
        self._buffer: list[Outgoing] = []
        self._urgent, self._demands = False, Demands()
        self.tail: deque[Stored] = deque(maxlen=_TAIL)
        self._cursor = Cursor()
        self._watch: tuple[Setup | None, list[str]] = (None, [])

    def stamp(self) -> Stamp:
        return self.writer.stamp(self.view.agent)

    def open(self) -> None:
        if not self.loaded and self.is_online():
            with self.surviving_outage():
                self.load()

    def is_online(self) -> bool:
        if self.fault is None and (down := self.runtime.outages.down):
            self.fail(down)
        return self.fault is None

    def require_store(self) -> None:
        if self.fault:
            raise type(self.fault)(str(self.fault))

    def fail(self, error: StoreError) -> None:
        if isinstance(error, StoreBehind):
            logger.error("store_behind", conversation=self.conversation, position=self._cursor.position)
        self.fault = error
        self.runtime.outages.report(self, error)

    @contextlib.contextmanager
    def surviving_outage(self) -> Iterator[None]:
        """For store work that the agent can go on without."""
        try:
            yield
        except StoreUnavailable as error:
            self.fail(error)

    def load(self) -> None:
        loaded = load_view(self.runtime.log, self.conversation, self._named_agent, counter=self.counter)
        if loaded.view.cursor.position < self._cursor.position:
            raise StoreUnavailable("the store lost events while they were being read")
        if loaded.view.swap.start > self._cursor.position + 1:
            self.outside_edits += 1
        self.view, self.swap_version, self.briefing = loaded.view, loaded.version, loaded.briefing
        self._notice_edits([stored for stored in loaded.events if stored.position > self._cursor.position])
        self.tail = deque(loaded.events, maxlen=_TAIL)
        self._cursor, self.loaded = loaded.view.cursor, True
        self.loads += 1

    def publish(self, drafts: Sequence[Draft] = (), *, keep: bool = True) -> list[Stored]:
        """Stores the events or buffers them, all or none, and takes in what others have written.

        Events that are not to be kept go into the view alone.
        """
        began = time.perf_counter()
        outgoing = [encode_announced(self.conversation, event) for event, _ in drafts]
        placed = None
        if self.is_online():
            try:
                placed = self._send(drafts, outgoing)
            except (StoreUnavailable, StoreBehind) as error:
                self.fail(error)
        if placed is None:
            placed = self._hold(drafts, outgoing, keep)
        if drafts and standard_logger.isEnabledFor(logging.DEBUG):
            logger.debug(
                "publish",
                conversation=self.conversation,
                agent=self.view.agent,
                events=len(drafts),
                position=placed[-1].position,
                tokens=sum(event.weight for event in outgoing),
                stored=self.fault is None,
                duration_ms=round((time.perf_counter() - began) * 1000, 3),
            )
        return placed

    def recover(self) -> None:
        with self.lock:
            try:
                self._deliver()
            except ConversationGone:
                logger.error(
                    "conversation_gone", conversation=self.conversation, events_dropped=len(self._buffer)
                )
                self.forget()
                return
            self._buffer, self._urgent, self.fault = [], False, None
            if self.after_recovery:
                self.after_recovery()
            if self.fault is None:
                self.runtime.outages.recovered(self)
                self.runtime.wake(self.conversation)

    def detach(self) -> None:
        """Starts a scratch view with the same settings, for a history that only the store could place."""
        view = self.view
        swap = Swap(head=Cursor(view.position), start=view.position + 1, pins=view.standing.pins_text())
        standing = [stored for stored in view.standing.events() if not is_message(stored)]
        self.view = View(view.agent, swap, standing, counter=self.counter)
        self.loaded = False

    def forget(self) -> None:
        """After a delete, nothing of the conversation stays in memory."""
        self.runtime.outages.recovered(self)
        self.view, self.briefing = View(self.view.agent, Swap(), counter=self.counter), None
        self.swap_version = self.fold_version = 0
        self.loads += 1
        self.outside_edits += 1
        self._begin_as_new_writer()

    def _send(self, drafts: Sequence[Draft], outgoing: list[Outgoing]) -> list[Stored]:
        synced = self._sync(outgoing, self._demands.of(self.view, drafts))
        if synced.wake:
            self.runtime.wake(self.conversation)
        self.fold_version = synced.versions[-1]
        placed = [
            Stored(at.position, at.hash, event) if at else Stored(synced.head.position, "", event)
            for (event, _), at in zip(drafts, synced.placed, strict=True)
        ]
        if synced.missed is None or synced.versions[0] != self.swap_version or not all(synced.placed):
            self.load()
            return placed
        if synced.missed:
            missed = self.runtime.log.decode(self.conversation, synced.missed)
            self.view.catch_up(missed)
            self._notice_edits(missed)
            self.tail += missed
        self._apply(placed, drafts)
        self.tail += placed
        self._cursor = synced.head
        if self.view.stale:
            self.load()
        return placed

    def _sync(self, outgoing: list[Outgoing], demand: Demand | None) -> Synced:
        log = self.runtime.log
        try:
            try:
                return log.sync(self.conversation, self._cursor, outgoing, demand, self._watched())
            except StoreBehind:
                self._restore_tail()
                self.load()
                return log.sync(self.conversation, self._cursor, outgoing, demand, self._watched())
        except ConversationGone:
            self.forget()
            raise

    def _apply(self, placed: list[Stored], drafts: Sequence[Draft]) -> None:
        for stored, (_, reading) in zip(placed, drafts, strict=True):
            self.view.apply(stored, reading)

    def _hold(self, drafts: Sequence[Draft], outgoing: list[Outgoing], keep: bool) -> list[Stored]:
        size = sum(len(event.body) + sum(map(len, event.payloads.values())) for event in outgoing)
        # Taking a context must work however full the buffer is.
        may_refuse = any(not isinstance(event, Deferred | Setup) for event, _ in drafts)
        self.runtime.outages.reserve(self, size, may_refuse=may_refuse)
        if keep:
            self._buffer += outgoing
            self._urgent |= any(isinstance(event, URGENT) for event, _ in drafts)
        placed = [Stored(self.view.position + ahead, "", event) for ahead, (event, _) in enumerate(drafts, 1)]
        self._apply(placed, drafts)
        return placed

    def _deliver(self) -> None:
        log = self.runtime.log
        try:
            log.sync(self.conversation, self._cursor)
        except StoreBehind:
            self._restore_tail()
        demand = Demand(mark=0, urgent=self._urgent)
        for start in range(0, len(self._buffer), _BATCH):
            self._cursor = log.sync(
                self.conversation, self._cursor, self._buffer[start : start + _BATCH], demand
            ).head
        self.load()

    def _restore_tail(self) -> None:
        """Sends the newest events again. Raises `StoreBehind` if the loss reaches back past them."""
        events = list(self.tail)
        if not events:
            anchor = self._cursor
        elif events[0].position == 1:
            anchor = Cursor()
        else:  # The oldest one remembered must still be there.
            anchor, events = events[0].cursor, events[1:]
        if anchor == Cursor() and self.briefing:
            raise StoreBehind(f"the store has lost conversation {self.conversation!r} and its brief")
        resent = [stored.event for stored in events]
        self._cursor = self.runtime.log.append(self.conversation, resent, Demand(mark=0), after=anchor).head
        logger.warning("tail_restored", conversation=self.conversation, events=len(resent))

    def _notice_edits(self, events: Sequence[Stored]) -> None:
        stamps = (stored.event.stamp for stored in events if isinstance(stored.event, Turn | Rewind))
        if any(stamp.agent == self.view.agent and stamp.writer != self.writer.name for stamp in stamps):
            self.outside_edits += 1

    def _watched(self) -> list[str]:
        setup = self.view.standing.setup
        if self._watch[0] is not setup or not self._watch[1]:
            backend = self.runtime.log.backend
            names = [swap_slot(backend, self.conversation, self.view.agent).name]
            if setup:
                names.append(fold_slot(backend, self.conversation, setup).name)
            self._watch = (setup, names)
        return self._watch[1]
