"""The protocol that every summarizer follows."""

from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct

from precompact_policies.errors import SummarizerError
from precompact_policies.messages import Entry
from precompact_policies.notes import Claim, Note


class SummaryRequest(Struct, frozen=True):
    entries: Sequence[Entry]  # The messages that no summarizer has read yet.
    notes: Sequence[Note]  # The summary so far.
    goal: str  # The start of the first request.


class Draft(Struct, frozen=True):
    claims: Sequence[Claim]
    input_tokens: int = 0
    output_tokens: int = 0


class CallFailed(SummarizerError):
    """A failure, with the tokens spent all the same. `retry_after` is in seconds."""

    def __init__(
        self,
        message: str,
        kind: str = "error",
        *,
        input_tokens: int = 0,
        output_tokens: int = 0,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message, kind)
        self.input_tokens = input_tokens
        self.output_tokens = output_tokens
        self.retry_after = retry_after


class Summarizer(Protocol):
    """Called from many threads. Whatever it raises, the extractive summarizer covers the span.

    It may also have `min_span` and `max_span`: the fewest tokens worth a call, and the most that one
    call takes.
    """

    def summarize(self, request: SummaryRequest) -> Draft: ...
