"""Stamps for new events."""

import secrets
import string
import time

from precompact_policies.events import Stamp
from precompact_policies.pointers import WRITER_LENGTH


class Writer:
    """One source of events. It must never be shared between processes."""

    def __init__(self, name: str | None = None) -> None:
        self.name = name or "".join(
            string.ascii_lowercase[n % 26] for n in secrets.token_bytes(WRITER_LENGTH)
        )
        self._counter = 0

    def stamp(self, agent: str) -> Stamp:
        self._counter += 1
        return Stamp(self.name, self._counter, agent, time.time_ns() // 1_000_000 / 1000)
