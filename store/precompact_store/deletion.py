"""Erases a conversation."""

from precompact_policies.events import Handoff
from precompact_store.log import Log
from precompact_store.views import opening_of


def delete(log: Log, conversation: str) -> list[str]:
    """Gives the conversations whose pointers may now dangle: its receivers, theirs, and so on."""
    dependants = _receivers(log, conversation)
    log.backend.delete(conversation)
    if log.folder:
        log.folder.delete(conversation)
    return dependants


def expire(log: Log, idle_since: float) -> int:
    """Erases some of the conversations that have had no event since that Unix time. Gives their number."""
    expired = 0
    for conversation in log.backend.idle(idle_since):
        if log.backend.delete(conversation, idle_since=idle_since):
            expired += 1
            if log.folder:
                log.folder.delete(conversation)
            log.backend.tally({"expired": 1})
    return expired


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
