"""A failure shows with its cause."""

import pytest

from tests.policies.summary.script import Script
from tests.policies.summary.test_readability import PADDING, shell

TRACEBACK = "Traceback (most recent call last):\n"


def frame(path):
    return f'  File "{path}", line 3, in run\n    step()\n'


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("tool: malformed input at line 9\nreading next.txt\n", "“tool: malformed input at line 9”"),
        (f"{PADDING * 4}a.ts(3,1): error TS1005: ';' expected.\n{PADDING * 4}", "“a.ts(3,1): error TS1005"),
        ("lint failed\nnpm error command sh -c lint\nWaiting for the debugger...\n", "“lint failed”"),
        (f"{TRACEBACK}{frame('a.py')}KeyError: 'id'[Python Interpreter: /bin/python]\n", "“KeyError: 'id'”"),
        (f"{TRACEBACK}    assert total == 3\nAssertionError\n", "“AssertionError at assert total == 3”"),
        ("Starting up\n", "“exit code 2 after: Starting up”"),
    ],
)
def test_a_command_fails_by_its_telling_line(output, cause):
    script = Script()
    shell(script, "make check", output, code=2)
    assert f"failed {cause}" in script.line_with("make check")


def test_a_frame_is_never_given_as_the_cause():
    script = Script()
    shell(script, "python run.py 2>&1 | head -3", TRACEBACK + frame("run.py"))
    assert script.line_with("head -3").endswith("failed “a traceback that is cut off before its error”")


@pytest.mark.parametrize(
    ("error", "ending"),
    [
        (
            "Error executing tool add_rows: 1 validation error for add_rowsArguments\nrows\n  Input should be"
            " a valid list [type=list_type, input_value='x']\n  For further information visit https://x.io/v",
            "“1 validation error rows Input should be a valid list”",
        ),
        (
            f"Invalid text: {'some words ' * 90}must differ from the old text",
            "must differ from the old text”",
        ),
        ("Tool call timed out.", "failed “Tool call timed out.”"),
    ],
)
def test_a_tools_error_keeps_its_point(error, ending):
    script = Script()
    script.tool("add_rows", {}, error)
    assert script.line_with("add_rows()").endswith(ending)
    assert "input_value" not in script.text()


def test_a_gap_points_to_the_same_error_where_that_shows():
    script = Script(trigger=2000)
    script.tool("locate", {"city": "Oslo"}, "Error: no connection")
    for _ in range(60):
        script.tool("get_page", {}, "Nothing here. " * 40)
    last = script.tool("locate", {"city": "Rome"}, "Error: no connection")
    assert script.line_with("not shown").endswith(f"1 failed: like [{last.pointer}])")


def test_the_gaps_before_the_first_step_and_after_the_last_are_marked():
    script = Script(trigger=2000)
    script.tool("open_deck", {}, "Error: locked")
    script.tool("create_deck", {}, "Done.")
    for _ in range(60):
        script.tool("get_page", {}, "Nothing here. " * 400)
    *_, before, change, after, _ = script.text().splitlines()
    assert before == "(1 failed step not shown: open_deck “Error: locked”)"
    assert "create_deck" in change and after == "…"


def test_a_tracebacks_library_frames_give_no_names():
    script = Script()
    frames = map(frame, ["app/main.py", "/v/site-packages/orm/query.py", "/v/site-packages/orm/db.py"])
    shell(script, "python -m app", f"{TRACEBACK}{''.join(frames)}KeyError: 'id'\n", code=1)
    text = script.text()
    assert "app/main.py" in text and "orm/db.py" in text and "orm/query.py" not in text
