"""For loops that own their list of messages: works out what is new in it, and publishes that."""

from collections.abc import Sequence
from typing import Any

from precompact.channel import Channel
from precompact.configuration import Configuration
from precompact.matching import SUMMARY_WITHIN, Matcher
from precompact_policies.alignment import OWN_OPENINGS
from precompact_policies.errors import MalformedMessage, StoreBehind, StoreUnavailable
from precompact_policies.events import Rewind, Stored
from precompact_policies.messages import Message, Reading
from precompact_policies.turns import Draft, read_messages, turn_of
from precompact_policies.values import copied


class History:
    def __init__(self, channel: Channel, configuration: Configuration) -> None:
        self._channel, self._configuration = channel, configuration
        # Lists known to stand for all of the agent's messages: the last one given, the last handed back.
        self._given: list[Any] | None = None
        self._handed: list[Any] | None = None
        self._edits = channel.outside_edits
        self.matcher = Matcher(channel)
        self.unplaced: list[Any] | None = None  # Waits for the store, to be compared with the log.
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

    def _publish(self, prompt: list[Any], body: list[Any]) -> None:
        channel, format = self._channel, self._configuration.format
        known = self._extended(body)
        only_adds = known is not None and len(known) < len(body) and not self._configuration.has_changes
        # An agent that has had the conversation to itself need not look first: `publish` repairs a clash.
        if channel.outside_edits or not only_adds:
            channel.publish()
        edits = channel.outside_edits
        known, removed, read = self._news(body, known if self._edits == edits else None, len(prompt))
        drafts = self._configuration.drafts(in_step=True) + self._prompt_drafts(prompt)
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
        given = known if known is self._given else list(known)
        given += copied(body[len(given) :])
        self._given, self._handed, self._edits = given, None, edits

    def _news(
        self, body: list[Any], known: list[Any] | None, first_index: int
    ) -> tuple[list[Any], Stored | None, list[tuple[Message, Reading]]]:
        """The start of the list that needs no new copy, the first message that it lacks, and its new ones."""
        format = self._configuration.format
        if known is not None:
            read = read_messages(format, body[len(known) :], first_index + len(known))
            if not (self._channel.loaded and any(_may_be_ours(reading) for _, reading in read)):
                return known, None, read
        opening = read_messages(format, body[:SUMMARY_WITHIN], first_index)
        is_raw = self._channel.loaded and not any(_may_be_ours(reading) for _, reading in opening)
        logged = self.matcher.logged_start(body) if is_raw else []
        read = read_messages(format, body[len(logged) :], first_index + len(logged))
        found = self.matcher.difference([*logged, *(message for message, _ in read)], format)
        readings = {id(message): reading for message, reading in read}
        return [], found.removed, [(new, readings.get(id(new)) or format.read(new)) for new in found.new]

    def _prompt_drafts(self, prompt: list[Any]) -> list[Draft]:
        channel, format, standing = self._channel, self._configuration.format, self._channel.view.standing
        if not prompt or prompt == standing.prompt_messages() or prompt == standing.prompt:
            return []
        return [
            (turn_of(channel.stamp(), format, message, reading, "extend" if index else "replace"), None)
            for index, (message, reading) in enumerate(read_messages(format, prompt))
        ]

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

    def _place(self) -> None:
        if self.unplaced is not None:
            unplaced, given, handed = self.unplaced, self._given, self._handed
            self.unplaced = None
            self.forget_lists()
            self.publish(unplaced)
            self._given, self._handed = given, handed


def _may_be_ours(reading: Reading) -> bool:
    return (reading.results[0].text if reading.results else reading.text).startswith(OWN_OPENINGS)


def _is_prompt(message: Any) -> bool:
    return isinstance(message, dict) and message.get("role") in ("system", "developer")
