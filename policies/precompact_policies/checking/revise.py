"""Turns a summarizer's claims into notes, and decides which earlier notes they retire."""

from collections.abc import Sequence
from typing import get_args

from msgspec.structs import replace

from precompact_policies.checking.authority import BINDING, field_for, may_retire
from precompact_policies.checking.passages import Passage, encodable, passages
from precompact_policies.checking.quotes import Statement, find_statement
from precompact_policies.checking.terms import terms
from precompact_policies.checking.wording import invention, mismatch
from precompact_policies.messages import Entry
from precompact_policies.notes import Claim, Field, Note, Rejection, Revision
from precompact_policies.summary.secrets import REDACTED, redact

MAX_CLAIM_CHARACTERS = 1_000  # Of its text, and of its quote.
BASE_CLAIMS = 128
CLAIMS_PER_MESSAGE = 8
MAX_REPLACED = 16  # By one claim.
_FIELDS = frozenset(get_args(Field))


class _Dropped(Exception):
    """Its argument is the reason."""


def check(claims: Sequence[Claim], entries: Sequence[Entry], notes: Sequence[Note]) -> Revision:
    """Checks claims about `entries`. `notes` is the summary so far, which `Claim.replaces` indexes."""
    sources = {entry.pointer: entry for entry in entries}
    most = BASE_CLAIMS + CLAIMS_PER_MESSAGE * len(entries)
    added: dict[Note, None] = {}
    retired: dict[Note, None] = {}
    rejections = [_rejection(claim, "too_many") for claim in claims[most : 2 * most]]
    for claim in claims[:most]:
        try:
            note, change = _note(claim, sources.get(claim.pointer))
        except _Dropped as dropped:
            rejections.append(_rejection(claim, dropped.args[0]))
            continue
        if change:
            rejections.append(change)
        for old in _outdated(claim, note, notes, sources):
            retired[old] = None
            if old.field == "constraints":  # What changes a rule is a rule.
                note = _note(replace(claim, field="constraints", text=""), sources[claim.pointer])[0]
        added[note] = None
    # In the order said, so that the later of two rules stands last.
    known = set(notes)
    fresh = sorted(
        (note for note in added if note not in known), key=lambda note: sources[note.pointer].position
    )
    return Revision(tuple(fresh), tuple(retired), tuple(rejections))


def _outdated(claim: Claim, note: Note, notes: Sequence[Note], sources: dict[str, Entry]) -> list[Note]:
    position = sources[claim.pointer].position
    named = (notes[index] for index in claim.replaces[:MAX_REPLACED] if 0 <= index < len(notes))
    earlier = (old for old in named if old.pointer not in sources or sources[old.pointer].position < position)
    return [old for old in earlier if may_retire(note, old)]


def _note(claim: Claim, entry: Entry | None) -> tuple[Note, Rejection | None]:
    if claim.field not in _FIELDS:
        raise _Dropped("field")
    if max(len(claim.text), len(claim.quote)) > MAX_CLAIM_CHARACTERS:
        raise _Dropped("too_long")
    if entry is None:
        raise _Dropped("pointer")
    passage, statement = _evidence(claim, entry)
    whole = statement.shown()
    field, demotion = field_for(claim.field, passage, whole)
    if field is None:
        raise _Dropped(demotion)

    text, doubt = claim.text.strip(), ""
    if not text or text == statement.text:
        text = whole
    elif text != claim.quote.strip() and (invented := invention(text, whole, entry.reading.plain())):
        raise _Dropped(invented)
    elif doubt := mismatch(text, whole, passage.origin):
        text = whole
    quote = statement.text
    if field == "constraints":
        text = quote = whole
    if (safe := redact(whole)) != whole:
        text = quote = safe
        claim = replace(claim, text=safe, quote=safe)
    reporter = passage.reporter if field not in BINDING else ""
    note = Note(field, encodable(text), encodable(quote), entry.pointer, passage.origin, reporter)
    if field != claim.field:
        return note, Rejection(_printable(claim), "demoted", demotion)
    return note, Rejection(_printable(claim), "quoted", doubt) if doubt else None


def _evidence(claim: Claim, entry: Entry) -> tuple[Passage, Statement]:
    quote = max(claim.quote.split(REDACTED), key=len).strip()  # A model never sees a credential.
    if any(map(str.isalnum, quote)):
        named = terms(claim.text) if claim.text != claim.quote else ()
        subject = next(
            (term.key for term in named if term.kind == "identifier" and term.key not in quote), ""
        )
        parts = list(passages(entry))
        if claim.field in BINDING:  # A tool may echo what the user says beside it.
            parts.sort(key=lambda part: part.origin != "user")
        for part in parts:
            if statement := find_statement(quote, part.text, prose=part.origin != "tool", subject=subject):
                return part, statement
    raise _Dropped("quote")


def _rejection(claim: Claim, reason: str) -> Rejection:
    return Rejection(_printable(claim), "dropped", reason)


def _printable(claim: Claim) -> Claim:
    """Rejections are stored and shown too."""
    text, quote, pointer = (
        encodable(redact(part[: 2 * MAX_CLAIM_CHARACTERS])[:MAX_CLAIM_CHARACTERS])
        for part in (claim.text, claim.quote, claim.pointer)
    )
    field = claim.field if claim.field in _FIELDS else "hypotheses"
    return Claim(field, text, quote, pointer, tuple(claim.replaces[:MAX_REPLACED]))
