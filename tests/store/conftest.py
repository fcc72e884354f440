from contextlib import ExitStack, closing

import pytest

from precompact_store.connect import connect
from tests.support.redis_server import RedisServer


@pytest.fixture
def server(tmp_path):
    """A server that the test may break."""
    with RedisServer(tmp_path / "redis") as server:
        yield server


@pytest.fixture
def file(tmp_path):
    return tmp_path / "store.db"


@pytest.fixture(params=["sqlite", "redis"])
def url(request, file):
    return f"sqlite:///{file}" if request.param == "sqlite" else request.getfixturevalue("shared_redis").url


@pytest.fixture
def open_store(namespace):
    with ExitStack() as stack:
        yield lambda url, **options: stack.enter_context(
            closing(connect(url, **{"namespace": namespace, **options}))
        )


@pytest.fixture
def store(open_store, url):
    return open_store(url)
