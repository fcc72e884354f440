"""A conversation's phases, and their frozen summaries."""

from precompact_policies.entries import undone
from precompact_policies.errors import NotFound
from precompact_policies.events import Phase, Rewind
from precompact_policies.records import FIRST_PHASE
from precompact_store.log import Log
from precompact_store.slots import phase_slot


def phase_names(log: Log, conversation: str) -> list[str]:
    events = (stored.event for stored in log.landmarks(conversation, Phase))
    return [FIRST_PHASE, *(event.name for event in events if isinstance(event, Phase) and event.name)]


def phase_summary(log: Log, conversation: str, name: str) -> str | None:
    names = phase_names(log, conversation)
    if name not in names:
        raise NotFound(f"no phase is called {name!r}; there are {', '.join(dict.fromkeys(names))}")
    _, frozen = phase_slot(log.backend, conversation, name).get()
    if frozen is None:
        return None
    rewinds = log.landmarks(conversation, Rewind, frozen.head.position)
    return None if undone(rewinds, made_at=frozen.head.position, through=frozen.through) else frozen.text
