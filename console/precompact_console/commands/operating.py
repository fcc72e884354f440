"""What the operator's commands share."""

import contextlib
from collections.abc import Iterator

from precompact_policies.errors import NotFound
from precompact_store.log import Log
from precompact_store.urls import is_embedded, sqlite_path
from precompact_worker.settings import Settings
from precompact_worker.stores import open_log


@contextlib.contextmanager
def existing_log(settings: Settings) -> Iterator[Log]:
    """A mistyped path must not pass for an empty store."""
    if is_embedded(settings.url) and not (path := sqlite_path(settings.url)).exists():
        raise NotFound(f"there is no store at {path}; set PRECOMPACT_URL or pass --url")
    log = open_log(settings)
    with contextlib.closing(log.backend):
        yield log
