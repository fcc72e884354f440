"""Whether a tool's output tells of a failure, and which of its words give the cause."""

import re
from typing import Any

from precompact_policies.summary.noise import TRACEBACK, unwrapped, without_trailer
from precompact_policies.summary.outcomes import NO_OUTPUT, last_lines, verdict
from precompact_policies.summary.text import both_ends, quoted, start_and_end, without_folders

_EXIT_CODE = re.compile(r"(?:return ?code|[Ee]xit(?:ed with)?[ _](?:code|status))\W{1,3}(-?\d+)")
_OPENS_BADLY = re.compile(
    r"\W{0,3}(?:(?:\w*error|\w*exception|failed|failure|fatal|denied|forbidden|unauthorized|timeout"
    r"|(?:\w+ ){0,2}timed out|MCP error|could not|cannot|unable to|invalid|rate.limit\w*"
    r"|fehler|erreur|erro|ошибка)\b(?![\w(]|\.\w|\s*=)"
    r"|错误|失败|エラー|오류|(?:HTTP\S* )?[45]\d\d:? (?:bad|un|forb|not|too|int|serv|gate|conf|rate))",
    re.IGNORECASE,
)
_ERROR_LINE = re.compile(
    r"^(?:E +)?[\w.]*(?:Error|Exception|DoesNotExist)\b(?:: *\S.*|(?<=\w{6})$)"
    r"|^(?:\w+\.)+[A-Z]\w+: .*|^(?:FAILED|ERROR|FATAL|fatal|error|panic)\b.*"
    r"|^.{0,200}?(?:\berror(?: TS\d+)?: *\S|: No such file|: command not found"
    r"|: No module named|Permission denied| ERROR ).*",
    re.MULTILINE,
)
_COMPLAINT = re.compile(
    r": No module named|: command not found|\berror(?: TS\d+|\[E\d+\]):|\nnpm (?:error|ERR!)"
)
_TROUBLE = re.compile(
    r"\b(?:fail(?:ed|ure)|errors?|cannot|can't|could not|unable|invalid|malformed|denied|refused|not found)\b"
    r"|[✗✘×❌]",
    re.IGNORECASE,
)
_ASSERTED = re.compile(r"^ +(assert .*)\n(?: +[~^]+\n)?AssertionError$", re.MULTILINE)
_EPILOGUE = re.compile(r"npm (?:error|ERR!) (?:code|path|workspace|location|command)\b|make(?:\[\d+\])?: ")
# Lead-ins and asides, which would push the cause out of its line.
_PADDING = re.compile(
    r"^(?:Error executing tool [\w.-]+: )+|^(?:[a-z_]\w*\.)+(?=[A-Z]\w+: )|^E +"
    r"|(?<=validation error) for \w+|(?<=validation errors) for \w+| \[type=\w+, input_value=.*"
    r"|For further information visit \S+|(?<=\w)\?\w+=\S{20,}|[\u2500-\u257f]+"
)
_RETRY = re.compile(
    r"(?:retry|try again)[\w -]{0,16}?\W{1,4}(\d+(?:\.\d+)?(?: ?(?:ms|s|sec\w*|m|min\w*|h|hours?)\b)?)",
    re.IGNORECASE,
)
_FAILED_STATES = ("error", "failed", "failure")
_MARKS = ("FATAL", "ERROR", "Error: ", "error: ", ": error ")


def error_in(text: str, document: Any, *, failed: bool, searched: bool = False) -> str:
    """What went wrong. Empty if nothing did, as when a search only found nothing."""
    if isinstance(document, dict):
        return _error_in_record(document) or (text[:300] if failed else "")
    ends = both_ends(text, 600)
    code = _EXIT_CODE.search(ends) if "xit" in ends or "code" in ends else None
    if code and code[1] == "1" and searched and len(unwrapped(ends)) < 30:
        return ""
    if code and code[1] != "0":
        return _cause(text) or f"exit code {code[1]} after: {last_lines(text, 1) or NO_OUTPUT}"
    if _OPENS_BADLY.match(unwrapped(text[:400])):
        return unwrapped(without_trailer(ends))
    if failed:
        return error_line(text) or unwrapped(ends) or NO_OUTPUT
    result = "" if searched else verdict(text)
    if "failed" in result.lower() and " 0 failed" not in f" {result}":
        return f"{result}; {_cause(text)}".removesuffix(f"; {result}").rstrip("; ")
    if TRACEBACK in text[-6000:]:
        return _cause(text) or "a traceback that is cut off before its error"
    return ""


def error_behind_pipe(text: str) -> str:
    """After `| tail`, the exit code is that of `tail`, and only the output tells of a failure."""
    return _cause(text) or last_lines(text, 1) if _COMPLAINT.search(text[-600:]) else ""


def _error_in_record(record: dict[str, Any]) -> str:
    error = record.get("error") or record.get("errors")
    if isinstance(error, dict):
        error = " ".join(value for value in error.values() if isinstance(value, str))
    if error and error != "0":
        return f"{error} {record.get('message', '')}"
    if record.get("status") in _FAILED_STATES or False in (record.get("ok"), record.get("success")):
        return str(record.get("message") or record.get("reason") or record.get("status") or "no success")
    return ""


def _cause(text: str) -> str:
    """Of an output that is known to have failed."""
    if line := error_line(text) or buried_error(text):
        asserted = _ASSERTED.findall(text[-2000:]) if line == "AssertionError" else ()
        return f"{line} at {asserted[-1]}" if asserted else line
    lines = unwrapped(without_trailer(text[-3000:])).splitlines()
    troubled = (line.strip() for line in reversed(lines) if _TROUBLE.search(line))
    return next((line for line in troubled if " " in line and not _EPILOGUE.match(line)), "").rstrip(":")


def error_line(text: str) -> str:
    """The last line near either end that has the form of an error. One with a message comes first."""
    lines: list[str] = _ERROR_LINE.findall(f"{both_ends(text, 2000)}\n{without_trailer(text[-2000:])}")
    lines = [line for line in lines if not _EPILOGUE.match(line)]
    explained = [line for line in lines if ": " in line and not line.endswith("...")]
    return unpadded((explained or lines or [""])[-1].strip())


def buried_error(text: str) -> str:
    """An error line anywhere in a long log."""
    for mark in _MARKS:
        if (at := text.rfind(mark)) >= 0:
            line = text[max(0, at - 200) : at].rpartition("\n")[2] + text[at : at + 400].partition("\n")[0]
            if not line.rstrip().endswith(":"):
                return line
    return ""


def unpadded(error: str) -> str:
    return _PADDING.sub("", error)


def quoted_cause(error: str, size: int, delay: str = "") -> str:
    """Whole sentences if they fit, or else both ends, as the point of a long message may come last."""
    line = " ".join(unpadded(both_ends(error, 1000)).split()) or error
    if len(line) > size:
        line = without_folders(line)
    end = line.rfind(". ", size // 2, size) if len(line) > size else -1
    text = quoted(f"{line[: end + 1]} …", size + 2) if end > 0 else start_and_end(line, size)
    return text if not delay or retry_delay(text) else f"{text}, retry after {delay}"


def retry_delay(text: str) -> str:
    found = _RETRY.search(text, 0, 1000)
    return found[1] if found else ""
