"""A few lines that stand for a payload."""

import re
from typing import Any

from precompact_policies.summary import envelopes, failures, noise, records
from precompact_policies.summary.secrets import redact
from precompact_policies.summary.text import both_ends, fitted, is_binary, one_line, unescaped
from precompact_policies.tokens import count

_LINES = 5
_LONGEST_PARSED = 2_000_000
_LINK = re.compile(r"\[([^\[\]\n]{3,200})\]\((https?://[^\s)]{1,300})\)")
_TITLED = re.compile(
    r"^\W{0,6}title:(.{1,200})\n(?:.{0,400}\n){0,3}?\W{0,6}(?:url|link|id): *(\S{1,300})", re.I | re.M
)


def excerpt(text: str, pointer: str, tokens: int = 120) -> str:
    """The pointer, the size and up to five lines, in `tokens`. A text that fits stays as it is."""
    if len(text) <= 12 * tokens and count(text) <= tokens:
        return text
    whole = len(text)
    text, _ = envelopes.opened(text)
    if is_binary(text):
        return fitted(f"[{pointer}] {whole:,} characters of binary data left out.", tokens)
    document, _ = records.parse(text) if len(text) <= _LONGEST_PARSED else (None, "")
    ends = unescaped(redact(both_ends(text, 20_000)))
    hits = _hits(document) or [(url, title) for title, url in _TITLED.findall(ends) or _LINK.findall(ends)]
    if len(hits) > 2 and (document is not None or len(hits) * 1000 > len(ends)):
        size = f"{len(hits):,} results" if document is not None else "results"
        lines = [f"{rank}. {key} {title}" for rank, (key, title) in enumerate(hits[:_LINES], 1)]
    else:
        size = f"{breaks + 1:,} lines" if (breaks := text.count("\n")) else "1 line"
        lines = _fields(document) if isinstance(document, dict) else _telling_lines(text, ends)
    head = f"[{pointer}] Excerpt of {size}, {whole:,} characters; recall it for the rest."
    left = tokens - count(head) - 1
    if left < 8:
        return f"[{pointer}] {whole:,} characters left out."
    lines = [one_line(redact(line[:2000]), 6 * left) for line in lines[: max(1, left // 10)]]
    for done, index in enumerate(sorted(range(len(lines)), key=lambda index: len(lines[index]))):
        lines[index] = fitted(lines[index], left // (len(lines) - done) - 1)  # Short lines leave more.
        left -= count(lines[index]) + 1
    return fitted("\n".join([head, *filter(None, lines)]), tokens)


def _hits(node: Any, depth: int = 0) -> list[tuple[str, str]]:
    """The ids and titles in the document's longest list of records."""
    if isinstance(node, dict) and depth < 3:
        return max((_hits(value, depth + 1) for value in node.values()), key=len, default=[])
    if not isinstance(node, list):
        return []
    rows = [row for row in node if isinstance(row, dict)]
    hits = [
        (row.get(records.id_field(row), ""), records.name_of(row) or _pairs(row)) for row in rows[:_LINES]
    ]
    return hits + [("", "")] * (len(rows) - len(hits))


def _pairs(node: Any) -> str:
    cells = records.cells(node)[:12]
    return " ".join(f"{cell.field or cell.table}={cell.value[:400]}" for cell in cells).removeprefix("text=")


def _fields(record: dict[str, Any]) -> list[str]:
    error = failures.error_in("", record, failed=False)
    flat = {field: value for field, value in record.items() if records.is_short(value)}
    nested = [field for field, value in record.items() if value and field not in flat][:_LINES]
    return [line for line in (error, _pairs(flat), *(_pairs({f: record[f]}) for f in nested)) if line][
        :_LINES
    ]


def _telling_lines(text: str, ends: str) -> list[str]:
    lines = [line for line in noise.unwrapped(ends).splitlines() if any(map(str.isalnum, line[:200]))]
    error = failures.error_line(ends) or failures.buried_error(text)
    picked = [*lines[:2], error, *lines[-2:]] if error else [*lines[:3], *lines[3:][-2:]]
    return list(dict.fromkeys(line.strip() for line in picked))
