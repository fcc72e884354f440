import json

import pytest

from precompact_policies.notes import Note, Revision
from precompact_policies.summary import excerpt, revise
from tests.policies.summary.script import Script

PADDING = "Nothing else is of note here.\n" * 30


def shell(script, command, output="", code=0):
    return script.tool(
        "bash", {"command": command}, f"<returncode>{code}</returncode>\n<output>\n{output}</output>"
    )


def test_a_change_shows_with_its_id_long_after_it_was_made():
    script = Script(trigger=2000)
    script.tool("book_flight", {"route": "JFK-SFO"}, {"reservation_id": "HATHAT", "cabin": "economy"})
    script.busywork(200)
    assert "JFK-SFO) → [m3] reservation_id=HATHAT" in script.line_with("book_flight")


def test_scratch_files_are_told_from_changed_ones_even_if_a_script_changes_them():
    script = Script()
    shell(script, "cat /repo/src/db.py", "pass")
    shell(script, "cat > fix.py << 'EOF'\npath = 'src/db.py'\nopen(path, 'w').write('x')\nEOF\npython fix.py")
    newest = script.call("bash", {"command": "sed -i 's/a/b/' /repo/src/db.py"})
    script.result("")
    assert script.line_with("Files changed") == f"Files changed: /repo/src/db.py [{newest.pointer}]"
    assert script.line_with("Files written") == "Files written: fix.py [m4]"
    assert "wrote fix.py (a script that rewrites src/db.py) and ran it" in script.text()


@pytest.mark.parametrize(
    ("command", "output", "code", "outcome"),
    [
        ("pytest | tail", f"{PADDING}=== 1 failed, 7 passed in 2s ===\n", 0, "failed “1 failed, 7 passed"),
        ("pytest -q", f"{PADDING}=== 8 passed in 2s ===\n", 0, "] “8 passed in 2s”"),
        ("python check.py", f"Test 1\n{PADDING}All checks hold\n", 0, "“Test 1” … “All checks hold”"),
        ("grep -r needle src", "", 1, "→ no output"),
    ],
)
def test_a_command_shows_its_outcome(command, output, code, outcome):
    script = Script()
    shell(script, command, output, code)
    assert outcome in script.line_with("ran “")


def test_a_figure_keeps_the_words_that_say_what_it_is():
    script = Script()
    script.tool("open_page", {}, f"{PADDING}Insulation cut energy use by 12.5% in a year.\n{PADDING}")
    assert "“Insulation cut energy use by 12.5% in a year”" in script.text()


def test_names_in_code_stand_apart_from_the_steps_under_their_file():
    script = Script()
    script.tool("read_file", {"path": "src/app/db.py"}, f"{PADDING}def open_pool():\n    retry_count = 3\n")
    assert script.line_with("open_pool") == "In app/db.py: [m3] retry_count; defines: open_pool"


def test_a_long_gap_is_marked():
    script = Script()
    script.user("Start with the blue one.")
    for _ in range(9):
        script.agent("Hm.")
    script.user("Now the red one.")
    script.tool("get", {}, "Fine.")
    assert "(8 steps not shown)" in script.text()


def test_binary_output_is_named_and_gives_no_values():
    script, junk = Script(), json.dumps("PK\x03\x04\x00aB9x\x01" * 300)
    script.tool("read_file", {"path": "a.xlsx"}, junk)
    assert "binary data" in script.text() and "u0003" not in script.text()
    assert "binary data" in excerpt(junk, "m3")


def as_json(text, failed):
    return json.dumps({"content": [{"type": "text", "text": text}], "isError": failed})


def printed(text, failed):
    return f"meta=None content=[TextContent(type='text', text={text!r}, annotations=None)] isError={failed}"


@pytest.mark.parametrize("wrap", [as_json, printed, lambda *result: printed(as_json(*result), False)])
def test_an_mcp_result_is_read_from_inside(wrap):
    script = Script()
    script.tool("get_deck", {}, wrap('{"deck_id": "D-4471", "title": "Zoë’s 计划"}', False))
    script.tool("add_slide", {}, wrap("The deck is locked.", True))
    text = script.text()
    assert "deck_id=D-4471" in text and "Zoë’s 计划" in text and "failed “The deck is locked.”" in text
    assert "TextContent" not in text and "isError" not in text


def test_an_mcp_result_that_was_cut_short_is_read_from_inside_too():
    shown = excerpt(as_json(f"The route is 12 km long.\n{PADDING * 9}", False)[:-400], "m3")
    assert shown.splitlines()[1] == "The route is 12 km long."


def test_only_verbatim_notes_are_in_quotation_marks():
    script = Script()
    notes = (
        Note("facts", "The lamp was paid by card.", "paid: card", "m2", "tool"),
        Note("facts", "It arrived broken.", "It arrived broken.", "m2", "user"),
    )
    revise(script.fold(), Revision(added=notes), script.trigger)
    assert script.line_with("lamp") == "Fact (tool): The lamp was paid by card. [m2]"
    assert script.line_with("broken") == "Fact (user): “It arrived broken.” [m2]"


def test_a_models_notes_get_room_beside_a_full_ledger():
    script = Script(trigger=10_000)
    script.busywork(200)
    facts = (
        Note("facts", f"Depot {n} closes early on Fridays.", f"depot {n}", "m2", "tool") for n in range(50)
    )
    revise(script.fold(), Revision(added=tuple(facts)), script.trigger)
    assert script.text().count("closes early") == 50


def test_the_last_edit_shows_in_a_small_summary_and_a_files_contents_stay_out_of_the_steps():
    script = Script(trigger=2000)
    script.tool("edit", {"path": "site.css", "old": "margin: 0", "new": "margin: auto"}, "Done.")
    page = {"path": "out/page.html", "content": "color: #ff6600"}
    script.tool("execute", {"tool_name": "write_file", "params": page}, "Done.")
    assert script.line_with("#ff6600").startswith("In work on out/page.html: ")
    script.busywork(60)
    assert "changed site.css, putting in “margin: auto”" in script.text()
