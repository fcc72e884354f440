"""What the compaction core knows of a message, whatever its wire format."""

from typing import Any, Literal

from msgspec import Struct

from precompact_policies.tokens import TokenCounter, count

Message = dict[str, Any]
# A "report" is a subagent's brief: another agent's word, never the user's.
Role = Literal["system", "user", "assistant", "tool", "report"]

MESSAGE_FRAMING = 4
CALL_FRAMING = 3


class Call(Struct, frozen=True, gc=False):
    id: str
    name: str
    arguments: str  # Usually JSON.


class Result(Struct, frozen=True, gc=False):
    call_id: str
    text: str
    failed: bool = False  # Only where the format says so.


class Reading(Struct, frozen=True, gc=False):
    """A message's meaning. Its text never holds base64 media or reasoning.

    A message with results has the role "tool", and its `text` is what the user said beside them.
    """

    role: Role
    text: str = ""
    calls: tuple[Call, ...] = ()  # Those that the caller must answer.
    results: tuple[Result, ...] = ()
    served: tuple[tuple[Call, Result], ...] = ()  # Tools that the provider ran itself.
    name: str = ""  # The speaker, if the message names one.
    unread: str = ""  # Counted, never summarized: reasoning, unknown blocks.
    priced: int = 0  # Tokens for what has no text: media, encrypted content.

    def tokens(self, counter: TokenCounter = count) -> int:
        total = MESSAGE_FRAMING + self.priced
        for text in (self.text, self.name, self.unread):
            if text:
                total += counter(text)
        for call in self.calls:
            total += CALL_FRAMING + counter(call.name) + counter(call.arguments)
        for result in self.results:
            total += counter(result.text)
        for call, result in self.served:
            total += CALL_FRAMING + counter(call.name) + counter(call.arguments) + counter(result.text)
        return total

    def plain(self) -> str:
        """All that can be read in the message, as one text."""
        parts = [result.text for result in self.results]
        for call, result in self.served:
            parts += (f"{call.name}({call.arguments})", result.text)
        parts.append(self.text)
        parts += (f"{call.name}({call.arguments})" for call in self.calls)
        return "\n".join(filter(None, parts))


class Entry(Struct, frozen=True, gc=False):
    """A message at its place in a conversation."""

    position: int
    pointer: str  # Opaque, such as "m14".
    agent: str
    format: str
    message: Message
    reading: Reading
    tokens: int


DEFAULT_AGENT = "main"
