"""Has the summarizer read a span, and checks what it says. A failure leaves the span to code."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from precompact_policies.checking import check
from precompact_policies.errors import SummarizerError
from precompact_policies.messages import Entry
from precompact_policies.notes import Revision
from precompact_policies.summary import Memory, extracted_notes
from precompact_worker.logs import logger
from precompact_worker.summarizers import ExtractiveSummarizer, Summarizer, SummaryRequest


@dataclass(frozen=True, slots=True)
class Notetaking:
    revision: Revision = field(default_factory=Revision)
    by_model: bool = False
    tally: Counter[str] = field(default_factory=Counter)


def take_notes(
    summarizer: Summarizer, conversation: str, span: Sequence[Entry], memory: Memory
) -> Notetaking:
    by_model = not isinstance(summarizer, ExtractiveSummarizer)
    try:
        draft = summarizer.summarize(SummaryRequest(span, tuple(memory.notes), memory.goal))
        revision = check(draft.claims, span, memory.notes)
    except Exception as error:  # Users' own summarizers may raise anything.
        kind = error.kind if isinstance(error, SummarizerError) else type(error).__name__
        logger.warning("summarizer_failed", conversation=conversation, kind=kind)
        return Notetaking(
            Revision(tuple(extracted_notes(span))), tally=Counter([f"summarizer_errors:{kind}"])
        )
    if not by_model:
        return Notetaking(revision)
    tally = Counter(f"claims:{rejection.action}" for rejection in revision.rejections)
    tally["claims:accepted"] = len(draft.claims) - len(revision.rejections)
    tally["summarizer_calls"] = 1
    tally["summarizer_tokens:input"], tally["summarizer_tokens:output"] = (
        draft.input_tokens,
        draft.output_tokens,
    )
    if not revision.added:  # Nothing of the answer stood.
        return Notetaking(Revision(tuple(extracted_notes(span)), (), revision.rejections), tally=tally)
    return Notetaking(revision, by_model=True, tally=tally)
