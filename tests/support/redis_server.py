"""A real Redis, Valkey or Sentinel process of the test's own, on a free loopback port."""

import signal
import socket
import subprocess
import time
from pathlib import Path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class RedisServer:
    """Keeps nothing on disk, unless `extra_args` say so: `"--appendonly", "yes"`.

    `config` holds lines for a configuration file, which Sentinel cannot do without.
    """

    def __init__(self, directory, *extra_args, program="redis-server", config=""):
        self.directory = Path(directory)
        self.directory.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self._log = self.directory / f"server-{self.port}.log"
        settings = self.directory / f"server-{self.port}.conf"
        settings.write_text(f'port {self.port}\nbind 127.0.0.1\nsave ""\n{config}\n')
        self._command = [program, str(settings.resolve()), *map(str, extra_args)]
        self._process = None

    def start(self):
        """Returns once the server answers. After a stop or kill it reuses its port and directory."""
        if self._process is not None:
            return self
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                self._command, cwd=self.directory, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        deadline = time.monotonic() + 30
        while not self._answers():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"{self._command[0]} did not start:\n{self._log.read_text()[-2000:]}")
            time.sleep(0.01)
        return self

    def stop(self):
        if self._process is None:
            return
        self.thaw()
        self._process.terminate()
        try:
            self._process.wait(10)
        finally:
            self.kill()

    def kill(self):
        if self._process is not None:
            self._process.kill()
            self._process.wait()
            self._process = None

    def freeze(self):
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    def _answers(self):
        try:
            with socket.create_connection(("127.0.0.1", self.port), timeout=1) as probe:
                probe.sendall(b"PING\r\n")
                return probe.recv(64).startswith((b"+PONG", b"-NOAUTH"))
        except OSError:
            return False

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()
