"""The reading that the formats share: fields, content parts, and whatever we do not know."""

import json
from collections.abc import Set
from typing import Any

from precompact_policies.errors import MalformedMessage
from precompact_policies.formats.media import describe, encrypted_tokens, media_kind, split_data_urls
from precompact_policies.messages import Call, Message, Reading, Result, Role

# Part type: the field that holds its text.
TEXT_PARTS = {"text": "text", "input_text": "text", "output_text": "text", "refusal": "refusal"}
THINKING_PARTS = frozenset({"thinking", "redacted_thinking"})
# These steer the provider or are its bookkeeping. The model does not see them.
UNSEEN = frozenset({"type", "cache_control", "prompt_cache_breakpoint", "annotations", "logprobs"})

_TEXT_FIELDS = {kind: UNSEEN | {field} for kind, field in TEXT_PARTS.items()}
_READABLE_PARTS = frozenset({"document", "search_result", "tool_reference", "container_upload"})
_UNLABELLED = frozenset({"text", "content", "data", "output", "stdout", "logs", "thinking"})
_SIGNATURES = frozenset({"signature", "thought_signature", "fingerprint"})

to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def kind_of(part: Any) -> str:
    """The `type` of a part or an item, or nothing if it has none."""
    kind = part.get("type") if isinstance(part, dict) else None
    return kind if isinstance(kind, str) else ""


def string(holder: Message, field: str, path: str = "") -> str:
    value = holder.get(field)
    if not isinstance(value, str):
        raise MalformedMessage(f"{path}{field} must be a string")
    return value


def optional_string(holder: Message, field: str, path: str = "") -> str:
    return "" if holder.get(field) is None else string(holder, field, path)


def mapping(value: Any, field: str) -> Message:
    if not isinstance(value, dict):
        raise MalformedMessage(f"{field} must be an object")
    return value


def parts_of(content: Any, field: str) -> list[Message]:
    if not isinstance(content, list):
        raise MalformedMessage(f"{field} must be a string or a list of objects")
    for index, part in enumerate(content):
        if not kind_of(part):
            raise MalformedMessage(f"{field}[{index}] must be an object whose type is a string")
    return content


class Reader:
    """Reads the pieces of one message, and keeps the account of what is counted but not read."""

    __slots__ = ("priced", "unread")

    def __init__(self) -> None:
        self.unread: list[str] = []
        self.priced = 0

    def reading(
        self,
        role: Role,
        text: str = "",
        calls: tuple[Call, ...] = (),
        results: tuple[Result, ...] = (),
        served: tuple[tuple[Call, Result], ...] = (),
        name: str = "",
    ) -> Reading:
        return Reading(role, text, calls, results, served, name, "\n".join(self.unread), self.priced)

    def text(self, text: str) -> str:
        """A provider bills a data URL inside text as text, so it is counted as such, but not read."""
        if ";base64," in text:
            text, urls = split_data_urls(text, "[base64 data]")
            self.unread += urls
        return text

    def content(self, content: Any, field: str) -> str:
        if isinstance(content, str):
            return self.text(content)
        if content is None:
            return ""
        texts = (self.part(part, f"{field}[{index}].") for index, part in enumerate(parts_of(content, field)))
        return "\n".join([text for text in texts if text is not None])

    def part(self, part: Message, path: str) -> str | None:
        """None for reasoning and for a part of an unknown type."""
        kind = part["type"]
        if kind in TEXT_PARTS:
            self.extras(part, _TEXT_FIELDS[kind])
            return self.text(string(part, TEXT_PARTS[kind], path))
        if kind in _READABLE_PARTS or media_kind(kind, part):
            return self.flatten(part)
        self.skip(part)
        return None

    def extras(self, holder: Message, known: Set[str]) -> None:
        """Counts the fields that are not `known`."""
        if not holder.keys() <= known:
            extras = {key: value for key, value in holder.items() if key not in known and value}
            if extras:
                self.skip(extras)

    def skip(self, value: Any) -> None:
        if text := self.flatten(value):
            self.unread.append(text)

    def flatten(self, value: Any) -> str:
        """Any JSON value as lines of text, with its media and encrypted content priced."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list):
            return "\n".join(filter(None, map(self.flatten, value)))
        if isinstance(value, dict):
            return self._flatten_object(value)
        return "" if value is None else to_json(value)

    def _flatten_object(self, value: Message) -> str:
        kind = kind_of(value)
        self.unread.append(f"<{kind}>")  # For the object's framing.
        if media := media_kind(kind, value):
            label, price = describe(media, value)
            self.priced += price
            return "\n".join(filter(None, (label, self.flatten(value.get("text")))))
        lines = []
        signed = 0
        for key, field in value.items():
            if key in UNSEEN:
                continue
            if isinstance(field, str) and key in _SIGNATURES:
                signed += encrypted_tokens(field)
            elif isinstance(field, str) and _is_encrypted(kind, key):
                self.priced += encrypted_tokens(field)
            elif text := self.flatten(field):
                lines.append(text if key in _UNLABELLED else f"{key}: {text}")
        text = "\n".join(lines)
        # A signature holds the whole reasoning, of which the text may be a copy or a summary.
        self.priced += max(0, signed - encrypted_tokens(text))
        return text


def _is_encrypted(kind: str, key: str) -> bool:
    if key == "data":
        return kind == "redacted_thinking" or kind.endswith("encrypted")
    return key.startswith("encrypted_")
