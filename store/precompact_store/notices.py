"""News for agents that would otherwise poll."""

import json
from typing import Literal

import msgspec
from msgspec import Struct

from precompact_store.backend import Backend

NoticeKind = Literal["summary_ready", "handoff", "result"]


class Notice(Struct, frozen=True, omit_defaults=True):
    """For a "handoff" or a subagent's "result", `conversation` and `agent` are where it has arrived."""

    kind: NoticeKind
    conversation: str
    agent: str = ""
    sender: str = ""  # The conversation that it came from.
    phase: str = ""  # The phase whose summary was frozen.


def announce(backend: Backend, notice: Notice) -> None:
    backend.announce(json.dumps(msgspec.to_builtins(notice)).encode())


def notices_after(backend: Backend, bookmark: str | None, wait: float) -> tuple[str, list[Notice]]:
    bookmark, found = backend.notices(bookmark, wait)
    return bookmark, [msgspec.convert(json.loads(notice), Notice) for notice in found]
