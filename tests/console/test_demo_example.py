import os
import re
import subprocess
import sys
from pathlib import Path

from precompact_store.urls import sqlite_path
from tests.support.redis_server import free_port

EXAMPLE = Path(__file__).parents[2] / "examples" / "multi_agent" / "run.py"


def run_example(**variables):
    environment = {**os.environ, **variables}
    return subprocess.run(
        [sys.executable, EXAMPLE], env=environment, capture_output=True, text=True, timeout=120
    )


def assert_refunded(done):
    assert done.returncode == 0, done.stderr
    assert len(set(re.findall(r"is process (\d+)", done.stdout))) == 3
    assert "we are sorry. Refund RF-90377 of $42.00 is sent for CH-50119." in done.stdout


def test_three_processes_settle_a_ticket_over_a_file():
    assert_refunded(run_example())
    assert not sqlite_path(None).exists()


def test_three_processes_settle_a_ticket_over_redis(shared_redis):
    assert_refunded(run_example(PRECOMPACT_URL=shared_redis.url))


def test_an_unreachable_store_ends_it():
    done = run_example(PRECOMPACT_URL=f"redis://127.0.0.1:{free_port()}")
    assert done.returncode and "StoreUnavailable" in done.stderr
