"""One contender's process. It needs only the standard library, as a peer may have a venv of its own."""

import gc
import pkgutil
import sys
from multiprocessing.connection import Connection
from typing import Any, Protocol

Message = dict[str, Any]
# The seconds inside the compactor, the context's tokens, and what kind of swap it was, or "".
Outcome = tuple[float, int, str]


class Compactor(Protocol):
    def open(self, trigger: int, limit: int) -> None:
        """Starts a conversation."""

    def turn(self, messages: list[Message], sizes: list[int]) -> Outcome:
        """Builds its own kind of message objects first, off the clock."""

    def settle(self) -> None:
        """Lets background work finish."""


def main() -> None:
    parent = Connection(int(sys.argv[1]))
    factory, options = parent.recv()
    compactor = pkgutil.resolve_name(factory)(**options)
    while True:
        method, arguments = parent.recv()
        if method == "open":  # Nobody pays for collections that walk the imported modules.
            gc.collect()
            gc.freeze()
        parent.send(getattr(compactor, method)(*arguments))


if __name__ == "__main__":
    main()
