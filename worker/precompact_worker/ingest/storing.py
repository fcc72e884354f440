"""Turns a broker event into an event of the log. Doing it again changes nothing."""

import time

from msgspec.structs import replace

from precompact_policies.errors import ConfigurationError
from precompact_policies.events import URGENT, Event, Handoff, Opened, Phase, Pin, Setup, Stamp, Turn, Unpin
from precompact_policies.formats import DEFAULT_FORMAT, format_named
from precompact_policies.messages import DEFAULT_AGENT
from precompact_policies.policy import Policy
from precompact_policies.strategies import strategy_named
from precompact_policies.swapping import MIN_SUMMARY, pinned_part_exceeds
from precompact_policies.tokens import count
from precompact_policies.turns import appended_turns, read_messages, turn_of
from precompact_store.backend import Demand, Synced
from precompact_store.log import Log
from precompact_store.notices import encode_announced
from precompact_store.views import load_view, opening_of
from precompact_worker import handoffs
from precompact_worker.ingest.schema import (
    BrokerEvent,
    HandoffEvent,
    PhaseEvent,
    PinEvent,
    SetupEvent,
    TurnEvent,
    UnpinEvent,
)
from precompact_worker.setups import setups_of
from precompact_worker.writers import Writer


def writer_of(event: BrokerEvent) -> str:
    """Its writer's name in the log. No client's name holds a colon."""
    return f"broker:{event.writer}"


def store_event(log: Log, event: BrokerEvent, *, late: bool = False) -> Synced:
    """A late event's own counter is spent, so it gets a writer to itself."""
    opened = None if event.agent else opening_of(log, event.conversation)
    stamp = Stamp(
        f"late:{event.counter}:{event.writer}" if late else writer_of(event),
        event.counter,
        event.agent or (opened.stamp.agent if opened else DEFAULT_AGENT),
        round(time.time(), 3) if event.time is None else event.time,
    )
    logged = _logged(log, event, stamp)
    # After a new budget, the job itself works out when the next fold is due.
    demand = Demand(mark=0 if isinstance(logged, Setup) else None, urgent=isinstance(logged, URGENT))
    return log.sync(event.conversation, None, [encode_announced(event.conversation, logged)], demand)


def _logged(log: Log, event: BrokerEvent, stamp: Stamp) -> Event:
    match event:
        case TurnEvent():
            return _turn(log, event, stamp)
        case PinEvent():
            return _pin(log, event, stamp)
        case UnpinEvent():
            return Unpin(stamp, event.text)
        case PhaseEvent():
            return Phase(stamp, event.name or "")
        case SetupEvent():
            return _setup(log, event, stamp)
        case HandoffEvent():
            return _handoff(log, event, stamp)


def _current_setup(log: Log, conversation: str, stamp: Stamp) -> Setup:
    return setups_of(log, conversation).get(stamp.agent) or Setup(stamp, DEFAULT_FORMAT, None, Policy())


def _turn(log: Log, event: TurnEvent, stamp: Stamp) -> Turn:
    format = format_named(_current_setup(log, event.conversation, stamp).format)
    [(message, reading)] = read = read_messages(format, [event.message])
    if reading.role != "system":  # Only a system message depends on what came before it.
        return turn_of(stamp, format, message, reading)
    listing = log.backend.listing(event.conversation)
    if listing and listing.weight and format.inline_system and message.get("role") == "system":
        return turn_of(stamp, format, message, reading, "override")  # Whatever the prompt was.
    view = load_view(log, event.conversation, stamp.agent).view
    at_start = not view.swap.number and not view.entries
    return appended_turns(lambda: stamp, format, read, view.standing.prompt_messages(), at_start)[0]


def _pin(log: Log, event: PinEvent, stamp: Stamp) -> Pin:
    budget, tokens = _current_setup(log, event.conversation, stamp).budget, count(event.text)
    if budget and tokens + MIN_SUMMARY > budget.limit:
        raise pinned_part_exceeds(tokens, budget.limit, tokens + MIN_SUMMARY - budget.limit)
    return Pin(stamp, event.text, event.kind)


def _setup(log: Log, event: SetupEvent, stamp: Stamp) -> Setup:
    known = _current_setup(log, event.conversation, stamp)
    if event.policy:
        strategy_named(event.policy)
    if event.format not in (None, known.format):
        view = load_view(log, event.conversation, stamp.agent).view
        if view.swap.number or view.standing.prompt or view.own_messages():
            raise ConfigurationError(f"this agent's messages are in the format {known.format!r}")
    return replace(
        known,
        stamp=stamp,
        format=event.format or known.format,
        budget=event.budget.budget() if event.budget else known.budget,
        policy=Policy(event.policy) if event.policy else known.policy,
    )


def _handoff(log: Log, event: HandoffEvent, stamp: Stamp) -> Handoff:
    """Opens the receiver, or finishes what an earlier attempt began."""
    writer = Writer(f"handoff:{event.counter}:{event.writer}")
    # In this order: if the receiver is not open yet, the view holds nothing from after the handoff.
    view = load_view(log, event.conversation, stamp.agent).view
    first = next((stored.event for stored in log.pick(event.receiver, [1])), None)
    upto = view.cursor.position
    if (
        isinstance(first, Opened)
        and first.stamp.writer == writer.name
        and first.sender.conversation == event.conversation
    ):
        upto = first.sender.head.position
        view = load_view(log, event.conversation, stamp.agent, until=upto).view
    elif first or event.receiver == event.conversation:
        raise ConfigurationError(f"a conversation with the id {event.receiver!r} exists already")
    handoff = Handoff(stamp, event.to, event.receiver, upto, event.max_tokens, event.note)
    memory = handoffs.memory_now(log, event.conversation, view)
    handoffs.open_receiver(log, event.conversation, view, memory, handoff, writer)
    return handoff
