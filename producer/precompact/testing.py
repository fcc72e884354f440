"""For your own tests: a summarizer that follows a script, and a throwaway client.

`Precompact.settle()` waits for the background work.
"""

import contextlib
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from precompact.client import Precompact
from precompact_policies.notes import Claim
from precompact_worker.summarizers import Draft, ExtractiveSummarizer, Summarizer, SummaryRequest

Answer = Sequence[Claim] | Exception | Callable[[SummaryRequest], Sequence[Claim]]


class ScriptedSummarizer:
    """Gives its answers in turn, then the last one again. With none, it quotes the messages.

    An answer is a list of claims, an exception to raise, or a function of the request. Claims are
    checked like a model's. `requests` holds each call.
    """

    def __init__(self, *answers: Answer, delay: float = 0.0) -> None:
        self.requests: list[SummaryRequest] = []
        self._answers, self._delay = answers, delay
        self._free, self._lock = threading.Event(), threading.Lock()
        self._free.set()

    def hang(self) -> None:
        """Calls block until `resume`."""
        self._free.clear()

    def resume(self) -> None:
        self._free.set()

    def summarize(self, request: SummaryRequest) -> Draft:
        with self._lock:
            self.requests.append(request)
            turn = min(len(self.requests), len(self._answers)) - 1
        self._free.wait()
        time.sleep(self._delay)
        if not self._answers:
            return ExtractiveSummarizer().summarize(request)
        answer = self._answers[turn]
        if isinstance(answer, Exception):
            raise answer
        return Draft(answer(request) if callable(answer) else answer)


@contextlib.contextmanager
def temporary_url() -> Iterator[str]:
    """A store that is erased afterwards."""
    with tempfile.TemporaryDirectory(prefix="precompact-") as folder:
        yield f"sqlite:///{Path(folder, 'store.db')}"


@contextlib.contextmanager
def temporary_client(summarizer: Summarizer | None = None) -> Iterator[Precompact]:
    """An embedded client whose store, payloads included, is erased afterwards.

    It calls no model unless you pass one.
    """
    summarizer = summarizer or ExtractiveSummarizer()
    with temporary_url() as url, Precompact(url, payload_url="", summarizer=summarizer) as client:
        yield client
