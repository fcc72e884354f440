"""Stamps for new events."""

import secrets
import string
import time

from precompact_policies.events import Stamp
from precompact_policies.pointers import WRITER_LENGTH


class Writer:
    """One source of events. It must never be shared between processes."""

    def __init__(self, name: str | None = None) -> None:
        self.name = name or "".join(secrets.choice(string.ascii_lowercase) for _ in range(WRITER_LENGTH))
        self._counter = 0

    def stamp(self, agent: str) -> Stamp:
        self._counter += 1
        return Stamp(self.name, self._counter, agent, round(time.time(), 3))
