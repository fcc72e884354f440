"""Which store a run uses, and how it waits for the workers."""

import contextlib
import time
from collections.abc import Callable, Iterator

from precompact import Precompact, PrecompactError
from precompact.testing import temporary_url
from precompact_store.urls import is_embedded, public_url
from precompact_worker.fleet import GROUP
from precompact_worker.settings import Settings
from precompact_worker.stores import open_log

WORKER_START_SECONDS = 10.0  # One that was started just now has still to load.
_FOLD_SECONDS = 600.0
_LOOK_SECONDS = 0.5


class NoWorker(PrecompactError):
    """Nothing works on the store's conversations."""


@contextlib.contextmanager
def throwaway_client() -> Iterator[Precompact]:
    """Unlike `temporary_client`, it has the configured summarizer."""
    with temporary_url() as url, Precompact(url, payload_url="") as client:
        yield client


def has_workers(settings: Settings) -> bool:
    if is_embedded(settings.url):
        return True
    with contextlib.closing(open_log(settings).backend) as backend:
        return bool(backend.holders(GROUP))


def require_workers(settings: Settings) -> None:
    deadline = time.monotonic() + WORKER_START_SECONDS
    while not has_workers(settings):
        if time.monotonic() >= deadline:
            raise NoWorker(
                f"no worker answers at {public_url(settings.url)} in namespace {settings.namespace!r}; "
                "start `precompact worker` there, or pass --pace 0 to replay without one"
            )
        time.sleep(_LOOK_SECONDS)


def let_workers_finish(client: Precompact, check: Callable[[], None] = lambda: None) -> None:
    """`check` runs while the wait lasts, and may end it by raising."""
    deadline = time.monotonic() + _FOLD_SECONDS
    while not client.settle(_LOOK_SECONDS):
        check()
        if time.monotonic() >= deadline:
            raise NoWorker(f"no worker has finished a fold in {_FOLD_SECONDS:g} s; see `precompact status`")
