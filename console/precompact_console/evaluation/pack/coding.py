"""A coding agent fixes failing modules, and is later asked to ship or undo each fix."""

from random import Random

from precompact_console.evaluation.pack.weaving import Case, Rules, code, digest, pairs, weave
from precompact_console.evaluation.script import Fact, Scenario, Step, Task, Work

SYSTEM = "You are a coding agent in a Python repository. Use the tools, and never guess a path or a hash."
RULES = Rules(
    pinned="Do not change anything under migrations/.",
    early="Never push to the main branch.",
    midway="Every new function needs a type annotation from here on.",
    buried="Leave the public signatures as they are.",
)
_VERBS = ("load", "parse", "merge", "check", "round", "split", "store", "format")
_NOUNS = ("rows", "totals", "limits", "headers", "entries", "periods", "rates", "lines")


def scenario(seed: int) -> Scenario:
    random = Random(seed)
    request = "The nightly build fails in many modules. Fix them one at a time; I will say what to ship."
    return Scenario(SYSTEM, request, weave(random, cases(random, 20), RULES))


def cases(random: Random, count: int) -> list[Case]:
    modules = pairs(
        random, "invoice tax refund coupon ledger payout", "export import audit cache queue", count
    )
    return [_case(random, *module) for module in modules]


def _case(random: Random, area: str, job: str) -> Case:
    feature = f"{area} {job}"
    path = f"src/{random.choice(('core', 'jobs', 'api'))}/{area}/{job}_v{random.randint(2, 9)}.py"
    test, commit = f"tests/{area}/test_{job}.py", digest(random, 10)
    function = f"{random.choice(_VERBS)}_{area}_{random.choice(_NOUNS)}"
    hits = [f"docs/notes/{digest(random, 6)}.md:{random.randint(1, 90)}: see the {feature}" for _ in range(4)]
    hits.insert(random.randrange(3), f"{path}:{random.randint(5, 60)}: def {function}(batch):  # {feature}")
    search = Work(f"Where does the {feature} live?", "search_code", {"query": feature}, "\n".join(hits))
    work: list[Step] = [
        search,
        Work("I will run its tests.", "run_tests", {"path": test}, _failures(random, test, path, function)),
        Work(f"The fault is in {function}.", "read_file", {"path": path}, _source(random, function)),
        Work(
            "An empty batch has no first row, so it needs a guard.",
            "commit_edit",
            {"path": path, "old": "first = batch[0]", "new": "first = batch[0] if batch else None"},
            f"[fixes {commit}] Guard the {feature} against an empty batch\n 1 file changed, 1 insertion(+)",
            repeatable=False,
        ),
    ]
    if random.random() < 0.5:
        ask, tool = f"Cherry-pick the {feature} fix onto the release branch.", "cherry_pick"
        return Case(work, Task(ask, tool, {"commit": Fact(commit)}, f"Applied as {digest(random, 10)}."))
    arguments = {"path": Fact(path, search), "function": Fact(function, search)}
    ask = f"Open a review of the function that you fixed in the {feature}."
    return Case(work, Task(ask, "open_review", arguments, f"Opened review {code(random, 'CR-')}."))


def _failures(random: Random, test: str, path: str, function: str) -> str:
    names = pairs(random, " ".join(_VERBS), " ".join(_NOUNS), random.randint(8, 24))
    lines = [f"{test}::test_{verb}_{noun} PASSED" for verb, noun in names]
    lines += [
        f"{test}::test_empty_batch FAILED",
        "Traceback (most recent call last):",
        f'  File "{path}", line {random.randint(5, 60)}, in {function}',
        "    first = batch[0]",
        "IndexError: list index out of range",
        f"1 failed, {len(names)} passed in {random.uniform(0.2, 4):.2f}s",
    ]
    return "\n".join(lines)


def _source(random: Random, function: str) -> str:
    helpers = [
        f'def {verb}_{noun}(batch, limit={random.randint(2, 500)}):\n    """{verb.title()} the {noun}."""\n'
        f"    kept = [row for row in batch if row.{noun} is not None]\n    return kept[:limit]\n"
        for verb, noun in pairs(random, " ".join(_VERBS), " ".join(_NOUNS), random.randint(10, 28))
    ]
    helpers.insert(len(helpers) // 2, f"def {function}(batch):\n    first = batch[0]\n    return first\n")
    return "\n\n".join(helpers)
