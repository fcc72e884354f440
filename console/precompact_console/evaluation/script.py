"""What a scenario is made of. The demo plays the same steps as the evaluation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from precompact_policies.formats import DEFAULT_FORMAT, tool_schema


@dataclass(frozen=True, slots=True)
class Work:
    """A routine call, which every agent makes as written."""

    thought: str
    tool: str
    arguments: Mapping[str, str]
    result: str
    repeatable: bool = True


@dataclass(frozen=True, slots=True)
class Fact:
    """`source` would show the value again. Without one, a value that is lost is lost for good."""

    value: str
    source: Work | None = None


@dataclass(frozen=True, slots=True)
class Task:
    """A request that the agent must answer with a call whose arguments it learned earlier."""

    ask: str
    tool: str
    arguments: Mapping[str, Fact]
    result: str


@dataclass(frozen=True, slots=True)
class Say:
    """The user speaks. `rule` is a part of the text that must hold from then on."""

    text: str
    answer: str
    rule: str = ""


@dataclass(frozen=True, slots=True)
class Pin:
    rule: str


@dataclass(frozen=True, slots=True)
class Phase:
    name: str


@dataclass(frozen=True, slots=True)
class HandOff:
    to: str
    system: str
    note: str


@dataclass(frozen=True, slots=True)
class ForcedSwap:
    """The next context is compacted, whether or not that is due."""


Step = Work | Task | Say | Pin | Phase | HandOff | ForcedSwap


@dataclass(frozen=True, slots=True)
class Scenario:
    system: str
    request: str
    steps: Sequence[Step]

    def tools(self) -> list[Any]:
        calls = {step.tool: step.arguments for step in self.steps if isinstance(step, Work | Task)}
        return [
            tool_schema(
                DEFAULT_FORMAT,
                name,
                name.replace("_", " ").capitalize(),
                {
                    "type": "object",
                    "properties": {argument: {"type": "string"} for argument in arguments},
                    "required": list(arguments),
                },
            )
            for name, arguments in calls.items()
        ]
