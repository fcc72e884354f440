"""Lists conversations, and follows their handoffs."""

from collections.abc import Callable

from msgspec import Struct

from precompact_policies.errors import NotFound
from precompact_policies.events import Flag, Handoff
from precompact_policies.messages import DEFAULT_AGENT
from precompact_store.backend import Listing
from precompact_store.log import Log
from precompact_store.slots import briefing_slot, swapping_agents
from precompact_store.views import opening_of

Mask = Callable[[str], str]
PAGE = 50
MAX_NODES = 200
_MOST_SCANNED = 5_000  # For one page of a filtered list.
_BATCH = 250


class Row(Struct):
    id: str
    events: int
    tokens: int  # Of all its messages.
    updated: float
    swaps: int
    flags: list[str]
    sender: str | None


class Rows(Struct):
    rows: list[Row]
    next_offset: int | None


class Node(Struct):
    id: str
    agent: str
    sender: str | None
    depth: int
    note: str = ""
    brief_tokens: int = 0
    brief: str = ""  # Only for the conversation that was asked about.
    deleted: bool = False


def unknown(conversation: str) -> NotFound:
    return NotFound(f"no conversation has the id {conversation!r}")


def row_of(log: Log, listing: Listing, mask: Mask) -> Row:
    id = listing.conversation
    flags = [stored.event for stored in log.landmarks(id, Flag)]
    opened = opening_of(log, id)
    return Row(
        id,
        listing.head.position,
        listing.weight,
        listing.updated,
        sum(swapping_agents(log.backend, id).values()),
        [mask(flag.reason) for flag in flags if isinstance(flag, Flag)],
        opened.sender.conversation if opened else None,
    )


def browse(log: Log, offset: int, flagged: bool, containing: str, mask: Mask) -> Rows:
    """A page of those that match, the most recently updated first. It may be short and not the last."""
    rows: list[Row] = []
    for start in range(offset, offset + _MOST_SCANNED, _BATCH):
        listings = log.backend.conversations(start, _BATCH)
        for index, listing in enumerate(listings, start):
            id = listing.conversation
            if containing.lower() in id.lower() and (not flagged or log.landmarks(id, Flag)):
                if len(rows) == PAGE:
                    return Rows(rows, index)
                rows.append(row_of(log, listing, mask))
        if len(listings) < _BATCH:
            return Rows(rows, None)
    return Rows(rows, offset + _MOST_SCANNED)


def handoff_tree(log: Log, conversation: str, mask: Mask) -> list[Node]:
    """The first sender and all below it, each before its receivers, up to `MAX_NODES`."""
    root, agent = conversation, ""
    while (opened := opening_of(log, root)) and log.holds(opened.sender.conversation, opened.sender.head):
        root, agent = opened.sender.conversation, opened.sender.agent
    nodes: list[Node] = []
    if opened:
        nodes.append(Node(opened.sender.conversation, opened.sender.agent, None, 0, deleted=True))
        waiting = [Node(root, opened.stamp.agent, opened.sender.conversation, 1)]
    else:
        waiting = [Node(root, agent, None, 0)]
    while waiting and len(nodes) < MAX_NODES:
        node = waiting.pop()
        nodes.append(node)
        if node.deleted:
            continue
        handoffs = [s.event for s in log.landmarks(node.id, Handoff) if isinstance(s.event, Handoff)]
        node.agent = node.agent or (handoffs[0].stamp.agent if handoffs else DEFAULT_AGENT)
        waiting += (_receiver(log, node, handoff, mask) for handoff in reversed(handoffs[:MAX_NODES]))
    for node in nodes:
        if not node.deleted and (briefing := briefing_slot(log.backend, node.id).get()[1]):
            node.brief_tokens = briefing.brief.tokens
            node.brief = mask(briefing.brief.text) if node.id == conversation else ""
    return nodes


def _receiver(log: Log, sender: Node, handoff: Handoff, mask: Mask) -> Node:
    node = Node(handoff.receiver, handoff.to, sender.id, sender.depth + 1, mask(handoff.note))
    opened = opening_of(log, node.id)
    node.deleted = not (
        opened and opened.sender.conversation == sender.id and log.holds(sender.id, opened.sender.head)
    )
    return node
