"""News for agents that would otherwise poll."""

import json
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from precompact_policies.events import Event, Handoff
from precompact_store.backend import Backend, Outgoing
from precompact_store.codec import encode_event

NoticeKind = Literal["summary_ready", "handoff", "result"]


class Notice(Struct, frozen=True, omit_defaults=True):
    """For a "handoff" or a subagent's "result", `conversation` and `agent` are where it has arrived."""

    kind: NoticeKind
    conversation: str
    agent: str = ""
    sender: str = ""  # The conversation that it came from.
    phase: str = ""  # The phase whose summary was frozen.


def announce(backend: Backend, notice: Notice) -> None:
    backend.announce(_encoded(notice))


def encode_announced(conversation: str, event: Event, notice: Notice | None = None) -> Outgoing:
    """The event with its notice, so that no crash can come between them. A handoff always has one."""
    if type(event) is Handoff:
        notice = Notice("handoff", event.receiver, event.to, conversation)
    return replace(encode_event(event), notice=_encoded(notice)) if notice else encode_event(event)


def notices_after(backend: Backend, bookmark: str | None, wait: float) -> tuple[str, list[Notice]]:
    bookmark, found = backend.notices(bookmark, wait)
    return bookmark, [msgspec.convert(json.loads(notice), Notice) for notice in found]


def _encoded(notice: Notice) -> bytes:
    return json.dumps(msgspec.to_builtins(notice)).encode()
