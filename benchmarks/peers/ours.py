"""precompact as a contender. Its clock covers the stored publish."""

import time
import uuid

from benchmarks.peers.child import Message, Outcome
from precompact import Budget, Precompact


class Ours:
    def __init__(self, url: str, owns_list: bool = False, workers: bool | None = None) -> None:
        self._client, self._owns_list = Precompact(url, workers=workers), owns_list

    def open(self, trigger: int, limit: int) -> None:
        budget = Budget(window=limit, reply=0, trigger=trigger / limit)
        self._chat = self._client.conversation(uuid.uuid4().hex, budget=budget)
        self._history: list[Message] = []

    def turn(self, messages: list[Message], sizes: list[int]) -> Outcome:
        reply, *results = messages
        self._history += messages if self._owns_list else ()
        began = time.perf_counter()
        if self._owns_list:
            context = self._chat.compact(self._history)
        else:
            self._chat.append(reply)
            if results:
                self._chat.append(results)
            context = self._chat.context()
        seconds = time.perf_counter() - began
        if context.provisional:
            raise RuntimeError("the store was out of reach, so this turn was not stored")
        return seconds, context.tokens, context.swap.source if context.swap else ""

    def settle(self) -> None:
        if not self._client.settle():
            raise RuntimeError("no worker finished the fold")
