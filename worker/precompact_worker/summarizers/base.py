"""The protocol that every summarizer follows."""

from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct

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


class Summarizer(Protocol):
    """Called from many threads. Whatever it raises, the extractive summarizer covers the span.

    It may also have `min_span` and `max_span`: the fewest tokens worth a call, and the most that one
    call takes.
    """

    def summarize(self, request: SummaryRequest) -> Draft: ...
