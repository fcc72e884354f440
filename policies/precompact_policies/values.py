"""Private JSON copies of what callers pass in, so that neither side can change the other's data."""

import math
from collections.abc import Mapping
from typing import Any

from precompact_policies.errors import ConfigurationError, LimitExceeded, MalformedMessage
from precompact_policies.formats import from_sdk

MAX_MESSAGE_SIZE = 64 * 2**20  # Characters, and 16 for each value.
MAX_NESTING = 100
MAX_NAME_LENGTH = 512
_VALUE_SIZE = 16


def plain(value: Any, what: str = "the message") -> Any:
    """A copy made of JSON types alone. It shares the strings."""
    room = MAX_MESSAGE_SIZE

    def convert(value: Any, depth: int) -> Any:
        nonlocal room
        kind = type(value)
        room -= len(value) + _VALUE_SIZE if kind is str else _VALUE_SIZE
        if room < 0:
            raise LimitExceeded(f"{what} is larger than the limit of {MAX_MESSAGE_SIZE >> 20} MB")
        if kind is str or value is None or kind is bool or kind is int:
            return value
        if depth > MAX_NESTING:
            raise LimitExceeded(f"{what} is nested deeper than the limit of {MAX_NESTING} levels")
        if kind is dict or (kind is not list and isinstance(value, Mapping)):
            copy = {}
            for key, item in value.items():
                if not isinstance(key, str):
                    raise MalformedMessage(
                        f"{what} has a key of type {type(key).__name__}; JSON keys are text"
                    )
                copy[key] = convert(item, depth + 1)
            return copy
        if isinstance(value, (list, tuple)):
            return [convert(item, depth + 1) for item in value]
        if isinstance(value, float):
            if not math.isfinite(value):
                raise MalformedMessage(f"{what} holds the number {value}, which JSON cannot")
            return float(value)
        if isinstance(value, str):
            return str.__str__(value)
        if isinstance(value, int):
            return int(value)
        if hasattr(value, "model_dump"):
            return convert(from_sdk(value), depth + 1)
        raise MalformedMessage(f"{what} holds a value of type {kind.__name__}, which is not JSON")

    return convert(value, 1)


def copied(value: Any) -> Any:
    """A deep copy that equals the value, SDK objects included. For values that `plain` has accepted."""
    kind = type(value)
    if kind is str:
        return value
    if isinstance(value, list):
        return list(map(copied, value))
    if kind is dict or isinstance(value, Mapping):
        return {key: item if type(item) is str else copied(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(copied(item) for item in value)
    return value.model_copy(deep=True) if hasattr(value, "model_copy") else value


def checked_text(value: Any, what: str, limit: int = MAX_MESSAGE_SIZE) -> str:
    if not isinstance(value, str):
        raise ConfigurationError(f"{what} must be a str, not {type(value).__name__}")
    if not value.strip():
        raise ConfigurationError(f"{what} must not be empty")
    if len(value) > limit:
        raise LimitExceeded(f"{what} is longer than the limit of {limit} characters")
    return value


def checked_name(value: Any, what: str) -> str:
    return checked_text(value, what, MAX_NAME_LENGTH)
