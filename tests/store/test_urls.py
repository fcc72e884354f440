import pytest

from precompact_policies.errors import ConfigurationError
from precompact_store.connect import is_embedded, public_url
from precompact_store.urls import parse_redis_url, sqlite_path


@pytest.mark.parametrize(
    "url",
    [
        "",
        "localhost:6379",
        "user:hunter2@host",
        "http://:hunter2@host",
        "redis://",
        "redis://:hunter2@host:port",
        "redis://:hunter2@host:99999",
        "redis://:hunter2@a..b",
        "redis://:hunter2@[::1",
        "redis://:hunter2@a,b",
        "redis://:hunter2@host/zero",
        "redis://user:hunter2/x@host",
        "redis://user:hunter2?x@host",
        "redis://user:1?hunter2@host",
        "redis://host?password=hunter2",
        "redis://host?ssl_cert_reqs=none",
        "rediss://host?ssl_cert_reqs=hunter2",
        "rediss://host?ssl_ca_certs=/no/such/file",
        "redis+sentinel://:hunter2@host",
        "redis+sentinel://user:1/hunter2@host/0",
        "redis+sentinel://host?sentinel_password=x@hunter2",
    ],
)
def test_a_bad_url_is_refused_and_never_quoted(url):
    with pytest.raises(ConfigurationError) as caught:
        parse_redis_url(url)
    assert "hunter2" not in str(caught.value) + public_url(url)


@pytest.mark.parametrize(
    "url", ["sqlite:", "sqlite://a.db", "sqlite:///", "sqlite:///:memory:", "sqlite:///a?b=c"]
)
def test_an_sqlite_url_must_name_a_file(url):
    assert is_embedded(url)
    with pytest.raises(ConfigurationError):
        sqlite_path(url)


def test_a_sentinel_url():
    url = "rediss+sentinel://me:p%40ss@one:1,[::1]/main/2?sentinel_password=a+b"
    address = parse_redis_url(url)
    assert address.hosts == (("one", 1), ("::1", 26379))
    assert (address.service, address.db, address.username) == ("main", 2, "me")
    assert (address.password, address.sentinel_password) == ("p@ss", "a+b")
    assert address.tls == {"ssl_cert_reqs": "required", "ssl_check_hostname": True}
    assert public_url(url) == "rediss+sentinel://one:1,[::1]/main/2"
    assert "p@ss" not in repr(address) and not is_embedded(url)
