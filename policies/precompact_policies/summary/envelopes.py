"""Takes a tool's own output out of the MCP result that carries it, printed or as JSON."""

import json
import re

_PRINTED = re.compile(r"""TextContent\(type='text', text=('(?:[^'\\]++|\\.)*+'?|"(?:[^"\\]++|\\.)*+"?)""")
_AS_JSON = re.compile(r'\{\s*(?:"_meta": ?null,\s*)?"content": ?\[\s*\{\s*"type": ?"text",')
_CUT_SHORT = re.compile(r'\s*"text": ?"((?:[^"\\]++|\\[^u]|\\u\w{4})*+)(?:\\\w{0,4})?')


def opened(text: str) -> tuple[str, bool]:
    """The output, and whether the envelope marks it as an error. Other text stays as it is."""
    try:
        if "TextContent(" in text[:80] and (literals := _PRINTED.findall(text)):
            inner, flagged = opened("\n".join(map(_unquoted, literals)))  # A gateway wraps it again.
            return inner, flagged or "isError=True" in text[-120:]
        if (start := _AS_JSON.match(text)) and (cut := _CUT_SHORT.fullmatch(text, start.end())):
            return json.loads(f'"{cut[1]}"', strict=False), False
        if start:
            result = json.loads(text)
            return "\n".join(part["text"] for part in result["content"]), result.get("isError") is True
    except (ValueError, KeyError, TypeError, RecursionError):
        pass
    return text, False


def _unquoted(literal: str) -> str:
    """It lacks its closing quote if the output was cut short."""
    return literal[1:].removesuffix(literal[0]).encode("latin-1", "backslashreplace").decode("unicode_escape")
