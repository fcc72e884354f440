"""Which workers are alive, and what is wrong with them or their store."""

import contextlib
import json
import os
import secrets
import socket
import threading
from collections.abc import Callable
from importlib.metadata import version

import msgspec
from msgspec import Struct

from precompact_policies.errors import StoreUnavailable
from precompact_store.backend import Backend, Backlog
from precompact_store.sqlite.backend import SqliteBackend
from precompact_worker.settings import Settings

GROUP = "workers"
_BEATS_PER_LEASE = 4
_WORRYING_LAG_SECONDS = 60.0


class WorkerStatus(Struct, frozen=True):
    host: str
    pid: int
    version: str
    busy: int  # Conversations being folded.
    concurrency: int
    summarizer: str


class FleetStatus(Struct, frozen=True):
    workers: list[WorkerStatus]  # Worker processes. Embedded runners are not listed.
    backlog: Backlog
    tallies: dict[str, float]
    ready_rate: float | None  # The share of swaps that found a ready summary.
    problems: list[str]


def fleet_status(backend: Backend) -> FleetStatus:
    beats = (msgspec.convert(json.loads(data), WorkerStatus) for data in backend.holders(GROUP).values())
    workers = sorted(beats, key=lambda worker: (worker.host, worker.pid))
    backlog, tallies = backend.backlog(), backend.tallies()
    swaps = sum(amount for name, amount in tallies.items() if name.startswith("swaps:"))
    ready_rate = tallies.get("swaps:ready", 0) / swaps if swaps else None
    problems = backend.problems()
    # Embedded work waits, rightly, until a program opens its conversation again.
    if workers or not isinstance(backend, SqliteBackend):
        problems += _problems(workers, backlog)
    return FleetStatus(workers, backlog, tallies, ready_rate, problems)


def _problems(workers: list[WorkerStatus], backlog: Backlog) -> list[str]:
    found = []
    if backlog.waiting and not workers and not backlog.leased:
        found.append(f"{backlog.waiting} conversation(s) wait to be folded, and no worker is running.")
    elif backlog.lag > _WORRYING_LAG_SECONDS:
        found.append(f"A conversation has waited {backlog.lag:.0f} s to be folded: add workers.")
    for setting in ("summarizer", "version"):
        if len(values := sorted({getattr(worker, setting) for worker in workers})) > 1:
            found.append(f"The workers' {setting}s differ: {', '.join(values)}.")
    return found


class Heartbeat:
    """Lists this process as a worker. A killed one drops off the list when its leases lapse."""

    def __init__(self, backend: Backend, settings: Settings, busy: Callable[[], int]) -> None:
        self._backend, self._settings, self._busy = backend, settings, busy
        self._holder, self._version = secrets.token_hex(8), version("precompact")
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._keep_beating, name="precompact-heartbeat", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join()

    def _keep_beating(self) -> None:
        seconds = self._settings.lease_seconds
        while not self._stopping.is_set():
            with contextlib.suppress(StoreUnavailable):
                self._backend.hold(GROUP, self._holder, seconds, data=self._status())
            self._stopping.wait(seconds / _BEATS_PER_LEASE)
        with contextlib.suppress(StoreUnavailable):
            self._backend.drop(GROUP, self._holder)

    def _status(self) -> str:
        settings = self._settings
        name = settings.summarizer_name
        summarizer = f"model:{settings.model}" if name == "model" else name
        status = WorkerStatus(
            socket.gethostname(), os.getpid(), self._version, self._busy(), settings.concurrency, summarizer
        )
        return json.dumps(msgspec.to_builtins(status))
