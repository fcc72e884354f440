"""A recorded run, read from a file and checked whole before any of it is stored."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from precompact_policies.errors import LimitExceeded, MalformedMessage
from precompact_policies.formats import detect_format, format_named
from precompact_policies.formats.detection import ANTHROPIC, CHAT, RESPONSES, marked_format
from precompact_policies.messages import Message, Reading
from precompact_policies.turns import read_messages
from precompact_policies.values import MAX_NAME_LENGTH, MAX_NESTING, plain

MAX_FILE_BYTES = 512 * 2**20
_NEXT_VALUE = re.compile(r"\S")
_FORMAT_OF_FIELD = {"input": RESPONSES, "instructions": RESPONSES, "system": ANTHROPIC}


@dataclass(frozen=True, slots=True)
class Recording:
    format: str
    messages: list[Message]
    readings: list[Reading]
    tools: list[Any] | None = None
    system: Any = None
    handoffs: Mapping[int, str] = field(default_factory=dict)  # A message's index: the agent that it calls.

    def calls(self) -> list[int]:
        """The index of the first message that each model call produced."""
        itemized = format_named(self.format).itemized
        return [
            index
            for index, reading in enumerate(self.readings)
            if reading.role == "assistant"
            and not (itemized and index and self.readings[index - 1].role == "assistant")
        ]

    def preamble_tokens(self) -> int:
        """The tools, and a system prompt that is not among the messages."""
        tools = json.dumps(self.tools, separators=(",", ":")) if self.tools else ""
        system = format_named(self.format).instructions(self.system) if self.system else ""
        return Reading("system", system, unread=tools).tokens() if tools or system else 0


def read_recording(path: Path, format: str | None = None) -> Recording:
    """Takes a JSON list of messages, a request's body, or JSON Lines with a message on each line."""
    with path.open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    try:
        if len(data) > MAX_FILE_BYTES:
            raise LimitExceeded(f"the file is larger than the limit of {MAX_FILE_BYTES >> 20} MB")
        return recording_of(_body(list(_json_values(data))), format)
    except (MalformedMessage, LimitExceeded) as error:
        raise type(error)(f"{path}: {error}") from None


def recording_of(body: Mapping[str, Any], format: str | None = None) -> Recording:
    messages = body.get("messages", body.get("input"))
    if "messages" not in body and isinstance(messages, str):
        messages = [{"role": "user", "content": messages}]
    if not isinstance(messages, list):
        raise MalformedMessage("`messages` or `input` must be a list")
    if not messages:
        raise MalformedMessage("it holds no messages")
    reader = format_named(format or _detected(body, messages))
    read = read_messages(reader, messages)
    if all(not reading.plain() and "role" not in message for message, reading in read):
        raise MalformedMessage("none of its items is a message or a tool call in a format that is known")
    tools, system = body.get("tools"), body.get("system") or body.get("instructions") or None
    if not isinstance(tools, list | None):
        raise MalformedMessage("`tools` must be a list")
    if system is not None:
        reader.instructions(plain(system, "the system prompt"))
    return Recording(
        reader.name,
        [message for message, _ in read],
        [reading for _, reading in read],
        plain(tools, "the list of tools"),
        system,
        _handoffs(body.get("handoffs") or [], len(read)),
    )


def _json_values(data: bytes) -> Iterator[Any]:
    try:
        text, position = data.decode(json.detect_encoding(data)), 0
        decoder = json.JSONDecoder()
        while found := _NEXT_VALUE.search(text, position):
            value, position = decoder.raw_decode(text, found.start())
            yield value
    except UnicodeDecodeError as error:
        raise MalformedMessage(
            f"byte {error.start} is not {error.encoding}; save the file as UTF-8"
        ) from None
    except ValueError as error:
        raise MalformedMessage(f"not JSON or JSON Lines: {error}") from None
    except RecursionError:
        raise LimitExceeded(f"the file is nested deeper than the limit of {MAX_NESTING} levels") from None


def _body(values: list[Any]) -> Mapping[str, Any]:
    if len(values) == 1 and isinstance(values[0], list):
        return {"messages": values[0]}
    runs = [body for body in map(_request_in, values) if body]
    if not runs:
        return {"messages": values}
    if len(values) > 1:
        raise MalformedMessage("it has several lines, and some hold a whole run; give each run its own file")
    return runs[0]


def _request_in(value: Any) -> Mapping[str, Any] | None:
    """Batch files and HTTP captures keep the request under `body`."""
    if not isinstance(value, dict) or "role" in value or "call_id" in value:
        return None
    if "messages" in value or "input" in value:
        return value
    return _request_in(value.get("body"))


def _detected(body: Mapping[str, Any], messages: list[Any]) -> str:
    """Messages of plain text fit every format, and then the request's other fields decide."""
    detected = detect_format(messages)
    if detected != CHAT or any(isinstance(message, dict) and marked_format(message) for message in messages):
        return detected
    return next((format for name, format in _FORMAT_OF_FIELD.items() if body.get(name)), CHAT)


def _handoffs(given: Any, length: int) -> dict[int, str]:
    if not isinstance(given, list):
        raise MalformedMessage("`handoffs` must be a list")
    handoffs: dict[int, str] = {}
    for number, handoff in enumerate(given):
        index, to = (handoff.get("message"), handoff.get("to")) if isinstance(handoff, dict) else (None, None)
        if type(index) is not int or not 0 <= index < length or index in handoffs:
            raise MalformedMessage(f"handoff {number}: `message` must be the index of a message of its own")
        if not isinstance(to, str) or not to.strip() or len(to) > MAX_NAME_LENGTH:
            raise MalformedMessage(f"handoff {number}: `to` must be an agent's name")
        handoffs[index] = to
    return handoffs
