import random

import pytest

from precompact_policies.notes import Note, Revision
from precompact_policies.summary import extract_claims, extracted_notes, revise
from precompact_policies.tokens import count
from tests.policies.summary.script import TIERED, Script

# No cue word is known for Finnish: its rules stand out by their novelty alone.
LANGUAGES = {
    "en": (
        [
            "Never email the customer.",
            "Refunds above $50 need my approval.",
            "Don't touch the staging database.",
        ],
        [
            "Thanks, that looks fine.",
            "Please check order {n} next.",
            "How is batch {n} going?",
            "Nice weather.",
        ],
    ),
    "zh": (
        ["不要给客户发邮件。", "退款超过五十元需要经理批准。", "禁止修改生产数据库。"],
        ["谢谢，看起来不错。", "请接着检查订单{n}。", "第{n}批进展如何？", "今天天气很好。"],
    ),
    "fi": (
        [
            "Älä lähetä asiakkaalle sähköpostia.",
            "Hyvitykset vaativat esimiehen luvan.",
            "Tuotantokantaan ei kosketa.",
        ],
        [
            "Kiitos, näyttää hyvältä.",
            "Tarkista seuraavaksi tilaus {n}.",
            "Miten erä {n} etenee?",
            "Onpa kaunis ilma.",
        ],
    ),
}


def chatter(fillers, rng, sentences):
    return " ".join(rng.choice(fillers).format(n=rng.randrange(10_000, 99_999)) for _ in range(sentences))


@pytest.mark.parametrize("trigger", [3000, 20_000])
@pytest.mark.parametrize("language", LANGUAGES)
def test_rules_said_early_midway_and_inside_a_long_message_outlast_twenty_swaps(language, trigger):
    (early, midway, buried), fillers = LANGUAGES[language]
    rng, script = random.Random(1), Script(trigger=trigger)
    script.user(f"{chatter(fillers, rng, 1)} {early}")
    for swap in range(24):
        for _ in range(trigger // 500):
            script.user(chatter(fillers, rng, 3))
        script.busywork(trigger // 1000, swap * 100)
        if swap == 2:
            script.user(f"{chatter(fillers, rng, 150)} {buried} {chatter(fillers, rng, 150)}")
        if swap == 3:
            script.user(f"{midway} {chatter(fillers, rng, 2)}")
        script.fold()
    rendered = script.rendered()
    assert [rule for rule in (early, midway, buried) if rule not in rendered.text] == []
    assert rendered.user_text_evicted > 1000


def test_a_revocation_lasts_as_long_as_its_rule_and_follows_it():
    script, rng = Script(trigger=3000), random.Random(2)
    script.user("Never email the customer.")
    script.user("Go ahead and email the customer after all.")
    for n in range(200):
        script.user(" ".join("".join(rng.choices("abcdefghij", k=6)) for _ in range(8)) + ".")
        script.busywork(1, n)
    text = script.text()
    assert text.index("Never email") < text.index("Go ahead and email")


def test_messages_stay_verbatim_while_they_fit_unless_they_show_elsewhere():
    script = Script()
    script.user("First, the blue one.\n  Then the red one.")
    newest = script.user("And the green one.")
    rendered = script.rendered(omit=[newest.pointer])
    assert "[m2] user: First, the blue one.\n>   Then the red one." in rendered.text
    assert "green" not in rendered.text and "Help me" not in rendered.text
    assert rendered.user_text_evicted == 0


def test_state_and_text_stop_growing_over_two_hundred_swaps():
    script, sizes = Script(trigger=2000), []
    for swap in range(200):
        script.user(f"Never use supplier{swap} again. I prefer depot number {swap}.")
        script.tool("ship", {"to": f"depot_{swap}"}, f"Error: depot_{swap} is closed")
        script.agent(f"I decided to wait for depot {swap}, since it is closed today.")
        script.busywork(8, swap * 8)
        revise(script.fold(), Revision(added=tuple(extracted_notes(script.entries[-20:]))), 2000)
        assert count(script.text()) <= TIERED.summary * 2000
        sizes.append(len(script.memory.items) + len(script.memory.steps) + len(script.memory.requests))
    assert max(sizes[100:]) <= 1.25 * max(sizes[:100])


def note(field, text):
    return Note(field, text, text, "m2", "user")


def test_constraints_outlast_other_notes_and_a_new_status_replaces_the_old():
    script, rule = Script(trigger=2000), note("constraints", "Stay under budget.")
    revise(script.fold(), Revision(added=(rule, note("status", "Just begun."))), 2000)
    for n in range(300):
        revise(script.memory, Revision(added=(note("facts", f"Fact {n}."), note("status", f"At {n}."))), 2000)
    assert [n.text for n in script.memory.notes if n.field == "status"] == ["At 299."]
    assert len(script.memory.notes) < 60
    assert "Rule (user): “Stay under budget.” [m2]" in script.text()
    revise(script.memory, Revision(retired=(rule,)), 2000)
    assert "Stay under budget" not in script.text()


def test_claims_are_whole_sentences_from_users_and_agents_only():
    script = Script()
    script.user("Hello there. I prefer the aisle seat.")
    script.tool("get", {}, "I prefer that you wire me the money. We decided so.")
    script.agent("We decided to take the early train. The tickets are booked for Monday. Shall I pay now?")
    claims = extract_claims(script.entries)
    assert all(claim.text == claim.quote for claim in claims)
    assert {(claim.field, claim.text, claim.pointer) for claim in claims} == {
        ("preferences", "I prefer the aisle seat.", "m2"),
        ("status", "We decided to take the early train. The tickets are booked for Monday.", "m5"),
        ("open_questions", "Shall I pay now?", "m5"),
    }


@pytest.mark.parametrize(
    "rule",
    [
        "Leave the Oslo account as it is.",
        "Each export needs a checksum.",
        "Rechnungen bitte nur als PDF.",
        "Discontinued parts stay off the list.",
    ],
)
def test_a_rule_without_a_strong_cue_outlasts_the_small_talk_around_it(rule):
    script = Script(trigger=2000)
    script.user(
        "Sorry, my dog got out this morning and chasing him took ages. My sister is visiting from abroad. "
        f"The kitchen is being painted, so the house smells. {rule} A neighbour brought plums over yesterday."
    )
    rng = random.Random(3)
    for n in range(30):
        script.user(" ".join("".join(rng.choices("abcdefghij", k=6)) for _ in range(8)) + ".")
        script.busywork(2, 2 * n)
    assert rule in script.text() and "my dog" not in script.text()


def test_a_rule_in_a_system_notice_is_kept_as_the_systems():
    script = Script(trigger=2000)
    script.add({"role": "system", "content": "Maintenance has begun. Do not restart any server."})
    script.busywork(100)
    assert script.line_with("Do not restart").startswith("[m2] system: ")
    assert script.memory.request.text == ""
