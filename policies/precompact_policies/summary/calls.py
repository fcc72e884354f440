"""What a tool call did, in a few words, and which files it touched."""

import re
from typing import NamedTuple

from precompact_policies.messages import Call
from precompact_policies.summary import records
from precompact_policies.summary.secrets import redact
from precompact_policies.summary.text import LONGEST_READ, both_ends, one_line, quoted
from precompact_policies.summary.values import Kind, values_in

_CHANGES = re.compile(
    r"write|edit|replace|create|insert|patch|append|save|delete|remove|move|rename", re.IGNORECASE
)
_READS = re.compile(r"read|view|open|cat|show|get|load", re.IGNORECASE)
_LOOKS = re.compile(r"(?:cd \S+ && )?(?:get|list|search|find|fetch|look|query|read|view|grep|rg|ls)", re.I)
_FILE_FIELD = re.compile(r"path|file(?:_?name)?$", re.IGNORECASE)
_COMMAND_FIELDS = ("command", "cmd", "script", "action", "operation")
_FILE = r"[\"']?([\w./~@-]{1,200}\.\w{1,8})(?![\w/])"
_SHELL_CHANGE = re.compile(rf"(?:(?<![=>-])>>? ?|\btee (?:-a )?|\bsed -i\b[^\n|&]{{0,300}} ){_FILE}")
_SHELL_READ = re.compile(rf"\b(?:cat|head|tail|nl|less|sed -n)(?: [^\s|&;<>]{{1,40}}){{0,3}}? {_FILE}")
_PATCHED = re.compile(r"^\*\*\* (?:Update|Add|Delete) File: (\S{1,200})", re.MULTILINE)
_CHANGE_OF_FOLDER = re.compile(r"^cd \S+ (?:&&|;) ")
_FOLDERS = re.compile(r"(?<![\w:/.-])(?:[\w.~@-]{0,40}/){2,20}")


class Description(NamedTuple):
    title: str
    line: str
    cells: list[records.Cell]
    changed: list[str]
    read: list[str]
    shell: bool
    acts: bool  # It does more than look something up.


def describe(call: Call) -> Description:
    document, rest = records.parse(call.arguments[: 8 * LONGEST_READ])
    cells = records.cells(document) if document is not None else []
    if rest.strip(" \n{}"):
        cells.append(records.Cell("", "", "", "", "input", rest))
    cells = [cell._replace(value=redact(both_ends(cell.value, LONGEST_READ))) for cell in cells]
    name = one_line(call.name, 60)
    command = next((cell.value for cell in cells if cell.field in _COMMAND_FIELDS), "")
    paths = [c.value for c in cells if _FILE_FIELD.search(c.field) and _is_word(c.value)][:8]
    if paths and " " not in command:
        action = command if _CHANGES.search(command) or _READS.search(command) else name
        changed = paths if _CHANGES.search(action) else []
        read = paths if not changed and _READS.search(action) else []
    else:
        first = command[:1000].partition("\n")[0]
        patch = cells[0].value if cells and "*** Begin Patch" in cells[0].value[:200] else ""
        changed = (_SHELL_CHANGE.findall(first) + _PATCHED.findall(patch))[:8]
        read = [path for path in _SHELL_READ.findall(first)[:8] if path not in changed]
    if changed or read:
        title = f"{'changed' if changed else 'read'} {one_line((changed or read)[0].rpartition('/')[2], 60)}"
        if changed and command.count(changed[0]) > 1:
            title += " and ran it"
    elif " " in command:
        title = f"ran {quoted(_FOLDERS.sub('', _CHANGE_OF_FOLDER.sub('', command[:200].strip())), 48)}"
    else:
        title = f"{name}({_arguments(cells, 44, named=False)})"
    line = (
        f"ran {quoted(command, 130)}" if " " in command else f"{name}({_arguments(cells, 150, named=True)})"
    )
    looks = bool(read or _LOOKS.match(command if " " in command else name))
    return Description(title, line, cells, changed, read, " " in command, bool(changed) or not looks)


def _is_word(value: str) -> bool:
    return records.is_short(value) and (" " not in value or Kind.PATH in values_in(value).values())


def _arguments(cells: list[records.Cell], size: int, *, named: bool) -> str:
    shown: list[str] = []
    for cell in sorted(cells[:12], key=lambda cell: not records.is_short(cell.value)):
        if size < 12 or (shown and not named and len(cell.value) > size):
            return ", ".join([*shown, "…"])
        plain = records.is_short(cell.value) and " " not in cell.value and len(cell.value) < 3 * size
        value = one_line(cell.value, 300) if plain else quoted(cell.value, min(size, 70))
        shown.append(f"{one_line(cell.field or cell.table, 30)}={value}" if named else value)
        size -= len(shown[-1]) + 2
    return ", ".join(shown)
