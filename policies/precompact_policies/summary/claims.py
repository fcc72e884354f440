"""The extractive summarizer: whole sentences, picked by where they stand and how they are worded."""

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile

from precompact_policies.messages import DEFAULT_AGENT, Entry
from precompact_policies.notes import Claim, Field, Note
from precompact_policies.summary import cues
from precompact_policies.summary.secrets import redact
from precompact_policies.summary.text import BRIEF_OPENING, SUMMARY_OPENING, printable, sentences

_READ = 3000  # Characters of each message.
_NEWEST = 20  # The agent's messages that are read in one span. Its older findings are out of date.
_LONGEST_STATUS = 180
_EACH = 3  # Notes of one field from one span.
_AGENT_CUES: tuple[tuple[Field, re.Pattern[str]], ...] = (
    ("decisions", cues.DECISION),
    ("hypotheses", cues.FINDING),
    ("open_questions", cues.TASK),
)
_EXAMPLE = re.compile(r"<example.*?(?:</example\w*>|$)|```.*?(?:```|$)", re.DOTALL)  # Not the user's voice.
_MARKUP = re.compile(r'^(?:- )?[{}<|#"`]|\\n|[{};,]$|": |\."$')


def extracted_notes(entries: Sequence[Entry]) -> list[Note]:
    found: dict[Field, list[Note]] = {}
    answered, read = False, 0
    for entry in reversed(entries):
        role, text = entry.reading.role, entry.reading.text
        if role == "user" and not text.startswith((BRIEF_OPENING, SUMMARY_OPENING)):
            answered = True
            picks = list(_from_user(text))
        elif role == "assistant" and text and (read := read + 1) <= _NEWEST:
            picks = list(_from_agent(text, status="status" not in found, answered=answered))
        else:
            continue
        speaker = entry.reading.name or ("" if entry.agent == DEFAULT_AGENT else entry.agent)
        for field, quote in reversed(picks):
            kept = found.setdefault(field, [])
            if (
                len(kept) < _EACH
                and quote in text
                and printable(quote) == quote
                and all(n.quote != quote for n in kept)
            ):
                if role == "user":
                    kept.append(Note(field, quote, quote, entry.pointer, "user"))
                else:
                    kept.append(Note(field, quote, quote, entry.pointer, "agent", printable(speaker)))
    return [note for notes in found.values() for note in reversed(notes)]


def extract_claims(entries: Sequence[Entry]) -> list[Claim]:
    return [Claim(note.field, note.text, note.quote, note.pointer) for note in extracted_notes(entries)]


def _statements(text: str) -> list[str]:
    parts = sentences(redact(text[:_READ]))
    if len(text) > _READ:
        del parts[-1:]
    return [part for part in map(str.strip, parts) if 12 <= len(part) <= 300 and not _MARKUP.search(part)]


def _from_user(text: str) -> Iterator[tuple[Field, str]]:
    for sentence in _statements(_EXAMPLE.sub(lambda found: "\n" * len(found[0]), text[: _READ + 1])):
        if _is_complete(sentence) and cues.PREFERENCE.search(sentence.lower()):
            yield "preferences", sentence
        elif _is_complete(sentence) and cues.DECISION.search(sentence.lower()):
            yield "decisions", sentence


def _from_agent(text: str, *, status: bool, answered: bool) -> Iterator[tuple[Field, str]]:
    said = _statements(text)
    stated = list(filter(_is_complete, said))
    if status:
        if opening := _opening(text, stated):
            stated = [sentence for sentence in stated if sentence not in opening]
            yield "status", opening
        if said and said[-1].endswith(cues.QUESTION_MARKS) and not answered:
            yield "open_questions", said[-1]
    for sentence in stated:
        lower = sentence.lower()
        if field := next((field for field, cue in _AGENT_CUES if cue.search(lower)), None):
            yield field, sentence


def _opening(text: str, stated: list[str]) -> str:
    """The first real statement, with the next if that follows at once: alone, it might lack its subject."""
    short = [sentence for sentence in stated if not sentence[-1].isalnum()]
    first, *rest = list(dropwhile(lambda sentence: len(sentence) <= 30, stated)) or short[:1] or [""]
    both = " ".join([first, *rest[:1]])
    return both if len(both) <= _LONGEST_STATUS and both in text else first


def _is_complete(sentence: str) -> bool:
    """Neither a question nor the lead-in to something else."""
    return not sentence.rstrip("*").endswith((":", "：", *cues.QUESTION_MARKS))
