import pytest

from precompact_policies.planning import Plan, recent_start
from precompact_policies.policy import Policy
from tests.policies.summary.script import TIERED, Script


@pytest.mark.parametrize(("trigger", "turns"), [(2000, 1), (4000, 2)])
def test_a_roomy_budget_keeps_two_turns_of_a_tenth_each(trigger, turns):
    script = Script(goal="")
    for _ in range(5):
        script.agent("word " * (trigger // 10))
    plan = Plan(Policy(), TIERED, trigger, trigger, trigger)
    assert len(script.entries) - recent_start(script.entries, plan, ()) == turns
