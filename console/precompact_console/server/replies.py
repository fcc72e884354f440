"""What the API answers with. msgspec encodes these and describes them in the OpenAPI document."""

from typing import Any

from msgspec import Struct

from precompact.context import Change, Receipt, SwapReport
from precompact_policies.retrieval import Hit


class Problem(Struct, omit_defaults=True):
    """`type` is the error's name. `over_by` is a budget's shortfall in tokens."""

    type: str
    message: str
    field: str | None = None
    over_by: int | None = None


class Failure(Struct, omit_defaults=True):
    """`appended` is set if the request's messages were taken before the rest of it failed."""

    error: Problem
    appended: Receipt | None = None


class ContextReply(Struct):
    """What to send to the model. Pass `ref` as `last` in the next request, to any replica."""

    messages: list[dict[str, Any]]
    system: Any
    tokens: int
    ref: str
    swapped: bool
    changes: list[Change]
    swap: SwapReport | None
    provisional: bool
    appended: Receipt | None


class Pins(Struct):
    pins: list[str]


class Phases(Struct):
    phases: list[str]


class FrozenPhase(Struct):
    """`summary` is null until the phase has ended and a worker has written one."""

    summary: str | None


class Recalled(Struct):
    message: dict[str, Any]


class Hits(Struct):
    hits: list[Hit]


class ToolSchemas(Struct):
    tools: list[dict[str, Any]]


class ToolOutput(Struct):
    output: str


class Receiver(Struct):
    conversation: str
    agent: str


class Deleted(Struct):
    """`dependants` are the receivers whose pointers into the conversation no longer resolve."""

    dependants: list[str]
