"""Files that appear whole or not at all."""

import contextlib
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


@contextlib.contextmanager
def written_whole(path: Path, *, private: bool = False) -> Iterator[BinaryIO]:
    """A `private` file is for its owner alone. Any other keeps the mode of the one that it replaces."""
    if path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
        with path.open("wb") as stream:
            yield stream
        return
    target = path.resolve()
    draft = target.with_name(f".precompact-{secrets.token_hex(6)}.part")
    try:
        draft.touch(0o600 if private else 0o666, exist_ok=False)
    except OSError as error:  # It would name the draft.
        raise OSError(error.errno, error.strerror, str(path)) from None
    try:
        with draft.open("wb") as file:
            if not private and target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
