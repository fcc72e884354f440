"""Checks a summarizer's claims against the messages that they cite."""

from precompact_policies.checking.revise import check

__all__ = ["check"]
