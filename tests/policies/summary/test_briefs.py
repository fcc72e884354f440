import pytest
from msgspec.structs import replace

from precompact_policies.messages import Reading
from precompact_policies.pointers import nest_pointers
from precompact_policies.summary import SUMMARY_OPENING, Constraint, LedgerEntry, make_brief
from precompact_policies.tokens import count
from tests.policies.summary.script import Script

RULE = "Never email the customer."


def triaged():
    script = Script(goal="Refund the broken lamp.")
    script.user(f"{RULE} It is order ORD-48213.")
    script.tool("get_order", {"id": "ORD-48213"}, {"order_id": "ORD-48213", "payment_id": "PAY-99120"})
    script.tool("refund", {"payment": "PAY-99120"}, "Error: the card has expired")
    script.user("Try store credit.")
    return script


def test_a_brief_has_its_fields_typed_and_in_text():
    brief = make_brief(triaged().fold(), sender="triage", note="She is upset.", max_tokens=1000)
    assert (brief.goal, brief.request, brief.note) == (
        "Refund the broken lamp.",
        "Try store credit.",
        "She is upset.",
    )
    assert brief.constraints == (Constraint(RULE, "user", "m2"),)
    assert LedgerEntry("payment_id", "PAY-99120", "m4") in brief.ledger
    assert brief.do_not_repeat == ("refund(payment=PAY-99120)",)
    assert brief.summary.startswith(SUMMARY_OPENING) and "the card has expired" in brief.summary
    assert brief.text.count("Try store credit.") == 1


@pytest.mark.parametrize("max_tokens", [200, 500, 2700])
def test_a_long_goal_and_note_thin_to_fit(max_tokens):
    filler = " ".join(f"The report has a section number {n}." for n in range(400))
    script = Script(goal=f"Fix the export. {filler} {RULE} {filler}")
    script.busywork(50)
    brief = make_brief(script.fold(), sender="triage", note="word " * 5000, max_tokens=max_tokens)
    assert count(brief.opening) + count(brief.summary) + 16 <= max_tokens
    assert "Fix the export." in brief.opening and RULE in brief.opening


def test_twenty_handoffs_keep_the_first_rule_and_the_key_identifiers():
    memory = triaged().fold()
    for hop in range(1, 21):
        brief = make_brief(memory, sender=f"agent{hop}", note=f"Hop {hop}.", max_tokens=800)
        receiver = Script(goal=brief.opening, memory=memory, first=100 * hop)
        receiver.user(f"Now look at shelf {hop}.")
        receiver.busywork(10, hop * 10)
        memory = receiver.fold()
    brief = make_brief(memory, sender="last", note="", max_tokens=800)
    assert brief.tokens <= 800 and brief.goal == "Refund the broken lamp."
    assert [kept for kept in (RULE, "ORD-48213", "PAY-99120") if kept not in brief.text] == []
    assert brief.text.count("hands this task over") == 1


def test_a_result_leads_with_the_outcome_and_leaves_out_what_was_inherited():
    script = triaged()
    since = script.fold().clock
    script.tool("issue_credit", {}, {"credit_id": "CR-55021"})
    script.agent("Store credit was issued.")
    brief = make_brief(script.fold(), sender="billing", note="", max_tokens=500, since=since)
    assert brief.opening.splitlines()[2] == "Outcome [m10]: Store credit was issued."
    assert brief.text.count("Store credit was issued.") == 1
    assert "CR-55021" in brief.text and "ORD-48213" not in brief.text and RULE not in brief.text


def test_a_subagents_outcome_reaches_the_next_brief_without_our_markup():
    child = Script()
    clock = child.fold().clock
    child.tool("list_charges", {}, [{"charge_id": "CH-50112"}, {"charge_id": "CH-50119"}])
    child.agent("The second charge is a duplicate, so the invoice was paid twice.")
    report = make_brief(child.fold(), sender="research", note="", max_tokens=1000, since=clock).text
    parent = Script()
    entry = parent.user(report)
    parent.entries[-1] = replace(
        entry, reading=Reading("report", nest_pointers(report, "m2"), name="research")
    )
    parent.busywork(60)
    text = make_brief(parent.fold(), sender="triage", note="", max_tokens=1000).text
    assert (
        "agent research reported “The second charge is a duplicate, so the invoice was paid twice.”" in text
    )
    assert "CH-50119" in text and "m2." not in text and text.count("conversation_summary") == 2
