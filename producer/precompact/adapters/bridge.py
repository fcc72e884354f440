"""Carries one framework history's model calls through one conversation."""

import re
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from precompact.adapters.mirror import Dialect, Mirror
from precompact.conversation import Conversation
from precompact.session import Session
from precompact_policies.budget import Budget
from precompact_policies.errors import ConversationGone
from precompact_policies.planning import WORK_STARTS
from precompact_policies.policy import Policy

_OVERFLOW = re.compile(
    r"context_length_exceeded|maximum context length|exceeds the context window|prompt is too long"
    r"|ContextWindowExceeded|ContextOverflow"
)
_REFUSED_SIZE = re.compile(r"(?:too long:|resulted in) (\d{1,9}) tokens")


@dataclass(frozen=True, slots=True)
class Options:
    budget: Budget
    policy: Policy | str | None
    pins: tuple[str, ...]
    measure_only: bool


@dataclass(slots=True)
class Prompt:
    """One model call: the framework's own messages, and the rest as it is to be counted."""

    messages: Sequence[Any]
    system: str
    tools: list[Any]


class Bridge:
    """`answered` and `should_retry` may run on an event loop. The rest can block."""

    def __init__(self, chat: Conversation, dialect: Dialect) -> None:
        self.chat, self.dialect, self.mirror = chat, dialect, Mirror(dialect)
        self.opening: list[Any] = []  # A handoff's brief, which starts the history but is no part of the log.
        self.speaker: str | None = None  # The framework's name for the agent.
        self.task = ""  # The framework's task that is under way in it, if any.
        self.reply: Any = None  # The model's last answer.
        self._lock = threading.Lock()
        self._options: Options | None = None
        self._usage = 0
        self._refused_size: int | None = None  # Zero if the provider did not say.
        self._is_retry = False

    def fit(self, prompt: Prompt, options: Options) -> list[Any]:
        """The messages to send, as the framework's objects."""
        messages = prompt.messages[len(self.opening) :] if self.opening else prompt.messages
        with self._lock, self.chat._session as session:
            self.mirror.update(messages)
            try:
                self._publish(session, prompt, options)
            except ConversationGone:  # The framework still has all of it.
                self._options = None
                self._publish(session, prompt, options)
            if options.measure_only:
                return list(prompt.messages)
            return self.mirror.present(messages, session.channel.view)

    def claim(self, task: str, continues: Callable[[Any], bool]) -> bool:
        """False while another task is under way in it, unless this one `continues` from the last reply."""
        with self._lock:
            if self.task != task:
                if self.task and not (self.reply and continues(self.reply)):
                    return False
                self.task, self.reply = task, None
            return True

    def answered(self, prompt_tokens: int) -> None:
        """The figure is used at the next call, which saves a trip to a thread."""
        self._usage = prompt_tokens

    def should_retry(self, error: BaseException) -> bool:
        """True if the provider found the prompt too long for the first time. The next `fit` is smaller."""
        if self._is_retry or self._options is None or self._options.measure_only:
            return False
        text = f"{[kind.__name__ for kind in type(error).__mro__]} {error}"
        if not _OVERFLOW.search(text):
            return False
        size = _REFUSED_SIZE.search(text)
        self._refused_size = int(size[1]) if size else 0
        return True

    def is_worth_keeping(self) -> bool:
        """False if the framework's history alone would give the same conversation again, at little cost."""
        options = self._options
        if options is None or options.measure_only or set(self.chat.pins()) - set(options.pins):
            return True
        view = self.chat._channel.view
        return bool(view.standing.setup and (view.swap.number or view.pressure >= WORK_STARTS))

    def _publish(self, session: Session, prompt: Prompt, options: Options) -> None:
        chat, mirror = self.chat, self.mirror
        if options != self._options or session.channel.view.standing.setup is None:
            chat.configure(
                budget=options.budget,
                policy=options.policy,
                format=self.dialect.format,
                measure_only=options.measure_only,
            )
            for pin in options.pins:
                chat.pin(pin)
            self._options = options
        usage, refused_size, self._usage, self._refused_size = self._usage, self._refused_size, 0, None
        self._is_retry = refused_size is not None
        if usage and session.counted:
            session.configuration.calibrate(usage, session.counted)
        if self._is_retry:
            chat.overflowed(refused_size)
        if prompt.tools != session.channel.view.standing.tools:
            chat.configure(tools=prompt.tools)
        session.context(history=[{"role": "system", "content": prompt.system}, *mirror.wire])
        session.history.share(mirror.wire)
