"""OpenAI Responses input items."""

from collections.abc import Sequence
from typing import Any

from precompact_policies.errors import MalformedMessage
from precompact_policies.formats.base import NO_RESULT_YET
from precompact_policies.formats.clipping import Shorten, clip_content, clip_extras, clip_text
from precompact_policies.formats.media import IMAGE_TOKENS, encrypted_tokens
from precompact_policies.formats.reader import UNSEEN, Reader, kind_of, optional_string, string
from precompact_policies.formats.responses_calls import (
    OUTPUTS,
    PAIRS,
    Pair,
    arguments_of,
    id_field,
    is_served,
    stand_in,
)
from precompact_policies.messages import Call, Message, Reading, Result

_FIELDS = UNSEEN | {"id", "status", "call_id", "caller", "execution", "name", "approval_request_id"}
_MESSAGE_FIELDS = UNSEEN | {"id", "status", "role", "content", "phase"}
_SERVED_ARGUMENTS = ("arguments", "action", "queries", "code", "revised_prompt")
_SERVED_OUTPUTS = ("output", "outputs", "results", "result", "error")
_SERVED_FIELDS = _FIELDS | {*_SERVED_ARGUMENTS, *_SERVED_OUTPUTS}
# The provider puts what these stand for into the prompt, and the item does not show its size.
_HIDDEN_TOKENS = {"item_reference": 200, "image_generation_call": IMAGE_TOKENS}
_REQUIRED = ("server_label", "namespace", "pending_safety_checks", "acknowledged_safety_checks")
_ID_OPTIONAL = ("function_call", "custom_tool_call", "shell_call", "apply_patch_call", "tool_search_call")
_REMOVED = "[item removed; recall this message to get it]"


class ResponsesFormat:
    name = "openai-responses"
    inline_system = False
    itemized = True
    shares_roles = False
    opens_with_results = True

    def read(self, message: Message) -> Reading:
        kind, reader = _kind(message), Reader()
        if kind == "message":
            return _read_message(message, reader)
        if kind in PAIRS and not is_served(message):
            return _read_call(kind, message, reader)
        if kind in OUTPUTS and not is_served(message):
            return _read_output(OUTPUTS[kind], message, reader)
        reader.priced += _HIDDEN_TOKENS.get(kind, 0)
        if kind == "program" or kind.endswith(("_call", "_output")):
            return _read_served(kind, message, reader)
        # Reasoning, compaction and all other items belong to the model's turn, and no cut parts them from it.
        reader.extras(message, _FIELDS)
        if kind == "reasoning" and message.get("encrypted_content"):
            reader.priced -= min(reader.priced, encrypted_tokens("".join(reader.unread)))  # Its summary.
        return reader.reading("assistant")

    def note(self, text: str) -> Message:
        return {"role": "user", "content": text}

    def prompt(self, system: Any, messages: Sequence[Message]) -> tuple[Any, list[Message]]:
        return system, list(messages)

    def answers(self, call_messages: Sequence[Message], results: Sequence[Message]) -> list[Message]:
        answered = {result[id_field(OUTPUTS[result["type"]], result)] for result in results}
        answers, notes = list(results), []
        for item in call_messages:
            pair = PAIRS.get(kind_of(item))
            if pair and not is_served(item) and (call_id := item[pair.call_id]) not in answered:
                answered.add(call_id)
                answers.append(stand_in(pair, call_id))
                if pair.mute:
                    notes.append(self.note(f"Call {call_id}: {NO_RESULT_YET}"))
        return answers + notes

    def clip(self, message: Message, shorten: Shorten) -> Message:
        """Reasoning, compaction and the provider's own tools cannot be shortened, and become text."""
        kind = _kind(message)
        if kind == "message":
            return _clip_message(message, shorten)
        if (kind in PAIRS or kind in OUTPUTS) and not is_served(message):
            clips = PAIRS[kind].arguments if kind in PAIRS else OUTPUTS[kind].output
            clipped = clip_extras(message, {*_FIELDS, *clips, *_REQUIRED}, shorten)
            return clipped | {
                key: clip(message[key], shorten) for key, clip in clips.items() if key in message
            }
        return _as_message(clip_text(self.read(message).plain(), shorten) or _REMOVED)

    def mend(self, turn: Sequence[Message], shown: Sequence[Message]) -> Sequence[Message]:
        """The API wants a reasoning item and the items after it together, or else without their ids."""
        if all(_kind(item) == _kind(original) for item, original in zip(shown, turn, strict=True)):
            return shown
        return [self._without_id(item) for item in shown]

    def _without_id(self, item: Message) -> Message:
        kind = _kind(item)
        if kind in _ID_OPTIONAL and not is_served(item):
            return {key: value for key, value in item.items() if key != "id"}
        reading = self.read(item)
        bound = "id" in item and (kind in ("message", "reasoning") or reading.calls or reading.served)
        return _as_message(reading.plain() or _REMOVED) if bound or is_served(item) else item

    def unbind(self, message: Message) -> Message | None:
        """OpenAI's reasoning is not signed against the input. A program spans turns: it becomes text."""
        if _kind(message) == "reasoning" and _is_anthropics(message.get("provider_data")):
            return None
        if _kind(message) in ("program", "program_output"):
            return _as_message(self.read(message).plain())
        if kind_of(message.get("caller")) == "program":
            return {key: value for key, value in message.items() if key != "caller"}
        return message

    def instructions(self, system: Any) -> str:
        return Reader().content(system, "system")


def _is_anthropics(origin: Any) -> bool:
    """The OpenAI Agents SDK carries other models' thinking in reasoning items, and says whose it is."""
    model = str(origin.get("model")).lower() if isinstance(origin, dict) else ""
    return "claude" in model or "anthropic" in model


def _kind(item: Message) -> str:
    if item.get("type") is not None:
        return string(item, "type")
    if "role" in item:
        return "message"
    if item.keys() <= {"id", "type"} and isinstance(item.get("id"), str):
        return "item_reference"
    raise MalformedMessage("an item must have a type or a role")


def _as_message(text: str) -> Message:
    return {"role": "assistant", "content": text}


def _read_message(item: Message, reader: Reader) -> Reading:
    role = item.get("role")
    if role not in ("user", "assistant", "system", "developer"):
        raise MalformedMessage("role must be user, assistant, system or developer")
    if item.get("content") is None:
        raise MalformedMessage("content must be a string or a list of objects")
    reader.extras(item, _MESSAGE_FIELDS)
    return reader.reading(
        "system" if role == "developer" else role, reader.content(item["content"], "content")
    )


def _read_call(kind: str, item: Message, reader: Reader) -> Reading:
    pair = PAIRS[kind]
    fields = tuple(pair.arguments)
    if kind in ("function_call", "custom_tool_call", "mcp_approval_request"):
        name, arguments = string(item, "name"), string(item, fields[0])
    else:
        name, arguments = kind.removesuffix("_call"), arguments_of(item, fields)
    reader.extras(item, _FIELDS.union(fields))
    return reader.reading(
        "assistant", calls=(Call(string(item, pair.call_id), name, reader.text(arguments)),)
    )


def _read_output(pair: Pair, item: Message, reader: Reader) -> Reading:
    call_id = string(item, id_field(pair, item))
    if pair.output_type in ("function_call_output", "custom_tool_call_output"):
        if item.get("output") is None:
            raise MalformedMessage("output must be a string or a list of objects")
        text = reader.content(item["output"], "output")
    else:
        text = reader.flatten({field: item.get(field) for field in pair.output})
    reader.extras(item, _FIELDS.union(pair.output))
    failed = item.get("status") == "failed" or item.get("approve") is False
    return reader.reading("tool", results=(Result(call_id, text, failed),))


def _read_served(kind: str, item: Message, reader: Reader) -> Reading:
    name = optional_string(item, "name") or kind.removesuffix("_output").removesuffix("_call")
    call = Call(optional_string(item, "id"), name, reader.text(arguments_of(item, _SERVED_ARGUMENTS)))
    outputs = {field: item.get(field) for field in _SERVED_OUTPUTS}
    if kind == "image_generation_call" and outputs["result"]:
        outputs["result"] = "[image]"
    reader.extras(item, _SERVED_FIELDS)
    result = Result(
        call.id, reader.flatten(outputs), item.get("status") == "failed" or bool(item.get("error"))
    )
    return reader.reading("assistant", served=((call, result),))


def _clip_message(item: Message, shorten: Shorten) -> Message:
    clipped = clip_extras(item, _MESSAGE_FIELDS, shorten)
    assistant = item["role"] == "assistant"
    content = clip_content(item["content"], shorten, "output_text" if assistant else "input_text")
    if assistant and content is not item["content"] and isinstance(content, list):
        content[0]["annotations"] = []
    return {**clipped, "content": content}
