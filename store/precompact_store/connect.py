"""Opens the store that a URL names."""

import math

from precompact_policies.errors import ConfigurationError
from precompact_store.backend import Backend
from precompact_store.urls import is_embedded, parse_redis_url, public_url, sqlite_path

__all__ = ["connect", "is_embedded", "public_url"]


def connect(url: str | None, *, namespace: str = "default", timeout: float = 2.0) -> Backend:
    """A backend that has answered and whose stored format this release reads.

    None is a file in the user's data folder. `timeout` is how many seconds a call waits for the store.
    """
    if not isinstance(url, str | None) or not isinstance(namespace, str):
        raise ConfigurationError("The store's URL and namespace must be text.")
    if not 0 < timeout < math.inf:
        raise ConfigurationError("The store's timeout must be a positive number of seconds.")
    backend: Backend
    # Each driver loads only where it is used.
    if url is None or is_embedded(url):
        from precompact_store.sqlite.backend import SqliteBackend

        backend = SqliteBackend(sqlite_path(url), namespace, timeout)
    else:
        from precompact_store.redis.backend import RedisBackend

        backend = RedisBackend(parse_redis_url(url), namespace, timeout)
    try:
        backend.ping()
    except BaseException:
        backend.close()
        raise
    return backend
