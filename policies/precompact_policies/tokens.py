"""Token counting with the bundled o200k_base table, so that nothing is downloaded."""

import functools
import gzip
import threading
from binascii import a2b_base64
from collections.abc import Callable
from importlib.resources import files
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import tiktoken

TokenCounter = Callable[[str], int]

# tiktoken panics on very long runs of one kind of character.
_CHUNK = 16_384
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
_PLAIN_PIECES = (
    f"{_LEAD}{_UPPER}*{_LOWER}+{_CONTRACTION}",
    f"{_LEAD}{_UPPER}+{_LOWER}*{_CONTRACTION}",
    r"\p{N}{1,3}",
    r" ?[^\s\p{L}\p{N}]+[\r\n/]*",
    r"\s*[\r\n]+",
)
# As one group, the pieces without a lookahead compile to one automaton, and are not tried in turn.
_PATTERN = rf"(?:{'|'.join(_PLAIN_PIECES)})|\s+(?!\S)|\s+"
_loading = threading.Lock()


@functools.cache
def encoding() -> "tiktoken.Encoding":
    with _loading:  # Hundreds of worker threads may ask at once, and a copy takes 77 MB.
        return _load()


@functools.cache
def _load() -> "tiktoken.Encoding":
    import tiktoken  # A publisher of events counts nothing.

    packed = files("precompact_policies").joinpath("data/o200k_base.tiktoken.gz").read_bytes()
    lines = gzip.decompress(packed).splitlines()  # In rank order.
    ranks = {a2b_base64(line.partition(b" ")[0]): rank for rank, line in enumerate(lines)}
    table = tiktoken.Encoding("o200k_base", pat_str=_PATTERN, mergeable_ranks=ranks, special_tokens={})
    ranks.clear()  # Counting uses tiktoken's own copy.
    return table


def count(text: str) -> int:
    """Exact up to 16K characters. Longer text gets one spare token for each cut, so it errs high."""
    if len(text) <= _CHUNK:
        return len(encoding().encode_ordinary(text)) if text else 0
    return sum(count(text[start : start + _CHUNK]) + 1 for start in range(0, len(text), _CHUNK))
