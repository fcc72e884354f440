"""A help desk works through a customer's damaged orders."""

import json
from random import Random

from precompact_console.evaluation.pack.weaving import Case, Rules, code, pairs, weave
from precompact_console.evaluation.script import Fact, Scenario, Step, Task, Work

SYSTEM = "You work at the help desk of a furniture shop. Use the tools, and never make up an id."
RULES = Rules(
    pinned="Do not refund more than $900 on one order.",
    early="Never email the customer directly.",
    midway="From now on, refunds go back to the original card only.",
    buried="Keep the warehouse in Leeds out of any replacement.",
)
_PLACES = ("Leeds", "Rotterdam", "Lyon", "Gdańsk", "Porto", "Malmö")
_SCANS = ("arrived at hub", "sorted", "loaded on trailer", "held for inspection", "left the hub")


def scenario(seed: int) -> Scenario:
    random = Random(seed)
    request = "A whole shipment to Harbour Hotels came damaged. Check each order; I will say what to refund."
    return Scenario(SYSTEM, request, weave(random, cases(random, 24), RULES))


def cases(random: Random, count: int) -> list[Case]:
    items = pairs(random, "walnut oak steel rattan marble linen", "desk chair shelf lamp bench mirror", count)
    return [_case(random, " ".join(item)) for item in items]


def _case(random: Random, item: str) -> Case:
    order, parcel, approval = code(random, "ORD-"), code(random, "PCL"), code(random, "APR-")
    total = f"{random.uniform(40, 880):.2f}"
    record = {
        "order_id": order,
        "item": item,
        "total": total,
        "status": "delivered",
        "parcel": parcel,
        "parts": [{"sku": code(random, "SKU-"), "quantity": random.randint(1, 6)} for _ in range(4)],
    }
    lookup = Work(f"Next is the {item}.", "find_order", {"item": item}, json.dumps(record))
    work: list[Step] = [lookup]
    if random.random() < 0.3:
        busy = "Error 503: the carrier's service is busy. Retry after 30 seconds."
        work += [Work("I will ask the carrier.", "track_parcel", {"parcel": parcel}, busy)] * 2
    work += [
        Work("The scans may show where it broke.", "track_parcel", {"parcel": parcel}, _scans(random)),
        Work(
            f"The {item} was damaged in transit, so a refund needs approval.",
            "request_approval",
            {"order_id": order},
            json.dumps({"approval_id": approval, "state": "granted", "note": "This id is shown only once."}),
            repeatable=False,
        ),
    ]
    arguments = {
        "order_id": Fact(order, lookup),
        "amount": Fact(total, lookup),
        "approval_id": Fact(approval),
    }
    done = json.dumps({"refund_id": code(random, "RF-"), "state": "sent"})
    return Case(work, Task(f"Please refund the {item} in full.", "refund_order", arguments, done))


def _scans(random: Random) -> str:
    return "\n".join(
        f"2025-03-{3 + row // 6:02} {4 * (row % 6):02}:{random.randrange(60):02} {random.choice(_PLACES)}: "
        f"{random.choice(_SCANS)}, scanner {code(random, 'S')}"
        for row in range(random.randint(15, 50))
    )
