"""A Redis, a scripted summarizer and workers, each in a process of its own."""

import contextlib
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from precompact import Precompact
from tests.support.redis_server import RedisServer, free_port
from tests.support.summary_server import SummaryServer
from tests.support.workers import WorkerProcess, wait_until


@dataclass
class Fleet:
    pc: Precompact
    workers: list[WorkerProcess]

    @property
    def backend(self):
        return self.pc._runtime.log.backend


@contextlib.contextmanager
def fleet(workers, delay, **settings):
    with contextlib.ExitStack() as stack:
        redis = stack.enter_context(RedisServer(stack.enter_context(tempfile.TemporaryDirectory())))
        port = free_port()
        command = [
            sys.executable,
            "-m",
            "tests.support.summary_server",
            "--port",
            str(port),
            "--delay",
            str(delay),
        ]
        summarizer = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
        stack.callback(summarizer.kill)
        summarizer.stdout.readline()
        environment = SummaryServer(port).environment
        processes = [
            stack.enter_context(WorkerProcess(redis.url, environment=environment, **settings))
            for _ in range(workers)
        ]
        running = Fleet(stack.enter_context(Precompact(redis.url)), processes)
        wait_until(lambda: len(running.backend.holders("workers")) == workers, 120)
        yield running


def megabytes(pid, measure):
    """`measure` is VmRSS, or VmHWM for its peak. Linux only."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return round(next(int(line.split()[1]) for line in lines if line.startswith(measure)) / 1024)


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
