"""What the server refuses, and how it starts and stops."""

import json
import signal
import socket
import subprocess
import sys

import pytest
from click.testing import CliRunner

from precompact_console.cli import main
from tests.support.api_server import ApiServer

TOKEN = "a-token-for-tests"
PIN = json.dumps({"conversation": "c", "text": "Be brief."})


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return f"sqlite:///{tmp_path_factory.mktemp('guard') / 'store.db'}"


@pytest.fixture(scope="module")
def local(store):
    with ApiServer(store, max_body_mb=1) as server:
        yield server


@pytest.fixture(scope="module")
def guarded(store):
    with ApiServer(store, token=TOKEN) as server:
        yield server


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9"}, 200),
        ({"Host": "[::1]:9", "Origin": "http://[::1]:9"}, 200),
        ({"Host": "site.example"}, 403),
        ({"Host": "localhost.site.example"}, 403),
        ({"Host": "site.example@localhost"}, 403),
        ({"Host": "[::1"}, 403),
        ({"Origin": "https://site.example"}, 403),
        ({"Origin": "http://127.0.0.1:9"}, 403),
        ({"Origin": "null"}, 403),
        ({"Content-Type": "text/plain"}, 415),
        ({"Content-Type": None}, 415),
        ({"Content-Type": "application/json; charset=utf-8"}, 200),
    ],
    ids=str,
)
def test_host_origin_and_type(local, headers, status):
    answer = local.request("POST", "/v1/pin", PIN, headers)
    assert answer.status == status
    assert "default-src 'none'" in answer.headers["Content-Security-Policy"]


@pytest.mark.parametrize("given", [None, "Bearer wrong", f"Bearer {TOKEN}x", f"Basic {TOKEN}", "Bearer é"])
def test_all_data_needs_the_token(guarded, given):
    for path in ("/v1/pin", f"/v1/pin?token={TOKEN}", "/inspector/fleet", "/metrics"):
        assert guarded.request("POST", path, PIN, {"Authorization": given}).status == 401


def test_the_token_admits_any_host_and_the_pages_need_none(guarded):
    assert guarded.request("POST", "/v1/pin", PIN, {"Host": "precompact.internal"}).status == 200
    assert "precompact_store_up 1" in guarded.request("GET", "/metrics").body
    for path in ("/", "/static/main.js", "/health", "/openapi.json"):
        assert guarded.request("GET", path, headers={"Authorization": None}).status == 200
    for path in ("/docs", "/redoc", "/static/..%2Fapp.py", "/static/../app.py"):
        assert guarded.request("GET", path).status == 404


@pytest.mark.parametrize("chunked", [False, True])
def test_an_oversized_body_is_refused_before_its_end(local, chunked):
    connection = local.connect()
    connection.putrequest("POST", "/v1/append")
    connection.putheader("Content-Type", "application/json")
    connection.putheader(*(("Transfer-Encoding", "chunked") if chunked else ("Content-Length", 2**30)))
    connection.endheaders((b"10000\r\n" + b" " * 0x10000 + b"\r\n") * 17 if chunked else None)
    response = connection.getresponse()
    assert response.status == 413 and b"1 MB" in response.read()
    connection.close()


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"[]", b"\xff\xfe\xfd", b"[" * 200_000, b"9" * 9_000, b'{"\\ud800": 1}', b"null"],
    ids=lambda body: repr(body[:12]),
)
def test_a_body_that_is_no_request_is_a_4xx(local, body):
    answer = local.request("POST", "/v1/pin", body)
    assert answer.status in (400, 422) and answer.body["error"]["field"]


@pytest.mark.parametrize("depth", [150, 900, 1_400, 5_000])
def test_deep_nesting_in_any_field_is_a_4xx(local, depth):
    deep = "[" * depth + "]" * depth
    for operation, fields in [
        ("append", '"key": "k", "messages": [{"role": "user", "content": "x", "x": DEEP}]'),
        ("compact", '"history": [{"role": "system", "content": "x", "x": DEEP}]'),
        ("configure", '"settings": {"tools": DEEP}'),
        ("configure", '"settings": {"system": DEEP}'),
        ("report-usage", '"last": "1.1.0.0", "usage": DEEP'),
    ]:
        body = f'{{"conversation": "deep", {fields.replace("DEEP", deep)}}}'
        assert 400 <= local.request("POST", f"/v1/{operation}", body).status < 500


def refusal_of(store, *arguments):
    result = CliRunner().invoke(main, ["serve", "--url", store, *arguments])
    assert result.exit_code == 1 and isinstance(result.exception, SystemExit)
    return result.output


def test_another_address_needs_a_token(store):
    assert "set PRECOMPACT_TOKEN" in refusal_of(store, "--host", "0.0.0.0")


def test_a_port_in_use_is_named(store):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"cannot listen on 127.0.0.1, port {port}" in refusal_of(store, "--port", str(port))


def test_a_missing_extra_is_named():
    program = "import sys; sys.modules['fastapi'] = None; from precompact_console.cli import main; main()"
    result = subprocess.run([sys.executable, "-c", program, "serve"], capture_output=True, text=True)
    assert "precompact[serve]" in result.stderr and "Traceback" not in result.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_quietly(store, capfd, number):
    with ApiServer(store) as server:
        assert server.request("GET", "/health").status == 200
        server.process.send_signal(number)
        assert server.process.wait(30) == 0
    assert capfd.readouterr().err == ""
