"""What a wire format must tell the compaction core. No method changes the message that it is given."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from precompact_policies.messages import Message, Reading

NO_RESULT_YET = "[No result yet: this call is still pending. If a result arrives, it will follow later.]"
MEDIA_REMOVED = "[media removed; recall this message to get it]"


class Format(Protocol):
    name: str
    inline_system: bool
    """`system=` becomes the leading message, and not a request field of its own."""
    itemized: bool
    """One model call yields several consecutive messages."""
    shares_roles: bool
    """Other agents' turns may be shown as they are. If not, they are quoted in a note."""
    opens_with_results: bool
    """A request may start with results, whose calls the provider remembers."""

    def read(self, message: Message) -> Reading:
        """Raises `MalformedMessage`, naming the field at fault."""

    def note(self, text: str) -> Message:
        """Text from precompact, in the user's role."""

    def prompt(self, system: Any, messages: Sequence[Message]) -> tuple[Any, list[Message]]:
        """`system=` and the leading system messages, as what goes beside the messages and what leads them."""

    def answers(self, call_messages: Sequence[Message], results: Sequence[Message]) -> list[Message]:
        """What follows a turn's calls: its results, and `NO_RESULT_YET` for each call that has none.

        Results that need no change come back as the same objects.
        """

    def clip(self, message: Message, shorten: Callable[[str], str]) -> Message:
        """A valid message with the same calls and results, each text shortened and media removed.

        `shorten` returns short text unchanged.
        """

    def mend(self, turn: Sequence[Message], shown: Sequence[Message]) -> Sequence[Message]:
        """`shown` is the model's `turn` with some messages clipped. Changes others that depended on those."""

    def unbind(self, message: Message) -> Message | None:
        """The message without what is signed against the messages before it.

        The same object if there is no such part, and None if there is nothing else.
        """

    def instructions(self, system: Any) -> str:
        """The text of a `system=` value. Raises `MalformedMessage`."""


def joined(contents: Sequence[Any]) -> Any:
    """Several messages' content as one. Blocks stay blocks, for the sake of their cache markers."""
    if all(isinstance(content, str) for content in contents):
        return "\n\n".join(contents)
    parts = ([{"type": "text", "text": each}] if isinstance(each, str) else each for each in contents)
    return [part for each in parts for part in each]
