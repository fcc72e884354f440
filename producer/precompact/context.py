"""What a conversation gives back."""

from dataclasses import dataclass
from typing import Any, Literal

from precompact.handout import Handout
from precompact_policies.records import Swap, SwapCause, SwapSource
from precompact_policies.values import copied
from precompact_policies.view import View

Change = Literal["swap", "edit", "system", "tools"]


@dataclass(frozen=True, slots=True)
class SwapReport:
    """`source` is "ready" for a worker's fold as it stood, "bridged" for one that the agent brought up
    to date, and "fallback" where no fold was ready. Sizes are in o200k_base tokens, or your counter's.
    """

    number: int
    source: SwapSource
    cause: SwapCause
    tokens_before: int
    tokens_after: int
    evicted: int
    evicted_modelled: int
    user_text_evicted: int
    summary: str

    @classmethod
    def of(cls, swap: Swap) -> "SwapReport":
        sizes = (swap.tokens_before, swap.tokens_after, swap.evicted, swap.evicted_modelled)
        return cls(
            swap.number, swap.source, swap.cause, *sizes, swap.summary.user_text_evicted, swap.summary.text
        )


@dataclass(frozen=True, slots=True)
class Context:
    """What to send to the model. `tokens` counts the tools and the system prompt too."""

    messages: list[Any]  # Any, so that the providers' SDKs take it without a cast.
    tokens: int
    system: Any = None  # In formats that send it beside the messages.
    changes: tuple[Change, ...] = ()  # Why this does not extend the last context. Empty if it does.
    swap: SwapReport | None = None
    provisional: bool = False  # Made while the store was out of reach.

    @property
    def swapped(self) -> bool:
        return "swap" in self.changes


@dataclass(frozen=True, slots=True)
class Receipt:
    """`stored` is False while the events wait in the outage buffer. A pointer is right either way."""

    stored: bool
    pointers: list[str]


class Presenter:
    """Hands a view out as copies, and says how each context differs from the last."""

    def __init__(self) -> None:
        self._private: list[Any] = []
        self._handout = Handout()
        self._last: tuple[Swap, list[Any], Any, list[Any]] | None = None
        self._system: Any = None

    @property
    def last_messages(self) -> list[Any]:
        return self._private

    def meet(self, view: View) -> None:
        """A swap that was there at the start is no news."""
        if self._last is None:
            self._last = (view.swap, [], None, [])

    def present(self, view: View, provisional: bool) -> Context:
        standing = view.standing
        messages = standing.prompt + view.transcript.messages
        extends = messages[: len(self._private)] == self._private
        changes = self._changes(view, messages, extends)
        if not (extends and self._handout.is_untouched()):
            self._handout = Handout()
        self._handout.extend(messages[len(self._handout.messages) :])
        if self._system != standing.system:
            self._system = copied(standing.system)
        self._private, self._last = messages, (view.swap, standing.prompt, standing.system, standing.tools)
        return Context(
            list(self._handout.messages),
            scaled(view, view.tokens),
            self._system,
            changes,
            SwapReport.of(view.swap) if "swap" in changes else None,
            provisional,
        )

    def _changes(self, view: View, messages: list[Any], extends: bool) -> tuple[Change, ...]:
        assert self._last is not None
        swap, prompt, system, tools = self._last
        standing, changes = view.standing, list[Change]()
        if view.swap.number and (view.swap.head, view.swap.number) != (swap.head, swap.number):
            changes.append("swap" if view.swap.head.position >= swap.head.position else "edit")
        elif not extends:
            before, now = self._private[len(prompt) :], messages[len(standing.prompt) :]
            if before != now[: len(before)]:
                changes.append("edit")
        if self._private and (prompt != standing.prompt or system != standing.system):
            changes.append("system")
        if self._private and tools is not standing.tools and tools != standing.tools:
            changes.append("tools")
        return tuple(changes)


def scaled(view: View, tokens: int) -> int:
    """Our count as the provider would have it."""
    return round(tokens * view.standing.setup.scale) if view.standing.setup else tokens
