"""The summarizer that needs no model."""

from precompact_policies.summary import extract_claims
from precompact_worker.summarizers.base import Draft, SummaryRequest


class ExtractiveSummarizer:
    """Picks whole sentences from the transcript. No text leaves the process."""

    def summarize(self, request: SummaryRequest) -> Draft:
        return Draft(extract_claims(request.entries))
