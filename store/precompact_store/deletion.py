"""Erases a conversation."""

from precompact_policies.events import Handoff
from precompact_store.log import Log
from precompact_store.views import opening_of


def delete(log: Log, conversation: str, *, idle_since: float | None = None) -> list[str]:
    """Gives the conversations whose pointers may now dangle: its receivers, theirs, and so on."""
    dependants = _receivers(log, conversation)
    if log.backend.delete(conversation, idle_since=idle_since) or idle_since is None:
        if log.folder:
            log.folder.delete(conversation)
        return dependants
    return []


def _receivers(log: Log, conversation: str) -> list[str]:
    found, senders = [], [conversation]
    while senders:
        sender = senders.pop()
        for stored in log.landmarks(sender, Handoff):
            assert isinstance(stored.event, Handoff)
            opened = opening_of(log, stored.event.receiver)
            if opened and opened.sender.conversation == sender and stored.event.receiver not in found:
                found.append(stored.event.receiver)
                senders.append(stored.event.receiver)
    return found
