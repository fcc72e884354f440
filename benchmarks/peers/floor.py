"""The least that an exact count can cost: tiktoken on the new messages, with nothing stored or built."""

import time

from benchmarks.peers.child import Message, Outcome
from benchmarks.peers.runs import Turn


class Counting:
    def open(self, trigger: int, limit: int) -> None:
        pass

    def turn(self, messages: list[Message], sizes: list[int]) -> Outcome:
        began = time.perf_counter()
        tokens = Turn.of(messages).tokens
        return time.perf_counter() - began, tokens, ""

    def settle(self) -> None:
        pass
