"""The providers' SDK objects and tool definitions as plain JSON, without importing an SDK."""

from typing import Any

from precompact_policies.errors import MalformedMessage
from precompact_policies.messages import Message


def from_sdk(value: Any) -> Any:
    """One pydantic object as the provider accepts it in a later request.

    A whole Anthropic reply or chat completion becomes its message.
    """
    # Parsed replies hold the user's own classes in generic fields, about which pydantic warns.
    dumped = value.model_dump(mode="json", by_alias=True, exclude_unset=True, warnings=False)
    if not isinstance(dumped, dict):
        return dumped
    if dumped.get("object") == "response":
        raise MalformedMessage("a whole Response holds several items; pass its output")
    if dumped.get("object") == "chat.completion" and dumped.get("choices"):
        return _as_input(dumped["choices"][0].get("message"))
    return _as_input(dumped)


def _as_input(dumped: Any) -> Any:
    if not isinstance(dumped, dict):
        return dumped
    if dumped.get("type") == "message" and "usage" in dumped:  # An Anthropic reply.
        return {"role": dumped.get("role"), "content": dumped.get("content")}
    if "type" in dumped or dumped.get("role") == "assistant":
        _forget(dumped, "parsed", "parsed_arguments", "created_by")
        for part in (*_objects(dumped.get("content")), *_objects(dumped.get("output"))):
            _forget(part, "parsed", "created_by")
        for call in _objects([dumped] if "function" in dumped else dumped.get("tool_calls")):
            _forget(call, "index")
            _forget(call.get("function"), "parsed_arguments")
        if dumped.get("tool_calls") == []:
            del dumped["tool_calls"]
        _forget(dumped.get("audio"), "data", "expires_at", "transcript")
    return dumped


def _objects(value: Any) -> list[Message]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _forget(value: Any, *fields: str) -> None:
    if isinstance(value, dict):
        for field in fields:
            value.pop(field, None)
