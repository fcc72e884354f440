import ipaddress
import os
import sys
import uuid

import pytest
from hypothesis import HealthCheck, settings

from tests.support.redis_server import RedisServer

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")


def refuse_other_hosts(event, arguments):
    if event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
        assert host == "localhost" or ipaddress.ip_address(host).is_loopback, f"a test reached for {host}"


sys.addaudithook(refuse_other_hosts)


@pytest.fixture(autouse=True, scope="session")
def clean_environment(tmp_path_factory):
    """No test sees the developer's settings, keys or embedded store."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("PRECOMPACT_", "OPENAI_", "ANTHROPIC_", "LANGSMITH_")):
                patch.delenv(name)
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        yield


@pytest.fixture(scope="session")
def shared_redis(tmp_path_factory):
    """For tests that leave the server running. They keep apart by namespace."""
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def namespace():
    return uuid.uuid4().hex


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path / 'store.db'}"


@pytest.fixture(params=["sqlite", "redis"])
def store_url(request, sqlite_url):
    return sqlite_url if request.param == "sqlite" else request.getfixturevalue("shared_redis").url


@pytest.fixture
def pc(sqlite_url):
    from precompact import Precompact

    with Precompact(sqlite_url) as client:
        yield client
