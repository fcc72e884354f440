"""News for agents that would otherwise poll."""

import json
from typing import Literal

import msgspec
from msgspec import Struct

from precompact_store.backend import Backend


class Notice(Struct, frozen=True, omit_defaults=True):
    """For a "handoff", `conversation` is the new one and `agent` its receiver."""

    kind: Literal["summary_ready", "handoff"]
    conversation: str
    agent: str = ""
    sender: str = ""  # The conversation that was handed over.
    phase: str = ""  # The phase whose summary was frozen.


def announce(backend: Backend, notice: Notice) -> None:
    backend.announce(json.dumps(msgspec.to_builtins(notice)).encode())


def notices_after(backend: Backend, bookmark: str | None, wait: float) -> tuple[str, list[Notice]]:
    bookmark, found = backend.notices(bookmark, wait)
    return bookmark, [msgspec.convert(json.loads(notice), Notice) for notice in found]
