"""Which files a tool call reads, changes or writes whole."""

import re
from collections.abc import Sequence

from precompact_policies.summary.memory import CHANGED_FILES, READ_FILES, WRITTEN_FILES
from precompact_policies.summary.records import Cell, is_short
from precompact_policies.summary.values import Kind, values_in

_MOST = 8
_VERBS = (
    (CHANGED_FILES, re.compile(r"edit(?!or)|replace|insert|patch|append|delete|remove|move|rename")),
    (WRITTEN_FILES, re.compile(r"write|create|save")),
    (READ_FILES, re.compile(r"read|view|open|cat|show|get|load")),
)
_FILE_FIELD = re.compile(r"path|file(?:_?name)?$", re.IGNORECASE)
_FILE = r"[\"']?([\w./~@-]{1,200}\.\w{1,8})(?![\w/])"
_IN_A_SHELL = (
    (READ_FILES, rf"\b(?:cat|head|tail|nl|less|sed -n)(?: [^\s|&;<>]{{1,40}}){{0,3}}? {_FILE}"),
    (WRITTEN_FILES, rf"(?:(?<![=>-])> ?|\btee ){_FILE}"),
    (WRITTEN_FILES, rf"\b(?:cp|mv) (?:-\w+ )?\S{{1,200}} {_FILE}[\"']?(?= *(?:$|[;&|]|\d?>))"),
    (
        CHANGED_FILES,
        r"(?:>> ?|\btee -a |\bsed -i\b[^\n|&]{0,300} "
        rf"|\bgit (?:checkout|restore) (?:\S{{1,40}} ){{0,2}}){_FILE}",
    ),
)
_SHELL = [(trail, re.compile(pattern)) for trail, pattern in _IN_A_SHELL]
_CODE_ENDING = re.compile(r"\.(?:py[ix]?|[cm]?[jt]sx?|go|rs|java|kt|rb|php|cs|[ch](?:pp)?|cc|swift|vue)$")
_PATCHED = re.compile(r"^\*\*\* (?:Update|Add|Delete) File: (\S{1,200})", re.MULTILINE)
_OPENED_TO_WRITE = re.compile(rf"open\((?:{_FILE}[\"']|(\w{{1,40}})), *[\"'][wa]")


def touched(name: str, command: str, cells: Sequence[Cell]) -> dict[str, int]:
    """Each path with its place in the trail. What is changed comes before what is read."""
    paths = [c.value for c in cells if _FILE_FIELD.search(c.field or c.table) and _is_word(c.value)][:_MOST]
    if "dir" in name.lower() or "folder" in name.lower():
        return {}
    if paths and " " not in command:
        mode = next(
            (cell.value for cell in cells if cell.field.endswith("mode") and cell.value == "append"), ""
        )
        verbs = (
            trail for word in (command, mode, name) for trail, verb in _VERBS if verb.search(word.lower())
        )
        return dict.fromkeys(paths, trail) if (trail := next(verbs, 0)) else {}
    files: dict[str, int] = {}
    if "." in (first := command[:1000].partition("\n")[0]):
        files = {path: trail for trail, pattern in _SHELL for path in pattern.findall(first)[:_MOST]}
    if cells and "*** Begin Patch" in cells[0].value[:200]:
        files |= dict.fromkeys(_PATCHED.findall(cells[0].value)[:_MOST], CHANGED_FILES)
    return dict(sorted(files.items(), key=lambda pair: pair[1]))


def written_by(script: str) -> list[str]:
    """The files that a script opens for writing, where it spells their paths out."""
    paths = []
    for path, variable in _OPENED_TO_WRITE.findall(script)[:_MOST]:
        given = variable and re.search(rf"{variable} = (?=[\"']){_FILE}", script)
        paths.append(given[1] if given else path)
    return list(filter(None, paths))


def is_code(path: str) -> bool:
    return bool(_CODE_ENDING.search(path))


def short_name(path: str) -> str:
    """With its folder, as many files share a name."""
    return "/".join(path.strip("/").split("/")[-2:])[-70:]


def _is_word(value: str) -> bool:
    return is_short(value) and (" " not in value or Kind.PATH in values_in(value).values())
