"""A bounded set of connections, opened on demand. The one used last is handed out first."""

from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Generic, TypeVar

from precompact_policies.errors import StoreUnavailable

C = TypeVar("C")


class Pool(Generic[C]):
    """Callers queue for as long as the store answers others, and fail together once it does not."""

    def __init__(self, size: int, timeout: float, close: Callable[[C], object]) -> None:
        self.outage: str | None = None  # Why the latest call failed, if it did. The pool's user sets it.
        self._size = size
        self._timeout = timeout
        self._close = close
        self._idle: list[C] = []
        self.reset()

    def take(self) -> C | None:
        """Takes a place in the pool, which `give` must return, and an idle connection if there is one."""
        try:
            self._places.get_nowait()
        except Empty:
            self._wait()
        try:
            return self._idle.pop()
        except IndexError:
            return None

    def give(self, connection: C | None) -> None:
        if connection is not None:
            self._idle.append(connection)
        self._places.put(None)

    def close_idle(self) -> None:
        while True:
            try:
                connection = self._idle.pop()
            except IndexError:
                return
            self._close(connection)

    def pause(self) -> None:
        """Waits for all calls to end and closes every connection. None starts until `resume`."""
        for _ in range(self._size):
            self._places.get()
        self.close_idle()

    def resume(self) -> None:
        for _ in range(self._size):
            self._places.put(None)

    def reset(self) -> None:
        """Starts afresh, as a forked child must: the threads that held places are gone."""
        self.close_idle()
        self._places: SimpleQueue[None] = SimpleQueue()
        self.resume()

    def _wait(self) -> None:
        while True:
            try:
                self._places.get(timeout=self._timeout)
            except Empty:
                if outage := self.outage:
                    raise StoreUnavailable(outage) from None
            else:
                if outage := self.outage:
                    self._places.put(None)
                    raise StoreUnavailable(outage)
                return
