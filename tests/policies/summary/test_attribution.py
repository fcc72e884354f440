"""A summary must not put a thing in the wrong place, or pass a fragment off as a statement."""

import pytest

from precompact_policies.summary.secrets import redact
from precompact_policies.summary.speech import news_in
from tests.policies.summary.script import Script
from tests.policies.summary.test_readability import shell


def test_the_text_of_two_files_is_not_put_under_the_first():
    script = Script()
    files = [{"file_path": "app/models.py"}, {"file_path": "app/utils.py"}]
    script.tool("view_code", {"files": files}, "656\tdef guess_charset(data):\n657\t    return None\n" * 12)
    assert script.line_with("defines").startswith("In app/models.py and app/utils.py:")


@pytest.mark.parametrize(
    ("command", "written"),
    [("mv a.ts b.ts c.ts utils/", False), ("mv a.ts b.ts", True), ("cp -p a.ts b.ts && ls", True)],
)
def test_only_the_last_argument_of_a_move_is_written(command, written):
    script = Script()
    shell(script, command, "")
    assert ("Files written: b.ts" in script.text()) == written


@pytest.mark.parametrize("length", range(30, 36))
def test_a_long_reply_gives_only_whole_sentences(length):
    plan = [f"Step {n} is to look at {'all ' * (n % 5)}the shelves in turn." for n in range(length)]
    assert plan[-1] in set(news_in(" ".join(plan), [], "")) <= set(plan)


def test_an_apology_is_no_reason_for_a_call():
    script = Script()
    call = {"id": "c1", "type": "function", "function": {"name": "restart", "arguments": "{}"}}
    said = "You are absolutely right, and I apologize for the confusion."
    script.add({"role": "assistant", "content": said, "tool_calls": [call]})
    script.result("Restarted.")
    assert "apologize" not in script.line_with("restart(")


def test_rows_keep_an_amount_that_they_share_and_the_digits_that_name_them():
    script = Script(trigger=2000)
    vouchers = [{"id": f"voucher_{n}81234", "amount": "250.0"} for n in (1, 2)]
    cards = [{"id": f"card_{n}55123", "brand": "visa", "last_four": f"20{n}6"} for n in range(3, 9)]
    script.tool("get_user", {"user_id": "ada_1815"}, {"vouchers": vouchers, "cards": cards})
    script.user("Use the card that ends in 2076.")
    script.busywork(5)
    assert script.text().count("amount=250.0") == 2
    assert "card_755123 { last_four=2076" in script.text()


def test_a_link_full_of_tracking_gives_way_to_a_plain_one():
    script = Script(trigger=12_000)
    tracked = "https://find.example/search?q=rates&form=A&sp=1&lq=0&pq=2&sc=0&qs=n"
    script.tool("browse", {}, "Some results. " * 30 + f"From {tracked} see https://post.example/rates today.")
    script.busywork(30)
    assert "https://post.example/rates" in script.text() and "form=A" not in script.text()


def test_a_variable_is_no_credential():
    assert "[redacted]" not in redact("const contextTokens = lastAssistantMessage ? 1 : 0")
    for secret in (
        "token=lastAssistantMessage",
        "token = xKqPzRtWvYbNmLdFgHjS",
        "password = correctHorseBattery",
    ):
        assert "[redacted]" in redact(secret)


def test_a_figure_with_no_word_beside_it_is_left_out():
    script = Script()
    shell(
        script, "make", "Building.\n" * 60 + "\n" * 50 + "(97%)\n\nCoverage fell to 81%\n" + "Built.\n" * 60
    )
    assert "81%" in script.text() and "97%" not in script.text()


def test_an_edit_is_not_quoted_by_its_ruler():
    script = Script()
    script.tool("edit", {"path": "a.ts", "old": "x", "new": f"// {'=' * 200}\n// Retry policy"}, "Done.")
    assert "putting in “// Retry policy”" in script.text()
