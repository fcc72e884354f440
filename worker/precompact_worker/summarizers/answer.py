"""The schema that a model answers in, and the reading of its answer."""

import re
from collections.abc import Sequence
from typing import Any, get_args

import msgspec

from precompact_policies.notes import Claim, Field
from precompact_worker.summarizers.base import CallFailed, Draft

MAX_ITEMS = 16
MAX_REPLY_TOKENS = 8_192
_ITEM_TOKENS = 160  # Room for one, as a wordy model writes it.
_MAX_REPLACED = 8
_WRAPPING = re.compile(r"\s*(?:<think>.*?</think>\s*)?(?:```(?:json)?)?", re.DOTALL)
_POINTER = re.compile(r"\w\S*\w|\w")


class _Item(msgspec.Struct):
    source: str
    quote: str
    field: Field
    text: str
    replaces: list[int]


class _Answer(msgspec.Struct):
    items: list[_Item]


def response_format(reply_tokens: int) -> dict[str, Any]:
    """A small model fills every list to its bound, so the bounds must leave it room to finish.

    It is not generated from the structs, as titles and references would cost tokens at every call.
    """
    text = {"type": "string"}
    # Source and quote come first, so that the model has its evidence before it words the item.
    item = _object(
        source={**text, "pattern": "^m[0-9]{1,9}$"},
        quote=text,
        field={**text, "enum": get_args(Field)},
        text=text,
        replaces=_list({"type": "integer"}, _MAX_REPLACED),
    )
    schema = _object(items=_list(item, min(MAX_ITEMS, reply_tokens // _ITEM_TOKENS)))
    return {"type": "json_schema", "json_schema": {"name": "notes", "strict": True, "schema": schema}}


def _object(**fields: Any) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": [*fields], "additionalProperties": False}


def _list(items: dict[str, Any], most: int) -> dict[str, Any]:
    return {"type": "array", "items": items, "maxItems": most}


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Message(msgspec.Struct):
    content: str | None = None
    refusal: str | None = None


class _Choice(msgspec.Struct):
    message: _Message = msgspec.field(default_factory=_Message)
    finish_reason: str | None = None


class _Completion(msgspec.Struct):
    choices: list[_Choice]
    usage: _Usage | None = None


def read_answer(body: bytes, shown: Sequence[int]) -> Draft:
    """`shown` has the index, among all notes, of each note that the prompt numbered."""
    try:
        completion = msgspec.json.decode(body, type=_Completion)
    except (ValueError, RecursionError, msgspec.DecodeError):
        raise CallFailed("the server's answer is not a chat completion", "not_a_completion") from None
    usage = completion.usage or _Usage()
    read, written = usage.prompt_tokens or 0, usage.completion_tokens or 0
    try:
        items = _items(completion.choices[0] if completion.choices else _Choice())
    except CallFailed as failure:
        failure.input_tokens, failure.output_tokens = read, written
        raise
    return Draft([_claim(item, shown) for item in items], read, written)


def _items(choice: _Choice) -> list[_Item]:
    if choice.message.refusal or choice.finish_reason == "content_filter":
        raise CallFailed("the model refused", "refusal")
    if choice.finish_reason == "length":
        raise CallFailed("the model's answer was cut off", "cut_off")
    content = _WRAPPING.sub("", choice.message.content or "", count=1).rstrip().removesuffix("```")
    if not content:
        raise CallFailed("the model's answer is empty", "empty")
    try:
        return msgspec.json.decode(content, type=_Answer, strict=False).items
    except (ValueError, RecursionError, msgspec.DecodeError):
        raise CallFailed("the model's answer does not follow the schema", "invalid") from None


def _claim(item: _Item, shown: Sequence[int]) -> Claim:
    pointer = _POINTER.search(item.source[:200])  # Models copy the marker or the speaker with it.
    replaces = tuple(shown[number - 1] for number in item.replaces if 1 <= number <= len(shown))
    return Claim(item.field, item.text or item.quote, item.quote, pointer[0] if pointer else "", replaces)
