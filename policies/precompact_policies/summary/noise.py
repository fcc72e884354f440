"""Removes what terminals, harnesses and web pages put around the text that matters."""

import re

from precompact_policies.summary.text import TERMINAL_CODES

TRACEBACK = "Traceback (most recent call last):\n"
_WRAPPING = re.compile(r"<returncode>-?\d+</returncode>|</?[a-z_]{3,20}>|^[A-Z]{4,20}:\s*$", re.MULTILINE)
# A harness's remark, which may be glued to the last line, the prompt, and the exit code.
_TRAILER = re.compile(
    r"\[[A-Z][a-z]+ [A-Za-z][^\]\n]{0,200}\]$|^\S{1,60}@\S{1,60}:.{0,200}[#$] ?$"
    r"|^Command exited with code \d+$",
    re.MULTILINE,
)
_LISTED = re.compile(
    r"^[-dl][-rwxsStT]{9}\S? +\d+ +\S+ +\S+ +\d\S* +(?:\d{4}-\S+|\S+ +\S+) +[\d:]+ ", re.MULTILINE
)
_ADDRESS = re.compile(r" at 0x[\da-fA-F]{6,16}(?=>)")
_DIFF_HEADER = re.compile(
    r"^(?:diff --git a/\S+ b/"
    r"|(?:index \w+\.\.\w+|\w+ file mode |--- a/|\+\+\+ b/|(?:---|\+\+\+) /dev/null).*\n)",
    re.MULTILINE,
)
_FRAME = re.compile(r'^  File "(.*)\n(?:    .*\n)*+(?=  File ")', re.MULTILINE)  # Any but the last.
_LIBRARY = re.compile(r"-packages/|/lib/python|^<frozen")
_INNERMOST = 6  # Frames.
_CUT_WORD = re.compile(r"((?:elided|truncated|omitted)\W{0,8}\n(?:</?\w{1,20}>\n){1,3})[a-z]\w*")
_OBJECT = re.compile(r"^\{\n(?:[ \t].*\n)++\}$", re.MULTILINE)
_PAGE_METADATA = re.compile(r'"(?:og:|twitter:|@context|meta_?tags)|schema\.org')
_WARNING = re.compile(r"^\S{1,300}:\d+: \w+Warning: .*(?:\n  \S.*)?", re.MULTILINE)


def unwrapped(text: str) -> str:
    """Without the tags that a harness puts around text."""
    return (_WRAPPING.sub("", text) if "<" in text or ":\n" in text else text).strip()


def without_trailer(text: str) -> str:
    return text[:-600] + _TRAILER.sub("", text[-600:])


def of_output(text: str) -> str:
    """A tool's output as a terminal shows it, less what is never asked for again."""
    if "\x1b" in text:
        text = TERMINAL_CODES.sub("", text)
    if "\r" in text:  # Progress bars write over their line.
        text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
    if "-rw" in text[:1000] or "drwx" in text[:1000]:
        names, rows = _LISTED.subn("", text)
        text = names if rows > 2 else text  # Of a file or two, the size or the mode was the question.
    if "diff --git" in text[:2000]:
        text = _DIFF_HEADER.sub("", text)
    if TRACEBACK in text:
        text = TRACEBACK.join(map(_own_frames, text.split(TRACEBACK)))
    if "tail>" in text:  # It starts in the middle of a word.
        text = _CUT_WORD.sub(r"\1", text)
    return _ADDRESS.sub("", text) if " at 0x" in text else text


def _own_frames(traceback: str) -> str:
    """Of its frames, the innermost few that are not a library's, and the one that raised."""
    own = [frame.start() for frame in _FRAME.finditer(traceback) if not _LIBRARY.search(frame[1])]
    kept = {*own[:1], *own[-_INNERMOST:]}
    return _FRAME.sub(lambda frame: frame[0] if frame.start() in kept else "", traceback)


def of_speech(text: str) -> str:
    """An agent that relays a page or a log passes on its metadata and warnings too."""
    if "\n{\n" in text:
        text = _OBJECT.sub(lambda found: "" if _PAGE_METADATA.search(found[0]) else found[0], text)
    return _WARNING.sub("", text) if "Warning: " in text else text
