import importlib.util
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from precompact import Budget, Context
from precompact_console.cli import main
from precompact_console.evaluation.agents import ScriptedAgent
from precompact_console.evaluation.checks import Examiner, Outcome, Share, Turn
from precompact_console.evaluation.pack import PACK
from precompact_console.evaluation.running import Run, evaluate
from precompact_console.evaluation.script import Fact, ForcedSwap, Pin, Say, Scenario, Task, Work
from precompact_policies.messages import Call
from tests.support.provider_rules import violations

LOOKUP = Work("Looking.", "find_order", {"item": "desk"}, '{"order_id": "ORD-417733"}')
FILLER = [Work("Reading.", "read", {"page": str(page)}, "Nothing of note here. " * 60) for page in range(12)]


def run_eval(*arguments, **env):
    return CliRunner().invoke(main, ["eval", *map(str, arguments)], env=env, catch_exceptions=False)


def checks_after(pc, work, source):
    task = Task("Refund the desk.", "refund", {"order_id": Fact("ORD-417733", source)}, "Refunded.")
    rule = Say("Hello there. Never email the customer.", "Fine.", "Never email the customer.")
    steps = [Pin("Stay under $50"), rule, *work, ForcedSwap(), task]
    run = Run("small", Scenario("Be exact.", "Sort out my orders.", steps), Budget(3_000))
    return evaluate(pc, run, "sliding-window", ScriptedAgent()).checks


def test_an_agent_that_lost_a_value_repeats_the_call(pc):
    checks = checks_after(pc, [LOOKUP, *FILLER], LOOKUP)
    assert (checks.continuation, checks.redo, checks.tasks) == (Share(0, 1), Share(1, 2), Share(1, 1))
    assert checks.pinned_constraints.count == checks.pinned_constraints.of > 0
    assert checks.said_constraints.count < checks.said_constraints.of


def test_an_agent_that_cannot_get_a_value_again_fails(pc):
    assert checks_after(pc, [LOOKUP, *FILLER], None).tasks == Share(0, 1)


def test_an_agent_that_kept_the_value_goes_straight_on(pc):
    checks = checks_after(pc, [*FILLER, LOOKUP], None)
    assert (checks.continuation, checks.redo, checks.tasks) == (Share(1, 1), Share(0, 1), Share(1, 1))


def test_a_call_is_redone_only_across_a_swap_however_its_arguments_are_ordered():
    outcome = Outcome("run", "policy", 100)
    examiner = Examiner(outcome, "openai-chat")
    one, other = '{"a": 1, "b": 2}', '{"b":2,"a":1}'
    for changes, arguments in [((), one), ((), one), (("swap",), other), ((), one)]:
        examiner.observe(
            Turn(Context([], 1, changes=changes), 1, [Call("c", "f", arguments)], True, (), (), ())
        )
    assert (outcome.checks.redo, outcome.swaps) == (Share(1, 2), [2])


@settings(max_examples=15)
@given(st.sampled_from(list(PACK)), st.integers())
def test_a_seed_gives_one_scenario_whose_tasks_need_only_what_came_before(name, seed):
    scenario, shown = PACK[name](seed), ""
    assert scenario == PACK[name](seed) != PACK[name](seed + 2**70)
    for step in scenario.steps:
        if isinstance(step, Task):
            for fact in step.arguments.values():
                assert fact.value in shown and fact.value not in step.ask
                assert fact.source is None or fact.value in fact.source.result
        shown += step.result if isinstance(step, Work) else getattr(step, "text", "")


def test_it_writes_a_table_json_and_a_plot(tmp_path):
    result = run_eval("--scenario", "research", "--json", tmp_path / "o.json", "--plot", tmp_path / "o.png")
    report = json.loads((tmp_path / "o.json").read_text())
    assert list(report["policies"])[:4] == ["tiered", "summarize", "extract", "sliding-window"]
    assert re.search(r"sliding-window +\d+% +\d+% +100% ", result.stdout) and "scripted" in result.stdout
    for run in report["runs"]:
        assert max(run["tokens"]) <= run["limit"] < run["uncompacted"][-1]
    held = {name: totals["checks"]["continuation"]["count"] for name, totals in report["policies"].items()}
    assert held["tiered"] > held["sliding-window"]
    assert (tmp_path / "o.png").read_bytes().startswith(b"\x89PNG")


def test_a_recorded_runs_calls_say_what_it_needed(tmp_path):
    messages = [{"role": "user", "content": "Sort out my orders, as customer C-20417."}]
    last = Work(
        "", "refund", {"order_id": "ORD-417733", "why": "orders", "for": ["C-20417", "NEW-999"]}, "Done."
    )
    for number, work in enumerate([LOOKUP, *FILLER, FILLER[0], last]):
        call = {"type": "tool_use", "id": f"c{number}", "name": work.tool, "input": work.arguments}
        result = {"type": "tool_result", "tool_use_id": f"c{number}", "content": work.result}
        messages += [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
    (tmp_path / "[run].json").write_text(json.dumps(messages))
    run_eval(tmp_path / "[run].json", "--window", 3_000, "--json", tmp_path / "o.json")
    policies = json.loads((tmp_path / "o.json").read_text())["policies"]
    assert policies["sliding-window"]["checks"]["continuation"] == {"count": 1, "of": 2}
    assert policies["tiered"]["checks"]["redo"]["count"] == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--policy", "nope"], "unknown policy"),
        (["--window", "10"], "InvalidBudget"),
        (["--window", "300"], "BudgetExceeded: support"),
        (["--plot", "curve.bmp"], ".png"),
        (["run.json"], "no assistant message"),
        (["run.json", "--plot", "missing/o.png", "--json", "run.json"], "overwrite"),
        (["--plot", "missing/o.png"], "missing/o.png"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "run.json").write_text('[{"role": "user", "content": "Hello"}]')
    assert cause in run_eval("--json", "o.json", *arguments).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["run.json"]


def test_without_matplotlib_the_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert "precompact[plot]" in run_eval("--plot", tmp_path / "o.png").stderr


class Model(BaseHTTPRequestHandler):
    """Cherry-picks the hash that its prompt shows beside the fix asked for, and declines other tasks."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(request)
        status, answer = self.server.failure or (200, {"choices": [{"message": self.reply(request)}]})
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def reply(self, request):
        if "tools" not in request:
            return {"role": "assistant", "content": '{"items": []}'}
        asked = re.match(r"Cherry-pick the (.+) fix", request["messages"][-1]["content"])
        if asked and (found := re.search(rf"(\w+)\] Guard the {asked[1]}", json.dumps(request["messages"]))):
            function = {"name": "cherry_pick", "arguments": json.dumps({"commit": found[1]})}
            self.server.picks += 1
            return {"role": "assistant", "content": None, "tool_calls": [{"function": function}]}
        return {"role": "assistant", "content": "I do not know."}

    def log_message(self, *_):
        pass


@pytest.fixture
def model():
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        server.requests, server.failure, server.picks = [], None, 0
        url = f"http://127.0.0.1:{server.server_port}/v1"
        server.environment = {"PRECOMPACT_MODEL": "player", "OPENAI_BASE_URL": url}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_model_plays_the_agent_and_writes_the_summaries(model, tmp_path):
    run_eval("--scenario", "coding", "--policy", "extract", "--json", tmp_path / "o", **model.environment)
    report = json.loads((tmp_path / "o").read_text())
    assert (report["agent"], report["summarizer"]) == ("player", "player")
    assert model.picks and report["policies"]["extract"]["checks"]["tasks"] == {
        "count": model.picks,
        "of": 20,
    }
    asked = [request for request in model.requests if "tools" in request]
    assert len(asked) == 20 < len(model.requests)
    assert not any(violations("openai-chat", request["messages"]) for request in asked)


@pytest.mark.parametrize(
    ("failure", "cause"), [((401, {}), "HTTP 401"), ((200, {"choices": []}), "completion")]
)
def test_a_failing_model_ends_the_evaluation_and_is_not_scored(model, failure, cause):
    model.failure = failure
    result = run_eval("--scenario", "coding", "--policy", "sliding-window", **model.environment)
    assert "AgentFailed" in result.stderr and cause in result.stderr and result.stdout == ""
