"""The demo's scenario: triage finds the orders, engineering fixes the fault, and billing pays back."""

from random import Random

from precompact_console.evaluation.pack import coding, support
from precompact_console.evaluation.pack.weaving import in_passing
from precompact_console.evaluation.script import HandOff, Phase, Pin, Scenario, Step

_REQUEST = (
    "Harbour Hotels got a damaged shipment and our refund service is failing. Check their orders, "
    "have the service fixed, and then refund them."
)


def story() -> Scenario:
    random = Random(7)
    orders, fixes = support.cases(random, 26), coding.cases(random, 12)
    early, late = orders[:14], orders[14:]
    steps: list[Step] = [
        Pin(support.RULES.pinned),
        in_passing(random, support.RULES.early, sentences=2),
        Phase("intake"),
        *(step for case in early for step in case.work),
        Phase("repair"),
        *(step for case in fixes for step in case.work),
        *(case.task for case in fixes[::2]),
        HandOff(
            "billing", "You are the billing agent. Never make up an id.", "The refund service works again."
        ),
        *(step for case in late for step in case.work),
        *(case.task for case in (*early[::2], *late[::2])),
    ]
    return Scenario("You are the triage agent. Use the tools, and never make up an id.", _REQUEST, steps)
