"""The client for asyncio. Each call runs the one synchronous implementation on a thread."""

import asyncio
import functools
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Generator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from precompact.client import Precompact
from precompact.conversation import Conversation
from precompact.subscription import Subscription
from precompact_store.notices import Notice

P = ParamSpec("P")
S = TypeVar("S")
T = TypeVar("T")
_THREADS = 64
_POLL_SECONDS = 0.5


class _Mirror(Generic[S]):
    """Stands for a synchronous object, which is made on a thread at its first use."""

    def __init__(self, make: Callable[[], S], threads: ThreadPoolExecutor) -> None:
        self._make, self._threads = make, threads
        self._made: S | None = None
        self._making = threading.Lock()

    @property
    def sync(self) -> S:
        """The synchronous object. Its methods block."""
        if self._made is None:
            with self._making:
                if self._made is None:
                    self._made = self._make()
        return self._made

    async def run(self, work: Callable[[S], T]) -> T:
        """Does several synchronous steps in one trip to a thread."""
        return await asyncio.get_running_loop().run_in_executor(self._threads, lambda: work(self.sync))

    async def _ready(self) -> Self:
        await self.run(lambda _: None)
        return self

    def __await__(self) -> Generator[Any, None, Self]:
        return self._ready().__await__()


def _mirrored(
    method: Callable[Concatenate[S, P], T],
) -> Callable[Concatenate[_Mirror[S], P], Coroutine[Any, Any, T]]:
    @functools.wraps(method)
    async def call(self: _Mirror[S], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self.run(lambda sync: method(sync, *args, **kwargs))

    return call


def _opening(
    method: Callable[Concatenate[S, P], Conversation],
) -> Callable[Concatenate[_Mirror[S], P], "AsyncConversation"]:
    @functools.wraps(method)
    def call(self: _Mirror[S], /, *args: P.args, **kwargs: P.kwargs) -> "AsyncConversation":
        chat = AsyncConversation(lambda: method(self.sync, *args, **kwargs), self._threads)
        chat._id = str(args[0] if args else kwargs.get("id"))
        return chat

    return call


class AsyncConversation(_Mirror[Conversation]):
    """`Conversation`, awaited. It opens at its first use, or when it is awaited itself."""

    _id: str | None = None

    @property
    def id(self) -> str:
        return self._id or self.sync.id

    @property
    def agent(self) -> str:
        return self.sync.agent

    configure = _mirrored(Conversation.configure)
    append = _mirrored(Conversation.append)
    context = _mirrored(Conversation.context)
    compact = _mirrored(Conversation.compact)
    swap = _mirrored(Conversation.swap)
    report_usage = _mirrored(Conversation.report_usage)
    overflowed = _mirrored(Conversation.overflowed)
    pin = _mirrored(Conversation.pin)
    plan = _mirrored(Conversation.plan)
    goal = _mirrored(Conversation.goal)
    unpin = _mirrored(Conversation.unpin)
    pins = _mirrored(Conversation.pins)
    phase = _mirrored(Conversation.phase)
    boundary = _mirrored(Conversation.boundary)
    phases = _mirrored(Conversation.phases)
    phase_summary = _mirrored(Conversation.phase_summary)
    recall = _mirrored(Conversation.recall)
    recall_page = _mirrored(Conversation.recall_page)
    search = _mirrored(Conversation.search)
    run_tool = _mirrored(Conversation.run_tool)
    brief = _mirrored(Conversation.brief)
    hand_back = _mirrored(Conversation.hand_back)
    flag = _mirrored(Conversation.flag)
    measurement = _mirrored(Conversation.measurement)

    async def handoff(self, to: str, **options: Any) -> "AsyncConversation":
        """As `Conversation.handoff`."""
        return await AsyncConversation(lambda: self.sync.handoff(to, **options), self._threads)


class AsyncSubscription(_Mirror[Subscription]):
    @property
    def bookmark(self) -> str:
        return self.sync.bookmark

    async def get(self, timeout: float | None = None) -> Notice | None:
        """The next notice, or None after `timeout` seconds. Cancelling it loses none."""
        try:
            async with asyncio.timeout(timeout if timeout else None):
                while not await self.run(lambda sync: sync.wait(0 if timeout == 0 else _POLL_SECONDS)):
                    if timeout == 0:
                        return None
        except TimeoutError:
            return None
        return self.sync.get(0)

    async def __aiter__(self) -> AsyncIterator[Notice]:
        while notice := await self.get():
            yield notice


class AsyncPrecompact(_Mirror[Precompact]):
    """`Precompact`, awaited, with the same arguments. It connects in `async with`, or at its first use."""

    def __init__(self, url: str | None = None, **options: Any) -> None:
        super().__init__(lambda: Precompact(url, **options), ThreadPoolExecutor(_THREADS, "precompact-async"))

    conversation = _opening(Precompact.conversation)
    delete = _mirrored(Precompact.delete)
    export = _mirrored(Precompact.export)
    import_ = _mirrored(Precompact.import_)
    settle = _mirrored(Precompact.settle)

    async def subscribe(self, kind: Any = None, **filters: Any) -> AsyncSubscription:
        """As `Precompact.subscribe`."""
        return await AsyncSubscription(lambda: self.sync.subscribe(kind, **filters), self._threads)

    async def close(self, timeout: float = 5.0) -> None:
        if self._made is not None:
            await self.run(lambda sync: sync.close(timeout))

    async def __aenter__(self) -> Self:
        return await self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
