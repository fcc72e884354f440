"""The Responses items that the caller must answer, and the items that answer them."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from precompact_policies.formats.base import MEDIA_REMOVED, NO_RESULT_YET
from precompact_policies.formats.clipping import (
    Shorten,
    clip_arguments,
    clip_content,
    clip_object,
    clip_text,
    is_small,
)
from precompact_policies.formats.media import BLANK_IMAGE
from precompact_policies.formats.reader import Reader, kind_of, to_json
from precompact_policies.messages import Message

Clip = Callable[[Any, Shorten], Any]

_BLANK_SCREEN = {"type": "computer_screenshot", "image_url": BLANK_IMAGE}
_TIMED_OUT = {"type": "timeout"}


class Pair(Struct, frozen=True):
    """One kind of call and its output. Each `Clip` makes its field small and keeps it valid."""

    output_type: str
    arguments: dict[str, Clip]
    output: dict[str, Clip]
    pending: Message  # The fields of an output that stands in for a missing one.
    call_id: str = "call_id"
    output_id: str = "call_id"
    mute: bool = False  # The output has no room for words.


def _clip_any(value: Any, shorten: Shorten) -> Any:
    """Keeps the keys of every object, and the first entry of a long list."""
    if isinstance(value, str):
        return clip_text(value, shorten)
    if is_small(value, shorten):
        return value
    if isinstance(value, dict):
        clipped = {key: _clip_any(field, shorten) for key, field in value.items()}
        return clipped if len(value) <= 8 else clip_object(value, shorten)
    return [_clip_any(value[0], shorten)] if isinstance(value, list) and value else value


def _clip_output(output: Any, shorten: Shorten) -> Any:
    return clip_content(output, shorten, "input_text")


def _clip_shell_output(output: Any, shorten: Shorten) -> Any:
    if is_small(output, shorten):
        return output
    last = output[-1] if isinstance(output, list) and output and isinstance(output[-1], dict) else {}
    text = clip_text(Reader().flatten(output), shorten)
    return [{"stdout": text, "stderr": "", "outcome": last.get("outcome", _TIMED_OUT)}]


def _clip_or(stand_in: Any) -> Clip:
    return lambda value, shorten: value if is_small(value, shorten) else stand_in


def _clip_video(output: Any, shorten: Shorten) -> Any:
    return clip_text(output, shorten) if isinstance(output, str) else MEDIA_REMOVED


_WORDS = {"output": NO_RESULT_YET}
_CLIENT = {"execution": "client"}

PAIRS = {
    "function_call": Pair(
        "function_call_output", {"arguments": clip_arguments}, {"output": _clip_output}, _WORDS
    ),
    "custom_tool_call": Pair(
        "custom_tool_call_output", {"input": clip_text}, {"output": _clip_output}, _WORDS
    ),
    "computer_call": Pair(
        "computer_call_output",
        {"action": _clip_any, "actions": _clip_any},
        {"output": lambda _output, _shorten: dict(_BLANK_SCREEN)},
        {"output": _BLANK_SCREEN},
        mute=True,
    ),
    "local_shell_call": Pair("local_shell_call_output", {"action": _clip_any}, {"output": _clip_any}, _WORDS),
    "shell_call": Pair(
        "shell_call_output",
        {"action": _clip_any},
        {"output": _clip_shell_output},
        {"output": [{"stdout": "", "stderr": NO_RESULT_YET, "outcome": _TIMED_OUT}]},
    ),
    "apply_patch_call": Pair(
        "apply_patch_call_output",
        {"operation": _clip_any},
        {"output": _clip_any},
        {"status": "failed", **_WORDS},
    ),
    # A stand-in must never approve.
    "mcp_approval_request": Pair(
        "mcp_approval_response",
        {"arguments": clip_arguments},
        {"approve": _clip_any, "reason": _clip_any},
        {"approve": False, "reason": NO_RESULT_YET},
        call_id="id",
        output_id="approval_request_id",
    ),
    "tool_search_call": Pair(
        "tool_search_output",
        {"arguments": _clip_any},
        {"tools": _clip_or([])},
        {**_CLIENT, "tools": []},
        mute=True,
    ),
    "video_metadata_call": Pair("video_metadata_call_output", {}, {"output": _clip_any}, _CLIENT | _WORDS),
    "video_read_call": Pair("video_read_call_output", {}, {"output": _clip_video}, _CLIENT | _WORDS),
}
OUTPUTS = {pair.output_type: pair for pair in PAIRS.values()}


def is_served(item: Message) -> bool:
    """Whether the provider ran this call of a kind that callers may run too, or nobody asked for it."""
    if item.get("execution") == "server":
        return True
    kind = kind_of(item)
    anonymous = kind.startswith("tool_search") or (kind == "function_call_output" and "name" in item)
    return anonymous and item.get("call_id") is None


def id_field(pair: Pair, output: Message) -> str:
    """The SDK's local shell output names its call in `id`; the API also takes `call_id`."""
    by_id = pair.output_type == "local_shell_call_output" and "call_id" not in output
    return "id" if by_id else pair.output_id


def stand_in(pair: Pair, call_id: str) -> Message:
    output = {"type": pair.output_type, pair.output_id: call_id, **pair.pending}
    return {**output, "id": call_id} if pair.output_type == "local_shell_call_output" else output


def arguments_of(item: Message, fields: tuple[str, ...]) -> str:
    """The first of these fields that the item has, as text."""
    value = next((item[field] for field in fields if item.get(field) is not None), "")
    return value if isinstance(value, str) else to_json(value)
