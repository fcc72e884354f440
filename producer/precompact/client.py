"""The client: one for each process, shared by all its conversations."""

import os
import weakref
from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Self

from precompact.channel import Channel
from precompact.conversation import Conversation
from precompact.runtime import Runtime
from precompact.session import Session
from precompact.subscription import Subscription
from precompact_policies.budget import Budget
from precompact_policies.errors import ConfigurationError
from precompact_policies.policy import Policy
from precompact_policies.tokens import TokenCounter
from precompact_policies.values import checked_name
from precompact_store import transfer
from precompact_store.deletion import delete
from precompact_store.notices import NoticeKind
from precompact_worker.settings import load_settings

if TYPE_CHECKING:
    from precompact_worker.summarizers import Summarizer

_KEPT_OPEN = 512  # Conversations that stay in memory with no reference from the caller.
_Key = tuple[str, str | None, TokenCounter | None]


class Precompact:
    """Connects to the store at `url` or `PRECOMPACT_URL`; with neither, to a file in the user's data folder.

    Over SQLite, or with a `summarizer`, the workers are threads of this process. `workers` overrides that.
    Safe across threads and after a fork.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        namespace: str | None = None,
        broker_url: str | None = None,
        payload_url: str | None = None,
        summarizer: "Summarizer | None" = None,
        workers: bool | None = None,
    ) -> None:
        if not isinstance(url, str | None):
            raise ConfigurationError(f"url must be a str, such as 'sqlite:///FILE', not {type(url).__name__}")
        if summarizer is not None and not callable(getattr(summarizer, "summarize", None)):
            raise ConfigurationError(
                "summarizer needs a summarize method; PRECOMPACT_SUMMARIZER takes a name"
            )
        settings = load_settings(url=url, namespace=namespace, broker_url=broker_url, payload_url=payload_url)
        self._runtime = Runtime(settings, summarizer, workers)
        self._open: weakref.WeakValueDictionary[_Key, Conversation] = weakref.WeakValueDictionary()
        self._recent: OrderedDict[_Key, Conversation] = OrderedDict()
        self._before_close: list[Callable[[], None]] = []

    def conversation(
        self,
        id: str,
        *,
        budget: Budget | None = None,
        agent: str | None = None,
        policy: Policy | str | None = None,
        format: str | None = None,
        tools: Sequence[Any] | None = None,
        system: Any = None,
        counter: TokenCounter | None = None,
        measure_only: bool | None = None,
    ) -> Conversation:
        """Opens an agent's view of a conversation, new or not. Settings that are left out stay as stored.

        `agent` defaults to "main", or to the receiver of a handoff. `counter` counts a text's tokens.
        Opening one again is cheap, and gives the same object.
        """
        key = (checked_name(id, "a conversation's id"), agent, counter)
        if agent is not None:
            checked_name(agent, "an agent's name")
        with self._runtime.lock:
            chat = self._open.get(key)
            if chat is None:
                if counter is not None and not (callable(counter) and type(counter("text")) is int):
                    raise ConfigurationError(
                        "counter must be a function from text to a whole number of tokens"
                    )
                chat = Conversation(Session(Channel(self._runtime, id, agent, counter)), self.conversation)
            self._open[key] = self._recent[key] = chat
            self._recent.move_to_end(key)
            if len(self._recent) > _KEPT_OPEN:
                self._recent.popitem(last=False)
        chat.configure(
            budget=budget, policy=policy, format=format, tools=tools, system=system, measure_only=measure_only
        )
        return chat

    def subscribe(
        self,
        kind: NoticeKind | None = None,
        *,
        agent: str | None = None,
        conversation: str | None = None,
        after: str | None = None,
    ) -> Subscription:
        """Notices of summaries, handoffs and results, such as `subscribe("handoff", agent="billing")`."""
        return Subscription(self._runtime, kind, agent, conversation, after)

    def delete(self, id: str) -> list[str]:
        """Erases a conversation. Gives the ids of the receivers whose pointers into it no longer resolve."""
        self._runtime.require_open()
        broken = delete(self._runtime.log, checked_name(id, "a conversation's id"))
        for chat in self._conversations():
            if chat.id == id:
                chat._forget()
        return broken

    def export(self, path: str | os.PathLike[str], *ids: str) -> list[str]:
        """Writes those conversations and the ones that their pointers lead into, or all. Gives their ids."""
        self._runtime.outages.flush(self._runtime.settings.store_timeout)
        ids = tuple(checked_name(id, "a conversation's id") for id in ids)
        return transfer.export(self._runtime.log, path, ids)

    def import_(self, path: str | os.PathLike[str]) -> list[str]:
        """Stores an export's conversations, and gives their ids. It never overwrites a different one."""
        self._runtime.require_open()
        return transfer.import_(self._runtime.log, path)

    def settle(self, timeout: float = 60.0) -> bool:
        """Waits until workers have nothing left to do for the open conversations. False if time runs out.

        For tests and replays: an agent never needs to.
        """
        return self._runtime.settle(list({chat.id for chat in self._conversations()}), timeout)

    def close(self, timeout: float = 5.0) -> None:
        """Raises `UndeliveredEvents`, and stays open, if buffered events are not stored in time."""
        for step in self._before_close:
            step()
        self._runtime.close(timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _conversations(self) -> list[Conversation]:
        with self._runtime.lock:
            return list(self._open.values())
