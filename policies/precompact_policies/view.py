"""One agent's reading of a log: its last swap, and the events since.

A view is a function of those two alone, so every process builds the same context from them.
"""

from collections.abc import Iterable, Sequence

from precompact_policies.entries import entry_of, is_message, removes, surviving
from precompact_policies.events import Cursor, Deferred, Opened, Phase, Pin, Rewind, Stored, Turn, Unpin
from precompact_policies.formats import format_named
from precompact_policies.messages import Entry, Reading
from precompact_policies.planning import Plan, shown_as
from precompact_policies.records import Swap
from precompact_policies.standing import Standing, pin_note
from precompact_policies.tokens import TokenCounter, count
from precompact_policies.transcript import Transcript


class View:
    def __init__(
        self,
        agent: str,
        swap: Swap,
        standing: Iterable[Stored] = (),
        events: Iterable[Stored] = (),
        *,
        opening: str = "",
        counter: TokenCounter | None = None,
    ) -> None:
        """`standing` and `events` are those at the swap's head: the latter its kept and recent messages."""
        self.agent, self.swap, self.counter = agent, swap, counter
        self.standing = Standing(agent, counter or count, opening)
        self.base = 0
        self.cursor = swap.head  # Stored events only.
        self.position = swap.head.position  # Buffered ones too.
        self.stale = False  # A rewind has reached into the summary, so the view must be loaded anew.
        for stored in standing:
            self.base = stored.event.base if isinstance(stored.event, Opened) else self.base
            self.standing.apply(stored, self._entry(stored) if is_message(stored) else None)
        self.events = surviving(events)
        self.entries = {stored.position: self._entry(stored) for stored in self.events if is_message(stored)}
        # The last phase change since the swap's start.
        self.boundary = max(
            (stored.position for stored in self.events if type(stored.event) is Phase), default=0
        )
        self.transcript = self.lay_out(swap)
        self._plan: tuple[object, int, Plan] | None = None

    @property
    def tokens(self) -> int:
        return self.standing.outside_transcript + self.transcript.tokens

    @property
    def working_tokens(self) -> int:
        """All but the pinned tier."""
        return self.standing.outside_transcript + self.transcript.tokens - self.standing.tokens

    @property
    def plan(self) -> Plan:
        setup, reserved = self.standing.setup, self.standing.tokens
        if self._plan is None or self._plan[0] is not setup or self._plan[1] != reserved:
            self._plan = (setup, reserved, Plan.of(setup, reserved))
        return self._plan[2]

    @property
    def pressure(self) -> float:
        """Above 1, a swap is due."""
        return self.working_tokens / self.plan.trigger

    def apply(self, stored: Stored, reading: Reading | None = None) -> None:
        self.position = stored.position
        if stored.hash:
            self.cursor = Cursor(stored.position, stored.hash)
        event = stored.event
        if type(event) is Turn and not event.prompt:
            entry = self.entries[stored.position] = self._entry(stored, reading)
            self.events.append(stored)
            self.standing.apply(stored, entry)
            self.transcript.add(entry)
        elif type(event) is Rewind:
            self._rewind(stored, event)
        else:
            format = self.standing.format
            self.base = event.base if type(event) is Opened else self.base
            self.boundary = stored.position if type(event) is Phase else self.boundary
            self.standing.apply(stored)
            if isinstance(event, Pin | Unpin | Deferred):
                self.events.append(stored)
                self._show(self.transcript, stored, self.swap)
            elif self.standing.format is not format:
                self.transcript = self.lay_out(self.swap)

    def catch_up(self, events: Sequence[Stored]) -> None:
        """Applies many events, without laying the transcript out again for each rewind among them."""
        if not events:
            return
        known = self.position
        for stored in events:
            if type(stored.event) is Rewind and stored.event.to <= known:
                self.apply(stored)
        for stored in surviving(events):
            self.apply(stored)
        self.position, self.cursor = events[-1].position, events[-1].cursor

    def lay_out(self, swap: Swap) -> Transcript:
        """The transcript under a swap: first request, pins, summary, kept messages, recent turns."""
        transcript = Transcript(
            self.standing.format,
            self.agent,
            self.counter or count,
            from_start=swap.start == 1 and not self.base,
        )
        first, head = self.standing.first, swap.head.position
        if self.standing.opening:
            transcript.note(self.standing.opening)
        elif first and first.position <= head:
            transcript.add(first)
        if swap.pins:
            transcript.note(swap.pins)
        if swap.summary.text:
            transcript.note(swap.summary.text, None if self.counter else swap.summary.tokens)
        events = self._events_under(swap)
        for stored in events:
            if stored.position <= head and not (first and stored.position == first.position):
                self._show(transcript, stored, swap)
        transcript.defer()
        for stored in events:
            if stored.position > head:
                self._show(transcript, stored, swap)
        return transcript

    def adopt(self, swap: Swap, transcript: Transcript) -> None:
        self.swap, self.transcript = swap, transcript
        self.events = self._events_under(swap)
        self.entries = {
            s.position: self.entries[s.position] for s in self.events if s.position in self.entries
        }

    def messages_after(self, position: int, gap: Sequence[Entry] = ()) -> list[Entry]:
        """`gap` holds those before the swap's start."""
        recent = (entry for entry in self.entries.values() if entry.position >= self.swap.start)
        return [entry for entry in (*gap, *recent) if entry.position > position]

    def own_messages(self) -> Sequence[Stored]:
        """This agent's messages from the swap's start on."""
        return [stored for stored in self.events if stored.position >= self.swap.start and self.owns(stored)]

    def owns(self, stored: Stored) -> bool:
        event = stored.event
        return (
            type(event) is Turn and event.stamp.agent == self.agent and not event.prompt and not event.report
        )

    def _events_under(self, swap: Swap) -> list[Stored]:
        kept = set(swap.kept)
        return [stored for stored in self.events if stored.position >= swap.start or stored.position in kept]

    def _show(self, transcript: Transcript, stored: Stored, swap: Swap) -> None:
        event, before_swap = stored.event, stored.position <= swap.head.position
        if stored.position in self.entries:
            entry = self.entries[stored.position]
            shown = self._across_swap(entry, swap) if before_swap else entry
            if shown:
                transcript.add(shown)
        elif type(event) is Deferred and event.stamp.agent == self.agent:
            transcript.defer()
        elif isinstance(event, Pin | Unpin) and not before_swap:
            transcript.note(pin_note(event))

    def _across_swap(self, entry: Entry, swap: Swap) -> Entry | None:
        message = format_named(entry.format).unbind(swap.clipped.get(entry.position, entry.message))
        if message is entry.message:
            return entry
        return None if message is None else shown_as(entry, message, self.counter or count)

    def _rewind(self, stored: Stored, rewind: Rewind) -> None:
        self.stale |= rewind.to <= self.swap.through
        self.standing.rewind(stored)
        self.events = [earlier for earlier in self.events if not removes(stored, earlier)]
        self.adopt(self.swap, self.transcript)
        self.transcript = self.lay_out(self.swap)

    def _entry(self, stored: Stored, reading: Reading | None = None) -> Entry:
        return entry_of(stored, self.base, self.counter, reading)
