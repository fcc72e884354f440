"""Starts each contender in a process of its own, with its store, worker and summarizer."""

import contextlib
import gzip
import multiprocessing
import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.peers.contenders import ROOT, Contender
from benchmarks.peers.runs import Turn, generated_run, turns_of
from benchmarks.peers.summarizer import Summarizer
from tests.support.redis_server import RedisServer
from tests.support.workers import WorkerProcess

TRIGGER = 82_000
LIMIT = 112_000  # A 128K window less the reply.
_TABLE_IN_CACHE = "fb374d419588a4632f3f557e76b4b70aebbca790"  # tiktoken's name for o200k_base.
_WARM_UP_TRIGGER = 12_000


class Played(NamedTuple):
    seconds: float
    tokens: int
    swap: str


def isolate_environment() -> None:
    """Nothing here may reach the user's own store, model or tracing service."""
    for name in list(os.environ):
        if name.startswith(("PRECOMPACT_", "OPENAI_", "LANGSMITH_", "LANGCHAIN_")):
            del os.environ[name]
    os.environ["no_proxy"] = "127.0.0.1"
    # Some installers compile nothing, and an import would then time the compiler.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(ROOT / ".tools" / "bytecode")


@contextlib.contextmanager
def fresh_store(store: str) -> Iterator[str]:
    """The URL of an empty one."""
    with tempfile.TemporaryDirectory(prefix="precompact-bench-") as folder:
        if store == "embedded":
            yield f"sqlite:///{Path(folder, 'store.db')}"
        else:
            with RedisServer(folder) as server:
                yield server.url


class Player:
    def __init__(self, contender: Contender, table: str, model: bool, stack: contextlib.ExitStack) -> None:
        self.contender, self.summarizer = contender, stack.enter_context(Summarizer())
        variables = {"OPENAI_BASE_URL": self.summarizer.url, "OPENAI_API_KEY": "none"}
        variables |= {"TIKTOKEN_CACHE_DIR": table, "PRECOMPACT_MODEL": "scripted" if model else ""}
        options = dict(contender.options)
        if contender.store:
            options["url"] = stack.enter_context(fresh_store(contender.store))
        if contender.store == "Redis" and contender.has_workers:
            stack.enter_context(WorkerProcess(options["url"], environment=variables))
        self._pipe, theirs = multiprocessing.Pipe()
        with theirs:
            command = [contender.python, "-m", "benchmarks.peers.child", str(theirs.fileno())]
            process = subprocess.Popen(
                command, cwd=ROOT, env=os.environ | variables, pass_fds=[theirs.fileno()]
            )
        stack.enter_context(process)
        stack.callback(process.kill)
        self._pipe.send((f"benchmarks.peers.{contender.factory}", options))

    def open(self, trigger: int = TRIGGER, limit: int = LIMIT) -> None:
        self._pipe.send(("open", (trigger, limit)))
        self._answer()

    def begin(self, turn: Turn) -> None:
        self._pipe.send(("turn", (turn.messages, turn.sizes)))

    def result(self, timeout: float | None = None) -> Played | None:
        return Played(*self._answer()) if self._pipe.poll(timeout) else None

    def settle(self) -> None:
        if self.contender.has_workers:
            self._pipe.send(("settle", ()))
            self._answer()

    def play(self, turn: Turn) -> Played:
        """The turn, and then a model call that is long enough for the background work."""
        self.begin(turn)
        played = Played(*self._answer())
        self.settle()
        return played

    def warm_up(self, turns: Sequence[Turn]) -> None:
        """Through a swap, so that lazy imports and connections are paid for."""
        self.open(_WARM_UP_TRIGGER, _WARM_UP_TRIGGER * LIMIT // TRIGGER)
        for turn in turns:
            self.play(turn)
        self.summarizer.requests.clear()

    def _answer(self) -> Any:
        try:
            return self._pipe.recv()
        except (EOFError, ConnectionError):
            raise SystemExit(f"{self.contender.name} failed: see its error above") from None


@contextlib.contextmanager
def playing(contenders: Sequence[Contender], model: bool = True) -> Iterator[list[Player]]:
    """Warmed-up players. Without `model`, precompact's workers are extractive."""
    with tempfile.TemporaryDirectory(prefix="precompact-bench-") as table, contextlib.ExitStack() as stack:
        packed = files("precompact_policies").joinpath("data/o200k_base.tiktoken.gz").read_bytes()
        Path(table, _TABLE_IN_CACHE).write_bytes(gzip.decompress(packed))
        players = [Player(contender, table, model, stack) for contender in contenders]
        turns = turns_of(generated_run(45))
        for player in players:
            player.warm_up(turns)
        yield players
