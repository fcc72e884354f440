"""A small summary keeps what tells records and rows apart."""

from tests.policies.summary.script import Script


def lamps(script):
    rows = [{"sku": f"SK-70{n}", "price": n + 0.25, "available": n > 10} for n in range(10, 50)]
    script.tool("list_lamps", {}, rows)


def test_a_long_list_keeps_the_ends_of_its_price_range_among_what_is_on_offer():
    script = Script(trigger=2000)
    lamps(script)
    script.busywork(10)
    line = script.line_with("list_lamps")
    assert "SK-7011 { lowest price=11.25 }" in line and "SK-7049 { highest price=49.25 }" in line


def test_a_price_that_is_talked_about_keeps_its_row_and_a_row_its_unavailability():
    script = Script(trigger=2000)
    lamps(script)
    script.busywork(10)
    shown = [Script(goal="", first=90).agent("I have one for $31.25, and one for $10.25.")]
    line = script.line_with("list_lamps", shown=shown)
    assert "SK-7031 { price=31.25 }" in line and "SK-7010 (available=false) { price=10.25 }" in line


def test_a_record_says_what_it_is_and_does_not_repeat_the_id_that_was_asked_for():
    script = Script(trigger=2000)
    trip = {"trip_id": "TR-4471", "origin": "Oslo", "destination": "Rome", "total": 310.5}
    script.tool("get_trip", {"id": "TR-4471"}, trip)
    line = script.line_with("get_trip")
    assert "origin=Oslo" in line and "destination=Rome" in line and line.count("TR-4471") == 1


def test_a_change_shows_the_state_that_it_left():
    script = Script(trigger=2000)
    script.tool("cancel_trip", {"id": "TR-4471"}, {"trip_id": "TR-4471", "status": "cancelled"})
    script.busywork(200)
    assert script.line_with("cancel_trip").endswith("→ [m3] status=cancelled")
