"""Places a caller's list that does not simply extend the last one: after a restart, a rewind or an edit.

The list may be raw history, or a context from under any swap, with new turns after it.
"""

from typing import Any

from precompact.channel import Channel
from precompact_policies.alignment import OWN_OPENINGS, Difference, difference, known_output, known_raw
from precompact_policies.entries import surviving
from precompact_policies.events import Stored, Turn
from precompact_policies.formats.base import Format
from precompact_policies.messages import Message
from precompact_policies.summary import SUMMARY_OPENING
from precompact_policies.view import View
from precompact_store.slots import swap_slot
from precompact_store.views import load_view

SUMMARY_WITHIN = 8  # Messages from the start.


class Matcher:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._logged: list[Stored] = []
        self._logged_as_of = (0, -1)  # A position, and the channel's loads.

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
        summarized = [stored for stored in self._logged if stored.position < view.swap.start]
        return [*summarized, *view.own_messages()]

    def logged_start(self, body: list[Any]) -> list[Message]:
        """The log's copies of the messages that the list starts with, which need no checking again."""
        start = []
        for stored, message in zip(self.logged(), body, strict=False):
            if not isinstance(stored.event, Turn) or stored.event.message != message:
                break
            start.append(stored.event.message)
        return start

    def difference(self, body: list[Message], format: Format) -> Difference:
        channel, view = self._channel, self._channel.view
        if not channel.loaded:
            channel.require_store()
        texts = [format.read(message).plain() for message in body[:SUMMARY_WITHIN]]
        at = next((index for index, text in enumerate(texts) if text.startswith(SUMMARY_OPENING)), None)
        if at is not None and texts[at] == view.swap.summary.text:
            return self._as_output(body, view)
        logged = self.logged()
        raw = difference(body, known_raw(logged))
        if at is not None and (earlier := self._view_under(texts[at])):
            return max(self._as_output(body, earlier), raw, key=lambda found: found.matched)
        output = known_output(view)
        candidates = [raw, difference(body, output)] if len(output) > raw.matched else [raw]
        if view.swap.number and raw.removed and raw.matched < len(body):
            parts_at_ours = format.read(body[raw.matched]).plain().startswith(OWN_OPENINGS)
            may_predate_swaps = parts_at_ours or raw.removed.position < view.swap.start
            if may_predate_swaps and (unswapped := self._view_under("")):
                candidates.append(difference(body, known_output(unswapped)))
        best = max(candidates, key=lambda found: found.matched)
        if at and 0 < best.matched <= at and logged:
            # A summary that was never stored, such as a provisional one: go by the newest logged message.
            newest = known_raw(logged[-1:])[0].message
            if anchor := next((i for i in range(len(body) - 1, at, -1) if body[i] == newest), None):
                return Difference(anchor + 1, None, body[anchor + 1 :])
        return best

    def _as_output(self, body: list[Message], view: View) -> Difference:
        def summarized(removed: Stored) -> list[Stored]:
            logged = self.logged() if removed.position < view.swap.start else ()
            return [stored for stored in logged if removed.position < stored.position < view.swap.start]

        return difference(body, known_output(view), summarized)

    def _view_under(self, summary: str) -> View | None:
        """Under the swap with that summary, or with "" before any swap."""
        channel = self._channel
        channel.require_store()
        log, agent = channel.runtime.log, channel.view.agent
        number: int | None = 0
        if summary not in ("", channel.briefing.brief.summary if channel.briefing else ""):
            slot = swap_slot(log.backend, channel.conversation, agent)
            swaps = (slot.get(number)[1] for number in range(channel.swap_version, 0, -1))
            number = next((swap.number for swap in swaps if swap and swap.summary.text == summary), None)
        if number is None:
            return None
        view = load_view(log, channel.conversation, agent, number=number).view
        return view if view.swap.number == number else None
