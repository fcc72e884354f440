"""The working parts behind one `Conversation`, and the steps that its methods share."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from precompact.channel import Channel
from precompact.configuration import Configuration
from precompact.context import Context, Presenter, Receipt, scaled
from precompact.history import History
from precompact.measuring import record_measurement, uncompacted_tokens
from precompact.swapper import Swapper
from precompact_policies.alignment import known_raw
from precompact_policies.errors import BudgetExceeded, InvalidBudget, StoreBehind, StoreUnavailable
from precompact_policies.events import Event, Link, Stamp
from precompact_policies.pointers import pointer_of
from precompact_policies.turns import appended_turns, read_messages
from precompact_policies.values import copied

# A writer that never takes a context would otherwise hold its whole log in memory.
_UNREAD_TOKENS = 4_000_000


class Session:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.configuration = Configuration(channel)
        self.history = History(channel, self.configuration)
        self.measure_only = False
        self.counted = 0  # Our own count of the last context.
        self._swapper, self._presenter = Swapper(channel), Presenter()

    def __enter__(self) -> "Session":
        self.channel.lock.acquire()
        try:
            self.channel.open()
            self._presenter.meet(self.channel.view)
        except BaseException:
            self.channel.lock.release()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.channel.lock.release()

    @contextlib.contextmanager
    def reading(self) -> Iterator[Link]:
        """For work that only the store can do. Yields the log as it is now."""
        channel = self.channel
        with self:
            channel.publish()
            channel.require_store()
            link = Link(channel.conversation, channel.view.agent, channel.view.cursor)
        try:
            yield link
        except StoreUnavailable as error:
            with self:
                channel.fail(error)
            raise

    def publish(self, make: Callable[[Stamp], Event] | None = None) -> Receipt:
        drafts = self.configuration.drafts()
        if make:
            drafts.append((make(self.channel.stamp()), None))
        self.channel.publish(drafts)
        self.configuration.stored()
        return Receipt(self.channel.fault is None, [])

    def append(self, messages: Sequence[Any], stamp: Callable[[], Stamp] | None = None) -> Receipt:
        """With stamps that the store has seen before, it stores nothing."""
        channel, format = self.channel, self.configuration.format
        read = read_messages(format, messages)
        drafts = self.configuration.drafts()
        view, settings = channel.view, len(drafts)
        at_start = channel.loaded and not view.swap.number and not view.entries
        turns = appended_turns(
            stamp or channel.stamp, format, read, view.standing.prompt_messages(), at_start
        )
        for turn, (_, reading) in zip(turns, read, strict=True):
            drafts.append((turn, reading))
        placed = channel.publish(drafts)[settings:]
        receipt = Receipt(channel.fault is None, [pointer_of(stored, channel.view.base) for stored in placed])
        self.history.forget_lists()
        self.configuration.stored()
        view = channel.view
        if view.tokens > _UNREAD_TOKENS and channel.loaded and not view.transcript.has_open_calls:
            with contextlib.suppress(BudgetExceeded, InvalidBudget):
                self._swapper.make_fit()
        return receipt

    def context(self, forced: bool = False, history: Sequence[Any] | None = None) -> Context:
        channel = self.channel
        if history is None:
            self.publish()
        else:
            self.history.publish(history)
        if channel.view.stale or not (channel.loaded or self.history.unplaced is not None):
            channel.require_store()
        if self.measure_only:
            return self._measured(history)
        self._swapper.make_fit(forced)
        context = self._presenter.present(channel.view, provisional=channel.fault is not None)
        self.counted = channel.view.tokens
        if history is not None:
            self.history.handed_back(self._presenter.last_messages[len(channel.view.standing.prompt) :])
        return context

    def _measured(self, history: Sequence[Any] | None) -> Context:
        channel, standing = self.channel, self.channel.view.standing
        if history is None:
            try:
                logged = [known.message for known in known_raw(self.history.matcher.logged())]
            except (StoreUnavailable, StoreBehind) as error:
                channel.fail(error)
                raise
            history = copied(standing.prompt_messages() + logged)
        system, leading = standing.format.prompt(copied(standing.instructions), [])
        messages = list(history) if list(history[: len(leading)]) == leading else [*leading, *history]
        with contextlib.suppress(BudgetExceeded):
            self._swapper.make_fit()
        record_measurement(channel)
        self.counted = uncompacted_tokens(channel.view)
        return Context(messages, scaled(channel.view, self.counted), system)
