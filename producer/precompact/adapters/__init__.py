"""Adapters for agent frameworks. Each is a module of its own, and needs the extra of its name."""

import contextlib
from collections.abc import Iterator


@contextlib.contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise ImportError(f"this adapter needs its framework: add the extra, precompact[{extra}]") from error
