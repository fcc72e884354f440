"""A context's `ref`: what a replica would otherwise have to remember of the last context."""

from typing import NamedTuple, Self

from precompact.channel import Channel
from precompact.context import Change
from precompact_policies.entries import undone
from precompact_policies.events import Instructions, Rewind, Tools, Turn

REF_PATTERN = r"^[0-9]{1,12}(\.[0-9]{1,12}){3}$"


class Ref(NamedTuple):
    counted: int  # Our own count of the context.
    position: int
    swap: int
    swap_position: int

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(*map(int, text.split(".")))

    def __str__(self) -> str:
        return ".".join(map(str, self))


def changes_since(last: Ref | None, channel: Channel) -> list[Change]:
    """Why the view does not extend that context. With none, a swap is news until the next event."""
    view, changes = channel.view, list[Change]()
    swap = view.swap
    if last is None:
        return ["swap"] if swap.number and swap.head.position == view.position else []
    if (swap.number, swap.head.position) != (last.swap, last.swap_position):
        changes.append("swap" if swap.number and swap.head.position >= last.swap_position else "edit")
    elif _is_rewound(last, channel):
        changes.append("edit")
    news = [stored.event for stored in view.standing.events() if stored.position > last.position]
    if any(isinstance(event, Instructions) or (isinstance(event, Turn) and event.prompt) for event in news):
        changes.append("system")
    if any(isinstance(event, Tools) for event in news):
        changes.append("tools")
    return changes


def _is_rewound(last: Ref, channel: Channel) -> bool:
    view = channel.view
    shown = sum(stored.position > last.position for stored in view.events)
    if shown == view.position - last.position or channel.fault:  # Most turns need no further read.
        return False
    rewinds = channel.runtime.log.landmarks(channel.conversation, Rewind, last.position)
    return undone(rewinds, made_at=last.position, through=last.position)
