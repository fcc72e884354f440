"""What stays in force for one agent however long the run: its settings and the pinned tier."""

import json
from typing import Any

from precompact_policies.entries import removes
from precompact_policies.events import Instructions, Opened, Pin, Setup, Stored, Tools, Turn, Unpin
from precompact_policies.formats import DEFAULT_FORMAT, format_named
from precompact_policies.messages import MESSAGE_FRAMING, Entry, Message
from precompact_policies.tokens import TokenCounter

_REPLY_PRIMING = 3
_LABELS = {"constraint": "Constraint", "plan": "Current plan step", "goal": "Current goal"}
_REPLACING = {"constraint": "", "plan": " (replaces the last one)", "goal": " (replaces any earlier goal)"}


def pin_note(event: Pin | Unpin) -> str:
    """What a mid-run change of pins adds to the context."""
    if isinstance(event, Unpin):
        return f"<pinned>\nNo longer applies: {event.text}\n</pinned>"
    return f"<pinned>\n{_LABELS[event.kind]}{_REPLACING[event.kind]}: {event.text}\n</pinned>"


class Standing:
    def __init__(self, agent: str, counter: TokenCounter, opening: str = "") -> None:
        self._agent, self._counter = agent, counter
        self._events: dict[tuple[str, Any], Stored] = {}
        self._prompts: list[Message] = []
        self._sizes = {
            "priming": _REPLY_PRIMING,
            "first": counter(opening) + MESSAGE_FRAMING if opening else 0,
        }
        self.opening = opening  # A receiver's brief stands in for the first request.
        self.first: Entry | None = None
        self.setup: Setup | None = None
        self.opened: Opened | None = None
        self.format = format_named(DEFAULT_FORMAT)
        self.prompt: list[Message] = []
        self.instructions: Any = None  # What `system=` gave.
        self.system: Any = None  # What is sent beside the messages.
        self.tools: list[Any] = []
        self._total()

    def events(self) -> list[Stored]:
        """All that it takes to build this again."""
        return sorted(self._events.values(), key=lambda stored: stored.position)

    def pins(self) -> list[Pin]:
        return [stored.event for stored in self.events() if isinstance(stored.event, Pin)]

    def prompt_messages(self) -> list[Message]:
        """As they were given, where `prompt` is as they are sent."""
        return self._prompts

    def pins_text(self) -> str:
        lines = [f"{_LABELS[pin.kind]}: {pin.text}\n" for pin in self.pins()]
        return f"<pinned>\n{''.join(lines)}</pinned>" if lines else ""

    def apply(self, stored: Stored, entry: Entry | None = None) -> None:
        event = stored.event
        if isinstance(event, Turn) and not event.prompt:
            if self.first or self.opening or entry is None or entry.reading.role != "user":
                return
            self._events["first", None], self.first, self._sizes["first"] = stored, entry, entry.tokens
        elif isinstance(event, Pin | Unpin):
            self._apply_pin(stored, event)
        elif isinstance(event, Opened):
            self._events["opened", None], self.opened = stored, event
        elif event.stamp.agent == self._agent:
            self._apply_own(stored)
        self._total()

    def rewind(self, rewind: Stored) -> None:
        if self.first and removes(rewind, self._events["first", None]):
            del self._events["first", None]
            self.first, self._sizes["first"] = None, 0
            self._total()

    def _apply_pin(self, stored: Stored, event: Pin | Unpin) -> None:
        if isinstance(event, Pin):
            self._events[event.kind, event.text if event.kind == "constraint" else None] = stored
        else:
            for key, pinned in list(self._events.items()):
                if isinstance(pinned.event, Pin) and pinned.event.text == event.text:
                    del self._events[key]
        text = self.pins_text()
        self._sizes["pins"] = self._counter(text) + MESSAGE_FRAMING if text else 0

    def _apply_own(self, stored: Stored) -> None:
        format = self.format
        match stored.event:
            case Setup() as setup:
                self._events["setup", None], self.setup = stored, setup
                self.format = format_named(setup.format)
            case Tools(tools=tools):
                self._events["tools", None], self.tools = stored, tools
                self._sizes["tools"] = self._counter(json.dumps(tools, separators=(",", ":"))) if tools else 0
            case Instructions(system=system):
                self._events["system", None], self.instructions = stored, system
            case Turn(message=message, prompt=effect):
                if effect == "override":
                    self._events.pop(("system", None), None)
                    self.instructions = None
                if effect != "extend":
                    self._events = {key: kept for key, kept in self._events.items() if key[0] != "prompt"}
                    self._prompts = []
                self._events["prompt", stored.position] = stored
                self._prompts = [*self._prompts, message]
        if isinstance(stored.event, Instructions | Turn) or self.format is not format:
            self._compose_prompt()

    def _compose_prompt(self) -> None:
        self.system, self.prompt = self.format.prompt(self.instructions, self._prompts)
        self._sizes["prompt"] = sum(self.format.read(sent).tokens(self._counter) for sent in self.prompt)
        self._sizes["system"] = self._counter(self.format.instructions(self.system)) if self.system else 0

    def _total(self) -> None:
        self.tokens = sum(self._sizes.values())
        # The first request and the pins are counted where the transcript shows them.
        self.outside_transcript = self.tokens - self._sizes["first"] - self._sizes.get("pins", 0)
