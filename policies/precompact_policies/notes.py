"""The summary's items, before and after checking."""

from typing import Literal

from msgspec import Struct

Field = Literal[
    "goal",
    "status",
    "constraints",
    "facts",
    "decisions",
    "preferences",
    "attempts",
    "open_questions",
    "do_not_repeat",
    "hypotheses",
]
Origin = Literal["user", "system", "tool", "agent"]


class Claim(Struct, frozen=True):
    """What a summarizer says. It reaches no context until it has been checked."""

    field: Field
    text: str
    quote: str
    pointer: str
    replaces: tuple[int, ...] = ()  # Indexes of the earlier notes that this one outdates.


class Note(Struct, frozen=True):
    """A checked item. `quote` stands in the message at `pointer`."""

    field: Field
    text: str
    quote: str
    pointer: str
    origin: Origin
    reporter: str = ""  # The agent whose word this is, if it has a name of its own.


class Rejection(Struct, frozen=True):
    """A claim that checking dropped or changed."""

    claim: Claim
    action: Literal["dropped", "demoted", "quoted"]
    reason: str


class Revision(Struct, frozen=True):
    """The outcome of checking one summarizer answer."""

    added: tuple[Note, ...] = ()
    retired: tuple[Note, ...] = ()
    rejections: tuple[Rejection, ...] = ()
