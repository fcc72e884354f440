"""The settings of a conversation's agents, for code that keeps no view."""

from precompact_policies.events import Setup
from precompact_store.log import Log


def setups_of(log: Log, conversation: str) -> dict[str, Setup]:
    """Each agent's newest, the first agent first."""
    events = (stored.event for stored in log.landmarks(conversation, Setup))
    return {event.stamp.agent: event for event in events if isinstance(event, Setup)}
