"""The part of an agent's words that is worth a line."""

import re

from precompact_policies.summary import cues, outcomes, records
from precompact_policies.summary.secrets import redact
from precompact_policies.summary.text import BRIEF_CLOSING, BRIEF_OPENING, sentences

_LEAD_IN = 36  # Characters. "Let me check:" says nothing that the call does not.
_OUTCOME = re.compile(r"^(?:Outcome \[[^\]\n]*\]|Sender's note): ", re.MULTILINE)
_MARKUP = re.compile(
    r"</?(?:conversation_summary|handoff)>|\[m\d[^\]\n]{0,200}\](?: (?:agent \S+ )?[\w.-]+(?=\())?"
)
_ORDINALS = ("first", "second", "third", "fourth", "fifth")
_CHOICE = re.compile(rf"\boption #?([1-9])\b|\b({'|'.join(_ORDINALS)}) (?:option|one)\b|^#?([1-9])\W*$")
_OPTION = re.compile(r"^[#* -]{0,6}(?:option ([1-9])\b|([1-9])[.)](?!\d))", re.IGNORECASE | re.MULTILINE)
_DECORATION = re.compile(r"\*\*|^ *[-#]+ ", re.MULTILINE)


def prose(text: str) -> str:
    """An agent that answers in JSON says the most in its longest field."""
    document, rest = records.parse(text) if "{" in text[:200] else (None, text)
    if not isinstance(document, dict):
        return text
    cells = sorted(records.cells(document), key=lambda cell: -len(cell.value))
    said = (c.value if len(c.value) > 60 else f"{_in_words(c.field or c.table)}: {c.value}" for c in cells)
    return redact("\n".join([rest.strip(), *said]).strip())


def past_greeting(text: str) -> str:
    start = outcomes.unwrapped(text[:1200])
    greeting, mark, rest = start.partition("! ")
    return rest if mark and len(greeting) < 30 and "." not in greeting and rest else start


def point_of(said: str) -> str:
    """What an agent says beside a call ends with the call's purpose. A finding matters more."""
    *before, last = sentences(outcomes.unwrapped(said[-800:])) or [""]
    finding = next((part for part in before if cues.FINDING.search(part.lower())), "")
    return finding or next((part for part in (last, *before[::-1]) if len(part) > _LEAD_IN), "")


def chosen(offer: str, reply: str) -> str:
    """The numbered option that the reply names, if it names one and the offer has one such."""
    named = {a or c or str(_ORDINALS.index(b) + 1) for a, b, c in _CHOICE.findall(reply[:400].lower())}
    if len(named) != 1:
        return ""
    starts = list(_OPTION.finditer(offer))
    starts = [start for start in starts if start[1]] or starts
    ends = [*(start.start() for start in starts), len(offer)][1:]
    options = [
        offer[at.start() : end] for at, end in zip(starts, ends, strict=True) if (at[1] or at[2]) in named
    ]
    return _DECORATION.sub("", options[0].partition("\n\n")[0]) if len(options) == 1 else ""


def outcome_of(report: str) -> str:
    """What a subagent's brief comes to."""
    if not report.startswith(BRIEF_OPENING):
        return report
    opening = report.partition(BRIEF_CLOSING)[0]
    return " ".join(_OUTCOME.split(opening)[1:]).replace("\n> ", "\n") or "no outcome"


def without_markup(text: str) -> str:
    """Our own tags and pointers are no values of the task."""
    return _MARKUP.sub(" ", text)


def _in_words(field: str) -> str:
    return field.rpartition(".")[2].replace("_", " ")
