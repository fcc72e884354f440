"""What the output of a call that worked comes to."""

import re
from typing import Any

from precompact_policies.summary.noise import unwrapped, without_trailer
from precompact_policies.summary.text import quoted, start_and_end

NO_OUTPUT = "no output"
_VERDICT = re.compile(r"^(?:OK\b.*|FAILED \(.*|[= ]*(?:Tests?:? +)?\d+ (?:passed|failed)\b.*)", re.MULTILINE)
_WAITING = re.compile(r"\b(?:pending|awaiting|waiting|queued|in[ _]progress|requires_\w+)", re.IGNORECASE)
_ASIDE = re.compile(
    r"WARNING: |\[notice\]|npm (?:warn|notice)|\+ /|Debugger attached|Waiting for the debugger"
)
_CONTEXT_LINE = re.compile(r"^(?:\d+-.*|--)\n", re.MULTILINE)  # Around what grep found.
_GIST = 80  # Characters.


def is_waiting(text: str, document: Any) -> bool:
    """Whether the output is about one action that has not finished."""
    if isinstance(document, dict):
        return any(_WAITING.match(str(document.get(field, ""))) for field in ("status", "state"))
    return len(text) < 400 and bool(_WAITING.search(text))


def gist(text: str, action: str, *, from_the_end: bool) -> str:
    """A test run's verdict, or a short output whole. Of a long one its start, and of a run its end too."""
    if len(text) > 200 and (result := verdict(text)):
        return quoted(result, _GIST)
    text = without_trailer(text) if len(text) < 1100 else text  # Of a longer one, the start has none.
    lines = _lines(_CONTEXT_LINE.sub("", text[:3000])[:500] if "grep" in action else text[:500])
    if lines[1:] and len(lines[0]) > 8 and lines[0].rpartition("&& ")[2][:60] in action:
        del lines[0]  # An echo of the command.
    start = " ".join(lines)
    if not start and len(text) <= 500:
        return "only warnings" if any(map(_ASIDE.match, unwrapped(text).splitlines())) else NO_OUTPUT
    if start and ((len(text) < 500 and len(start) <= 2 * _GIST) or not from_the_end):
        return quoted(start, 2 * _GIST if len(text) < 400 else _GIST)
    if (
        not lines or not any(map(str.isalpha, lines[0])) or lines[0].endswith((":", "==", "--", "..."))
    ):  # A heading tells less than one more result.
        return f"… {start_and_end(last_lines(text, 2), 2 * _GIST)}"
    return f"{quoted(lines[0], _GIST)} … {start_and_end(last_lines(text, 1), _GIST)}"


def _lines(text: str) -> list[str]:
    return [line for line in map(str.strip, unwrapped(text).splitlines()) if line and not _ASIDE.match(line)]


def last_lines(text: str, wanted: int) -> str:
    """Those with words in them. A line that only introduces the next does not count."""
    end = text[-600:].partition(" ")[2] if len(text) > 600 else text  # Not from the middle of a word.
    lines = _lines(without_trailer(end or text[-600:]))
    worded = [line for line in lines if any(map(str.isalpha, line)) and not line.endswith(":")]
    return " ".join((worded or lines)[-wanted:])


def verdict(text: str) -> str:
    verdicts = _VERDICT.findall(text[-400:])
    return str(verdicts[-1]).strip("= ") if verdicts else ""
