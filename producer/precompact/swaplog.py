"""The opt-in file of message lists before and after swaps. A thread rebuilds them from the store."""

import contextlib
import json
import os
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from precompact_policies.errors import ConfigurationError, NotFound, PrecompactError
from precompact_policies.events import Flag, Stamp, Stored
from precompact_policies.masking import masked
from precompact_policies.records import Swap
from precompact_store.log import Log
from precompact_store.sides import Side, swap_sides
from precompact_store.slots import swap_slot, swapping_agents
from precompact_worker.logs import logger
from precompact_worker.settings import Settings

LINE_VERSION = 1
_REPORTED = ("number", "time", "source", "cause", "tokens_before", "tokens_after")


class SwapLog:
    """Which swaps are logged follows from the store alone, so no two processes log the same one."""

    def __init__(self, log: Log, path: Path, settings: Settings) -> None:
        self._log, self._path, self._settings = log, path.expanduser().absolute(), settings
        try:
            self._append(b"")
        except OSError as error:
            raise ConfigurationError(f"PRECOMPACT_SWAP_LOG: cannot write {path}: {error.strerror}") from None
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="precompact-swap-log")

    def swapped(self, conversation: str, agent: str, swap: Swap) -> None:
        def work() -> None:
            flags = self._log.landmarks(conversation, Flag)
            flagged = bool(flags) and flags[0].position <= swap.head.position
            if flagged or self._is_sampled(conversation, agent, swap.number):
                self._write(conversation, agent, swap.number, flags)

        self._later(work)

    def flagged(self, conversation: str, stamp: Stamp) -> None:
        """A failure shows after the swap that caused it, so the first flag logs the earlier swaps too."""

        def work() -> None:
            backend, flags = self._log.backend, self._log.landmarks(conversation, Flag)
            if not flags or flags[0].event.stamp != stamp:
                return
            for agent, newest in swapping_agents(backend, conversation).items():
                for number in range(1, newest + 1):
                    swap = swap_slot(backend, conversation, agent).get(number)[1]
                    earlier = swap and swap.head.position < flags[0].position
                    if earlier and not self._is_sampled(conversation, agent, number):
                        self._write(conversation, agent, number, flags)

        self._later(work)

    def close(self) -> None:
        self._thread.shutdown()

    def _later(self, work: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                work()
            except (PrecompactError, OSError) as error:
                logger.warning("swap_not_logged", cause=str(error))

        with contextlib.suppress(RuntimeError):  # The interpreter is shutting down.
            self._thread.submit(guarded)

    def _is_sampled(self, *swap: str | int) -> bool:
        return zlib.crc32(json.dumps(swap).encode()) < self._settings.swap_log_rate * 2**32

    def _write(self, conversation: str, agent: str, number: int, flags: list[Stored]) -> None:
        try:
            sides = swap_sides(self._log, conversation, agent, number)
        except NotFound:  # Rewound or deleted since.
            return
        texts = {
            "flags": [stored.event.reason for stored in flags if isinstance(stored.event, Flag)],
            "system": sides.after.view.standing.system,
            "before": _messages(sides.before),
            "after": _messages(sides.after),
        }
        line = {
            "version": LINE_VERSION,
            "conversation": conversation,
            "agent": agent,
            **{name: getattr(sides.swap, name) for name in _REPORTED},
            **(masked(texts) if self._settings.redact else texts),
        }
        self._append(json.dumps(line).encode() + b"\n")

    def _append(self, line: bytes) -> None:
        # One write for each line keeps processes apart, and opening each time lets the file be rotated.
        with os.fdopen(os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "ab") as file:
            file.write(line)


def _messages(side: Side) -> list[Any]:
    return side.view.standing.prompt + [line.message for line in side.lines]
