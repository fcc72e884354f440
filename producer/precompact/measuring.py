"""Measure-only mode: compaction runs beside the agent, which gets its own messages back."""

from precompact.channel import Channel
from precompact.context import scaled
from precompact_policies.records import Measurement
from precompact_policies.view import View
from precompact_store.slots import measurement_slot
from precompact_worker.logs import logger


def uncompacted_tokens(view: View) -> int:
    first = view.standing.first
    recent = sum(
        entry.tokens for entry in view.messages_after(0) if not first or entry.position != first.position
    )
    return (
        view.standing.outside_transcript + (first.tokens if first else 0) + view.swap.evicted_in_all + recent
    )


def record_measurement(channel: Channel) -> None:
    view = channel.view
    assert view.standing.setup and view.standing.setup.budget
    prompt, compacted = scaled(view, uncompacted_tokens(view)), scaled(view, view.tokens)
    overflow = prompt > view.standing.setup.budget.limit
    logger.info(
        "measure", conversation=channel.conversation, tokens=prompt, compacted=compacted, overflow=overflow
    )
    if not channel.is_online():
        return
    slot = measurement_slot(channel.runtime.log.backend, channel.conversation, view.agent)
    with channel.surviving_outage():
        version, old = slot.get()
        old = old or Measurement()
        new = Measurement(
            old.calls + 1,
            old.prompt_tokens + prompt,
            old.compacted_tokens + compacted,
            max(old.peak_tokens, prompt),
            old.overflows + overflow,
            view.swap.number,
        )
        slot.put(new, expected=version, at=view.cursor)
