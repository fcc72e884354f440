"""The refresh job inside the agent's own process."""

import threading

from precompact_store.log import Log
from precompact_worker.runner import Runner
from precompact_worker.settings import Settings
from precompact_worker.summarizers import Summarizer

# An agent asks for a context right after it appends, and would have to share the interpreter with the job.
_COURTESY_SECONDS = 0.02


class EmbeddedRunner(Runner):
    """Works only on conversations that this process has asked it to.

    Programs with different summarizers may share one file, and none may send another's text to its model.
    """

    def __init__(self, log: Log, summarizer: Summarizer, settings: Settings) -> None:
        super().__init__(log, summarizer, settings)
        self._wanted: dict[str, None] = {}  # In order of arrival.
        self._working: set[str] = set()
        self._woken = threading.Event()
        self._hurried = threading.Event()

    def wake(self, conversation: str) -> None:
        self._wanted[conversation] = None
        self._woken.set()

    def hurry(self) -> None:
        self._hurried.set()
        self._woken.set()

    def close(self) -> None:
        self.stop(wait=1.0)
        self.hurry()

    def _pause(self) -> None:
        if self._woken.wait(self._settings.sweep_seconds):
            self._hurried.wait(_COURTESY_SECONDS)
        self._woken.clear()
        self._hurried.clear()

    def _sweep(self) -> None:
        for conversation in list(self._wanted):
            if conversation not in self._working and len(self._working) < self._settings.concurrency:
                del self._wanted[conversation]
                self._working.add(conversation)
                self._spawn(self._work_on, conversation)

    def _work_on(self, conversation: str) -> None:
        still_due = self.work(conversation)  # Such as under another process's lease, which may lapse.
        self._working.discard(conversation)
        if self._wanted:
            self._woken.set()
        if still_due:
            self._wanted[conversation] = None
