"""The part of an agent's words that is worth a line."""

import re
import zlib
from bisect import bisect
from itertools import accumulate, chain

from precompact_policies.summary import cues, noise, records
from precompact_policies.summary.secrets import redact
from precompact_policies.summary.text import (
    BRIEF_CLOSING,
    BRIEF_OPENING,
    CUT,
    both_ends,
    one_line,
    quoted,
    sentences,
)

_LEAD_IN = 36  # Characters. "Let me check:" says nothing that the call does not.
_READ = 1200  # Characters of a reply, for its line.
_REMEMBERED = 600  # Sentences.
_LINK = re.compile(r"\[([^\[\]\n]{1,200})\]\(https?://[^\s)]{1,1000}\)?")
_OUTCOME = re.compile(r"^(?:Outcome \[[^\]\n]*\]|Sender's note): ", re.MULTILINE)
_MARKUP = re.compile(
    r"</?(?:conversation_summary|handoff)>|\[m\d[^\]\n]{0,200}\](?: (?:agent \S+ )?[\w.-]+(?=\())?"
)
_ORDINALS = ("first", "second", "third", "fourth", "fifth")
_CHOICE = re.compile(rf"\boption #?([1-9])\b|\b({'|'.join(_ORDINALS)}) (?:option|one)\b|^#?([1-9])\W*$")
_OPTION = re.compile(r"^[#* -]{0,6}(?:option ([1-9])\b|([1-9])[.)](?!\d))", re.IGNORECASE | re.MULTILINE)
_BULLET = re.compile(r"^(?:\d{1,2}[.)]|[-*•]) ")
_DECORATION = re.compile(r"\*\*|^ *[-#]+ ", re.MULTILINE)


def prose(text: str) -> str:
    """An agent that answers in JSON says the most in its longest field."""
    document, rest = records.parse(text) if "{" in text[:200] else (None, text)
    if not isinstance(document, dict):
        return text
    cells = sorted(records.cells(document), key=lambda cell: -len(cell.value))
    said = (c.value if len(c.value) > 60 else f"{_in_words(c.field or c.table)}: {c.value}" for c in cells)
    return redact("\n".join([rest.strip(), *said]).strip())


def news_in(text: str, said_before: list[int], goal: str) -> list[str]:
    """A reply's sentences, less its pleasantries and what it repeats. Adds them to `said_before`."""
    parts = _whole_sentences(_LINK.sub(r"\1", _DECORATION.sub("", noise.unwrapped(both_ends(text, _READ)))))
    polite = set(filter(_is_pleasantry, parts[:2] + parts[-2:]))
    parts = [part for part in parts if part not in polite and any(map(str.isalnum, part))] or parts
    marks = [_checksum(part) for part in parts]
    known = set(said_before)
    old = [len(p) > _LEAD_IN and (mark in known or p in goal) for p, mark in zip(parts, marks, strict=True)]
    news = [
        part
        for part, is_old, before_old in zip(parts, old, [*old[1:], False], strict=False)
        if not is_old and not (before_old and part.endswith(":"))
    ]
    said_before[:] = [*said_before, *(mark for mark in marks if mark not in known)][-_REMEMBERED:]
    return news if any(len(part) > _LEAD_IN for part in news) else parts


def _whole_sentences(ends: str) -> list[str]:
    """Of what `both_ends` gave, all but the two that its cut goes through."""
    head, cut, tail = ends.partition(CUT)
    first = sentences(head)
    return [part.strip() for part in ([*(first[:-1] or first), *sentences(tail)[1:]] if cut else first)]


def _checksum(sentence: str) -> int:
    """A long sentence that differs only in its figures is a form that was filled in."""
    data = sentence.encode(errors="replace")
    return zlib.crc32(data.translate(None, b"0123456789") if len(sentence) > 2 * _LEAD_IN else data)


def _is_pleasantry(sentence: str) -> bool:
    if len(sentence) > 2 * _LEAD_IN or any(map(str.isdigit, sentence)):
        return False
    return bool(cues.SMALL_TALK.search(sentence.lower())) or (sentence[-1] == "!" and sentence.count(" ") < 2)


def abridged(parts: list[str], size: int, *, with_question: bool = False) -> str:
    """The first sentences, whole where they can be. A closing question is what the next message answers."""
    asks = with_question and len(parts) > 1 and parts[-1].endswith(cues.QUESTION_MARKS)
    question = one_line(parts[-1], size // 2) if asks else ""
    rest = parts[:-1] if asks else parts
    size -= len(question)
    fitting = bisect([*accumulate(len(part) + 1 for part in rest[:size])], size + 1)
    fitting = fitting or int(bool(rest) and len(rest[0]) < 1.6 * size)
    start = " ".join(rest[:fitting])
    if fitting < len(rest):
        whole = len(start) > size // 3 and not start.endswith(":")
        start = f"{start} …" if whole else one_line(" ".join(rest[: fitting + 1]), size)
    return quoted(f"{start} {question}", 2 * size + len(question))


def point_of(said: str) -> str:
    """Of what an agent says beside a call: a finding, or else an observation, or else the call's purpose."""
    parts = [_BULLET.sub("", part) for part in _whole_sentences(noise.unwrapped(both_ends(said, 800)))]
    parts = [part for part in parts if len(part) > _LEAD_IN and not cues.APOLOGY.search(part.lower())]
    findings = (part for part in parts if cues.FINDING.search(part.lower()) and part[-1] != ":")
    stated = (part for part in parts if part[-1] in ".!。" and not cues.INTENTION.search(part.lower()))
    return next(chain(findings, stated, reversed(parts)), "")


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
