"""Quoting, cutting and pricing the pieces of text that a summary is made of."""

import functools
import re

from precompact_policies.tokens import count

SUMMARY_OPENING = "<conversation_summary>"
SUMMARY_CLOSING = "</conversation_summary>"
BRIEF_OPENING = "<handoff>"
BRIEF_CLOSING = "</handoff>"

LONGEST_READ = 400_000  # Characters of one text. Of a longer one, both ends are read.
CUT = "\n…\n"

PLAIN = re.compile(r"[^\s{}\[\]“”;→<]+")
_OUR_TAGS = re.compile(r"<(?=[\s/]{0,8}(?:conversation_summary|handoff))", re.IGNORECASE)
_WORDS = re.compile(r".*[^\W_]")
TERMINAL_CODES = re.compile(r"\x1b\[[\d;?]{0,20}[A-Za-z]")
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff]")
_FOLDERS = re.compile(r"(?<![\w:/.-])(?:[\w.~@-]{0,40}/){2,20}(?=[\w.-]{1,40}/)")
_ESCAPES = re.compile(r"\\{1,16}(?:[nrt]|(?=[\"']))")
_SENTENCE = re.compile(
    r"\S.{0,400}?(?:(?<!\b\d)[.!?؟।](?=\s)|[。！？]|$)\s*|\S.{0,400}\s+|.{1,400}", re.MULTILINE
)


def printable(text: str) -> str:
    """Without terminal codes, control characters and lone surrogates."""
    if "\x1b" in text:
        text = TERMINAL_CODES.sub("", text)
    return text if text.replace("\n", " ").isprintable() else _UNPRINTABLE.sub(" ", text)


def is_binary(text: str) -> bool:
    """A file's bytes, printed as they are or with escapes."""
    sample = text[200:2200]
    return sum(map(sample.count, ("\\u000", "\\x0", "\0", "\ufffd"))) > 40


def unescaped(text: str) -> str:
    """Output that was printed as a string literal gets its lines back."""
    if text.count("\\n") <= 2 * text.count("\n") + 1:
        return text
    return _ESCAPES.sub(lambda found: "" if found[0][-1] == "\\" else "\n", text)


def both_ends(text: str, size: int) -> str:
    """At most about `size` characters. No word is cut in two, as half an id would pass for an id."""
    if len(text) <= size:
        return text
    head, tail = text[: size * 3 // 4], text[-size // 4 :]
    head = head[: max(head.rfind(" "), head.rfind("\n"), len(head) - 200, 0)]
    return f"{head}{CUT}{''.join(tail.split(maxsplit=1)[1:]) or tail[200:]}"


def without_folders(text: str) -> str:
    """Of a long path, the last folder and the name."""
    return _FOLDERS.sub("…/", text) if "/" in text else text


def start_and_end(text: str, size: int) -> str:
    """A quotation that gives up its middle, for a line whose point may come last."""
    line = " ".join(both_ends(text, 8 * size).split())
    if len(line) <= size:
        return quoted(line, size)
    tail = line[-size // 2 :].partition(" ")[2]
    return f"“{one_line(line, size - len(tail))} {one_line(tail, size)}”" if tail else quoted(line, size)


def one_line(text: str, size: int) -> str:
    """The start of `text`, in a form that can neither leave its line nor close a quotation."""
    line = " ".join(text.lstrip()[: 3 * size].split())
    if not line.isprintable():
        line = " ".join(printable(line).split())
    if len(line) > size:
        space = line.rfind(" ", 0, size + 1)
        line = line[: space if space > size // 3 else size] + "…"
    return _defused(line).replace("“", '"').replace("”", '"')


def quoted(text: str, size: int) -> str:
    return f"“{one_line(text, size)}”"


@functools.lru_cache(maxsize=1 << 12)
def delimited(text: str, size: int = 300, *, quote: bool = True) -> str:
    """A value or a label that cannot be taken for the summary's own punctuation."""
    if not text or (len(text) <= size and text.isprintable() and PLAIN.fullmatch(text)):
        return text
    return quoted(text, size) if quote else " ".join(PLAIN.findall(one_line(text, size)))


def block(text: str) -> str:
    """`text` with its lines kept. All but the first are marked, so that none passes for ours."""
    return "\n> ".join(line.rstrip() for line in _defused(text).strip().splitlines() if line.strip())


def verbatim(text: str) -> str:
    """`text` with its indentation and blank lines, each line behind a bar."""
    return "\n".join(f"|{line}" for line in _defused(text).strip("\n").splitlines())


def _defused(text: str) -> str:
    return _OUR_TAGS.sub("‹", text) if "<" in text else text


def sentences(text: str) -> list[str]:
    """Each with the white space that follows it. A line's end also ends a sentence."""
    return _SENTENCE.findall(text)


def cost(piece: str) -> int:
    """The most that `piece` adds to a line. Costs add up, since no token spans a single space."""
    tokens = count(piece if piece.startswith("[") else f" {piece}")  # A pointer starts its line.
    return (
        tokens
        if piece[-1:].isalnum()
        else tokens + _overhang(_WORDS.sub("a", piece[-12:].rpartition(" ")[2]))
    )


@functools.lru_cache(maxsize=1 << 15)
def short_cost(piece: str) -> int:
    return cost(piece)


@functools.lru_cache(maxsize=1 << 12)
def _overhang(ending: str) -> int:
    """Punctuation merges with a semicolon or line break after it, now and then for the worse."""
    return max(0, max(count(f" {ending}{mark}") for mark in ";\n") - 1 - count(f" {ending}"))


def fitted(text: str, tokens: int) -> str:
    """The start of `text` that fits."""
    while (size := count(text)) > tokens:
        keep = len(text) * max(tokens, 0) // size - 2
        if keep <= 0:
            return ""
        space = text.rfind(" ", 0, keep)
        text = text[: space if space > keep // 2 else keep] + "…"
    return text
