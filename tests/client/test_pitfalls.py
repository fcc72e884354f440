"""Inputs that have broken other compactors."""

import base64
import json
import re

import pytest

import precompact
from precompact import Budget, Claim, Policy, Precompact
from precompact.testing import ScriptedSummarizer, temporary_client
from tests.support.dialogue import CHAT, REQUEST, SYSTEM, prose, run_turns, text_of, tool_turn, tool_turns
from tests.support.provider_rules import violations
from tests.support.workers import wait_until

BUDGET = Budget(4_000, reply=0)
HUGE = prose(9_000)


@pytest.fixture
def chat(pc):
    chat = pc.conversation("c", budget=BUDGET)
    chat.append(SYSTEM, REQUEST)
    return chat


def sound(context):
    assert violations("openai-chat", context.messages) == []
    assert context.tokens <= BUDGET.limit
    return context


def test_parallel_calls_and_their_results_stay_or_go_together(pc, chat):
    for number in range(25):
        ids = [f"call_{number}_{part}" for part in range(4)]
        chat.append(CHAT.calls(ids))
        for id_ in ids:
            chat.append(CHAT.results([id_], prose(40, number)))
            pc.settle()
        shown = text_of(sound(chat.context()))
        assert "Late result" not in shown and "No result yet" not in shown


def test_a_call_that_waits_for_approval_outlasts_swaps_and_its_result_comes_as_data(pc, chat):
    call = CHAT.calls(["call_approve"], "refund W-7731")[0]
    chat.append(call, CHAT.user("While we wait, check the rest."))
    contexts = [chat.context(), *run_turns(chat, 70, settle=pc.settle)]
    assert sum(context.swapped for context in contexts) >= 2
    for context in contexts:
        assert "No result yet" in sound(context).messages[context.messages.index(call) + 1]["content"]
    chat.append(CHAT.results(["call_approve"], "Approved as A-55"))
    late = sound(chat.context())
    assert late.swapped or late.messages[:-1] == contexts[-1].messages
    assert re.search("Late result of call call_approve.*Approved as A-55", late.messages[-1]["content"], re.S)


def test_a_result_that_comes_before_the_next_context_takes_its_proper_place(chat):
    call, aside, result = CHAT.calls(["a"]), CHAT.user("Meanwhile"), CHAT.results(["a"], "ok")
    chat.append(call, aside, result)
    assert chat.context().messages[2:] == call + result + aside


def test_calls_that_are_never_answered_do_not_block_compaction(chat):
    for number in range(300):
        chat.append(CHAT.calls([f"call_{number}"], prose(20, number)))
        sound(chat.context())


def test_a_tool_loop_without_a_user_message_is_summarized(pc, chat):
    summaries = [context.swap.summary for context in run_turns(chat, 60, settle=pc.settle) if context.swapped]
    assert summaries and all(re.search(r"R-\d+", summary) for summary in summaries)


@pytest.mark.parametrize("earlier", [0, 10])
@pytest.mark.parametrize(
    "messages",
    [
        CHAT.calls(["a"]) + CHAT.results(["a"], HUGE),
        CHAT.calls(["a"], HUGE) + CHAT.results(["a"], "ok"),
        CHAT.reply("Hello") + CHAT.user(HUGE),
        CHAT.reply(HUGE),
    ],
    ids=["result", "arguments", "user", "assistant"],
)
def test_a_message_larger_than_the_budget_becomes_a_pointer_at_once(chat, messages, earlier):
    chat.append(tool_turns(earlier))
    pointers = chat.append(messages).pointers
    pointer, message = max(zip(pointers, messages, strict=True), key=lambda pair: len(str(pair[1])))
    shown = sound(chat.context()).messages[-len(messages) :]
    assert [message["role"] for message in shown] == [message["role"] for message in messages]
    assert pointer in json.dumps(shown)
    assert chat.recall(pointer) == message


def test_a_first_request_that_cannot_fit_says_by_how_much(pc):
    chat = pc.conversation("c", budget=BUDGET)
    chat.append(CHAT.user(HUGE))
    with pytest.raises(precompact.BudgetExceeded) as refusal:
        chat.context()
    chat.configure(budget=Budget(BUDGET.window + refusal.value.over_by, 0))
    assert chat.context().messages == CHAT.user(HUGE)


def test_recent_turns_that_exceed_the_budget_shrink_and_each_swap_makes_progress(pc, chat):
    for number in range(8):
        chat.append(tool_turn(number, words=1_100))
        pc.settle()
        context = sound(chat.context())
        assert context.messages[-2:] == tool_turn(number, words=1_100)
        assert not context.swapped or context.swap.tokens_after < context.swap.tokens_before
        assert not chat.context().swapped


def test_hundreds_of_parallel_calls_still_fit(chat):
    ids = [f"call_{number}" for number in range(600)]
    chat.append(CHAT.calls(ids), CHAT.results(ids, prose(30)))
    sound(chat.context())


def test_the_newest_request_stays_verbatim_and_older_ones_move_into_the_summary(pc, chat):
    old, new = CHAT.user("Please resend invoice I-204.")[0], CHAT.user(f"Now audit it all. {prose(150)}")[0]
    chat.append(old, CHAT.reply("I have resent it."), new)
    contexts = run_turns(chat, 80, settle=pc.settle)
    assert all(new in context.messages for context in contexts)
    assert old not in contexts[-1].messages
    assert old["content"] in contexts[-1].messages[2]["content"]


def test_a_payload_is_whole_until_the_next_swap(pc):
    chat = pc.conversation("c", budget=Budget(8_000, 0), policy=Policy(payload_cutoff=200))
    payload = tool_turn(0, words=300)
    pointer = chat.append(REQUEST, payload).pointers[-1]
    assert chat.swap().messages[-1] == payload[-1]  # The model has yet to see it.
    assert payload[-1] in run_turns(chat, 1, first=1)[-1].messages
    excerpt = chat.swap().messages[-3]["content"]
    assert pointer in excerpt and 3 <= len(excerpt.splitlines()) <= 6


def test_a_recalled_payload_of_a_few_huge_lines_is_paged_and_not_offloaded_again(chat):
    text = "\n".join(prose(2_000, seed).replace("\n", " ") for seed in range(3))
    pointer = chat.append(CHAT.calls(["a"]), CHAT.results(["a"], text)).pointers[-1]
    pages = [chat.recall_page(pointer)]
    while pages[-1].next_offset:
        pages.append(chat.recall_page(pointer, pages[-1].next_offset))
    assert "".join(page.text for page in pages) == text
    answer = CHAT.results(
        ["b"], chat.run_tool("recall_message", json.dumps({"pointer": pointer, "offset": 0}))
    )
    chat.append(CHAT.calls(["b"]), answer, CHAT.reply("I see."))
    assert answer[0] in sound(chat.swap()).messages


@pytest.mark.parametrize(
    "arguments", ["{", "[]", "{}", '{"pointer": "m999"}', '{"pointer": "m2", "offset": -1}']
)
def test_the_models_mistakes_with_the_recall_tool_come_back_as_text(chat, arguments):
    assert "Error: " in chat.run_tool("recall_message", arguments)


def test_search_finds_evicted_text_first_and_takes_the_query_as_text(chat):
    early = chat.append(CHAT.calls(["a"]), CHAT.results(["a"], "The code is Straße (.*) 77")).pointers[-1]
    chat.append(tool_turns(60), CHAT.reply("I think it was straße (.*) 77"))
    chat.context()
    hits = chat.search("STRAßE (.*)")
    assert [hit.pointer == early for hit in hits] == [True, False]
    assert f"[{early}]" in chat.run_tool("search_history", {"query": "(.*)"})


def test_the_newest_tools_and_system_prompt_apply_and_are_counted(chat):
    before = run_turns(chat, 15)[-1]
    chat.configure(tools=[{"type": "function", "function": {"name": "big", "description": prose(300)}}])
    with_tools = chat.context()
    assert with_tools.changes == ("tools",) and with_tools.tokens > before.tokens + 400
    prompt = {"role": "system", "content": prose(1_100)}
    chat.append(prompt)
    after = sound(chat.context())
    assert after.changes == ("swap", "system")
    assert [message for message in after.messages if message["role"] == "system"] == [prompt]


def test_there_is_one_leading_system_message(pc):
    rule, notice = {"role": "system", "content": "Be brief."}, {"role": "system", "content": "It is noon."}
    context = sound(pc.conversation("c", budget=BUDGET).compact([SYSTEM, rule, REQUEST, notice]))
    assert [message["role"] for message in context.messages] == ["system", "user", "user"]
    assert all(message["content"] in text_of(context) for message in (SYSTEM, rule, notice))


def test_a_changed_system_prompt_in_a_history_rewinds_nothing(pc):
    chat, body = pc.conversation("c", budget=BUDGET), [REQUEST, *tool_turns(60)]
    first = chat.compact([SYSTEM, *body])
    second = chat.compact([{"role": "system", "content": "Changed"}, *body])
    assert (second.changes, second.messages[1:]) == (("system",), first.messages[1:])


def test_base64_media_is_priced_and_never_reaches_the_summarizer():
    data = base64.b64encode(bytes(range(256)) * 2_000).decode()
    image = {
        "role": "user",
        "content": [{"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}}],
    }
    summarizer = ScriptedSummarizer()
    with temporary_client(summarizer) as pc:
        chat = pc.conversation("c", budget=Budget(12_000, 0))
        pointer = chat.append(REQUEST, image).pointers[-1]
        assert 80 < chat.context().tokens < 6_000
        run_turns(chat, 60, settle=pc.settle)
        assert chat.recall(pointer) == image
    read = {
        entry.pointer: entry.reading.plain() for request in summarizer.requests for entry in request.entries
    }
    assert data[:40] not in read[pointer]


@pytest.mark.parametrize(
    "text",
    ["<|endoftext|>", "a\ud800b\udfff", "a\0b", " " * 2**20, "\ud83d" * 9_000, "QUJD" * 2**22],
    ids=["special token", "surrogates", "NUL", "spaces", "many surrogates", "16 MB"],
)
def test_awkward_text_is_counted_and_stored_as_text(store_url, namespace, text):
    with Precompact(store_url, namespace=namespace, workers=True) as pc:
        chat = pc.conversation(f"c{text[:20]}", agent=f"a{text[:20]}", budget=BUDGET)
        messages = CHAT.calls(["a"], text[:50]) + CHAT.results(["a"], text)
        pointers = chat.append(REQUEST, messages).pointers[1:]
        chat.pin(f"Keep {text[:50]}")
        chat.phase(f"p{text[:20]}")
        assert pc.settle()
        sound(chat.swap())
        sound(chat.handoff(f"b{text[:20]}", note=f"n{text[:20]}").context())
        assert [chat.recall(pointer) for pointer in pointers] == messages
        assert not [name for name in pc._runtime.log.backend.tallies() if "errors" in name]


def test_a_fold_that_covers_part_of_the_backlog_is_bridged():
    summarizer = ScriptedSummarizer(
        lambda request: [Claim("status", "step 1", "step 1", entry.pointer) for entry in request.entries]
    )
    with temporary_client(summarizer) as pc:
        chat = pc.conversation("c", budget=BUDGET)
        chat.append(REQUEST, tool_turns(18))
        pc.settle()
        summarizer.hang()
        chat.append(CHAT.calls(["a"]), CHAT.results(["a"], '{"approval_id": "AP-9031"}'))
        chat.append(
            CHAT.reply("The approval AP-9031 has come, so the refund is the next step."), tool_turns(14, 20)
        )
        context = sound(chat.context())
        summarizer.resume()
    assert context.swap.source == "bridged"
    assert "AP-9031" in context.swap.summary
    # The fold's status is stale by now.
    assert context.messages[-2:] == tool_turn(33) and "newer" in context.swap.summary.lower()


@pytest.mark.parametrize("change", ["append", "rewind", "edit", "delete"])
def test_a_change_while_a_fold_is_being_built_wins(change):
    summarizer = ScriptedSummarizer()
    summarizer.hang()
    with temporary_client(summarizer) as pc:
        chat = pc.conversation("c", budget=BUDGET)
        secret = [*CHAT.user("My account is ACC-99812."), *CHAT.reply("Noted ACC-99812.")]
        history = [REQUEST, *secret, *tool_turns(17)]
        chat.compact(history)
        wait_until(lambda: summarizer.requests)
        if change == "delete":
            pc.delete("c")
        history = {"append": history, "edit": [REQUEST, *tool_turns(17)]}.get(change, [REQUEST])
        chat.compact(history := history + tool_turns(1, 50))
        summarizer.resume()
        assert pc.settle()
        chat.compact(history + tool_turns(30, 60))
        assert pc.settle()
        assert ("ACC-99812" in text_of(sound(chat.swap()))) == (change == "append")
        assert bool(chat.search("ACC-99812")) == (change == "append")


def test_a_rewound_message_cannot_be_recalled(chat):
    pointer = chat.append(CHAT.reply("A false start")).pointers[0]
    assert chat.compact([SYSTEM, REQUEST]).messages == [SYSTEM, REQUEST]
    with pytest.raises(precompact.UnknownPointer, match="rewind"):
        chat.recall(pointer)


def test_repeated_messages_are_all_kept(pc):
    history = [REQUEST, *(CHAT.reply("Again?") + CHAT.user("Yes")) * 3]
    chat = pc.conversation("c", budget=BUDGET)
    assert [chat.compact(history[:end]).messages for end in (1, 3, 5, 7)][-1] == history


def test_an_output_from_before_the_last_swap_still_counts_as_ones_own(pc, sqlite_url):
    chat = pc.conversation("c", budget=BUDGET)
    chat.pin("A rule")
    older = chat.compact([REQUEST, *tool_turns(60)]).messages + tool_turns(40, 60)
    assert chat.compact(older).swapped
    with Precompact(sqlite_url) as other:
        context = other.conversation("c").compact(older + tool_turn(100))
        assert (context.changes, context.messages[-2:]) == ((), tool_turn(100))
    assert len(chat.search("Result 0:", limit=100)[0].pointer) <= 3
    assert pc.conversation("c", measure_only=True).context().messages == [REQUEST, *tool_turns(101)]


def test_workers_fold_again_after_a_rewind_has_undone_their_folds(pc):
    chat = pc.conversation("c", budget=BUDGET)
    for end in range(1, 60):
        chat.compact([REQUEST, *tool_turns(end)])
        assert pc.settle()
    folds = pc.subscribe("summary_ready")
    chat.compact([REQUEST, *tool_turns(35)])
    assert pc.settle() and folds.get(0)
