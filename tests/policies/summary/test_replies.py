"""What the agent said stands in its place among the steps, and says something."""

from precompact_policies.notes import Revision
from precompact_policies.summary import extracted_notes, revise
from precompact_policies.summary.speech import point_of
from tests.policies.summary.script import Script

DETAIL = "The warehouse has confirmed that it has enough of them in stock for this. "


def test_the_last_reply_keeps_its_question_and_is_no_status_line():
    script = Script(trigger=2000)
    script.agent(f"Thank you! **The lamp** can be replaced this week. {DETAIL * 9}Shall I order it?")
    script.user("Yes.")
    script.busywork(40)
    revise(script.fold(), Revision(added=tuple(extracted_notes(script.entries))), script.trigger)
    line = script.line_with("replaced this week")
    assert line.startswith("[m2] agent said “The lamp can") and line.endswith("… Shall I order it?”")


def test_a_reply_loses_the_sentences_that_were_said_before():
    script = Script(goal="Find out when the museum in Ghent opens on public holidays.")
    script.agent(f"I opened the museum's own page about its opening hours. {DETAIL}")
    script.agent(
        f"The task is:\n{script.entries[0].reading.text} {DETAIL}It opens at ten on all holidays of the year."
    )
    assert script.line_with("at ten") == "[m3] agent said “It opens at ten on all holidays of the year.”"


def test_a_wording_that_recurs_with_other_figures_shows_once():
    script = Script()
    for page in range(3):
        script.agent(f"Page {'abc'[page]} {'is long and ' * 40}done.\nScrolled to {page}5% of it")
    assert script.text().count("Scrolled to") == 1


def test_a_pages_metadata_gives_no_values():
    script = Script()
    script.agent('The page:\n{\n  "og:type": "site",\n  "app_id": "37326059"\n}\nYour booking is BK-20417.')
    assert "BK-20417" in script.text() and "37326059" not in script.text()


def test_beside_a_call_an_observation_counts_for_more_than_an_intention():
    seen = "The cache returns the old value after a write."
    assert point_of(f"{seen} Let me now look at how the cache is cleared:") == seen
