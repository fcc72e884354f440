"""Keeps credentials out of derived text."""

import re

_KEY = re.compile(r"\b(?:sk-|ghp_|xox[bp]-|AKIA)[\w-]{16,}")


def redact(text: str) -> str:
    return _KEY.sub("[redacted]", text)
