"""A conversation's handoffs. They need the store, as they span two logs."""

from collections.abc import Mapping
from typing import Any

from precompact.channel import Channel
from precompact.configuration import Configuration
from precompact.session import Session
from precompact_policies.errors import ConfigurationError, NotFound
from precompact_policies.events import Event, Handoff
from precompact_policies.records import unpack
from precompact_policies.summary import Brief, make_brief
from precompact_policies.values import checked_text
from precompact_store.views import briefing_of
from precompact_worker import handoffs
from precompact_worker.writers import Writer


class Delegation:
    def __init__(self, session: Session) -> None:
        self._session, self._channel = session, session.channel
        self._memory: tuple[tuple[int, ...], bytes] | None = None

    def hand_off(
        self, to: str, receiver: str, max_tokens: int, note: str, settings: Mapping[str, Any]
    ) -> None:
        _check(max_tokens, note)
        channel, log = self._channel, self._channel.runtime.log
        with self._session as session:
            session.publish()
            with session.reading() as sender:
                if log.head(receiver).position:
                    raise ConfigurationError(f"a conversation with the id {receiver!r} exists already")
                wanted = self._checked_settings(to, receiver, settings)
                handoff = Handoff(channel.stamp(), to, receiver, sender.head.position, max_tokens, note)
                handoffs.open_receiver(
                    log, sender.conversation, channel.view, self._now(), handoff, Writer(), wanted
                )
                channel.publish([(handoff, None)])

    def received_brief(self) -> Brief:
        channel, log = self._channel, self._channel.runtime.log
        with self._session.reading() as reader:
            if channel.briefing is None:
                raise NotFound("no handoff opened this conversation, so it has no brief")
            handoffs.freeze_brief(log, reader.conversation, reader.head)
            return briefing_of(log, reader.conversation).brief

    def hand_back(self, max_tokens: int, note: str) -> Brief:
        _check(max_tokens, note)
        channel = self._channel
        with self._session as session, session.reading() as own:
            opened, briefing = channel.view.standing.opened, channel.briefing
            if opened is None or briefing is None:
                raise NotFound("no handoff opened this conversation, so it has no parent")
            memory = unpack(self._now())
            brief = make_brief(
                memory, sender=own.agent, note=note, max_tokens=max_tokens, since=briefing.clock
            )
            if handoffs.report_back(channel.runtime.log, own, opened.sender, brief):
                channel.runtime.wake(opened.sender.conversation)
            return brief

    def _now(self) -> bytes:
        """The memory at the end of the view. A fan-out to many agents works it out once."""
        channel, view = self._channel, self._channel.view
        key = (channel.loads, max(view.entries, default=0), len(view.entries), channel.fold_version)
        if self._memory is None or self._memory[0] != key:
            self._memory = (key, handoffs.memory_now(channel.runtime.log, channel.conversation, view))
        return self._memory[1]

    def _checked_settings(self, to: str, receiver: str, settings: Mapping[str, Any]) -> list[Event]:
        """The receiver's settings as events, so that bad ones are refused before anything is written."""
        if unknown := settings.keys() - {"budget", "policy", "format", "tools", "system", "measure_only"}:
            raise ConfigurationError(f"unknown settings: {', '.join(sorted(unknown))}")
        scratch = Configuration(Channel(self._channel.runtime, receiver, to, None))
        if setup := self._channel.view.standing.setup:
            scratch.change(setup.budget, setup.policy, setup.format)
        scratch.change(**{name: value for name, value in settings.items() if name != "measure_only"})
        return [event for event, _ in scratch.drafts()]


def _check(max_tokens: int, note: str) -> None:
    if type(max_tokens) is not int or max_tokens < handoffs.MIN_BRIEF_TOKENS:
        raise ConfigurationError(f"max_tokens must be a whole number, {handoffs.MIN_BRIEF_TOKENS} or more")
    if note != "":
        checked_text(note, "a note")
