"""`recall` and `search` as tools that the agent can call."""

import contextlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from precompact_policies.errors import ConfigurationError, LimitExceeded, NotFound, StoreError
from precompact_policies.formats import DEFAULT_FORMAT, tool_schema
from precompact_policies.retrieval import RECALL_TOOL, SEARCH_TOOL, TOOL_OUTPUT_OPENING, Hit, Page


@dataclass(frozen=True, slots=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]


def _parameters(**properties: dict[str, str]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


TOOL_SPECS = (
    ToolSpec(
        RECALL_TOOL,
        "Read the original of an earlier message that was summarized or shortened. "
        "Prefer this to repeating a call.",
        _parameters(
            pointer={"type": "string", "description": "As in the summary, such as m14."},
            offset={"type": "integer", "description": "0, or where the last page said to go on."},
        ),
    ),
    ToolSpec(
        SEARCH_TOOL,
        "Find earlier messages of this conversation by a word, id or phrase, also those no longer shown.",
        _parameters(query={"type": "string"}),
    ),
)
RECALL_TOOL_NAMES = frozenset(spec.name for spec in TOOL_SPECS)


def recall_tools(format: str = DEFAULT_FORMAT) -> list[Any]:
    """The schemas to offer the model. `Conversation.run_tool` answers the calls."""
    return [tool_schema(format, spec.name, spec.description, spec.parameters) for spec in TOOL_SPECS]


def answer_call(
    name: str,
    arguments: str | Mapping[str, Any],
    recall: Callable[[str, int], Page],
    search: Callable[[str], list[Hit]],
) -> str:
    if name not in RECALL_TOOL_NAMES:
        raise ConfigurationError(f"{name!r} is not one of precompact's tools: {RECALL_TOOL}, {SEARCH_TOOL}")
    try:
        given = _object_of(arguments)
        if name == RECALL_TOOL:
            text = _page_text(recall(given.get("pointer", ""), given.get("offset") or 0))
        else:
            text = _hits_text(search(given.get("query", "")))
    except (ConfigurationError, LimitExceeded, NotFound, StoreError) as error:
        text = f"Error: {error}"  # For the model to read and correct.
    return f"{TOOL_OUTPUT_OPENING} {text}"


def _object_of(arguments: Any) -> Mapping[str, Any]:
    with contextlib.suppress(ValueError, RecursionError):
        arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
    if not isinstance(arguments, Mapping):
        raise ConfigurationError("the arguments must be a JSON object")
    return arguments


def _page_text(page: Page) -> str:
    end = page.offset + len(page.text)
    more = "" if page.next_offset is None else f" Go on with offset {page.next_offset}."
    return f"{page.pointer}, characters {page.offset} to {end} of {page.length}.{more}\n{page.text}"


def _hits_text(hits: list[Hit]) -> str:
    lines = (f"[{hit.pointer}] {hit.role}, offset {hit.offset}: {hit.snippet}" for hit in hits)
    return "\n".join([f"{len(hits)} best matches." if hits else "No match.", *lines])
