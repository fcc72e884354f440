import pytest

import precompact
from precompact import Budget, Claim, Precompact
from precompact.testing import ScriptedSummarizer, temporary_client
from tests.support.dialogue import CHAT, REQUEST, SYSTEM, run_turns, text_of, tool_turn, tool_turns
from tests.support.provider_rules import violations

BUDGET = Budget(32_000)
APPROVAL = CHAT.calls(["a"]) + CHAT.results(["a"], '{"approval_id": "AP-9031", "state": "pending"}')
FINDING = Claim("facts", "Approval AP-9031 is pending", '"approval_id": "AP-9031", "state": "pending"', "")


def find_approval(request):
    entries = [entry for entry in request.entries if FINDING.quote in entry.reading.plain()]
    return [Claim(FINDING.field, FINDING.text, FINDING.quote, entry.pointer) for entry in entries]


@pytest.fixture
def chat(pc):
    chat = pc.conversation("c", budget=BUDGET, agent="triage")
    chat.append(SYSTEM, REQUEST)
    return chat


def test_a_phase_change_swaps_in_its_frozen_summary_under_the_trigger(pc, chat):
    chat.phase("research")
    chat.append(APPROVAL, tool_turns(25))
    before = chat.context()
    assert chat.phase_summary("research") is None
    chat.phase("writing")
    chat.append(CHAT.reply("Now I write."))
    assert pc.settle()
    after = chat.context()
    assert (after.swap.cause, after.swap.source) == ("phase", "ready")
    assert after.tokens < before.tokens / 2
    assert [message["role"] for message in after.messages] == ["system", "user", "user", "assistant"]
    assert not chat.context().swapped
    chat.append(CHAT.calls(["b"]), CHAT.results(["b"], '{"draft_id": "DR-5512"}'))
    chat.phase("review")
    assert pc.settle()
    assert chat.phases() == ["start", "research", "writing", "review"]
    assert "AP-9031" in chat.phase_summary("research") and "DR-5512" not in chat.phase_summary("research")
    assert "DR-5512" in chat.phase_summary("writing") and "AP-9031" not in chat.phase_summary("writing")
    with pytest.raises(precompact.NotFound):
        chat.phase_summary("testing")


def test_a_short_phase_is_not_worth_a_cache_miss(pc, chat):
    chat.append(APPROVAL)
    chat.phase("next")
    assert pc.settle()
    assert chat.context().messages == [SYSTEM, REQUEST, *APPROVAL]
    assert "AP-9031" in chat.phase_summary("start")


def test_a_clarification_can_be_a_boundary(pc, chat):
    chat.append(tool_turns(25))
    chat.boundary()
    chat.append(clarification := CHAT.user("I meant the other order."))
    assert pc.settle()
    assert chat.context().messages[3:] == clarification
    assert chat.phases() == ["start"]


def test_a_receiver_opens_by_id_elsewhere_with_its_own_settings(pc, chat, sqlite_url):
    chat.pin("Do not refund over $50")
    pointer = chat.append(APPROVAL, tool_turns(40)).pointers[1]
    billing = chat.handoff("billing", max_tokens=1_500, note="Refund the second charge.")
    later = chat.append(CHAT.reply("A later thought: LATER-1")).pointers[0]
    with Precompact(sqlite_url) as elsewhere:
        receiver = elsewhere.conversation(
            billing.id, budget=Budget(3_000), format="anthropic", system="You bill."
        )
        context = receiver.context()
        assert (receiver.agent, context.system, context.swapped) == ("billing", "You bill.", False)
        assert violations("anthropic", context.messages) == []
        assert context.tokens < 1_550
        for text in (REQUEST["content"], "Do not refund over $50", "Refund the second charge.", "AP-9031"):
            assert text_of(context).count(text) == 1
        assert SYSTEM["content"] not in text_of(context)
        assert receiver.brief().text.startswith(context.messages[0]["content"])
        assert receiver.recall(pointer) == APPROVAL[1]
        assert receiver.search("AP-9031")[0].pointer == pointer
        assert receiver.search("LATER-1") == receiver.search("after") == []
        with pytest.raises(precompact.UnknownPointer):
            receiver.recall(later)


def test_workers_improve_a_brief_until_its_first_context():
    summarizer = ScriptedSummarizer(find_approval)
    summarizer.hang()
    with temporary_client(summarizer) as pc:
        chat = pc.conversation("c", budget=BUDGET)
        chat.append(REQUEST, APPROVAL)
        eager, *patient = (chat.handoff(f"agent {number}") for number in range(5))
        first = eager.context()
        summarizer.resume()
        assert pc.settle()
        assert eager.context().messages == first.messages and FINDING.text not in eager.brief().text
        assert all(FINDING.text in text_of(receiver.context()) for receiver in patient)
        assert len(summarizer.requests) == 1
        assert chat.swap().messages[-2:] == APPROVAL  # The sender keeps its recent turns.


def test_a_subagents_result_returns_as_a_brief_whose_pointers_resolve(chat):
    chat.append(tool_turns(3))
    research = chat.handoff("research", note="Find the approval.")
    chat.append(tool_turns(3, 3))
    research.append(APPROVAL, CHAT.reply("The approval is still pending."))
    research.hand_back(max_tokens=400)
    brief = research.hand_back(max_tokens=400)
    assert text_of(chat.context()).count("From agent research") == 1
    report = chat.context().messages[-1]
    assert brief.tokens <= 400 and report["role"] == "user"
    assert "From agent research" in report["content"] and "still pending" in report["content"]
    cited = {
        pointer
        for pointer in report["content"].replace("[", " ").replace("]", " ").split()
        if pointer[0] == "m"
    }
    assert APPROVAL[1] in [
        chat.recall(pointer) for pointer in cited if pointer[1:].replace(".", "").isdigit()
    ]
    assert chat.compact([SYSTEM, REQUEST, *tool_turns(7)]).messages[-3] == report


def test_a_chain_of_handoffs_neither_grows_nor_forgets(pc, chat):
    chat.pin("Do not refund over $50")
    chat.append(CHAT.user("Never email the customer."))
    pointer = chat.append(APPROVAL, CHAT.calls(["b"], "AP-9031"), CHAT.results(["b"], "ok")).pointers[1]
    for hop in range(20):
        chat = chat.handoff("abc"[hop % 3], max_tokens=1_500)
        context = chat.context()
        assert context.tokens < 1_530
        run_turns(chat, 3, first=3 * hop, words=20, settle=pc.settle)
    for text in (REQUEST["content"], "Do not refund over $50", "Never email the customer.", "AP-9031"):
        assert text in text_of(context)
    assert chat.recall(pointer) == APPROVAL[1]


def test_a_receiver_keeps_its_brief_through_its_own_swaps(pc, chat):
    chat.append(APPROVAL, CHAT.calls(["b"], "AP-9031"), CHAT.results(["b"], "ok"))
    billing = chat.handoff("billing", note="Refund it.", budget=Budget(6_000))
    history = billing.context().messages
    for number in range(70):
        history = billing.compact(history + tool_turn(number)).messages
        pc.settle()
    assert all(text in str(history) for text in (REQUEST["content"], "Refund it.", "AP-9031"))
    assert len(history) < 100


@pytest.mark.parametrize(
    "options", [{"max_tokens": 5}, {"budget": 7}, {"format": "x"}, {"id": "c"}, {"nope": 1}]
)
def test_a_bad_handoff_writes_nothing(pc, chat, options):
    with pytest.raises(precompact.ConfigurationError):
        chat.handoff("billing", **options)
    assert len(pc._runtime.log.backend.conversations()) == 1


def test_another_agents_call_shows_only_once_it_is_answered(pc, chat):
    other = pc.conversation("c", agent="research", budget=BUDGET, system="You research.")
    other.append(APPROVAL[0])
    chat.append(CHAT.calls(["a"], "the same id"), CHAT.results(["a"], "mine"))
    assert len(chat.context().messages) == 4
    other.append(APPROVAL[1])
    assert chat.context().messages[4:] == APPROVAL
    assert other.context().messages[0]["content"] == "You research."


def test_views_with_the_same_budget_share_their_folds():
    summarizer = ScriptedSummarizer()
    with temporary_client(summarizer) as pc:
        chats = [pc.conversation("c", agent=name, budget=Budget(4_000)) for name in ("ann", "bob")]
        chats[0].append(REQUEST)
        for number in range(40):
            run_turns(chats[number % 2], 1, first=number, settle=pc.settle)
    read = [entry.pointer for request in summarizer.requests for entry in request.entries]
    assert read and len(read) == len(set(read))


def test_notices_of_summaries_and_handoffs(store_url, namespace):
    with Precompact(store_url, namespace=namespace, workers=True) as pc:
        summaries, handoffs = pc.subscribe("summary_ready", conversation="c"), pc.subscribe(agent="billing")
        start = handoffs.bookmark
        chat = pc.conversation("c", budget=BUDGET)
        chat.append(REQUEST, APPROVAL)
        chat.phase("next")
        assert summaries.get(20).phase == "start"
        chat.handoff("research")
        billing = chat.handoff("billing")
        notice = next(iter(handoffs))
        assert (notice.conversation, notice.sender) == (billing.id, "c")
        assert handoffs.get(0) is None
        assert pc.subscribe(agent="billing", after=start).get(5) == notice
        results = pc.subscribe("result", conversation="c")
        billing.hand_back()
        assert results.get(5).sender == billing.id


def test_a_delete_names_the_receivers_whose_pointers_it_breaks(pc, chat):
    pointer = chat.append(APPROVAL).pointers[1]
    billing = chat.handoff("billing")
    audit = billing.handoff("audit")
    assert pc.delete("c") == [billing.id, audit.id]
    assert "AP-9031" in text_of(audit.context())
    with pytest.raises(precompact.UnknownPointer):
        audit.recall(pointer)
    chat.append(tool_turns(10))  # The same id, used anew, is not the receiver's to read.
    with pytest.raises(precompact.UnknownPointer):
        audit.recall(pointer)
    assert "AP-9031" not in text_of(chat.context())
