"""Keeps checked notes bounded, and picks those that fit."""

from collections import Counter
from collections.abc import Iterable

from precompact_policies.notes import Field, Note, Revision
from precompact_policies.summary.memory import Memory
from precompact_policies.summary.secrets import redact
from precompact_policies.summary.text import cost, one_line, printable, quoted

# In the order shown, with how many of a field's notes count as much as one of another's.
FIELDS: dict[Field, tuple[str, float]] = {
    "constraints": ("Rule", 1e9),
    "goal": ("Goal", 3),
    "status": ("Status then", 6),
    "do_not_repeat": ("Do not repeat", 4),
    "decisions": ("Decided", 3),
    "preferences": ("Preference", 3),
    "facts": ("Fact", 5),
    "attempts": ("Tried", 2),
    "hypotheses": ("Unconfirmed", 2),
    "open_questions": ("Open then", 2),
}
_SUPERSEDED = ("goal", "status")
_NEVER_EXTRACTED = ("goal", "facts", "attempts", "do_not_repeat")
_LONGEST = 600
_STALE = 50  # Messages.
_SHARE, _LEAST, _MOST = 0.14, 500, 10_000


def revise(memory: Memory, revision: Revision, trigger: int) -> None:
    added = list(dict.fromkeys(map(_stored, revision.added)))
    replaced = {note.field for note in added if note.field in _SUPERSEDED}
    again = {(note.field, note.text) for note in added}
    retired = set(revision.retired)
    marks = {
        note: mark
        for note, mark in zip(memory.notes, memory.note_marks, strict=True)
        if note not in retired and note.field not in replaced and (note.field, note.text) not in again
    }
    clocks = {step.pointer: step.clock for step in memory.steps.values()} if added else {}
    marks |= {note: (clocks.get(note.pointer, memory.clock), cost(line_of(note)) + 1) for note in added}
    tokens = min(max(_LEAST, int(trigger * _SHARE)), _MOST)
    kept = fitting({note: price for note, (_, price) in marks.items()}, tokens)
    memory.notes = [note for note in marks if note in kept]
    memory.note_marks = [marks[note] for note in memory.notes]


def fitting(costs: dict[Note, int], tokens: int) -> dict[Note, int]:
    """Of notes given oldest first: constraints, then the newest of each field in turn."""
    newer: Counter[str] = Counter()
    ranks = {}
    for note in reversed(costs):
        newer[note.field] += 1
        ranks[note] = newer[note.field] / FIELDS[note.field][1]
    # If even the constraints overflow, the first ones are those that the user has relied on longest.
    ranks |= dict.fromkeys([note for note in costs if note.field == "constraints"][:3], 0.0)
    kept = {}
    for note in sorted(costs, key=ranks.__getitem__):
        if costs[note] <= tokens:
            tokens -= costs[note]
            kept[note] = costs[note]
    return kept


def still_fresh(memory: Memory, notes: Iterable[Note]) -> list[Note]:
    """No model retires extracted notes, so only the agent's newest of a field shows, and not for long."""
    marks = zip(memory.notes, memory.note_marks, strict=True)
    newest = {n.field: n for n, (clock, _) in marks if n.origin == "agent" and memory.clock - clock <= _STALE}
    return [note for note in notes if note.origin != "agent" or newest.get(note.field) is note]


def lines_of(notes: Iterable[Note]) -> list[str]:
    order = list(FIELDS)
    return [line_of(note) for note in sorted(notes, key=lambda note: order.index(note.field))]


def line_of(note: Note) -> str:
    source = f"reported by {one_line(note.reporter, 40)}" if note.reporter else note.origin
    verbatim = note.field == "constraints" or note.text.split() == note.quote.split()
    text = quoted(note.quote, _LONGEST) if verbatim else one_line(note.text, _LONGEST)
    return f"{FIELDS[note.field][0]} ({source}): {text} [{note.pointer}]"


def is_reworded(note: Note) -> bool:
    """Checking may put a lead-in before a quote, or widen it to its sentence, which is no rewording."""
    text, quote = (" ".join(part.split()) for part in (note.text, note.quote))
    return not text.endswith(quote) and text not in quote


def is_written(note: Note) -> bool:
    """Whether it takes a model to make such a note."""
    return note.field in _NEVER_EXTRACTED or is_reworded(note)


def _stored(note: Note) -> Note:
    text, quote = (redact(printable(part[: 2 * _LONGEST])) for part in (note.text, note.quote))
    return Note(note.field, text, quote, note.pointer, note.origin, printable(note.reporter))
