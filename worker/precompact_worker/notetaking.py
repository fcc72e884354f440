"""Has the summarizer read a span, and checks what it says. A failure leaves the span to code."""

import contextlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from precompact_policies.checking import check
from precompact_policies.errors import SummarizerError
from precompact_policies.messages import Entry
from precompact_policies.notes import Rejection, Revision
from precompact_policies.records import Gist
from precompact_policies.summary import extracted_notes
from precompact_worker.logs import logger
from precompact_worker.summarizers import ExtractiveSummarizer, Summarizer, SummaryRequest
from precompact_worker.summarizers.base import CallFailed, Draft

MAX_SPAN = 100_000
_GOAL_LENGTH = 2_000


@dataclass(frozen=True, slots=True)
class Notetaking:
    revision: Revision = field(default_factory=Revision)
    by_model: bool = False
    tally: Counter[str] = field(default_factory=Counter)


class Notetaker:
    """`waiting` is entered while a model works."""

    def __init__(
        self, summarizer: Summarizer, waiting: Callable[[], contextlib.AbstractContextManager[None]]
    ) -> None:
        self._summarizer = summarizer
        self._is_model = not isinstance(summarizer, ExtractiveSummarizer)
        self._waiting = waiting if self._is_model else contextlib.nullcontext

    @property
    def min_span(self) -> int:
        return getattr(self._summarizer, "min_span", 0)

    @property
    def max_span(self) -> int:
        return getattr(self._summarizer, "max_span", MAX_SPAN)

    def take_notes(self, conversation: str, span: Sequence[Entry], gist: Gist) -> Notetaking:
        goal = gist.goal or next(
            (e.reading.text[:_GOAL_LENGTH] for e in span if e.reading.role == "user"), ""
        )
        try:
            with self._waiting():
                draft = self._summarizer.summarize(SummaryRequest(span, gist.notes, goal))
            revision = check(draft.claims, span, gist.notes)
        except Exception as error:  # Users' own summarizers may raise anything.
            kind = error.kind if isinstance(error, SummarizerError) else type(error).__name__
            logger.warning("summarizer_failed", conversation=conversation, kind=kind)
            tally = _usage(error) if isinstance(error, CallFailed) else Counter()
            tally[f"summarizer_errors:{kind}"] = 1
            return _by_code(span, tally)
        if not self._is_model:
            return Notetaking(revision)
        tally = _usage(draft)
        tally.update(f"claims:{rejection.action}" for rejection in revision.rejections)
        tally.update({"claims:accepted": len(draft.claims) - len(revision.rejections), "summarizer_calls": 1})
        if not (revision.added or revision.retired):
            return _by_code(span, tally, revision.rejections)
        return Notetaking(revision, by_model=True, tally=tally)


def _usage(call: Draft | CallFailed) -> Counter[str]:
    return Counter(
        {"summarizer_tokens:input": call.input_tokens, "summarizer_tokens:output": call.output_tokens}
    )


def _by_code(
    span: Sequence[Entry], tally: Counter[str], rejections: tuple[Rejection, ...] = ()
) -> Notetaking:
    return Notetaking(Revision(tuple(extracted_notes(span)), (), rejections), tally=tally)
