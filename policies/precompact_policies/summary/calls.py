"""What a tool call did, in a few words, and how much that matters."""

import re
from itertools import dropwhile
from typing import NamedTuple

from precompact_policies.messages import Call
from precompact_policies.summary import files, noise, records
from precompact_policies.summary.memory import (
    ACTION,
    CHANGE,
    CHANGED_FILES,
    EDIT,
    LOOK,
    READ_FILES,
    WRITE,
    WRITTEN_FILES,
)
from precompact_policies.summary.secrets import redact
from precompact_policies.summary.text import (
    LONGEST_READ,
    both_ends,
    one_line,
    quoted,
    start_and_end,
    without_folders,
)
from precompact_policies.summary.values import LINES

_LOOKS = re.compile(r"(?:get|list|search|find|fetch|look|query|read|view|grep|rg|ls)", re.IGNORECASE)
_CHANGES = re.compile(
    r"(?:^|[_.-])(?:create|add|update|modify|set|change|edit|delete|remove|cancel|send|post|submit|save"
    r"|book|reserve|schedule|pay|charge|refund|return|exchange|transfer|approve|reject|assign|close"
    r"|commit|merge|deploy|publish|upload|issue|place|write|insert|move|generate|export)(?![a-z])"
)
_SHELL_CHANGES = re.compile(
    r"(?:^|&& |; )(?:git (?:commit|push|merge|rebase|reset|revert|stash|tag|apply|cherry-pick)"
    r"|npm publish|(?:kubectl|terraform) (?:apply|delete|destroy))\b"
)
_COMMAND_FIELDS = ("command", "cmd", "script", "action", "operation")
_NEW_TEXT = re.compile(r"new|replacement", re.IGNORECASE)
_OLD_TEXT = re.compile(r"old|original", re.IGNORECASE)
_CONTENT = re.compile(r"(?:file_?)?(?:content|text)|patch|input", re.IGNORECASE)
_HERE_DOCUMENT = re.compile(r"<<-? ?[\"']?(\w+).*\n")
_CHANGE_OF_FOLDER = re.compile(r"^cd \S+ (?:&&|;) ")
_PREFIXES = re.compile(r"(?:(?:sudo|\w+=\S*) )+")
_INLINE = re.compile(r"(python|node|ruby|perl)[\d.]* (?:- )?(?:-[ce] |<<)")
_COMMENT = re.compile(r'^(?:#|//|""")\s{1,2}(\w.{12,})', re.MULTILINE)
_LAST_FILE = re.compile(r" ([\w./~@-]{1,200}\.[a-z]{1,4})(?= |$)")
_SPAN = re.compile(r"\bsed -n \W?(\d{1,9},\d{1,9}p)")
_RANGE = re.compile(r"range$|(?:start|end|first|last)_?line|line_?(?:start|end)", re.IGNORECASE)
_SAYS_NOTHING = re.compile(r"-?\d{1,4}(?:\.\d+)?|true|false")  # Without its name.
_PUTTING = ", putting in "
_DID = {CHANGED_FILES: "changed", WRITTEN_FILES: "wrote", READ_FILES: "read"}


class Description(NamedTuple):
    tool: str
    title: str
    line: str
    weight: float
    source: str  # Of the names in its arguments.
    output: str  # Of the names in its result.
    cells: list[records.Cell]
    files: dict[str, int]
    shell: bool
    draft: str = ""  # What it puts in a file, or runs as a script.
    reads_code: bool = False

    @property
    def deed(self) -> str:
        """The title, without the start of the draft."""
        return self.title.partition(_PUTTING)[0]


def describe(call: Call) -> Description:
    cells, name = _cells(call), one_line(call.name, 60)
    command = next((cell.value for cell in cells if cell.field in _COMMAND_FIELDS), "")
    # A tool that dispatches to others has their names among its arguments.
    inner = next((one_line(cell.value, 60) for cell in cells[:3] if "tool" in cell.field), name)
    touched = files.touched(inner, command, cells)
    path, trail = next(iter(touched.items()), ("", 0))
    file, shell = one_line(files.short_name(path), 80), " " in command
    if shell:
        command = _CHANGE_OF_FOLDER.sub("", command.strip())
        title, line, weight, output = _of_command(command)
    else:
        title, line = (f"{name}({_arguments(cells, size, named=size > 100)})" for size in (56, 150))
        changes = any(map(_CHANGES.search, (name, inner, command[:60])))
        looks = _LOOKS.match(name) or (not changes and "search" in inner.lower())
        weight, output = LOOK if looks else CHANGE if changes else ACTION, f"{inner} output"
    if trail == READ_FILES:
        if len(touched) > 1:  # Their text comes as one output, so it cannot go under one name.
            others = list(touched)[1:]
            file += (
                f" and {len(others)} more"
                if others[1:]
                else f" and {one_line(files.short_name(others[0]), 80)}"
            )
        title = f"read {file}"
        if len(touched) == 1 and (span := _span(command, cells)):
            cells = [records.Cell("", "", "", "", LINES, span)]
            title = line = f"{title}, lines {span}"
        return Description(
            inner, title, line, LOOK, file, file, cells, touched, shell, "", files.is_code(path)
        )
    if trail:
        did = f"{_DID[trail]} {file}"
        draft = _script_in(command) if shell else _text_of(cells, _NEW_TEXT) or _text_of(cells, _CONTENT)
        if not shell:
            new = _added(_text_of(cells, _OLD_TEXT), _text_of(cells, _NEW_TEXT))
            title, line = (f"{did}{_PUTTING}{quoted(new, size)}" if new else did for size in (80, 160))
        elif trail == WRITTEN_FILES and "<<" in command[:300]:
            title = line = did + _of_script(command, path, touched)
        else:
            title, line = f"{did}: {line if trail == CHANGED_FILES else title}", f"{did}: {line}"
        weight = EDIT if CHANGED_FILES in touched.values() or command.startswith(("cp ", "mv ")) else WRITE
        return Description(
            inner, title, line, weight, f"work on {file}", output, cells, touched, shell, draft
        )
    if shell and "open(" in command:
        touched = dict.fromkeys(files.written_by(command), CHANGED_FILES)
    draft = _script_in(command) if shell else ""
    return Description(inner, title, line, weight, "the agent's calls", output, cells, touched, shell, draft)


def _span(command: str, cells: list[records.Cell]) -> str:
    """The lines that a call reads, if it gives the first and the last."""
    if found := _SPAN.search(command, 0, 200):
        return found[1]
    ends = [c.value for c in cells if c.value.isdigit() and _RANGE.search(c.field or c.table)]
    return "-".join(ends) if len(ends) == 2 and len(ends[0] + ends[1]) < 16 else ""


def _text_of(cells: list[records.Cell], field: re.Pattern[str]) -> str:
    return next((cell.value for cell in cells if field.match(cell.field.rpartition(".")[2])), "")


def _added(old: str, new: str) -> str:
    """An edit repeats the lines around the change. Those say nothing of it, nor does a ruler."""
    before = set(map(str.strip, old.splitlines()))
    added = [line for line in new.splitlines() if line.strip() not in before][:20]
    return "\n".join(dropwhile(lambda line: not any(map(str.isalnum, line)), added)) or new


def _script_in(command: str) -> str:
    """A here-document's text, or else a command of several lines."""
    opening = _HERE_DOCUMENT.search(command, 0, 400)
    if not opening:
        return command if "\n" in command else ""
    return f"{command[opening.end() :]}\n".partition(f"\n{opening[1]}\n")[0]


def _cells(call: Call) -> list[records.Cell]:
    document, rest = records.parse(call.arguments[: 8 * LONGEST_READ])
    cells = records.cells(document) if document is not None else []
    if rest.strip(" \n{}"):
        cells.append(records.Cell("", "", "", "", "input", rest))
    for index, cell in enumerate(cells):
        if (value := redact(both_ends(cell.value, LONGEST_READ))) is not cell.value:
            cells[index] = cell._replace(value=value)
    return cells


def _of_command(command: str) -> tuple[str, str, float, str]:
    """A shell command's title, line and weight, and what to call its output."""
    start = command[:400]
    brief = without_folders(start)
    weight = LOOK if _LOOKS.match(start) else CHANGE if _SHELL_CHANGES.search(start) else ACTION
    opening = _PREFIXES.match(start)
    program = start[opening.end() if opening else 0 :].partition(" ")[0]
    searched = _LAST_FILE.findall(start) if weight == LOOK else ()
    output = files.short_name(searched[0]) if len(searched) == 1 else f"{program} output"
    if "\n" in command and (inline := _INLINE.match(start, opening.end() if opening else 0)):
        did = f"ran an inline {one_line(inline[1], 20)} script"
        return did + _purpose(command, 60), did + _purpose(command, 120), weight, one_line(output, 80)
    # A one-line command ends with what it puts in, or with where its output goes.
    whole = len(command) <= 400 and "\n" not in command
    line = start_and_end(brief, 120) if whole else quoted(brief, 120)
    return f"ran {quoted(brief, 60)}", f"ran {line}", weight, one_line(output, 80)


def _purpose(script: str, size: int) -> str:
    """A script's first words are imports. Its first comment says what it is for."""
    comment = _COMMENT.search(script, 0, 1500)
    return f" {quoted(comment[1], size)}" if comment else ""


def _of_script(command: str, path: str, touched: dict[str, int]) -> str:
    """What there is to say of a script that a command writes. Adds the files that it changes."""
    edits, runs = files.written_by(command), path in command.partition("\n")[2][-400:]
    if runs:
        touched.update(dict.fromkeys(edits, CHANGED_FILES))
    purpose = f" (a script that rewrites {one_line(files.short_name(edits[0]), 80)})" if edits else ""
    return f"{purpose} and ran it" if runs else purpose


def _arguments(cells: list[records.Cell], size: int, *, named: bool) -> str:
    shown: list[str] = []
    for cell in sorted(cells[:12], key=lambda cell: not records.is_short(cell.value)):
        if size < 12 or (shown and not named and len(cell.value) > size):
            return ", ".join([*shown, "…"])
        if records.is_short(cell.value) and " " not in cell.value and len(cell.value) < 3 * size:
            value = one_line(cell.value, 300)
        else:
            value = quoted(noise.unwrapped(cell.value[:400]), min(size, 100))
        name = one_line(cell.field or cell.table, 30)
        shown.append(f"{name}={value}" if named or _SAYS_NOTHING.fullmatch(value) else value)
        size -= len(shown[-1] if named else value) + 2
    return ", ".join(shown)
