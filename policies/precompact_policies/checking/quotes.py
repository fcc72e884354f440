"""Finds a quote in its source, and widens it to the whole statement that it was cut from."""

import re
from itertools import islice
from typing import NamedTuple

from precompact_policies.checking.lexicon import ABBREVIATIONS

REACH = 300  # How many characters a quote may grow on each side.
_MAX_PLACES = 20
_LIST_REACH = 2_000

_BREAK = re.compile(
    r"""(?P<stop>[.!?]["'”’)*]{0,3})(?:[ \t]+|(?=\\n))|(?P<wide>[。！？।؟])|\r?\n|\\n"""
    r"""|(?<=["\d\]}el]),\s?(?=["'][^"'\n]{1,60}["']: ?)|(?<='),\s(?='[^'\n]{1,60}': )"""
    r"""|\{(?=\s*["'])|(?<=["'\d\]el])\}"""
)
_LAST_WORD = re.compile(r"\w*\Z")
_DANGLING = re.compile(r"(?:\bnot|\bnever|\bno|n['’]t|\bunless|\bif)\s*\Z", re.IGNORECASE)
_BULLET = re.compile(r"\s*(?:[-*•]|\d{1,2}[.)])\s")
_RECORD_NAME = re.compile(r"""\{\s*(["']\w*(?:id|Id|ID|name|number)["']: ?["']?[^"',{}\[\n]{1,60}["']?)""")
_OWNER = re.compile(r"""(["'][^"'\n]{1,60}["']): ?\[?\Z""")
_GAP = r"(?:\s|\\[nrt])*"
_PIECE = re.compile(r"\w+|[^\s\\]")
_LOOSE = dict.fromkeys("\"'‘’“”", r"""\\?["'‘’“”]""") | {"\ufffd": "."}


class Statement(NamedTuple):
    text: str  # As it stands in the source.
    lead: str = ""  # What it belongs to: the line that opens its list, or the name of its record.

    def shown(self) -> str:
        return f"{self.lead} {self.text}" if self.lead else self.text


def find_statement(quote: str, source: str, *, prose: bool, subject: str = "") -> Statement | None:
    """In `prose`, a sentence may be wrapped over several lines.

    Of several places with that quote, the first one after `subject` is taken.
    """
    place = source.find(quote, max(0, source.find(subject)))
    span = (place, place + len(quote)) if place >= 0 else _locate(quote, source)
    if span is None:
        return None
    start, end = _widen(source, *span, prose)
    return Statement(source[start:end].strip(), _list_lead(source, start) or _record_lead(source, start, end))


def _locate(quote: str, source: str) -> tuple[int, int] | None:
    start = source.find(quote)
    if start >= 0:
        return start, start + len(quote)
    # Models tidy spaces, escapes, quotation marks and capitals. Only the likely places are searched.
    pieces = _PIECE.findall(re.sub(r"\\[nrt]", " ", quote).rstrip(".…"))
    anchor = max(pieces, key=len, default="")[1:]
    if not anchor or anchor not in source:
        return None
    loose = re.compile(_GAP.join(_LOOSE.get(piece) or re.escape(piece) for piece in pieces), re.IGNORECASE)
    margin = 2 * len(quote) + 100
    for place in islice(re.finditer(re.escape(anchor), source), _MAX_PLACES):
        if found := loose.search(source, max(0, place.start() - margin), place.end() + margin):
            return found.span()
    return None


def _widen(source: str, start: int, end: int, prose: bool) -> tuple[int, int]:
    if _stands_alone(source, start, end):
        return start, end
    left, right = max(0, start - REACH), min(len(source), end + REACH)
    # Where no break is in reach, the cut falls between words.
    first = max(left, source.find(" ", left, start) + 1) if left else 0
    last = right if right == len(source) or (space := source.rfind(" ", end, right)) < 0 else space
    for found in _BREAK.finditer(source, left, right):
        if not _is_break(source, found, prose):
            continue
        closes = max(found.start(), found.end("stop"), found.end("wide"))
        if found.end() <= start:
            first = found.end()
        elif found.end() >= end:
            return first, max(closes, end)
    return first, last


def _stands_alone(source: str, start: int, end: int) -> bool:
    """A quick test that most whole sentences pass."""
    opens = start == 0 or source.endswith((".\n", "\n\n"), 0, start)
    return opens and (end == len(source) or source.startswith(".\n", end - 1))


def _is_break(source: str, found: re.Match[str], prose: bool) -> bool:
    before = source[max(0, found.start() - 12) : found.start()]
    if found[0][0] == ".":
        word = _LAST_WORD.findall(before)[0].lower()
        return word not in ABBREVIATIONS and not (len(word) == 1 and word.isalpha())
    if found[0][-1] == "\n":
        runs_on = before[-1:].isalnum() or before.endswith(",")
        following = source[found.end() : found.end() + 20].lstrip(" ")
        return not (_DANGLING.search(before) or (prose and runs_on and following[:1].islower()))
    return True


def _list_lead(source: str, start: int) -> str:
    """An item means little without "Never do these:" above it."""
    floor = max(0, start - _LIST_REACH)
    line_start = source.rfind("\n", floor, start) + 1
    if not line_start:
        return ""
    listed = _BULLET.match(source, line_start)
    for line in map(str.strip, reversed(source[floor : line_start - 1].split("\n"))):
        if line.rstrip("*").endswith((":", "：")) or (listed and line.startswith("#")):
            return line[_widen(line, len(line) - 1, len(line), prose=False)[0] :]
        if not listed or (line and not _BULLET.match(line)):
            break
    return ""


def _record_lead(source: str, start: int, end: int) -> str:
    """The id of the JSON object that a key-value pair is in, or else the key that holds the object."""
    if not source[start:end].lstrip().startswith(('"', "'")):
        return ""
    floor, depth = max(0, start - _LIST_REACH), 0
    for brace in reversed(list(re.finditer(r"[{}]", source[floor:start]))):
        depth += 1 if brace[0] == "}" else -1
        if depth < 0:
            opening = floor + brace.start()
            name = _RECORD_NAME.match(source, opening)
            if name and name.end() <= start:
                return f"{name[1]},"
            owner = _OWNER.search(source, max(0, opening - 70), opening)
            return f"{owner[1]}:" if owner else ""
    return ""
