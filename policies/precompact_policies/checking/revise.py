"""Turns claims into notes."""

from collections.abc import Sequence

from precompact_policies.messages import Entry
from precompact_policies.notes import Claim, Note, Origin, Rejection, Revision

_ORIGINS: dict[str, Origin] = {"user": "user", "system": "system", "tool": "tool"}


def check(claims: Sequence[Claim], entries: Sequence[Entry], notes: Sequence[Note]) -> Revision:
    readings = {entry.pointer: entry.reading for entry in entries}
    added, rejections = [], []
    for claim in claims:
        reading = readings.get(claim.pointer)
        if reading is None or claim.quote not in reading.plain():
            rejections.append(Rejection(claim, "dropped", "quote"))
            continue
        origin = _ORIGINS.get(reading.role, "agent")
        added.append(Note(claim.field, claim.quote, claim.quote, claim.pointer, origin))
    return Revision(tuple(added), (), tuple(rejections))
