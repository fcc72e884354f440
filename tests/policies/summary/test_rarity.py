import random

import pytest

from tests.policies.summary.script import Script

ROUTINE = {
    "json": lambda n: {"ticket": "late parcel", "order_id": f"ORD-{n}"},
    "log": lambda n: f"INFO shipped order_id=ORD-{n}",
    "prose": lambda n: f"The customer asked about order ORD-{n} and we replied.",
}
RARE = {
    "json": {"order_id": "ORD-100001", "approval_id": "APR-58213"},
    "log": "INFO shipped order_id=ORD-100001\nINFO approval_id=APR-58213",
    "prose": "The customer asked about order ORD-100001. A manager gave approval APR-58213 for it.",
}


def routine(script, form, times):
    rng = random.Random(1)
    for n in range(times):
        script.tool("read_ticket", {"number": n}, ROUTINE[form](rng.randrange(10**5, 10**6)))
        if n % 100 == 99:
            script.fold()


@pytest.mark.parametrize("form", ROUTINE)
def test_a_rare_id_outlasts_enough_common_ones_to_prune_memory(form):
    script = Script(trigger=4000)
    script.tool("read_ticket", {"number": "first"}, RARE[form])
    routine(script, form, 1500)
    assert "APR-58213" in script.text()
    assert "ORD-100001" not in script.memory.items


def test_an_id_of_a_common_field_and_shape_is_rare_if_its_tool_is():
    script = Script(trigger=4000)
    script.tool("get_replacement", {}, {"order_id": "ORD-777777"})
    routine(script, "json", 600)
    assert "ORD-777777" in script.text()


def test_every_id_of_a_pending_record_is_awaited_past_many_pending_orders():
    script = Script(trigger=2000)
    script.tool("get", {}, {"order_id": "ORD-100001", "approval_id": "APR-58213", "status": "pending"})
    for n in range(100):
        script.tool("get", {}, {"order_id": f"ORD-2000{n:02}", "status": "pending"})
    assert "APR-58213" in script.fold().awaited


def test_a_lone_id_shows_in_a_nearly_empty_summary():
    script = Script(trigger=1800)
    script.tool("find_order", {"item": "desk"}, {"order_id": "ORD-417733"})
    for page in range(30):
        script.tool("read", {"page": page}, "Nothing of note here. " * 60)
    assert "order_id=ORD-417733" in script.text()


def test_the_ids_of_logs_do_not_crowd_out_those_of_records_or_their_totals():
    script, rng = Script(trigger=5000), random.Random(2)
    for n in range(8):
        script.tool("find_order", {"item": f"desk {n}"}, {"order_id": f"ORD-41770{n}", "total": f"31{n}.25"})
        scans = (f"sorted at hub, scanner S{rng.randrange(10**5, 10**6)}" for _ in range(50))
        script.tool("track_parcel", {}, "\n".join(scans))
    text = script.text()
    assert all(f"ORD-41770{n}" in text and f"total=31{n}.25" in text for n in range(8))
