"""Makes the pieces of a message small while they keep their shape."""

import json
from collections.abc import Callable, Set
from itertools import islice
from typing import Any

from precompact_policies.formats.base import MEDIA_REMOVED
from precompact_policies.formats.media import split_data_urls
from precompact_policies.formats.reader import TEXT_PARTS, Reader, kind_of, to_json
from precompact_policies.messages import Message

Shorten = Callable[[str], str]

_MOST_FIELDS = 32
_FEW_FIELDS = 8
_SHORT_FIELD = 120  # Characters of JSON.
_FEW_PARTS = 8


def clip_text(text: str, shorten: Shorten) -> str:
    return shorten(split_data_urls(text, MEDIA_REMOVED)[0])


def is_small(value: Any, shorten: Shorten) -> bool:
    text = to_json(value)
    return clip_text(text, shorten) == text


def clip_content(content: Any, shorten: Shorten, text_type: str) -> Any:
    """Parts become one text part, because many short ones are as large as a long one."""
    if not isinstance(content, list):
        return clip_text(content, shorten) if isinstance(content, str) else content
    reader = Reader()
    text = reader.content(content, "content")
    lossy = reader.priced > 0 or bool(reader.unread)
    short = clip_text(text, shorten)
    if short == text and not lossy and len(content) <= _FEW_PARTS:
        return content
    if any(kind_of(part) not in TEXT_PARTS for part in content):
        short = f"{short}\n{MEDIA_REMOVED}".lstrip()
    return [{"type": text_type, "text": short}]


def clip_arguments(arguments: str, shorten: Shorten) -> str:
    """Providers and chat templates parse a call's arguments, so they stay a JSON object."""
    excerpt = clip_text(arguments, shorten)
    if excerpt == arguments:
        return arguments
    try:
        parsed = json.loads(arguments)
        if isinstance(parsed, dict):
            return to_json(clip_object(parsed, shorten))
    except (ValueError, RecursionError):
        pass
    return to_json({"excerpt": excerpt})


def clip_object(value: Message, shorten: Shorten) -> Message:
    """Keeps every key and shortens the long values. If that is still large, keeps a few short fields."""
    whole = to_json(value)
    excerpt = clip_text(whole, shorten)
    if excerpt == whole:
        return value
    if len(value) <= _MOST_FIELDS:
        clipped = {key: _clip_value(field, shorten) for key, field in value.items()}
        if len(to_json(clipped)) <= len(excerpt) * 3 // 2 + _SHORT_FIELD:
            return clipped
    return {**_short_fields(value), "excerpt": excerpt}


def clip_extras(holder: Message, known: Set[str], shorten: Shorten) -> Message:
    """A copy without most of the fields that are not `known`, if those are large."""
    extras = {key: value for key, value in holder.items() if key not in known}
    if not extras or is_small(extras, shorten):
        return dict(holder)
    kept = _short_fields(extras)
    return {key: value for key, value in holder.items() if key in known or key in kept}


def _clip_value(value: Any, shorten: Shorten) -> Any:
    if isinstance(value, str):
        return clip_text(value, shorten)
    if isinstance(value, dict):
        return clip_object(value, shorten)
    if isinstance(value, list) and not is_small(value, shorten):
        return [clip_text(to_json(value), shorten)]
    return value


def _short_fields(value: Message) -> Message:
    short = (field for field in value.items() if len(to_json(field)) <= _SHORT_FIELD)
    return dict(islice(short, _FEW_FIELDS))
