import re
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

from precompact_policies.errors import StoreUnavailable
from precompact_store.connect import connect
from tests.store.helpers import command, events, use_everything
from tests.store.test_equivalence import answers
from tests.support.redis_server import RedisServer, free_port


def eventually(condition):
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        with suppress(StoreUnavailable):
            if result := condition():
                return result
        time.sleep(0.05)
    pytest.fail("The servers never got there.")


def test_password_and_database(open_store, tmp_path):
    with RedisServer(tmp_path, "--requirepass", "p@ss/w:rd") as server:
        place = f"127.0.0.1:{server.port}/3"
        use_everything(open_store(f"redis://:p%40ss%2Fw%3Ard@{place}"))
        assert "db3" in command(server, "INFO", password="p@ss/w:rd")
        for login in ("", ":hunter2@", "nobody:hunter2@"):
            with pytest.raises(StoreUnavailable, match="authentication failed") as caught:
                connect(f"redis://{login}{place}")
            assert "hunter2" not in str(caught.value)


def test_the_documented_acl_user_can_do_all_in_its_namespace_and_nothing_outside(open_store, server, file):
    page = (Path(__file__).parents[2] / "docs/storage.md").read_text()
    command(server, *re.search(r"ACL SETUSER .*", page)[0].split())
    url = f"redis://billing:PASSWORD@127.0.0.1:{server.port}/1"
    store = open_store(url, namespace="billing")
    assert list(answers(store, 0)) == list(answers(open_store(f"sqlite:///{file}"), 0))
    store.announce(b"notice")
    assert store.notices(None, 0.01)[1] == [] and "appendonly" in store.problems()[0]
    for other in ("support", "billing:x", "billing2"):
        with pytest.raises(StoreUnavailable, match="permissions"):
            connect(url, namespace=other)
    command(server, "ACL", "SETUSER", "billing", "-info")
    assert "cannot be checked" in store.problems()[0]


def test_tls_is_verified(open_store, tmp_path):
    key, certificate, port = tmp_path / "key.pem", tmp_path / "certificate.pem", free_port()
    request = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 -subj /CN=test"
    )
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), *names], check=True, capture_output=True)
    files = ["--tls-cert-file", certificate, "--tls-key-file", key, "--tls-ca-cert-file", certificate]
    with RedisServer(tmp_path, "--tls-port", port, *files) as server:
        url = f"rediss://127.0.0.1:{port}?ssl_certfile={certificate}&ssl_keyfile={key}"
        trusted = f"{url}&ssl_ca_certs={certificate}"
        store = open_store(trusted)
        use_everything(store)
        for unverified in (url, trusted.replace("127.0.0.1", "localhost")):
            with pytest.raises(StoreUnavailable, match="certificate verify failed"):
                connect(unverified)
        assert open_store(f"{url}&ssl_cert_reqs=none").listing("c")
        server.kill()
        server.start()
        store.ping()


def test_sentinel_failover(open_store, tmp_path):
    login = ["--requirepass", "pw", "--masterauth", "pw", "--repl-diskless-sync-delay", 0]
    with (
        RedisServer(tmp_path / "master", *login) as master,
        RedisServer(tmp_path / "replica", *login, "--replicaof", "127.0.0.1", master.port) as replica,
    ):
        copy = open_store(replica.url.replace("//", "//:pw@"))
        eventually(lambda: command(replica, "INFO", password="pw")["master_link_status"] == "up")
        config = (
            f"sentinel monitor main 127.0.0.1 {master.port} 1\n"
            "requirepass watch\nsentinel auth-pass main pw\n"
            "sentinel down-after-milliseconds main 500\nsentinel failover-timeout main 2000"
        )
        with RedisServer(tmp_path / "sentinel", "--sentinel", config=config) as sentinel:
            # The first host is up, but is no sentinel.
            hosts = f"127.0.0.1:{replica.port},127.0.0.1:{sentinel.port}"
            url = f"redis+sentinel://:pw@{hosts}/main/0?sentinel_password=watch"
            store = open_store(url)
            head = store.sync("c", None, events(1)).head
            eventually(lambda: copy.listing("c"))
            eventually(lambda: command(sentinel, "SENTINEL", "REPLICAS", "main", password="watch"))
            master.kill()
            assert eventually(lambda: store.sync("c", head, events(2))).head.position == 2
            assert copy.counter("c", "w") == 2
            with pytest.raises(StoreUnavailable, match="No sentinel named a master"):
                connect(url.replace("/main", "/other"))


@pytest.mark.skipif(not shutil.which("valkey-server"), reason="valkey-server is not installed")
def test_valkey(open_store, tmp_path, file):
    with RedisServer(tmp_path / "valkey", program="valkey-server") as server:
        store = open_store(server.url.replace("redis:", "valkey:"))
        assert list(answers(store, 1)) == list(answers(open_store(f"sqlite:///{file}"), 1))
        command(server, "CONFIG", "SET", "maxmemory", "1")
        with pytest.raises(StoreUnavailable, match="maxmemory"):
            store.sync("new", None, events(1))
        assert store.listing("new") is None
