"""Real worker processes, on the Redis set-ups that teams run."""

import re
import subprocess
import urllib.request
from contextlib import closing, suppress
from pathlib import Path

import pytest
import redis

from precompact import BrokerUnavailable, Budget, ConfigurationError, Precompact, StoreUnavailable
from precompact.publisher import Publisher
from precompact_store.connect import connect
from precompact_worker.broker import broker_of
from precompact_worker.fleet import fleet_status
from precompact_worker.settings import Settings
from tests.store.helpers import command
from tests.support.brokers import event, rabbitmq
from tests.support.dialogue import REQUEST, tool_turns
from tests.support.redis_server import RedisServer, free_port
from tests.support.summary_server import SummaryServer
from tests.support.workers import WorkerProcess, wait_until

DOCS = Path(__file__).parents[2] / "docs"
CELERY = ["celery", "-A", "precompact_worker", "worker", "--loglevel=INFO"]
NO_SWEEP = 3_600  # So that only a wake-up can bring a fold.
BUDGET = Budget(8_000)


def eventually(condition):
    def attempt():
        with suppress(StoreUnavailable):
            return condition()

    return wait_until(attempt, 60)


def assert_both_paths_work(url, name, publisher_url=None, **options):
    """An event is ingested, and a wake-up brings a fold. A wake-up may be lost, so several are tried."""
    with closing(connect(url, namespace=options.get("namespace", "default"))) as store:
        eventually(lambda: fleet_status(store).workers)
        with Precompact(url, **options) as pc:
            for attempt in range(30):
                chat = pc.conversation(f"{name} {attempt}", budget=BUDGET)
                chat.append(REQUEST)
                chat.phase("next")
                if pc.settle(2):
                    break
            assert chat.phase_summary("start")
        with Publisher(publisher_url or url, namespace=options.get("namespace")) as publisher:
            publisher.conversation(name).append(REQUEST)
        eventually(lambda: store.listing(name))


@pytest.fixture
def output(tmp_path):
    with (tmp_path / "output").open("w+") as file:
        yield file


def written(output):
    return Path(output.name).read_text()


@pytest.fixture
def tls(tmp_path):
    """A server's arguments for TLS on a given port, and a URL's options that trust it."""
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), *names], check=True, capture_output=True)
    files = ["--tls-cert-file", certificate, "--tls-key-file", key, "--tls-ca-cert-file", certificate]
    query = f"ssl_certfile={certificate}&ssl_keyfile={key}&ssl_ca_certs={certificate}"
    return (lambda port: ["--tls-port", port, *files]), query


def test_plain_celery_as_a_fenced_user_over_tls_logs_no_secret(tmp_path, tls, output):
    (arguments, query), port = tls, free_port()
    with RedisServer(tmp_path, *arguments(port)) as server:
        for page in ("storage.md", "events.md"):
            rule = re.search(r"ACL SETUSER .*", (DOCS / page).read_text())[0]
            command(server, *rule.replace("PASSWORD", "hunter2;@/").replace("default", "billing").split())
        url = f"rediss://billing:hunter2%3B%40%2F@127.0.0.1:{port}/1?{query}"
        foreign = {"CELERY_BROKER_URL": "memory://"}
        with WorkerProcess(
            url,
            command=CELERY,
            output=output,
            environment=foreign,
            namespace="billing",
            sweep_seconds=NO_SWEEP,
        ) as worker:
            with broker_of(Settings(url=url, namespace="billing")).connected() as connection:
                connection.Producer().publish({"text": "confidential"}, routing_key="wakeups")
            assert_both_paths_work(url, "c", url.replace("billing", "runtime"), namespace="billing")
            assert worker.stop() == 0
        assert command(server, "ACL", "LOG") == []
        with redis.Redis(port=server.port, db=1) as client:
            assert all(key.startswith(b"precompact:billing:") for key in client.scan_iter())
    assert "not a wake-up" in written(output) and not re.search(
        "hunter2|confidential|W-7731", written(output)
    )


def test_a_worker_follows_a_sentinel_failover_over_tls(tmp_path, tls, output):
    (arguments, query), ports = tls, [free_port() for _ in range(3)]
    shared = ["--requirepass", "hunter2", "--masterauth", "hunter2", "--tls-replication", "yes"]
    shared += ["--repl-diskless-sync-delay", 0]
    config = (
        f"sentinel monitor main 127.0.0.1 {ports[0]} 1\n"
        "requirepass watchword\nsentinel auth-pass main hunter2\n"
        "sentinel down-after-milliseconds main 1000\nsentinel failover-timeout main 2000\ntls-replication yes"
    )
    hosts = f"127.0.0.1:{free_port()},127.0.0.1:{ports[2]}"
    url = f"rediss+sentinel://:hunter2@{hosts}/main/0?sentinel_password=watchword&{query}"
    with (
        RedisServer(tmp_path / "a", *shared, *arguments(ports[0])) as master,
        RedisServer(
            tmp_path / "b", *shared, *arguments(ports[1]), "--replicaof", "127.0.0.1", ports[0]
        ) as copy,
    ):
        wait_until(lambda: command(copy, "INFO", password="hunter2")["master_link_status"] == "up")
        with (
            RedisServer(tmp_path / "s", "--sentinel", *arguments(ports[2]), config=config),
            WorkerProcess(url, command=CELERY, output=output, sweep_seconds=NO_SWEEP),
        ):
            assert_both_paths_work(url, "before")
            master.kill()
            eventually(lambda: connect(url).close() is None)
            assert_both_paths_work(url, "after")
    assert not re.search("hunter2|watchword", written(output))


def test_rabbitmq_as_the_broker_and_metrics_on_a_port(shared_redis, namespace):
    port, options = free_port(), {"namespace": namespace}
    with rabbitmq(namespace) as broker, closing(connect(shared_redis.url, **options)) as store:
        options["broker_url"] = broker
        with WorkerProcess(shared_redis.url, sweep_seconds=NO_SWEEP, metrics_port=port, **options) as worker:
            assert_both_paths_work(shared_redis.url, "c", broker, **options)
            with urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics") as page:
                assert b"\nprecompact_workers 1.0\n" in page.read()
            assert worker.stop() == 0 and fleet_status(store).workers == []


def test_a_worker_survives_a_restart_mid_job_a_demotion_and_garbage_and_drains_on_sigterm(tmp_path):
    def start_a_fold(name):
        calls = model.calls
        pc.conversation(name, budget=BUDGET).append(REQUEST, tool_turns(3))
        pc.conversation(name).phase("next")
        wait_until(lambda: model.calls > calls, 60)

    with (
        RedisServer(tmp_path, "--appendonly", "yes", "--appendfsync", "always") as server,
        SummaryServer(delay=1.0) as model,
        WorkerProcess(server.url, environment=model.environment, sweep_seconds=NO_SWEEP) as worker,
        closing(connect(server.url)) as store,
        Precompact(server.url) as pc,
    ):
        start_a_fold("first")
        [listed] = eventually(lambda: fleet_status(store).workers)
        assert listed.pid == worker.process.pid and listed.summarizer.startswith("model:")
        server.kill()
        server.start()
        start_a_fold("second")
        assert pc.settle(30) and pc.conversation("first").phase_summary("start")
        command(server, "LPUSH", "precompact:default:broker:events", event(1))
        eventually(lambda: store.listing("c"))
        command(server, "REPLICAOF", "127.0.0.1", server.port)  # As in a planned failover.
        command(server, "REPLICAOF", "NO", "ONE")
        command(server, "LPUSH", "precompact:default:broker:wakeups", "garbage")
        start_a_fold("last")
        assert worker.stop() == 0
        assert pc.conversation("last").phase_summary("start") and fleet_status(store).workers == []


@pytest.mark.parametrize(
    ("words", "setting", "error"),
    [
        (["precompact_console", "worker"], "broker_url", "BrokerUnavailable"),
        (CELERY, "url", "StoreUnavailable"),
    ],
)
def test_an_unreachable_server_at_start_is_one_typed_line(shared_redis, output, words, setting, error):
    settings = {"url": shared_redis.url, setting: f"redis://:hunter2@127.0.0.1:{free_port()}"}
    with WorkerProcess(**settings, command=words, output=output) as worker:
        assert worker.process.wait(60) == 1
    [line] = written(output).splitlines()
    assert line.startswith(f"Error: {error}: ") and "hunter2" not in line


def test_amqps_verifies_the_certificate(tmp_path, tls):
    port = free_port()
    with RedisServer(tmp_path, *tls[0](port)), pytest.raises(BrokerUnavailable, match="verify failed"):
        Publisher(f"amqps://127.0.0.1:{port}//")


@pytest.mark.parametrize(
    "url", ["amqp://u:hunter2/x@host//", "amqp://u:hunter2?@host", "amqp://host?hunter2=1"]
)
def test_a_mistyped_broker_url_is_not_quoted(url):
    with pytest.raises(ConfigurationError) as caught:
        broker_of(Settings(broker_url=url))
    assert "hunter2" not in str(caught.value)
