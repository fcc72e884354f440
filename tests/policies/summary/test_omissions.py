"""What a summary leaves out is noise, or else is marked."""

import pytest

from precompact_policies.notes import Revision
from precompact_policies.summary import extracted_notes, revise
from precompact_policies.summary.memory import TALLIED
from precompact_policies.summary.speech import chosen
from tests.policies.summary.script import Script
from tests.policies.summary.test_readability import PADDING, shell

OFFER = (
    "I looked through all that we have for that weekend, and these rooms are still free for two guests.\n\n"
    "1. **Garden room**\n   - Price: $120\n\n2. **Tower room**\n   - Price: $185\n\nWhich would you like?"
)


def test_a_long_listing_gives_names_but_a_single_file_keeps_its_size():
    script = Script()
    rows = [f"-rw-r--r-- 1 root root 6434{n} Sep 10 07:41 part_{n}.py\n" for n in range(9)]
    shell(script, "ls -l", "".join(rows))
    assert "part_7.py" in script.text() and "root" not in script.text()
    shell(script, "ls -l part_3.py", rows[3])
    assert "64343" in script.line_with("ls -l part_3.py")


def test_a_printed_object_loses_its_address():
    script = Script()
    shell(script, "python show.py", "<Pool object at 0x7f3a2c1d9e50> paid at 0x52908400098527")
    assert "“<Pool object> paid at 0x52908400098527”" in script.text()


def test_a_gap_names_the_cause_of_a_failure_even_in_a_small_summary():
    script = Script(trigger=2000)
    script.tool("create_deck", {}, "Done.")
    script.tool("add_slide", {"n": 1}, "Error: locked")
    for _ in range(60):
        script.tool("get_page", {}, "Nothing here. " * 40)
    script.tool("save_deck", {}, "Done.")
    assert script.line_with("not shown") == "(61 steps not shown; 1 failed: add_slide “Error: locked”)"


def test_a_short_gap_is_marked_and_the_tally_is_bounded():
    script = Script(trigger=2000)
    for _ in range(TALLIED + 10):
        script.agent("Hm.")
    script.tool("create_deck", {}, "Done.")
    script.tool("get_page", {}, "Nothing here. " * 500)
    script.tool("save_deck", {}, "Done.")
    assert "“Done.”\n…\n[" in script.text()
    assert len(script.memory.tools) == TALLIED


def test_an_extracted_note_goes_stale():
    script = Script()
    script.agent("I read through all of the rendering code today.")
    script.agent("The fix is to clear the cache.")
    script.agent("That part of the work is finished and tested now.")
    revise(script.fold(), Revision(added=tuple(extracted_notes(script.entries))), script.trigger)
    assert "Decided (agent)" in script.text()
    script.busywork(60)
    assert "Decided (agent)" not in script.text()


def test_an_example_is_not_the_users_wish():
    script = Script("<example>\nI need to see the builder.\n</example>\nI prefer short answers.")
    assert [note.quote for note in extracted_notes(script.entries)] == ["I prefer short answers."]


def test_a_long_line_keeps_its_end():
    script = Script()
    shell(script, "python query.py", f"Query:\n{PADDING}SELECT {'a_column, ' * 20}id FROM t ORDER BY id DESC")
    shell(script, f"sed -i 's/{'old and ' * 20}old/brand new/' db.py")
    assert "ORDER BY id DESC”" in script.text() and "new/' db.py”" in script.text()


def test_a_pipe_does_not_hide_a_failure():
    script = Script()
    shell(script, "python -m pytest 2>&1 | tail", "/usr/bin/python: No module named pytest")
    shell(script, "grep named build.log 2>&1 | tail", "/usr/bin/python: No module named pytest")
    assert "failed" in script.line_with("-m pytest") and "failed" not in script.line_with("grep named")


def test_the_row_that_was_acted_on_keeps_its_status_and_sum():
    script = Script(trigger=2000)
    bills = [
        {"bill_id": f"B-70{n}", "created_at": f"2025-01-{n % 9 + 10}", "total": n + 0.5, "status": "paid"}
        for n in range(10, 130)
    ]
    bills[12]["status"] = "overdue"
    script.tool("get_bills", {}, bills)
    script.tool("send_reminder", {"bill_id": "B-7022"}, "Sent.")
    line = script.line_with("get_bills")
    fields = line.partition("B-7022 { ")[2].partition(" }")[0]
    assert sorted(fields.split()) == ["status=overdue", "total=22.5"] and "created_at" not in line


def test_a_partial_list_says_so():
    script = Script(trigger=2000)
    script.tool("get_bills", {}, {"bills": [f"B-70{n}" for n in range(400)]})
    script.tool("send_reminder", {"bill_id": "B-7022"}, "Sent.")
    assert script.line_with("get_bills").endswith(" …")


def test_a_whole_list_is_not_marked_and_a_bare_number_is_named():
    script = Script(trigger=2000)
    script.tool("get_bills", {"customer": "C-1001", "page": 2}, {"bills": ["B-7001", "B-7002"]})
    assert script.line_with("get_bills").endswith("get_bills(C-1001, page=2) → bills: B-7001 B-7002")


def test_the_option_that_the_user_chose_is_kept():
    script = Script(trigger=2000)
    script.agent(OFFER)
    script.user("The second one, please.")
    script.busywork(5)
    assert script.line_with("offered").endswith("“2. Tower room Price: $185”")


@pytest.mark.parametrize("reply", ["Option 1 or option 2?", "Option 3", "For 2 nights."])
def test_no_option_is_guessed(reply):
    assert chosen(OFFER, reply) == ""


@pytest.mark.parametrize(
    ("output", "kept", "noise"),
    [
        ("diff --git a/db.py b/db.py\nindex 8642e1f..361179f 100644\n+max_rows = 3\n", "max_rows", "8642e1f"),
        ("WARNING: Running as root is unwise.\n", "only warnings", "unwise"),
        (
            f"{PADDING}99 characters elided\n<output_tail>\nringParser in_use\n{PADDING}",
            "in_use",
            "ringParser",
        ),
        (
            f"{PADDING * 9}It solved 14.5% of them.\nIntroductionWe of the year2023.{PADDING}",
            "14.5%",
            "year2023",
        ),
    ],
    ids=["diff", "warning", "cut word", "document"],
)
def test_noise_in_output_is_left_out(output, kept, noise):
    script = Script()
    shell(script, "./run.sh now", output)
    assert kept in script.text() and noise not in script.text()
