"""Hides credentials and email addresses in what people read: diffs, the swap log and the inspector."""

import re
from typing import Any

from precompact_policies.summary.secrets import REDACTED, is_credential, redact

_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]++(?:@|%40)(?:[\w-]{1,63}\.){1,8}[^\W\d_]{2,24}")


def masked_text(text: str) -> str:
    text = redact(text)
    return _EMAIL.sub("[email]", text) if "@" in text or "%40" in text else text


def masked(value: Any, field: str = "") -> Any:
    """A copy of a JSON value. A credential is also known by the name of its field."""
    if isinstance(value, dict):
        return {masked_text(key): masked(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [masked(item, field) for item in value]
    if type(value) in (str, int) and is_credential(field, str(value)):
        return REDACTED
    return masked_text(value) if isinstance(value, str) else value
