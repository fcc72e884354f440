"""For loops that own their list of messages: works out what is new in it, and publishes that."""

from collections.abc import Iterator, Sequence
from typing import Any

from precompact.channel import Channel, Draft
from precompact.configuration import Configuration
from precompact_policies.alignment import Difference, difference, known_output, known_raw, originals
from precompact_policies.entries import surviving
from precompact_policies.errors import MalformedMessage, StoreBehind, StoreUnavailable
from precompact_policies.events import Rewind, Stored
from precompact_policies.messages import Message
from precompact_policies.summary import SUMMARY_OPENING
from precompact_policies.turns import read_messages, turn_of
from precompact_policies.values import copied
from precompact_store.slots import swap_slot
from precompact_store.views import load_view

_SUMMARY_WITHIN = 8  # Messages from the start.


class History:
    def __init__(self, channel: Channel, configuration: Configuration) -> None:
        self._channel, self._configuration = channel, configuration
        # Lists known to stand for all of the agent's messages: the last one given, the last handed back.
        self._given: list[Any] | None = None
        self._handed: list[Any] | None = None
        self._edits = channel.outside_edits
        self._logged: list[Stored] = []
        self._logged_as_of = (0, -1)  # A position, and the channel's loads.
        self.unplaced: list[Any] | None = (
            None  # A history that waits for the store, to be compared with the log.
        )
        channel.after_recovery = self._place

    def forget_lists(self) -> None:
        self._given = self._handed = None

    def handed_back(self, messages: list[Any]) -> None:
        self._handed = messages

    def share(self, history: list[Any]) -> None:
        """The messages just given will never be changed in place, so the next call compares by identity."""
        given = self._given or []
        for back in range(1, min(len(given), len(history)) + 1):
            if given[-back] is history[-back]:
                break
            given[-back] = history[-back]

    def publish(self, history: Sequence[Any]) -> None:
        if not isinstance(history, list | tuple):
            raise MalformedMessage(f"history must be a list of messages, not {type(history).__name__}")
        channel, history = self._channel, history if isinstance(history, list) else list(history)
        start = next(
            (index for index, message in enumerate(history) if not _is_prompt(message)), len(history)
        )
        prompt, body = history[:start], history[start:]
        try:
            self._publish(prompt, body)
            if self._edits != channel.outside_edits:  # Another process has published the same turns just now.
                self._publish(prompt, body)
            if channel.view.stale:
                channel.require_store()
        except (StoreUnavailable, StoreBehind) as error:
            channel.fail(error)
            channel.detach()
            self._given, self._handed, self.unplaced = [], None, []
            self._edits = channel.outside_edits
            self._publish(prompt, body)

    def logged(self) -> list[Stored]:
        """All of the agent's messages. What lies before the last swap is read from the store, once."""
        channel, view = self._channel, self._channel.view
        position, loads = self._logged_as_of
        if view.swap.start > 1 and (position < view.swap.start - 1 or loads != channel.loads):
            channel.require_store()
            log, known = channel.runtime.log, self._logged
            if known and not log.holds(channel.conversation, known[-1].cursor):
                known = []
            news = log.read(channel.conversation, position + 1 if known else 1, view.position)
            self._logged = [stored for stored in surviving([*known, *news]) if view.owns(stored)]
            self._logged_as_of = (view.position, channel.loads)
        return [stored for stored in self._logged if stored.position < view.swap.start] + list(
            view.own_messages()
        )

    def _publish(self, prompt: list[Any], body: list[Any]) -> None:
        channel, format = self._channel, self._configuration.format
        known = self._extended(body)
        only_adds = known is not None and len(known) < len(body) and not self._configuration.has_changes
        # An agent that has had the conversation to itself need not look first: `publish` repairs a clash.
        if channel.outside_edits or not only_adds:
            channel.publish()
        drafts = self._configuration.drafts(in_step=True)
        if self._edits != channel.outside_edits:
            self.forget_lists()
            known = None
        edits, removed = channel.outside_edits, None
        if known is not None:
            read = read_messages(format, body[len(known) :], len(prompt) + len(known))
        else:
            read = read_messages(format, body, len(prompt))
            found = self._difference([message for message, _ in read])
            readings = {id(message): reading for message, reading in read}
            read = [(message, readings.get(id(message)) or format.read(message)) for message in found.new]
            removed = found.removed
        standing = channel.view.standing
        is_same = prompt == standing.prompt_messages() or prompt == standing.prompt
        new_prompt = [] if is_same else read_messages(format, prompt)
        for index, (message, reading) in enumerate(new_prompt):
            drafts.append(
                (turn_of(channel.stamp(), format, message, reading, "extend" if index else "replace"), None)
            )
        if not channel.loaded and drafts:
            channel.publish(drafts)
            drafts = []
        drafts += self._rewind(removed)
        drafts += ((turn_of(channel.stamp(), format, message, reading), reading) for message, reading in read)
        if drafts:
            channel.publish(drafts, keep=channel.loaded)
        self._configuration.stored()
        if not channel.loaded:
            self.unplaced = [*(self.unplaced or ()), *(message for message, _ in read)]
        given = known if known is self._given and known is not None else list(known or ())
        given += copied(body[len(given) :])
        self._given, self._handed, self._edits = given, None, edits

    def _extended(self, body: list[Any]) -> list[Any] | None:
        lists = sorted(
            (known for known in (self._given, self._handed) if known is not None), key=len, reverse=True
        )
        return next((known for known in lists if body[: len(known)] == known), None)

    def _rewind(self, removed: Stored | None) -> list[Draft]:
        if removed is None:
            return []
        spares = 0 if removed.hash else removed.event.stamp.counter
        return [(Rewind(self._channel.stamp(), removed.position, spares), None)]

    def _difference(self, body: list[Message]) -> Difference:
        channel, view = self._channel, self._channel.view
        if not channel.loaded:
            channel.require_store()
        current = difference(body, known_output(view))
        texts = [self._configuration.format.read(message).text for message in body[:_SUMMARY_WITHIN]]
        at = next((index for index, text in enumerate(texts) if text.startswith(SUMMARY_OPENING)), None)
        if at is not None and texts[at] == view.swap.summary.text:
            return current
        logged = self.logged()
        found = [difference(body, known_raw(logged)), current]
        # Raw history parts from the log near its end. Our own output from before a swap parts earlier.
        parts_early = found[0].removed is not None and found[0].removed.position <= view.swap.head.position
        if view.swap.number and (at is not None or parts_early):
            found += self._under_earlier_swap(body, "" if at is None else texts[at])
        best = max(found, key=lambda candidate: candidate.matched)
        if at and best.matched and best.matched <= at and logged:
            # A summary that was never stored, such as a provisional one: go by the newest logged message.
            newest = originals(known_raw(logged[-1:])[0])[0]
            if anchor := next(
                (index for index in range(len(body) - 1, at, -1) if body[index] == newest), None
            ):
                return Difference(anchor + 1, None, body[anchor + 1 :])
        return best

    def _under_earlier_swap(self, body: list[Message], summary: str) -> Iterator[Difference]:
        channel = self._channel
        channel.require_store()
        log, agent = channel.runtime.log, channel.view.agent
        slot = swap_slot(log.backend, channel.conversation, agent)
        swaps = (slot.get(number)[1] for number in range(channel.swap_version, 0, -1) if summary)
        number = next((swap.number for swap in swaps if swap and swap.summary.text == summary), 0)
        yield difference(body, known_output(load_view(log, channel.conversation, agent, number=number).view))

    def _place(self) -> None:
        if self.unplaced is not None:
            unplaced, given, handed = self.unplaced, self._given, self._handed
            self.unplaced = None
            self.forget_lists()
            self.publish(unplaced)
            self._given, self._handed = given, handed


def _is_prompt(message: Any) -> bool:
    return isinstance(message, dict) and message.get("role") in ("system", "developer")
