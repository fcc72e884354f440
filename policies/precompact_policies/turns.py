"""Callers' messages as events."""

from collections.abc import Callable, Sequence
from typing import Any

from precompact_policies.errors import LimitExceeded, MalformedMessage
from precompact_policies.events import Event, PromptEffect, Stamp, Turn
from precompact_policies.formats import read_new
from precompact_policies.formats.base import Format
from precompact_policies.messages import Message, Reading
from precompact_policies.values import plain

Draft = tuple[Event, Reading | None]  # An event to publish, and the reading of its message if known.


def read_messages(
    format: Format, values: Sequence[Any], first_index: int = 0
) -> list[tuple[Message, Reading]]:
    """Private copies and their readings. An error says which message is at fault."""
    read = []
    for index, value in enumerate(values, first_index):
        try:
            message = plain(value)
            if type(message) is not dict:
                raise MalformedMessage(f"a message must be an object, not {type(value).__name__}")
            read.append((message, read_new(format, message)))
        except (MalformedMessage, LimitExceeded) as error:
            raise type(error)(f"message {index}: {error}") from None
    return read


def turn_of(
    stamp: Stamp, format: Format, message: Message, reading: Reading, prompt: PromptEffect = ""
) -> Turn:
    return Turn(stamp, message, format.name, reading.tokens(), prompt)


def appended_turns(
    stamp: Callable[[], Stamp],
    format: Format,
    read: Sequence[tuple[Message, Reading]],
    prompt: Sequence[Message],
    at_start: bool,
) -> list[Turn]:
    """System messages that open a conversation add up. Later, a run of them replaces the prompt.

    A later message in another role than the prompt's, such as a developer's reminder, stays in its place.
    """
    turns, in_run = [], False
    for message, reading in read:
        effect: PromptEffect = ""
        if reading.role == "system":
            roles = {"system" if format.inline_system else None, *(known.get("role") for known in prompt[:1])}
            if in_run or (at_start and prompt and message not in prompt):
                effect = "extend"
            elif at_start or message.get("role") in roles:
                is_system = format.inline_system and message.get("role") == "system"
                effect = "override" if is_system and not at_start else "replace"
        if effect:
            prompt = [*prompt, message] if effect == "extend" else [message]
        in_run, at_start = bool(effect), at_start and bool(effect)
        turns.append(turn_of(stamp(), format, message, reading, effect))
    return turns
