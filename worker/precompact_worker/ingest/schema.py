"""The events as they travel. A field may be added with a default; any other change raises `version`."""

import json
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from precompact_policies.budget import Budget
from precompact_policies.errors import LimitExceeded, MalformedMessage
from precompact_policies.events import PinKind
from precompact_policies.formats import FORMATS, format_named
from precompact_policies.values import MAX_NAME_LENGTH, MAX_NESTING, checked_name, checked_text, plain
from precompact_worker.handoffs import MIN_BRIEF_TOKENS

VERSION = 1
MAX_EVENT_BYTES = 96 * 2**20
MAX_COUNTER = 10**15 - 1
_CAUSES_SHOWN = 3

# pydantic's own length checks would refuse lone surrogates.
Name = Annotated[
    str,
    AfterValidator(lambda name: checked_name(name, "it")),
    Field(json_schema_extra={"pattern": r"\S", "maxLength": MAX_NAME_LENGTH}),
]
Text = Annotated[
    str, AfterValidator(lambda text: checked_text(text, "it")), Field(json_schema_extra={"pattern": r"\S"})
]
FormatName = Annotated[
    str, AfterValidator(lambda name: format_named(name).name), Field(json_schema_extra={"enum": [*FORMATS]})
]


class _Model(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", frozen=True, use_attribute_docstrings=True)


class _Event(_Model):
    version: Literal[1]
    conversation: Name
    writer: Name
    """Names one source of events. Take a new name whenever the counter starts again."""
    counter: int = Field(ge=1, le=MAX_COUNTER)
    """1 for this writer's first event in this conversation, and one more for each after it."""
    agent: Name | None = None
    """By default "main", or the receiver of the handoff that opened the conversation."""
    time: float | None = Field(default=None, ge=0, lt=10**11)
    """Unix seconds, for display. By default, when it is stored."""
    after_handoff: bool = False
    """A handoff opens this conversation, so the event must wait for that."""
    late: bool = False
    """If the event was already recorded as missing, store it at the end of the log."""


class TurnEvent(_Event):
    """One message."""

    type: Literal["turn"]
    message: dict[str, Any]
    """In the format of the agent's setup; "openai-chat" without one."""


class PinEvent(_Event):
    """Keeps a text in every context. A plan step or a goal replaces the last one."""

    type: Literal["pin"]
    text: Text
    kind: PinKind = "constraint"


class UnpinEvent(_Event):
    """Removes the pin that has exactly this text."""

    type: Literal["unpin"]
    text: Text


class PhaseEvent(_Event):
    """Ends the current phase and starts another. Without a name it is only a boundary."""

    type: Literal["phase"]
    name: Name | None = None


class HandoffEvent(_Event):
    """Opens a new conversation for another agent, with a brief and the pins."""

    type: Literal["handoff"]
    to: Name
    """The receiving agent."""
    receiver: Name
    """The new conversation's id."""
    max_tokens: int = Field(default=3_000, ge=MIN_BRIEF_TOKENS, le=10**9)
    note: str = ""


class BudgetFields(_Model):
    """In tokens. `reply` defaults to an eighth of the window."""

    window: int = Field(gt=0, le=10**9)
    reply: int | None = Field(default=None, ge=0)
    trigger: float = Field(default=0.7, gt=0, le=1)

    def budget(self) -> Budget:
        return Budget(self.window, self.reply, self.trigger)


class SetupEvent(_Event):
    """An agent's settings. Those left out stay as stored. Workers fold ahead only once there is a budget."""

    type: Literal["setup"]
    budget: BudgetFields | None = None
    format: FormatName | None = None
    policy: Name | None = None


BrokerEvent = TurnEvent | PinEvent | UnpinEvent | PhaseEvent | HandoffEvent | SetupEvent
_events: TypeAdapter[BrokerEvent] = TypeAdapter(Annotated[BrokerEvent, Field(discriminator="type")])


def json_schema() -> dict[str, Any]:
    dialect = "https://json-schema.org/draft/2020-12/schema"
    schema = _events.json_schema()
    del schema["discriminator"]  # An OpenAPI keyword, which strict validators refuse.
    return {"$schema": dialect, "title": f"precompact event, version {VERSION}", **schema}


def parse_event(body: bytes) -> BrokerEvent:
    """Reads JSON and nothing else, whatever content type the message claims."""
    check_size(body)
    try:
        fields = json.loads(body)
    except RecursionError:
        raise LimitExceeded(f"the event is nested deeper than the limit of {MAX_NESTING} levels") from None
    except ValueError as error:
        raise MalformedMessage(f"the event is not JSON: {getattr(error, 'msg', 'bad bytes')}") from None
    event = checked_event(fields)
    if isinstance(event, TurnEvent):
        plain(event.message)  # For its limits, so that a body that was read once can always be read again.
    return event


def check_size(body: bytes) -> None:
    if len(body) > MAX_EVENT_BYTES:
        raise LimitExceeded(f"the event is larger than the limit of {MAX_EVENT_BYTES >> 20} MB")


def checked_event(fields: Any) -> BrokerEvent:
    if isinstance(fields, dict) and type(fields.get("version")) is int and fields["version"] > VERSION:
        raise MalformedMessage(f"the event's version is newer than {VERSION}: upgrade the workers")
    try:
        return _events.validate_python(fields)
    except ValidationError as error:
        causes = (
            f"{'.'.join(map(str, cause['loc'][1:]))[:80] or 'the event'}: {cause['msg']}"
            if not cause["type"].startswith("union_tag")
            else "type: must be turn, pin, unpin, phase, handoff or setup"
            for cause in error.errors()[:_CAUSES_SHOWN]
        )
        raise MalformedMessage("; ".join(causes).replace("Value error, ", "")) from None
