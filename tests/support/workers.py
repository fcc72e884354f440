"""Real worker processes."""

import os
import signal
import subprocess
import sys
import time


def wait_until(condition, seconds=30.0):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition did not come true in time"
        time.sleep(0.01)
    return result


class WorkerProcess:
    """`precompact worker`, with settings as keywords: `WorkerProcess(url, lease_seconds=2)`."""

    def __init__(self, url, *, command=None, output=subprocess.DEVNULL, environment=None, **settings):
        variables = {
            f"PRECOMPACT_{name.upper()}": str(value) for name, value in {"url": url, **settings}.items()
        }
        self.process = subprocess.Popen(
            [sys.executable, "-m", *(command or ["precompact_console", "worker"])],
            env={**os.environ, **variables, **(environment or {})},
            stdout=output,
            stderr=subprocess.STDOUT,
        )

    def send(self, number):
        self.process.send_signal(number)

    def stop(self, seconds=30):
        self.send(signal.SIGTERM)
        return self.process.wait(seconds)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
