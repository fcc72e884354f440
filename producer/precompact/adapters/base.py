"""What all adapters take and offer."""

import asyncio
import functools
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ClassVar, TypeVar

from precompact.adapters.bridge import Bridge, Options
from precompact.adapters.mirror import Dialect
from precompact.adapters.registry import Registry, conversation_id
from precompact.aio import AsyncPrecompact
from precompact.client import Precompact
from precompact.conversation import Conversation
from precompact.tools import TOOL_SPECS
from precompact_policies.budget import Budget
from precompact_policies.errors import ConfigurationError, InvalidBudget
from precompact_policies.policy import Policy
from precompact_policies.retrieval import TOOL_OUTPUT_OPENING
from precompact_policies.values import checked_name, checked_text

T = TypeVar("T")
_THREADS = 64
_making = threading.Lock()


@functools.cache
def _default_client() -> Precompact:
    return Precompact()


@functools.cache
def _threads(process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_THREADS, "precompact-adapter")


async def off_loop(work: Callable[..., T], *arguments: Any) -> T:
    return await asyncio.get_running_loop().run_in_executor(_threads(os.getpid()), work, *arguments)


class Adapter:
    dialect: ClassVar[Dialect]

    def __init__(
        self,
        budget: Budget,
        *,
        client: Precompact | AsyncPrecompact | None = None,
        agent: str | None = None,
        policy: Policy | str | None = None,
        pins: Sequence[str] = (),
        measure_only: bool = False,
        recall: bool = True,
    ) -> None:
        """Without a `client`, all adapters share one `Precompact()`, which opens at the first model call.

        `agent` names this agent among several on one thread. `pins` are constraints for every
        conversation. `recall` offers the model the tools that read evicted messages.
        """
        if not isinstance(budget, Budget):
            raise InvalidBudget(
                f"budget must be a Budget, such as Budget(window=128_000), not {type(budget).__name__}"
            )
        if not isinstance(client, Precompact | AsyncPrecompact | None):
            raise ConfigurationError(f"client must be a precompact client, not {type(client).__name__}")
        if not isinstance(pins, list | tuple):
            raise ConfigurationError(f"pins must be a list of texts, not {type(pins).__name__}")
        self._client = client
        self._joined: Registry | None = None
        self._agent = None if agent is None else checked_name(agent, "an agent's name")
        self._options = Options(
            budget, policy, tuple(checked_text(pin, "a pin") for pin in pins), measure_only
        )
        self._tool_specs = TOOL_SPECS if recall and not measure_only else ()

    def conversation(self, id: str, agent: str | None = None) -> Conversation:
        """The conversation behind one of the framework's ids, to pin, search or inspect. It blocks."""
        return self._registry.client.conversation(
            conversation_id(id, agent or self._agent), budget=self._options.budget, format=self.dialect.format
        )

    @property
    def _registry(self) -> Registry:
        """The first use may connect, and so must not be on an event loop."""
        if self._joined is None:
            with _making:
                given = self._client
                client = given.sync if isinstance(given, AsyncPrecompact) else given or _default_client()
                self._joined = Registry.of(client)
        return self._joined

    def _named(self, thread: str, speaker: str | None, is_generated: bool = False) -> Bridge:
        """Unless the adapter has a name, a thread's first agent gets its plain id, and others their own."""
        registry, own = self._registry, conversation_id(thread, speaker)
        bridge = registry.named(self.dialect, conversation_id(thread, self._agent), is_generated)
        if self._agent or not speaker or bridge.speaker == speaker:
            return bridge
        if bridge.speaker is None and not registry.is_known(own):
            bridge.speaker = speaker
            return bridge
        return registry.named(self.dialect, own, is_generated)


def answer_recall(bridge: Bridge | None, name: str, arguments: str | Mapping[str, Any]) -> str:
    if bridge is None:
        return f"{TOOL_OUTPUT_OPENING} Error: earlier messages are out of reach for now. Try again."
    return bridge.chat.run_tool(name, arguments)
