"""One agent's side of a conversation."""

import functools
import secrets
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from precompact.configuration import prompt_tokens_of
from precompact.context import Context, Receipt
from precompact.delegation import Delegation
from precompact.session import Session
from precompact.tools import answer_call
from precompact_policies.budget import Budget
from precompact_policies.errors import ConfigurationError, NotFound
from precompact_policies.events import Flag, Phase, Pin, PinKind, Unpin
from precompact_policies.planning import Plan
from precompact_policies.policy import Policy
from precompact_policies.records import Measurement
from precompact_policies.retrieval import Hit, Page, Query, page_of
from precompact_policies.standing import pin_note
from precompact_policies.summary import Brief
from precompact_policies.swapping import MIN_SUMMARY, pinned_part_exceeds
from precompact_policies.tokens import count
from precompact_policies.values import checked_name, checked_text
from precompact_store import recall
from precompact_store.phases import phase_names, phase_summary
from precompact_store.slots import measurement_slot
from precompact_worker.handoffs import with_budget

MAX_HITS = 100
_OVERFLOW_STEP = 1.1  # How far past the limit a refused prompt is taken to be, if the provider does not say.
_PAGE_SHARE = 0.8  # Of the payload cutoff, so that a page is not taken for a payload.
_MAX_PAGE_TOKENS = 4_000


class Conversation:
    """Made by `Precompact.conversation`. Safe to share between threads."""

    def __init__(self, session: Session, open_another: Callable[..., "Conversation"]) -> None:
        self._session, self._channel, self._open_another = session, session.channel, open_another
        self._delegation = Delegation(session)

    @property
    def id(self) -> str:
        return self._channel.conversation

    @property
    def agent(self) -> str:
        return self._channel.view.agent

    def configure(
        self,
        *,
        budget: Budget | None = None,
        policy: Policy | str | None = None,
        format: str | None = None,
        tools: Sequence[Any] | None = None,
        system: Any = None,
        measure_only: bool | None = None,
    ) -> None:
        """Changes the settings that are given. The newest apply from the next context on."""
        with self._session as session:
            session.configuration.change(budget, policy, format, tools, system)
            if measure_only is not None:
                session.measure_only = measure_only

    def append(self, *messages: Any) -> Receipt:
        """Publishes messages, or lists of them, as dicts or the SDK's objects: all of them or none."""
        flat: list[Any] = []
        for given in messages:
            flat += given if isinstance(given, (list, tuple)) else (given,)
        with self._session as session:
            return session.append(flat)

    def context(self) -> Context:
        """What to send to the model now. It calls no model and waits for no worker."""
        with self._session as session:
            return session.context()

    def compact(self, history: Sequence[Any]) -> Context:
        """Publishes what is new in the caller's own list, and gives the context.

        The list may be raw, or an earlier context with new turns after it. Messages that it no longer
        holds are removed, as by a rewind or an edit.
        """
        with self._session as session:
            return session.context(history=history)

    def swap(self) -> Context:
        """The context, after a swap that is made whether or not one is due."""
        with self._session as session:
            return session.context(forced=True)

    def report_usage(self, usage: Any) -> None:
        """Corrects the count from the last context's prompt tokens: a number, or the provider's usage."""
        with self._session as session:
            if (reported := prompt_tokens_of(usage)) and session.counted:
                session.configuration.calibrate(reported, session.counted)

    def overflowed(self, prompt_tokens: int | None = None) -> Context:
        """After the provider has refused the last context as too long: a smaller one to retry with."""
        with self._session as session:
            setup = self._channel.view.standing.setup
            if session.counted and setup and setup.budget:
                reported = prompt_tokens_of(prompt_tokens) or int(setup.budget.limit * _OVERFLOW_STEP)
                session.configuration.calibrate(reported, session.counted, at_least=True)
            return session.context(forced=True)

    def pin(self, constraint: str) -> Receipt:
        """Keeps the text in every context, verbatim, and passes it on in handoffs."""
        return self._pin(constraint, "constraint")

    def plan(self, step: str) -> Receipt:
        """Pins the current plan step in place of the last one."""
        return self._pin(step, "plan")

    def goal(self, goal: str) -> Receipt:
        """Pins a goal that outranks the first request, in place of the last one."""
        return self._pin(goal, "goal")

    def unpin(self, text: str) -> Receipt:
        with self._session as session:
            session.publish()
            if self._channel.loaded and all(pin.text != text for pin in self._channel.view.standing.pins()):
                raise NotFound("no pin has exactly that text")
            return session.publish(lambda stamp: Unpin(stamp, checked_text(text, "a pin")))

    def pins(self) -> list[str]:
        with self._session.reading():
            return [pin.text for pin in self._channel.view.standing.pins()]

    def phase(self, name: str) -> Receipt:
        """Starts a phase. Workers freeze a summary of the one that ends, and a context then swaps it in."""
        with self._session as session:
            return session.publish(lambda stamp: Phase(stamp, checked_name(name, "a phase's name")))

    def boundary(self) -> Receipt:
        """Like a phase change, within the phase. Call it before appending a user's clarification."""
        with self._session as session:
            return session.publish(lambda stamp: Phase(stamp, ""))

    def phases(self) -> list[str]:
        """Their names in order, the current one last. The first is "start"."""
        with self._session.reading():
            return phase_names(self._channel.runtime.log, self.id)

    def phase_summary(self, name: str) -> str | None:
        """The frozen summary of a phase, or None until it has ended and a worker has written one."""
        with self._session.reading():
            return phase_summary(self._channel.runtime.log, self.id, name)

    def recall(self, pointer: str) -> Any:
        """The original message, as an equal JSON value."""
        with self._session.reading() as reader:
            return recall.recall(self._channel.runtime.log, reader, pointer).message

    def recall_page(self, pointer: str, offset: int = 0, *, max_tokens: int | None = None) -> Page:
        """The original's text from a character offset, by default small enough to stay in a context."""
        with self._session.reading() as reader:
            entry, standing = (
                recall.recall(self._channel.runtime.log, reader, pointer),
                self._channel.view.standing,
            )
            if max_tokens is None:
                cutoff = Plan.of(with_budget(standing.setup), standing.tokens).payload_cutoff
                max_tokens = max(1, min(_MAX_PAGE_TOKENS, int(cutoff * _PAGE_SHARE) - MIN_SUMMARY))
            return page_of(entry, pointer, offset, max_tokens, self._channel.counter or count)

    def search(self, query: str, *, limit: int = 10) -> list[Hit]:
        """The messages that best match some words, the evicted ones first."""
        if type(limit) is not int or not 1 <= limit <= MAX_HITS:
            raise ConfigurationError(f"limit must be from 1 to {MAX_HITS}")
        with self._session.reading() as reader:
            view = self._channel.view
            return recall.search(
                self._channel.runtime.log, reader, Query(query), limit, view.base + view.swap.start
            )

    def run_tool(self, name: str, arguments: str | Mapping[str, Any]) -> str:
        """Answers the model's call of one of `recall_tools()`. Its mistakes come back as text."""
        return answer_call(name, arguments, self.recall_page, functools.partial(self.search, limit=5))

    def handoff(
        self, to: str, *, max_tokens: int = 3_000, note: str = "", id: str | None = None, **settings: Any
    ) -> "Conversation":
        """A new conversation for agent `to`, which opens with a brief of at most `max_tokens`, and the pins.

        `settings` are those of `configure`. Budget, policy and format default to this conversation's.
        """
        receiver = (
            checked_name(id, "a conversation's id") if id is not None else f"handoff-{secrets.token_hex(12)}"
        )
        self._delegation.hand_off(checked_name(to, "an agent's name"), receiver, max_tokens, note, settings)
        return self._open_another(receiver, **settings)

    def brief(self) -> Brief:
        """The brief that this conversation opened with. Reading it freezes it."""
        return self._delegation.received_brief()

    def hand_back(self, *, max_tokens: int = 1_500, note: str = "") -> Brief:
        """Appends this subagent's result, as a brief, to the conversation that handed over to it."""
        return self._delegation.hand_back(max_tokens, note)

    def flag(self, reason: str) -> Receipt:
        """Marks the conversation as failing, so that its swaps are logged and it is easy to find."""
        with self._session as session:
            checked_text(reason, "a flag's reason", 2_000)
            session.publish()  # Settings first, as a writer's counters must rise.
            flag = Flag(self._channel.stamp(), reason)
            receipt = session.publish(lambda _: flag)
            if swap_log := self._channel.runtime.swap_log:
                swap_log.flagged(self.id, flag.stamp)
            return receipt

    def measurement(self) -> Measurement:
        """What `measure_only=True` has recorded for this agent."""
        with self._session.reading():
            return (
                measurement_slot(self._channel.runtime.log.backend, self.id, self.agent).get()[1]
                or Measurement()
            )

    def _forget(self) -> None:
        with self._channel.lock:
            self._channel.forget()

    def _pin(self, text: str, kind: PinKind) -> Receipt:
        checked_text(text, "a pin")
        with self._session as session:
            receipt, view = session.publish(), self._channel.view
            pins = [pin for pin in view.standing.pins() if pin.kind == kind]
            if any(pin.text == text for pin in pins):
                return receipt
            if view.standing.setup and view.standing.setup.budget:
                counter = self._channel.counter or count
                freed = sum(counter(pin.text) for pin in pins if kind != "constraint")
                pinned = (
                    view.standing.tokens - freed + counter(pin_note(Pin(self._channel.stamp(), text, kind)))
                )
                if pinned + MIN_SUMMARY > view.plan.limit:
                    raise pinned_part_exceeds(pinned, view.plan.limit, pinned + MIN_SUMMARY - view.plan.limit)
            return session.publish(lambda stamp: Pin(stamp, text, kind))
