"""Summarizers read a span of messages and make claims about it, which are then checked."""

from precompact_worker.summarizers.base import CallFailed, Draft, Summarizer, SummaryRequest
from precompact_worker.summarizers.extractive import ExtractiveSummarizer
from precompact_worker.summarizers.registry import build_summarizer, register_summarizer

__all__ = [
    "CallFailed",
    "Draft",
    "ExtractiveSummarizer",
    "Summarizer",
    "SummaryRequest",
    "build_summarizer",
    "register_summarizer",
]
