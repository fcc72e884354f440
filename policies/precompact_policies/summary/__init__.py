"""What stands for evicted messages. All of it is pure and deterministic."""

from precompact_policies.summary.absorbing import absorb
from precompact_policies.summary.briefs import Brief, Constraint, LedgerEntry, make_brief
from precompact_policies.summary.claims import extract_claims, extracted_notes
from precompact_policies.summary.composing import Rendered
from precompact_policies.summary.excerpts import excerpt
from precompact_policies.summary.memory import MEMORY_VERSION, Memory
from precompact_policies.summary.notebook import revise
from precompact_policies.summary.rendering import render
from precompact_policies.summary.secrets import redact
from precompact_policies.summary.text import SUMMARY_OPENING

__all__ = [
    "MEMORY_VERSION",
    "SUMMARY_OPENING",
    "Brief",
    "Constraint",
    "LedgerEntry",
    "Memory",
    "Rendered",
    "absorb",
    "excerpt",
    "extract_claims",
    "extracted_notes",
    "make_brief",
    "redact",
    "render",
    "revise",
]
