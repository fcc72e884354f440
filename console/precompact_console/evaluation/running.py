"""One run under one policy, from its first turn to its checks."""

import functools
import secrets
from collections.abc import Callable
from dataclasses import dataclass

from precompact import Budget, Precompact
from precompact_console.evaluation.agents import Agent
from precompact_console.evaluation.checks import Examiner, Outcome
from precompact_console.evaluation.performance import Performance
from precompact_console.evaluation.recorded import recorded_turns
from precompact_console.evaluation.script import Scenario
from precompact_console.replay.pacing import let_workers_finish
from precompact_console.replay.recording import Recording
from precompact_policies.formats import DEFAULT_FORMAT


@dataclass(frozen=True, slots=True)
class Run:
    name: str
    source: Scenario | Recording
    budget: Budget


def evaluate(
    client: Precompact, run: Run, policy: str, agent: Agent, on_turn: Callable[[int], None] = lambda _: None
) -> Outcome:
    """Workers finish between turns, so the outcome does not depend on the machine's speed."""
    outcome, settle = (
        Outcome(run.name, policy, run.budget.limit),
        functools.partial(let_workers_finish, client),
    )
    tasks: list[bool] = []
    if isinstance(run.source, Recording):
        format, turns = run.source.format, recorded_turns(client, run.source, run.budget, policy, settle)
    else:
        id = f"eval-{secrets.token_hex(6)}"
        performance = Performance(client, id, run.source, run.budget, agent, settle, policy)
        format, turns, tasks = DEFAULT_FORMAT, performance.turns(), performance.tasks
    examiner = Examiner(outcome, format)
    for number, turn in enumerate(turns, 1):
        examiner.observe(turn)
        on_turn(number)
    outcome.checks.tasks.add(tasks)
    return outcome
