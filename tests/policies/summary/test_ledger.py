import pytest

from precompact_policies.summary.values import values_in
from tests.policies.summary.script import Script

PADDING = "Nothing else is of note here. " * 20


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ({"approval_id": "R-903", "status": "approved"}, "approval_id=R-903"),
        ({"items": [{"item_id": "4894369", "name": "Lamp", "price": 37.5}]}, "4894369 “Lamp” { price=37.5 }"),
        ('{"job_id": "J-1001"}\n{"job_id": "J-1002"}', "job_id: J-1001 J-1002"),
        (
            "| invoice_id | total |\n|---|---|\n| INV-771 | 10.50 |\n| INV-772 | 99.00 |",
            "INV-772 { total=99.00 }",
        ),
        ("invoice_id,total\r\nINV-771,10.50\r\nINV-772,99.00\r\n", "INV-772 { total=99.00 }"),
        (f"{PADDING}\nINFO request_id=req_88213 done", "request_id: req_88213"),
        (f"{PADDING}\nWe opened ticket OPS-4412 for it.", "ticket: OPS-4412"),
        (f"{PADDING}\ndef settle_invoice(total):\n    pass", "defines: settle_invoice"),
        (f"{PADDING}\n您的订单号A123456已发货", "A123456"),
        (f"{PADDING}\nОформлен заказ ЗК-20417 на складе", "заказ: ЗК-20417"),
    ],
)
def test_a_value_shows_with_its_label_and_pointer(output, expected):
    script = Script()
    result = script.tool("get", {}, output)
    assert f"[{result.pointer}]" in script.line_with(expected)


@pytest.mark.parametrize(
    "value",
    [
        "3f2b8c1e-9d4a-4c7b-8e21-5a6f0d9c1b34",
        "9fceb02d0ae598e95dc970b74767f19372d61af8",
        "https://example.com/a/b?x=1&y=2",
        "ana.ruiz@example.com",
        "$1,234.50",
        "2026-03-04T10:15:00Z",
        "src/app/db.py",
        "C:\\Users\\new\\report.docx",
        "报告/总结.docx",
        "#W5362037",
        "10.0.12.7",
    ],
)
def test_values_are_found_whole(value):
    assert value in values_in(f"Look at ({value}), or at {value}.")


def test_a_newer_value_replaces_an_older_one():
    script = Script()
    script.tool("get_refund", {"id": "R-903"}, {"refund_id": "R-903", "status": "pending", "amount": 41.25})
    script.busywork(5)
    script.tool("approve", {"id": "R-903"}, {"refund_id": "R-903", "status": "paid", "amount": 39.75})
    text = script.text()
    assert "status=paid" in text and "amount=39.75" in text
    assert "pending" not in text and "41.25" not in text


def test_files_form_a_trail_in_which_a_failed_edit_is_no_change():
    script = Script()
    script.tool("read_file", {"path": "src/a.py"}, "pass")
    script.tool("bash", {"command": "sed -n '1,9p' src/b.py"}, "pass")
    edit = script.call("edit", {"path": "src/db.py", "old": "x", "new": "y"})
    script.result("Done")
    script.tool("read_file", {"path": "src/db.py"}, "y")
    script.tool("edit", {"path": "src/c.py", "old": "x", "new": "y"}, "Error: no match")
    assert script.line_with("Files changed") == f"Files changed: src/db.py [{edit.pointer}]"
    assert {"src/a.py", "src/b.py"} <= set(script.line_with("Files read").split())


def test_unfinished_actions_outlast_any_number_of_other_values():
    script = Script(trigger=2000)
    script.call("request_approval", {"case": "CASE-77120"}, id="never-answered")
    script.tool("start_export", {}, {"export_id": "EXP-31337", "status": "queued"})
    for start in range(0, 400, 20):
        script.busywork(20, start)
        script.fold()
    assert "no result yet" in script.line_with("CASE-77120")
    assert "EXP-31337" in script.text()


def test_repeated_failures_are_one_line_with_count_error_and_delay():
    script = Script()
    for attempt in range(4):
        script.tool(
            "charge", {"card": "card_5512"}, f"Error 429: too many requests, retry after {attempt + 27}s"
        )
    line = script.line_with("too many requests")
    assert "failed 4 times" in line and line.count("retry after 30s") >= 1


def test_source_code_that_mentions_errors_is_no_failure():
    script = Script()
    script.tool("read_file", {"path": "a.py"}, "error = None\nraise ValueError('bad')\n")
    assert "failed" not in script.text()


def test_interleaved_agents_keep_their_own_results():
    script = Script()
    script.call("get_order", {}, agent="sales")
    script.call("get_invoice", {}, agent="billing")
    script.result({"invoice_id": "INV-5001"}, agent="billing")
    script.fold()
    script.result({"order_id": "ORD-7001"}, agent="sales")
    assert "agent sales get_order" in script.line_with("ORD-7001")
    assert "agent billing get_invoice" in script.line_with("INV-5001")


def test_no_tokens_go_to_what_is_shown_and_clipped_messages_give_their_values():
    script = Script()
    script.tool("get", {}, {"order_id": "ORD-7001", "invoice_id": "INV-5001"})
    later = Script(goal="", first=50)
    shown = [later.user("What about INV-5001?"), later.call("get_parcel", {})]
    clipped = [later.result({"parcel_id": "PCL-9001"})]
    text = script.text(shown=shown, clipped=clipped)
    assert "ORD-7001" in text and "INV-5001" not in text
    assert "[m52] get_parcel() → parcel_id=PCL-9001" in text


def test_since_leaves_out_what_came_before():
    script = Script()
    script.tool("get", {}, {"order_id": "ORD-7001"})
    clock = script.fold().clock
    script.tool("get", {}, {"invoice_id": "INV-5001"})
    text = script.text(since=clock)
    assert "INV-5001" in text and "ORD-7001" not in text
