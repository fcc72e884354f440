"""The same story played twice: with summaries made in the background, and with the agent making them."""

import contextlib
import dataclasses
import secrets
import threading
import time
from collections.abc import Callable, Iterator

from precompact import Budget, Precompact
from precompact.testing import ScriptedSummarizer, temporary_url
from precompact_console.demo.story import story
from precompact_console.evaluation.agents import ScriptedAgent
from precompact_console.evaluation.checks import Examiner, Outcome
from precompact_console.evaluation.performance import Performance
from precompact_console.evaluation.script import Phase, Scenario
from precompact_policies.formats import DEFAULT_FORMAT
from precompact_worker.runner import Runner
from precompact_worker.settings import load_settings
from precompact_worker.stores import open_log

BUDGET = Budget(window=16_000)
TURN_SECONDS = 0.07
SUMMARY_SECONDS = 0.6


class SimulatedModel(ScriptedSummarizer):
    """Quotes the transcript, after the delay that a model would take."""

    min_span = 2_000


class Lane:
    """One run. Another thread may read its figures while it plays."""

    def __init__(
        self,
        name: str,
        client: Precompact,
        scenario: Scenario,
        summarizer: SimulatedModel,
        between_turns: Callable[["Lane"], None] = lambda _: None,
    ) -> None:
        self.summarizer, self.steps = summarizer, len(scenario.steps)
        self.outcome = Outcome(name, "tiered", BUDGET.limit)
        self.stalls: list[float] = []
        id = f"demo-{secrets.token_hex(3)}"
        self.performance = Performance(
            client, id, scenario, BUDGET, ScriptedAgent(), lambda: between_turns(self)
        )

    def play(self, turn_seconds: float, stop: threading.Event) -> None:
        """All the time between two model calls counts as a stall."""
        examiner, began = Examiner(self.outcome, DEFAULT_FORMAT), time.perf_counter()
        for turn in self.performance.turns():
            self.stalls.append(time.perf_counter() - began)
            examiner.observe(turn)
            if stop.wait(turn_seconds):
                return
            began = time.perf_counter()
        self.outcome.checks.tasks.add(self.performance.tasks)


class _InlineSummarizing:
    """Does the worker's job on the agent's thread, and only when it must: at the trigger or a handoff."""

    def __init__(self, runner: Runner) -> None:
        self._runner, self._briefed = runner, 1

    def __call__(self, lane: Lane) -> None:
        performance, tokens = lane.performance, lane.outcome.tokens
        if len(performance.conversations) > self._briefed:
            self._briefed += 1
            self._runner.work(performance.conversations[-2].id)
        elif tokens and tokens[-1] - tokens[0] > BUDGET.trigger * (BUDGET.limit - tokens[0]):
            self._runner.work(performance.chat.id)
            performance.force_swap = True


@contextlib.contextmanager
def background_lane(url: str, namespace: str, summary_seconds: float) -> Iterator[Lane]:
    summarizer = SimulatedModel(delay=summary_seconds)
    with Precompact(url, namespace=namespace, payload_url="", summarizer=summarizer) as client:
        yield Lane("precompact", client, story(), summarizer)


@contextlib.contextmanager
def inline_lane(summary_seconds: float) -> Iterator[Lane]:
    summarizer, scenario = SimulatedModel(delay=summary_seconds), story()
    # Phases would each cost this agent one more wait.
    steps = [step for step in scenario.steps if not isinstance(step, Phase)]
    with temporary_url() as url, Precompact(url, payload_url="", workers=False) as client:
        settings = load_settings(url=url, payload_url="")
        log = open_log(settings)
        with contextlib.closing(log.backend):
            summarize = _InlineSummarizing(Runner(log, summarizer, settings))
            yield Lane("inline", client, dataclasses.replace(scenario, steps=steps), summarizer, summarize)
