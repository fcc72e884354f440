"""Who takes part, and how each is set up."""

import importlib.util
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

ROOT = Path(__file__).resolve().parents[2]
# The harness pins another pydantic-ai than the one that our adapter needs.
HARNESS_PYTHON = ROOT / ".tools" / "harness" / "bin" / "python"
STORES = ("embedded", "Redis")


@dataclass(frozen=True)
class Contender:
    name: str
    kind: Literal["ours", "inline", "background", "no model", "floor"]
    factory: str
    options: dict[str, Any] = field(default_factory=dict)
    needs: tuple[str, ...] = ()
    store: str = ""

    @property
    def python(self) -> Path:
        return HARNESS_PYTHON if self.kind == "background" else Path(sys.executable)

    @property
    def is_installed(self) -> bool:
        return self.python.exists() and all(map(importlib.util.find_spec, self.needs))

    @property
    def counts_with_tiktoken(self) -> bool:
        """The whole context. The harness counts only what follows the provider's last figure."""
        return self.kind != "background" and bool(self.options.get("tiktoken"))

    @property
    def has_workers(self) -> bool:
        return self.options.get("workers", True)

    def without_workers(self) -> "Contender":
        return replace(self, name=f"{self.name}, no worker", options={**self.options, "workers": False})


def _langchain(name: str, kind: Any, factory: str, *needs: str, **options: Any) -> Contender:
    return Contender(
        name, kind, f"langchain_peers:{factory}", options, ("langchain", "langchain_openai", *needs)
    )


APPENDING = [Contender(f"precompact {store}", "ours", "ours:Ours", store=store) for store in STORES]
COMPACTING = [replace(one, name=f"{one.name}, compact", options={"owns_list": True}) for one in APPENDING]
ESTIMATE = _langchain("SummarizationMiddleware, estimate", "inline", "Summarization")
_UNTRIMMED = {"trim_tokens_to_summarize": None}
PEERS = [
    _langchain("SummarizationMiddleware, tiktoken", "inline", "Summarization", tiktoken=True),
    _langchain(
        "SummarizationMiddleware untrimmed, tiktoken", "inline", "Summarization", tiktoken=True, **_UNTRIMMED
    ),
    ESTIMATE,
    _langchain("SummarizationMiddleware untrimmed, estimate", "inline", "Summarization", **_UNTRIMMED),
    _langchain("langmem, tiktoken", "inline", "Langmem", "langmem", tiktoken=True),
    _langchain("trim_messages, estimate", "no model", "Trim"),
    _langchain("ClearToolUsesEdit, estimate", "no model", "ClearToolUses"),
    Contender("pydantic-ai-harness, estimate", "background", "harness_peer:Harness"),
    Contender("pydantic-ai-harness, tiktoken", "background", "harness_peer:Harness", {"tiktoken": True}),
]
FLOOR = Contender("counting alone", "floor", "floor:Counting")
EVERYONE = [*APPENDING, *COMPACTING, FLOOR, *PEERS]
