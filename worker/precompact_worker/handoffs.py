"""Briefs: opening a receiver's conversation, improving its brief, and reporting back."""

import hashlib
from collections.abc import Sequence

from msgspec.structs import replace

from precompact_policies.budget import Budget
from precompact_policies.errors import NotFound
from precompact_policies.events import Cursor, Event, Handoff, Link, Opened, Pin, Setup, Turn
from precompact_policies.folding import absorb_without_model
from precompact_policies.formats import DEFAULT_FORMAT, format_named
from precompact_policies.messages import Entry
from precompact_policies.planning import Plan
from precompact_policies.policy import Policy
from precompact_policies.records import Briefing, Fold, Reach, pack, unpack
from precompact_policies.summary import Brief, Memory, make_brief
from precompact_policies.view import View
from precompact_store.log import Log
from precompact_store.notices import Notice, encode_announced
from precompact_store.slots import briefing_slot
from precompact_store.views import load_fold, messages_between
from precompact_worker.writers import Writer

MIN_BRIEF_TOKENS = 200
# For a conversation that reaches the store over the broker alone, and so has no view.
FALLBACK_BUDGET = Budget(window=128_000)


def with_budget(setup: Setup | None) -> Setup:
    setup = setup or Setup(Writer().stamp(""), DEFAULT_FORMAT, None, Policy())
    return setup if setup.budget else replace(setup, budget=FALLBACK_BUDGET)


def best_base(log: Log, conversation: str, view: View, fold: Fold | None) -> tuple[Reach, list[Entry]]:
    """What to carry on from, and the messages between it and the view's own.

    A worker's fold is preferred, as it may hold a model's notes, unless it is over a swap behind.
    """
    if fold is None or fold.covered < view.swap.previous_start - 1 or fold.head.position > view.position:
        return view.swap, []
    return fold, messages_between(log, conversation, fold.covered + 1, view.swap.start - 1, view.base)


def memory_now(log: Log, conversation: str, view: View) -> bytes:
    """The newest fold, bridged to the end of the view without a model."""
    setup = with_budget(view.standing.setup)
    base, gap = best_base(log, conversation, view, load_fold(log, conversation, setup)[1])
    memory = unpack(base.memory)
    absorb_without_model(memory, view.messages_after(base.covered, gap), Plan.of(setup, view.standing.tokens))
    return pack(memory)


def open_receiver(
    log: Log,
    sender: str,
    view: View,
    memory: bytes,
    handoff: Handoff,
    writer: Writer,
    settings: Sequence[Event] = (),
) -> None:
    """Done again by a writer of the same name, it changes nothing.

    The receiver gets the sender's pins. Without `settings` it also gets its budget, policy and format.
    """
    link = Link(sender, view.agent, view.cursor)
    events: list[Event] = [Opened(writer.stamp(handoff.to), link, view.base + view.cursor.position)]
    events += (replace(event, stamp=writer.stamp(handoff.to)) for event in settings)
    if not settings and (setup := view.standing.setup):
        events.append(Setup(writer.stamp(handoff.to), setup.format, setup.budget, setup.policy))
    events += (Pin(writer.stamp(handoff.to), pin.text, pin.kind) for pin in view.standing.pins())
    briefing = _briefing(unpack(memory), memory, handoff)
    head = log.append(handoff.receiver, events).head
    briefing_slot(log.backend, handoff.receiver).put(briefing, expected=0, at=head, tally={"handoffs": 1})


def improve_brief(log: Log, handoff: Handoff, memory: bytes) -> None:
    slot = briefing_slot(log.backend, handoff.receiver)
    version, briefing = slot.get()
    if briefing and not briefing.frozen:
        slot.put(_briefing(unpack(memory), memory, handoff), expected=version, at=log.head(handoff.receiver))


def freeze_brief(log: Log, conversation: str, at: Cursor) -> None:
    slot = briefing_slot(log.backend, conversation)
    for _ in range(10):  # A worker improves a brief once, so a lost race is not lost twice.
        version, briefing = slot.get()
        if (
            not briefing
            or briefing.frozen
            or slot.put(replace(briefing, frozen=True), expected=version, at=at)
        ):
            return


def report_back(log: Log, subagent: Link, parent: Link, brief: Brief) -> bool:
    """True if the parent has fallen due."""
    format = format_named(DEFAULT_FORMAT)
    message = format.note(brief.text)
    if not log.holds(parent.conversation, parent.head):
        raise NotFound(f"the parent conversation {parent.conversation!r} is gone")
    # The same result from the same point is the same event, so a retry stores nothing.
    digest = hashlib.sha256(ascii((subagent.conversation, subagent.head, brief.note)).encode()).hexdigest()
    turn = Turn(
        Writer(f"result:{digest[:24]}").stamp(subagent.agent),
        message,
        format.name,
        format.read(message).tokens(),
        report=subagent,
    )
    notice = Notice("result", parent.conversation, parent.agent, subagent.conversation)
    outgoing = encode_announced(parent.conversation, turn, notice)
    return log.sync(parent.conversation, parent.head, [outgoing]).wake


def _briefing(memory: Memory, packed: bytes, handoff: Handoff) -> Briefing:
    clock = memory.clock
    brief = make_brief(memory, sender=handoff.stamp.agent, note=handoff.note, max_tokens=handoff.max_tokens)
    return Briefing(brief, clock, memory=packed)
