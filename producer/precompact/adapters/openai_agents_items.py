"""The Agents SDK's items and tools. Its items are Responses items already, whichever model they are for."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from agents import AgentOutputSchemaBase, FunctionTool, Handoff, Tool

from precompact.adapters.mirror import Dialect, frozen
from precompact_policies.formats import tool_schema
from precompact_policies.formats.detection import RESPONSES
from precompact_policies.messages import Message
from precompact_policies.values import plain


class AgentsDialect(Dialect):
    format = RESPONSES

    def states(self, messages: Iterable[Any]) -> Iterable[Any]:
        return messages

    def convert(self, message: Any) -> list[Message]:
        return [plain(message)]

    def rebuild(self, original: Any, shown: Mapping[int, Message | None]) -> Any:
        return frozen(shown[0])

    def make(self, message: Message, tool: str) -> Any:
        return frozen(message)


def schemas(tools: list[Tool], handoffs: list[Handoff], output: AgentOutputSchemaBase | None) -> list[Any]:
    """The provider describes its own tools to the model. Reported usage accounts for those."""
    described = [
        (tool.name, tool.description, tool.params_json_schema)
        for tool in tools
        if isinstance(tool, FunctionTool) and not tool.defer_loading
    ]
    described += [(each.tool_name, each.tool_description, each.input_json_schema) for each in handoffs]
    found = [tool_schema(RESPONSES, *fields) for fields in described]
    return found if output is None or output.is_plain_text() else [*found, output.json_schema()]


def used_server_tools(output: Sequence[Any]) -> bool:
    return any(item.type.endswith("_call") and not hasattr(item, "call_id") for item in output)


def mark_of(item: Mapping[str, Any]) -> Hashable:
    """What tells a model's call or message from others. None for any other item."""
    if item.get("type") != "function_call" and item.get("role") != "assistant":
        return None
    content = item.get("content")
    parts = content if isinstance(content, list) else ()
    texts = (part.get("text") if isinstance(part, dict) else getattr(part, "text", None) for part in parts)
    return item.get("id"), item.get("call_id"), item.get("arguments"), *texts
