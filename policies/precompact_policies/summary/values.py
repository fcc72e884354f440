"""Finds the values worth keeping in free text, and what the text calls them."""

import functools
import re
import zlib
from collections.abc import Iterable, Iterator
from enum import IntEnum
from itertools import chain, repeat


class Kind(IntEnum):
    ID = 0  # Order numbers, hashes, addresses.
    PATH = 1
    URL = 2
    QUANTITY = 3  # Amounts, dates and times.
    SYMBOL = 4
    NUMBER = 5
    TERM = 6  # Compounds that may be plain language: "read-only", "and/or", "os.path", "TODO".


OBSCURE = frozenset((Kind.ID, Kind.QUANTITY, Kind.NUMBER))  # These mean nothing without a label.
LONGEST = 300
DEFINES, LINES = "defines", "lines"
_MOST_KNOWN = 1 << 16

_BREAKS = b"\"'`()[]{}<>|;*\\!^" + bytes(range(32)) + b"\x7f"
_TO_SPACES = bytes.maketrans(_BREAKS, b" " * len(_BREAKS))
_TO_WORDS = bytes.maketrans(b"=" + _BREAKS, b" " * (len(_BREAKS) + 1))
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_CANDIDATE = re.compile(
    rf"(?P<url>[a-z][a-z0-9+]{{1,15}}://[^\s“”，。、）{_UNSPACED}]*[\w/=](?<![{_UNSPACED}]))"
    r"|(?P<quantity>\d{4}-\d\d-\d\d(?:T\d\d:\d\d[\d:.]*(?:Z|[+-]\d\d:?\d\d)?)?(?![A-Za-z\d_/-]|\.\w)"
    r"|[$€£¥₹]\d+(?:[.,]\d+)*[kKMB]?|\d{1,3}(?:,\d{3})+(?:\.\d+)?(?!\w)[€%]?|\d+(?:[.,]\d+)?[€%円元]"
    r"|\d\d?:\d\d(?::\d\d)?(?![\d:]))"
    r"|(?:[#@]|[.~]{0,2}/|\.(?=[a-z]))?\w[\w\u0300-\u036f\u0900-\u0dff./@-]*"
)
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_FILE_ENDING = re.compile(
    r"\.(?:py[ix]?|[cm]?[jt]sx?|jsonl?|ya?ml|toml|md|rst|txt|[ct]sv|html?|s?css|xml|pdf|docx?|xlsx?|pptx?|png|jpe?g"
    r"|svg|go|rs|java|kt|rb|php|cs|[ch]pp|cc|swift|sh|sql|ini|cfg|conf|lock|zip|gz|parquet|ipynb|vue|tf)$"
)
_PATH = re.compile(r"^[.~]*/.*/|^[^A-Z]*/[^A-Z]*/|/.*\.[a-z]|\.[a-z]+/")
_DRIVE = re.compile(r":\\(?<=\b[A-Z]:\\)")  # Starts with a literal, so it is quick to rule out.
_WINDOWS_PATH = re.compile(r"(?<![\w\\])[A-Z]:\\[\w\\.$~-]{2,250}\w")
_ESCAPE = re.compile(
    r"\\(?:(?:x1[bB]|033|u001[bB]|e)\[[\d;]{0,20}[A-Za-z]|u[\da-f]{4}|x[\da-f]{2}|[nrt])|&#\d+;"
)
_NUMBERED_LINE = re.compile(r"\d{1,6}-(?=@|(?:class|def|import|from|function|const|export)$)")  # From grep.
_DIGIT = re.compile(r"\d")
_HUMP = re.compile(r"[^\W\dA-Z_][A-Z]|[A-Z]{2}[a-z]{2}")
_ID = re.compile(
    r"\d{5}|\d{3}.*[^\W\d]{3}|[^\W\d].*\d{3}|^[A-Z]+-\d+$|^#\d+$|\d-\d{3}|\w@[\w-]+\.\w|^\d+(?:\.\d+){3}$"
)
_CODE_LIKE = re.compile(r"(?=.*\d)(?:[A-Z\d]{5,}|[a-f\d]{7,})")
_PREFIX = re.compile(r"[^\W\d_]{1,12}[_-]|\D{0,12}(?=[\d.-]+$)")
_DEFINITIONS = ("def ", "class ", "function ", "func ", "fn ", "interface ", "struct ", "enum ", "const ")
_NAMING = ("name", "id", "status", "state", "version", "branch", "url", "link", "path", "file")
_NO_NOUNS = ("the", "a", "an", "and", "or", "as", "with", "from", "like")
_CLAUSE_END = re.compile(r"[\n。;|]|[.!?](?:\s|$)")
_CLAUSE, _BEFORE, _AFTER = 80, 40, 18  # Characters of a phrase: a whole clause, or else a part.
_FIELD = re.compile(r"(?<![\w./-])([^\W\d][\w-]{0,30}(?: [^\W\d]{2,12})?)[\"'*]{0,2} ?[:=：][ \"'*`]{0,4}$")
_LEAD = re.compile(r"((?:[^\W\d]{1,20} ){0,2}[^\W\d]{1,24})[ \"'`*(#]{0,3}$")


def values_in(text: str) -> dict[str, Kind]:
    """In order of first appearance."""
    found: dict[str, Kind] = {}
    if _DRIVE.search(text):
        found = dict.fromkeys(_WINDOWS_PATH.findall(text), Kind.PATH)
        text = _WINDOWS_PATH.sub(" ", text)
    if "\\" in text or "&#" in text:
        text = _ESCAPE.sub(" ", text)
    if "<" in text:  # A closing tag is no path.
        text = text.replace("</", " ")
    chunks = dict.fromkeys(text.encode(errors="replace").translate(_TO_SPACES).split())
    found.update(chain.from_iterable(map(_KNOWN.__getitem__, chunks)))
    return found


@functools.lru_cache(maxsize=1 << 13)
def kind_of_whole(text: str) -> Kind | None:
    """None unless `text` is one value."""
    return values_in(text).get(text)


def words_in(text: str) -> set[str]:
    """A quicker `values_in`. It finds nearly all of those values, and nothing that `text` lacks."""
    chunks = set(text.encode(errors="replace").translate(_TO_WORDS).split())
    spaced = (b" " + b" ".join(chunks)).decode().replace("“", " ").replace("”", " ").replace(" ./", " ")
    words = set(map(str.rstrip, spaced.split(), repeat(".,:?")))
    return words.union(_WINDOWS_PATH.findall(text)) if _DRIVE.search(text) else words


def _in_chunk(chunk: str) -> tuple[tuple[str, Kind], ...]:
    name = chunk.rstrip(".,:")
    if name.isascii() and name[:1] != "." and name.replace(".", "_").isidentifier():  # Most of any code.
        kind = kind_of(name) if len(name) <= LONGEST else None
        return () if kind is None else ((name, kind),)
    found: list[tuple[str, Kind]] = []
    for match in _CANDIDATE.finditer(chunk):
        word = match[0]
        if not 1 < len(word) <= LONGEST:
            continue
        if match.lastgroup:
            found.append((word, Kind.URL if match["url"] else Kind.QUANTITY))
            continue
        word = word.rstrip("./@-").removeprefix("./")
        if (
            word[0] == "." and "/" not in word and ("_" in word or _HUMP.search(word))
        ):  # An attribute, not a hidden file.
            word = word.lstrip(".")
        elif "-" in word and (line := _NUMBERED_LINE.match(word)):
            word = word[line.end() :]
        # Where words are not set apart, an id touches the words around it.
        for part in (word,) if word.isascii() or _FILE_ENDING.search(word) else _UNSPACED_RUN.split(word):
            if (kind := kind_of(part)) is not None:
                found.append((part, kind))
    return tuple(found)


class _Known(dict[bytes, tuple[tuple[str, Kind], ...]]):
    """The values in each short chunk seen lately. A hit runs no Python code."""

    def __missing__(self, chunk: bytes) -> tuple[tuple[str, Kind], ...]:
        word = chunk.rstrip(b".,:-")
        plain = word.islower() or word.istitle() if word.isalpha() else len(word) < 4 and word.isdigit()
        found = () if plain else _in_chunk(chunk.decode())
        if len(chunk) < 80:
            if len(self) >= _MOST_KNOWN:
                self.clear()
            self[chunk] = found
        return found


_KNOWN = _Known()


def kind_of(word: str) -> Kind | None:
    if len(word) < 4:
        return Kind.ID if len(word) == 3 and word[0] == "#" and word[1:].isdigit() else None
    if ("." in word and _FILE_ENDING.search(word)) or ("/" in word and _PATH.search(word)):
        return Kind.PATH
    digits = _DIGIT.search(word)
    if digits and word.replace(".", "", 1).isdigit():
        return Kind.ID if len(word) > 4 and "." not in word else Kind.NUMBER
    if len(word) > 100:  # Encoded data.
        return None
    if (digits or "@" in word) and (_ID.search(word) or _CODE_LIKE.fullmatch(word)):
        return Kind.ID
    if (
        "_" in word.strip("_")
        or (word.startswith("__") and word.strip("_"))
        or "._" in word
        or _HUMP.search(word)
    ):
        return Kind.SYMBOL
    if digits:
        return Kind.NUMBER if word[0].isdigit() else Kind.SYMBOL
    return Kind.TERM if word.isupper() or not word.isalpha() else None


def sort_of(value: str, label: str, tool: str) -> int:
    """A number that ids share if they come from one tool, under one label, with one prefix."""
    prefix = _PREFIX.match(value)
    return zlib.crc32(f"{tool} {label} {prefix[0] if prefix else '*'}".encode(errors="replace")) or 1


def labelled(text: str, values: Iterable[tuple[str, Kind]]) -> Iterator[tuple[str, Kind, str, int]]:
    """Adds what the text calls each value, if anything, and its place. `values` come in that order."""
    done = 0
    for value, kind in values:
        at = text.find(value, done)
        while at > 0 and (text[at - 1].isalnum() or text[at - 1] == "_") and text[at - 1].isascii():
            at = text.find(value, at + 1)
        if at <= 0:
            yield value, kind, "", at
            continue
        done, before = at, text[at - 48 if at > 48 else 0 : at]
        if before.endswith(_DEFINITIONS):
            yield value, kind, DEFINES, at
        elif kind in OBSCURE:
            yield value, kind, _label(before.rpartition("\n")[2], value, kind), at
        elif before.endswith((": ", ': "')):  # In code, most of what looks like a key says little.
            key = _label(before.rpartition("\n")[2], value, kind)
            yield value, kind, key if key.lower().endswith(_NAMING) else "", at
        else:
            yield value, kind, "", at


def _label(before: str, value: str, kind: Kind) -> str:
    """A key, or the noun before an id. A figure needs more than a word to be understood."""
    if before.rstrip(" \"'*`").endswith((":", "=", "：")):
        return found[1] if (found := _FIELD.search(before)) else ""
    if kind is Kind.ID and value.lower() != value.upper() and (found := _LEAD.search(before)):
        words = found[1].split()
        if words[-1].lower() in _NO_NOUNS:
            return ""
        return " ".join(words[-1:] if len(words[-1]) > 3 else words)[-24:]
    return ""


def phrase_around(text: str, value: str, at: int) -> str:
    """The value with the nearest words of its clause."""
    if at < 0:
        return value
    end = at + len(value)
    head, tail = (
        _CLAUSE_END.split(text[max(0, at - _CLAUSE) : at])[-1],
        _CLAUSE_END.split(text[end : end + _CLAUSE], 1)[0],
    )
    if not any(map(str.isalpha, head + tail)):  # In a form or a table, its name is on the line before.
        head = " ".join(text[max(0, at - _BEFORE) : at].partition("\n")[2].split()[-4:]) + " " * (
            text[at - 1 : at].isspace()
        )
    if len(head) + len(tail) < _CLAUSE:
        return f"{head}{value}{tail}".replace("**", "").strip("-*•# ")
    before = _CLAUSE_END.split(text[max(0, at - _BEFORE) : at])
    after = _CLAUSE_END.split(text[end : end + _AFTER], 1)
    start = before[-1] if before[1:] or at <= _BEFORE else before[0].partition(" ")[2]
    rest = after[0] if after[1:] or end + _AFTER >= len(text) else after[0].rpartition(" ")[0] + " …"
    return f"{start}{value}{rest}".replace("**", "").strip("-*•# ")
