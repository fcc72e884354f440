"""The events of a conversation's log.

An event's identity is its writer and that writer's counter, never its content. Events are never
changed once stored. A field may be added with a default; any other change raises `SCHEMA_VERSION`.
"""

from typing import Any, ClassVar, Literal

from msgspec import Struct

from precompact_policies.budget import Budget
from precompact_policies.messages import Message
from precompact_policies.policy import Policy

SCHEMA_VERSION = 1
PromptEffect = Literal["", "replace", "extend", "override"]
PinKind = Literal["constraint", "plan", "goal"]


class Stamp(Struct, frozen=True, gc=False, array_like=True):
    writer: str
    counter: int  # From 1, rising.
    agent: str
    time: float  # Unix seconds, for display only.


class Cursor(Struct, frozen=True, gc=False, array_like=True):
    """A prefix of a log: its length, and the hash chained over its events' identities."""

    position: int = 0
    hash: str = ""


class Link(Struct, frozen=True):
    """Another conversation, as far as `head`."""

    conversation: str
    agent: str
    head: Cursor


class BaseEvent(Struct, frozen=True, gc=False, tag_field="type", tag=str.lower, omit_defaults=True):
    stamp: Stamp
    landmark: ClassVar[bool] = False  # Indexed, so that it is found without reading the log.


class Turn(BaseEvent, frozen=True):
    """One message."""

    message: Message
    format: str
    tokens: int
    # What it does to its agent's system messages. One that overrides them replaces `system=` too.
    prompt: PromptEffect = ""
    report: Link | None = None  # Set if it is a subagent's brief.


class Setup(BaseEvent, frozen=True):
    """An agent's view, as workers need to know it."""

    landmark = True
    format: str
    budget: Budget | None
    policy: Policy
    scale: float = 1.0  # The provider's tokens for each of ours.
    reserved: int = 0  # Roughly what the system prompt, tools, first request and pins take.


class Instructions(BaseEvent, frozen=True):
    """What an agent gave as `system=`."""

    system: Any


class Tools(BaseEvent, frozen=True):
    tools: list[Any]


class Pin(BaseEvent, frozen=True):
    """A plan step or a goal replaces the last one."""

    text: str
    kind: PinKind = "constraint"


class Unpin(BaseEvent, frozen=True):
    text: str


class Deferred(BaseEvent, frozen=True):
    """The agent took a context while calls were open, so their placeholders are now part of its prefix."""


class Rewind(BaseEvent, frozen=True):
    """Removes its agent's messages from position `to` on, system prompts aside.

    During an outage `to` is only a lower bound, so the writer's own messages below the counter
    `spares` are kept.
    """

    landmark = True
    to: int
    spares: int = 0


class Phase(BaseEvent, frozen=True):
    """Ends the current phase and starts one called `name`. Without a name it is only a boundary."""

    landmark = True
    name: str


class Handoff(BaseEvent, frozen=True):
    """In the sender's log."""

    landmark = True
    to: str
    receiver: str  # The new conversation.
    upto: int  # The last position that the receiver may read.
    max_tokens: int
    note: str = ""


class Opened(BaseEvent, frozen=True):
    """First in a receiver's log. Pointers up to `base` are the sender's, and its own go on from there."""

    landmark = True
    sender: Link
    base: int


class Flag(BaseEvent, frozen=True):
    landmark = True
    reason: str


class Gap(BaseEvent, frozen=True):
    """Events that `writer` numbered but that never came over the broker."""

    landmark = True
    writer: str
    first: int
    last: int


Event = (
    Turn
    | Setup
    | Instructions
    | Tools
    | Pin
    | Unpin
    | Deferred
    | Rewind
    | Phase
    | Handoff
    | Opened
    | Flag
    | Gap
)
URGENT = (Phase, Handoff)  # Workers fold up to these at once.


class Stored(Struct, frozen=True, gc=False):
    """An event in the log. One that still waits in a buffer has a likely position and no hash."""

    position: int
    hash: str
    event: Event

    @property
    def cursor(self) -> Cursor:
        return Cursor(self.position, self.hash)
