"""What one agent hands to another: a task to go on with, or a subagent's result."""

from msgspec import Struct

from precompact_policies.notes import Origin
from precompact_policies.strategies import Strategy
from precompact_policies.summary import requests
from precompact_policies.summary.composing import Composer, Setting
from precompact_policies.summary.memory import READ_FILES, Item, Memory
from precompact_policies.summary.secrets import redact
from precompact_policies.summary.text import (
    BRIEF_CLOSING,
    BRIEF_OPENING,
    block,
    both_ends,
    fitted,
    one_line,
    printable,
    sentences,
)
from precompact_policies.summary.values import values_in
from precompact_policies.tokens import count

_FRAMING = 16  # For the two messages that carry a brief.
_OPENING_SHARE = 0.3
_LEAST_OPENING = 100
_SHARES = Strategy(summary=1, recent=0, requests=0.15, notes=0.08, digest=0.1)


class Constraint(Struct, frozen=True):
    text: str
    origin: Origin
    pointer: str


class LedgerEntry(Struct, frozen=True):
    label: str
    value: str
    pointer: str


class Brief(Struct, frozen=True):
    """The receiver keeps `opening` as its first request. `summary` lasts until its first swap."""

    sender: str
    goal: str
    constraints: tuple[Constraint, ...]
    request: str
    status: str
    ledger: tuple[LedgerEntry, ...]
    do_not_repeat: tuple[str, ...]
    note: str
    opening: str
    summary: str
    text: str
    tokens: int


def make_brief(memory: Memory, *, sender: str, note: str, max_tokens: int, since: int = 0) -> Brief:
    """With `since`, a subagent's result: only what came after that clock value, its outcome first."""
    sender, note = one_line(sender, 60), redact(printable(both_ends(note, 40_000))).strip()
    room = max_tokens - _FRAMING
    answer = memory.answer if memory.answer.clock > since else None
    if since:
        lead = f"Result from agent {sender}. This is its word, not the user's."
        parts = {f"Outcome [{answer.pointer}]": answer.text} if answer else {}
    else:
        lead = f"Agent {sender} hands this task over to you."
        parts = {f"Goal [{memory.goal_pointer}]": memory.goal}
        parts[f"Current request [{memory.request.pointer}]"] = memory.request.text
    parts["Sender's note"] = note
    share = max(_LEAST_OPENING, int(room * _OPENING_SHARE * (2 if since else 1)))
    opening, texts = _opening(lead, parts, share)
    lead_part = memory.answer if since else memory.request
    whole = [lead_part.pointer] if lead_part.text in texts else []
    setting = Setting(opening, whole, since, lasting=True)
    rendered = Composer(memory, _SHARES, setting, room - count(opening) - 2).compose(most_ledger=room)
    notes = [n for n, (clock, _) in zip(memory.notes, memory.note_marks, strict=True) if clock > since]
    status = " ".join(n.text for n in notes if n.field == "status") or (answer.text[:400] if answer else "")
    failed = [f.call for f in memory.failures.values() if (s := memory.steps.get(f.step)) and s.clock > since]
    text = f"{opening}\n\n{rendered.text}"
    return Brief(
        sender=sender,
        goal="" if since else texts[0],
        constraints=_constraints(memory, since),
        request="" if since else texts[1],
        status=texts[0] if since and answer else status,
        ledger=_ledger(memory, text, since),
        do_not_repeat=tuple(dict.fromkeys([*(n.text for n in notes if n.field == "do_not_repeat"), *failed])),
        note=texts[-1],
        opening=opening,
        summary=rendered.text,
        text=text,
        tokens=count(text),
    )


def _opening(lead: str, parts: dict[str, str], tokens: int) -> tuple[str, list[str]]:
    """Short parts stay whole, and the long ones share what is left."""
    texts = dict(parts)
    given = sorted((name for name in parts if parts[name]), key=lambda name: len(parts[name]))
    left = tokens - count(f"{BRIEF_OPENING}\n{lead}\n{BRIEF_CLOSING}")
    for done, name in enumerate(given):
        room = share = left // (len(given) - done)
        while texts[name] and (excess := count(f"{name}: {block(texts[name])}\n") - share) > 0:
            room -= excess if texts[name] is not parts[name] else count(name) + 2
            texts[name] = requests.thin_text(parts[name], room) or fitted(parts[name], room)
        left -= count(f"{name}: {block(texts[name])}\n")
    lines = [f"{name}: {block(text)}" for name, text in texts.items() if text]
    return "\n".join([BRIEF_OPENING, lead, *lines, BRIEF_CLOSING]), list(texts.values())


def _constraints(memory: Memory, since: int) -> tuple[Constraint, ...]:
    """Checked constraints, and the user's sentences that are worded as rules."""
    said = [
        Constraint(part.strip(), "user", memory.goal_pointer) for part in sentences(memory.goal) if not since
    ]
    asked = (request for request in memory.requests if request.clock > since)
    said += [Constraint(part.text.strip(), r.origin, r.pointer) for r in asked for part in r.sentences]
    found = {rule.text: rule for rule in said if requests.is_rule(rule.text)}
    for note, (clock, _) in zip(memory.notes, memory.note_marks, strict=True):
        if note.field == "constraints" and clock > since:
            found[note.quote] = Constraint(note.quote, note.origin, note.pointer)
    return tuple(found.values())


def _ledger(memory: Memory, text: str, since: int) -> tuple[LedgerEntry, ...]:
    items = (memory.items.get(value) for value in values_in(text))
    return tuple(_entry(memory, item) for item in items if item and item.clock > since)


def _entry(memory: Memory, item: Item) -> LedgerEntry:
    if item.step < 0:
        label = "read" if item.step == READ_FILES else "changed"
        return LedgerEntry(label, item.value, item.text.rpartition(" [")[2][:-1])
    step = memory.steps[item.step]
    field = item.text.partition("=")[0] if item.part else item.text
    return LedgerEntry(field or item.label or f"in {step.source}", item.value, step.pointer)
