"""What stands for evicted messages."""

import re
from collections.abc import Collection, Sequence

from msgspec import Struct

from precompact_policies.messages import Entry
from precompact_policies.notes import Claim, Note, Revision
from precompact_policies.strategies import Strategy
from precompact_policies.summary.secrets import redact as redact
from precompact_policies.tokens import count

MEMORY_VERSION = 1
SUMMARY_OPENING = "<conversation_summary>"


class Memory(Struct):
    clock: int = 0
    notes: list[Note] = []
    goal: str = ""
    lines: list[tuple[int, str, str]] = []


class Rendered(Struct, frozen=True):
    text: str
    tokens: int
    tiers: dict[str, int]
    identifiers: tuple[str, ...] = ()
    user_text_evicted: int = 0


class Brief(Struct, frozen=True):
    sender: str
    goal: str
    note: str
    opening: str
    summary: str
    text: str
    tokens: int


def _clean(text: str) -> str:
    return redact(" ".join(text.split())).encode(errors="replace").decode()


def absorb(memory: Memory, entries: Sequence[Entry], strategy: Strategy, trigger: int) -> None:
    for entry in entries:
        memory.clock += 1
        text = _clean(entry.reading.plain()[:300])
        if entry.reading.role == "user" and not memory.goal:
            memory.goal = text
        else:
            memory.lines.append((memory.clock, entry.pointer, f"{entry.reading.role}: {text}"))
    del memory.lines[: -trigger // 100]


def extracted_notes(entries: Sequence[Entry]) -> list[Note]:
    said = [entry for entry in entries if entry.reading.role == "assistant" and entry.reading.text.strip()]
    quotes = [(re.split(r"(?<=\.)\s", e.reading.text.strip()[:300])[0], e.pointer) for e in said[-1:]]
    return [Note("status", q, q, pointer, "agent") for q, pointer in quotes if _clean(q) == q]


def extract_claims(entries: Sequence[Entry]) -> list[Claim]:
    return [Claim(note.field, note.text, note.quote, note.pointer) for note in extracted_notes(entries)]


def revise(memory: Memory, revision: Revision, trigger: int) -> None:
    memory.notes = [*(note for note in memory.notes if note not in revision.retired), *revision.added][-20:]


def render(
    memory: Memory,
    strategy: Strategy,
    trigger: int,
    *,
    limit: int | None = None,
    shown: Sequence[Entry] = (),
    clipped: Sequence[Entry] = (),
    omit: Collection[str] = (),
    since: int = 0,
) -> Rendered:
    room = min(int(strategy.summary * trigger), trigger if limit is None else limit) - 30
    offered = [f"{text} [{at}]\n" for clock, at, text in memory.lines if clock > since and at not in omit]
    offered += [f"{note.field}: {note.text} [{note.pointer}]\n" for note in memory.notes]
    kept: list[str] = []
    while offered and (room := room - count(offered[-1])) >= 0:
        kept.insert(0, offered.pop())
    text = f"{SUMMARY_OPENING}\nEarlier messages. Newer turns win.\n{''.join(kept)}</conversation_summary>"
    return Rendered(text, count(text), {"requests": 0, "summary": 0, "ledger": 0, "digest": count(text)})


def excerpt(text: str, pointer: str, tokens: int = 120) -> str:
    if len(text) <= 2 * tokens:
        return text
    return f"[{pointer}] {len(text):,} characters, starting:\n{text[:tokens]}"


def make_brief(memory: Memory, *, sender: str, note: str, max_tokens: int, since: int = 0) -> Brief:
    opening = f"Handoff from {sender}.\nGoal: {memory.goal[:200]}\nNote: {note[:100]}"
    room = max_tokens - 16 - count(opening)
    summary = render(memory, Strategy(summary=1, recent=0), room, since=since).text
    text = f"{opening}\n\n{summary}"
    return Brief(sender, memory.goal, note, opening, summary, text, count(text))
