"""Request bodies. Messages pass through unread: their conversation's format checks them."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from precompact.configuration import prompt_tokens_of
from precompact.conversation import MAX_HITS
from precompact_console.server.refs import REF_PATTERN
from precompact_policies.formats import DEFAULT_FORMAT
from precompact_policies.policy import Policy
from precompact_policies.retrieval import MAX_QUERY_LENGTH
from precompact_policies.strategies import strategy_named
from precompact_policies.values import MAX_MESSAGE_SIZE, MAX_NAME_LENGTH, checked_text
from precompact_worker.handoffs import MIN_BRIEF_TOKENS
from precompact_worker.ingest.schema import BudgetFields, FormatName

MAX_NUMBER = 10**9
MAX_MESSAGES = 200_000


def _text(limit: int) -> AfterValidator:
    """pydantic's own limits refuse lone surrogates."""
    return AfterValidator(lambda value: checked_text(value, "it", limit))


def _sized(limit: int) -> Any:
    return Field(json_schema_extra={"minLength": 1, "maxLength": limit})


def _prompt_tokens(usage: Any) -> int:
    try:
        tokens = prompt_tokens_of(usage)
    except TypeError:
        raise ValueError("its token counts must be whole numbers") from None
    if tokens > MAX_NUMBER:
        raise ValueError(f"it must be at most {MAX_NUMBER} tokens")
    return tokens


def _policy_name(name: str) -> str:
    strategy_named(name)
    return name


Name = Annotated[str, _text(MAX_NAME_LENGTH), _sized(MAX_NAME_LENGTH)]
Text = Annotated[str, _text(MAX_MESSAGE_SIZE), _sized(MAX_MESSAGE_SIZE)]
Count = Annotated[int, Field(ge=0, le=MAX_NUMBER)]
Positive = Annotated[int, Field(ge=1, le=MAX_NUMBER)]
BriefSize = Annotated[int, Field(ge=MIN_BRIEF_TOKENS, le=MAX_NUMBER)]
Ref = Annotated[str, Field(pattern=REF_PATTERN, description="The `ref` of the last context.")]
Objects = Annotated[
    list[Any], Field(max_length=MAX_MESSAGES, json_schema_extra={"items": {"type": "object"}})
]
Usage = Annotated[
    Any,
    AfterValidator(_prompt_tokens),
    Field(description="The last context's prompt tokens: a number, or the provider's usage object."),
]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class PolicyFields(Body):
    name: Annotated[str, AfterValidator(_policy_name)] = Policy().name
    recent_turns: Positive = Policy().recent_turns
    refresh_every: Positive | None = None
    payload_cutoff: Positive | None = None


class SettingsFields(Body):
    """Those that are left out stay as stored."""

    budget: Annotated[BudgetFields, AfterValidator(BudgetFields.budget)] | None = None
    policy: Annotated[PolicyFields, AfterValidator(lambda given: Policy(**dict(given)))] | None = None
    format: FormatName | None = None
    tools: Objects | None = None
    system: Any = None


class Named(Body):
    conversation: Name = Field(examples=["ticket-4821"])


class Target(Named):
    agent: Name | None = Field(default=None, description='Default: "main", or the receiver of a handoff.')


class Configure(Target):
    settings: SettingsFields


class Append(Target):
    messages: Objects
    settings: SettingsFields | None = None
    key: Name | None = Field(
        default=None, description="Unique to this append. Sent again with it, the messages are stored once."
    )


class Asking(Target):
    settings: SettingsFields | None = None
    last: Ref | None = None
    usage: Usage | None = None
    measure_only: bool = False


class TakeContext(Asking, Append):
    messages: Objects = Field(default=[], description="To append first.")


class Compact(Asking):
    history: Objects


class Swap(Target):
    last: Ref | None = None


class ReportUsage(Target):
    last: Ref
    usage: Usage


class Overflowed(Target):
    last: Ref
    prompt_tokens: Positive | None = None


class PinText(Target):
    text: Text


class PhaseName(Target):
    name: Name


class Flag(Target):
    reason: Annotated[str, _text(2_000), _sized(2_000)]


class Recall(Target):
    pointer: Name = Field(examples=["m2"])


class RecallPage(Recall):
    offset: Count = 0
    max_tokens: Positive | None = None


class Search(Target):
    query: Annotated[str, _text(MAX_QUERY_LENGTH), _sized(MAX_QUERY_LENGTH)]
    limit: Annotated[int, Field(ge=1, le=MAX_HITS)] = 10


class RecallTools(Body):
    format: FormatName = DEFAULT_FORMAT


class RunTool(Target):
    name: Literal["recall_message", "search_history"]
    arguments: str | dict[str, Any]


class HandBack(Target):
    max_tokens: BriefSize = 1_500
    note: str = ""


class Handoff(HandBack):
    to: Name
    max_tokens: BriefSize = 3_000
    id: Name | None = Field(default=None, description="For the new conversation. Default: a random one.")
    settings: SettingsFields | None = None
