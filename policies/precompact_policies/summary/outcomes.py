"""What a tool's output comes to: its error, or its most telling line."""

import re
from typing import Any

from precompact_policies.summary.text import both_ends, quoted, start_and_end

_EXIT_CODE = re.compile(r"(?:return ?code|[Ee]xit(?:ed with)?[ _](?:code|status))\W{1,3}(-?\d+)")
_OPENS_BADLY = re.compile(
    r"\W{0,3}(?:(?:\w*error|\w*exception|failed|failure|fatal|denied|forbidden|unauthorized|timeout"
    r"|timed out|could not|cannot|unable to|invalid|rate.limit\w*|fehler|erreur|erro|ошибка)\b(?![\w(.]|\s*=)"
    r"|错误|失败|エラー|오류|(?:HTTP\S* )?[45]\d\d:? (?:bad|un|forb|not|too|int|serv|gate|conf|rate))",
    re.IGNORECASE,
)
_ERROR_LINE = re.compile(
    r"^(?:E +)?[\w.]*(?:Error|Exception|DoesNotExist)\b(?:: *\S.*|(?<=\w{6})$)"
    r"|^(?:\w+\.)+[A-Z]\w+: .*|^(?:FAILED|ERROR|FATAL|fatal|error|panic)\b.*"
    r"|^.{0,200}?(?:\berror(?: TS\d+)?:|: No such file|: command not found"
    r"|: No module named|Permission denied| ERROR ).*",
    re.MULTILINE,
)
_COMPLAINT = re.compile(
    r": No module named|: command not found|\berror(?: TS\d+|\[E\d+\]):|\nnpm (?:error|ERR!)"
)
_LISTED = re.compile(
    r"^[-dl][-rwxsStT]{9}\S? +\d+ +\S+ +\S+ +\d\S* +(?:\d{4}-\S+|\S+ +\S+) +[\d:]+ ", re.MULTILINE
)
_ADDRESS = re.compile(r" at 0x[\da-fA-F]{6,16}(?=>)")
_MODULES = re.compile(r"^(?:[a-z_]\w*\.)+(?=[A-Z]\w+: )")
_VERDICT = re.compile(r"^(?:OK\b.*|FAILED \(.*|[= ]*(?:Tests?:? +)?\d+ (?:passed|failed)\b.*)", re.MULTILINE)
_RETRY = re.compile(
    r"(?:retry|try again)[\w -]{0,16}?\W{1,4}(\d+(?:\.\d+)?(?: ?(?:ms|s|sec\w*|m|min\w*|h|hours?)\b)?)",
    re.IGNORECASE,
)
_WRAPPING = re.compile(r"<returncode>-?\d+</returncode>|</?[a-z_]{3,20}>|^[A-Z]{4,20}:\s*$", re.MULTILINE)
_WAITING = re.compile(r"\b(?:pending|awaiting|waiting|queued|in[ _]progress|requires_\w+)", re.IGNORECASE)
NO_OUTPUT = "no output"
_TRAILER = re.compile(r"\[[A-Z][^\]]*\]$|\S+@\S+:.*[#$] ?$")  # A harness's remark, or the prompt.
_GIST = 80  # Characters.
_FAILED_STATES = ("error", "failed", "failure")


def unwrapped(text: str) -> str:
    """Without the tags that a harness puts around text."""
    return (_WRAPPING.sub("", text) if "<" in text or ":\n" in text else text).strip()


def without_noise(text: str) -> str:
    """A folder's long listing comes down to its names, and a printed object loses its address."""
    if "-rw" in text[:1000] or "drwx" in text[:1000]:
        names, rows = _LISTED.subn("", text)
        text = names if rows > 2 else text  # Of a file or two, the size or the mode was the question.
    return _ADDRESS.sub("", text) if " at 0x" in text else text


def error_behind_pipe(text: str) -> str:
    """After `| tail`, the exit code is that of `tail`, and only the output tells of a failure."""
    return error_line(text) or _last_line(text) if _COMPLAINT.search(text[-600:]) else ""


def error_in(text: str, document: Any, *, failed: bool, searched: bool = False) -> str:
    """The line that says what went wrong. Empty if nothing did, as when a search only found nothing."""
    if isinstance(document, dict):
        return _error_in_record(document) or (text[:300] if failed else "")
    ends = both_ends(text, 600)
    code = _EXIT_CODE.search(ends) if "xit" in ends or "code" in ends else None
    if code and code[1] == "1" and searched and len(unwrapped(ends)) < 30:
        return ""
    if code and code[1] != "0":
        return error_line(text) or f"exit code {code[1]} {unwrapped(ends)[-120:].rpartition(chr(10))[2]}"
    opening = unwrapped(text[:400])
    if _OPENS_BADLY.match(opening):
        return opening
    if failed or "Traceback (most recent call last):\n" in text[-6000:]:
        return error_line(text) or (opening if failed else _last_line(text)) or NO_OUTPUT
    if (
        "failed" in (verdict := "" if searched else _verdict(text)).lower()
        and " 0 failed" not in f" {verdict}"
    ):
        return f"{verdict}; {error_line(text)}".removesuffix(f"; {verdict}").rstrip("; ")
    return ""


def _error_in_record(record: dict[str, Any]) -> str:
    error = record.get("error") or record.get("errors")
    if isinstance(error, dict):
        error = " ".join(value for value in error.values() if isinstance(value, str))
    if error and error != "0":
        return f"{error} {record.get('message', '')}"
    if record.get("status") in _FAILED_STATES or False in (record.get("ok"), record.get("success")):
        return str(record.get("message") or record.get("reason") or record.get("status") or "no success")
    return ""


def error_line(text: str) -> str:
    lines: list[str] = _ERROR_LINE.findall(both_ends(text, 2000) + "\n" + text[-2000:])
    explained = [line for line in lines if ": " in line]
    return _MODULES.sub("", (explained or lines or [""])[-1].strip())


def retry_delay(text: str) -> str:
    found = _RETRY.search(text, 0, 1000)
    return found[1] if found else ""


def is_waiting(text: str, document: Any) -> bool:
    """Whether the output is about one action that has not finished."""
    if isinstance(document, dict):
        return any(_WAITING.match(str(document.get(field, ""))) for field in ("status", "state"))
    return len(text) < 400 and bool(_WAITING.search(text))


def gist(text: str, action: str, *, from_the_end: bool) -> str:
    """A test run's verdict, or a short output whole. Of a long one its start, and of a run its end too."""
    if len(text) > 200 and (verdict := _verdict(text)):
        return quoted(verdict, _GIST)
    start = unwrapped(text[:500])
    first, _, rest = start.partition("\n")
    if (
        len(first) > 8 and first.rpartition("&& ")[2][:60] in action and rest.strip()
    ):  # An echo of the command.
        start = rest
    if len(start) <= 2 * _GIST or not from_the_end:
        return quoted(start, 2 * _GIST if len(text) < 400 else _GIST) if start else NO_OUTPUT
    first, last = start.strip("=-# \n").partition("\n")[0], _last_line(text)
    return " … ".join(filter(None, (first and quoted(first, _GIST), last and start_and_end(last, _GIST))))


def _last_line(text: str) -> str:
    lines = reversed(unwrapped(text[-400:]).splitlines())
    return next((line for line in lines if any(map(str.isalpha, line)) and not _TRAILER.match(line)), "")


def _verdict(text: str) -> str:
    verdicts = _VERDICT.findall(text[-400:])
    return str(verdicts[-1]).strip("= ") if verdicts else ""


def buried_error(text: str) -> str:
    """An error line anywhere in a long log."""
    for mark in ("FATAL", "ERROR", "Error: ", "error: "):
        if (at := text.rfind(mark)) >= 0:
            return text[max(0, at - 200) : at].rpartition("\n")[2] + text[at : at + 400].partition("\n")[0]
    return ""
