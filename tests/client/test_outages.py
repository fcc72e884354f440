"""The agent goes on while Redis is away, and notices when it comes back with less."""

import shutil

import pytest
import redis

import precompact
from precompact import Budget, Precompact
from tests.support.dialogue import CHAT, REQUEST, SYSTEM, run_turns, text_of, tool_turn, tool_turns
from tests.support.provider_rules import violations
from tests.support.redis_server import RedisServer

BUDGET = Budget(4_000, reply=0)


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("PRECOMPACT_STORE_TIMEOUT", "1")
    with RedisServer(tmp_path / "redis", "--appendonly", "yes", "--appendfsync", "always") as server:
        yield server


@pytest.fixture
def pc(server):
    with Precompact(server.url, workers=True) as pc:
        yield pc


@pytest.fixture
def chat(pc):
    chat = pc.conversation("c", budget=BUDGET)
    chat.append(SYSTEM, REQUEST)
    return chat


def stored(server, id="c"):
    with Precompact(server.url) as pc:
        return pc.conversation(id, measure_only=True).context().messages


def sound(contexts):
    return all(not violations("openai-chat", c.messages) and c.tokens <= BUDGET.limit for c in contexts)


@pytest.mark.parametrize("fault", ["kill", "freeze"])
def test_events_wait_and_arrive_in_order(server, pc, chat, fault, monkeypatch):
    run_turns(chat, 10)
    getattr(server, fault)()
    receipt = chat.append(tool_turn(10))
    with monkeypatch.context() as patch:
        patch.setattr(pc._runtime.log, "sync", lambda *_: pytest.fail("a turn tried the store again"))
        contexts = run_turns(chat, 70, first=11)
    assert not receipt.stored and sound(contexts)
    assert all(context.provisional for context in contexts) and sum(c.swapped for c in contexts) >= 2
    server.thaw() if fault == "freeze" else server.start()
    assert pc.settle()
    assert chat.append(tool_turn(81)).stored
    assert sound([context := chat.context()]) and not context.provisional
    assert stored(server) == [SYSTEM, REQUEST, *tool_turns(82)]
    assert [chat.recall(pointer) for pointer in receipt.pointers] == tool_turn(10)


def test_pointers_and_rewinds_stay_right_when_others_write_first(server, pc, chat):
    server.kill()
    history = [SYSTEM, REQUEST, *tool_turns(2)]
    pointer = chat.append(history[2:], CHAT.reply("A false start")).pointers[1]
    chat.compact(history)
    with chat._channel.lock:  # Holds the delivery back.
        server.start()
        with Precompact(server.url) as other:
            other.conversation("c", agent="other").append(tool_turns(3, 50))
    assert pc.settle()
    assert chat.recall(pointer) == tool_turn(0)[1]
    assert stored(server) == history


@pytest.mark.parametrize("feeds_back", [False, True], ids=["raw", "own output"])
@pytest.mark.parametrize("opened", ["before", "during"])
def test_compact_goes_on_through_an_outage(server, pc, feeds_back, opened):
    with Precompact(server.url) as earlier:
        history = [SYSTEM, REQUEST, *tool_turns(40)]
        output = earlier.conversation("c", budget=BUDGET).compact(history).messages
    history = output if feeds_back else history
    if opened == "before":
        pc.conversation("c", budget=BUDGET)
    server.kill()
    chat = pc.conversation("c", budget=BUDGET)
    for number in range(40, 100):
        if number == 90:
            server.start()
            assert pc.settle()
        context = chat.compact(history := history + tool_turn(number))
        assert sound([context]) and context.provisional == (number < 90)
        assert context.messages[:2] + context.messages[-2:] == [SYSTEM, REQUEST, *tool_turn(number)]
        history = context.messages if feeds_back else history
    assert stored(server) == [SYSTEM, REQUEST, *tool_turns(100)]


def test_an_edit_of_summarized_text_during_an_outage(server, pc, chat):
    chat.pin("A rule")
    chat.compact([SYSTEM, REQUEST, *CHAT.user("My account is ACC-99812."), *tool_turns(50)])
    server.kill()
    context = chat.compact(edited := [SYSTEM, REQUEST, *tool_turns(50)])
    assert sound([context]) and "ACC-99812" not in text_of(context) and "A rule" in text_of(context)
    server.start()
    assert pc.settle()
    assert stored(server) == edited


def test_a_conversation_that_could_not_be_read_is_never_taken_for_an_empty_one(server, pc):
    with Precompact(server.url) as earlier:
        earlier.conversation("c", budget=BUDGET).append(REQUEST)
    server.kill()
    chat = pc.conversation("c", budget=BUDGET)
    assert not chat.append(tool_turn(0)).stored
    for call in (chat.context, lambda: chat.search("order"), lambda: chat.handoff("billing")):
        with pytest.raises(precompact.StoreUnavailable):
            call()
    server.start()
    assert pc.settle()
    assert chat.context().messages == [REQUEST, *tool_turn(0)]


def test_a_full_buffer_and_closing_with_undelivered_events_raise(server, monkeypatch):
    monkeypatch.setenv("PRECOMPACT_BUFFER_MB", "0.01")
    pc = Precompact(server.url)
    chat, taken = pc.conversation("c", budget=BUDGET), 0
    server.kill()
    with pytest.raises(precompact.BufferFull):
        for taken in range(100):
            chat.append(tool_turn(taken))
    assert chat.context().messages == tool_turns(taken)
    with pytest.raises(precompact.UndeliveredEvents):
        pc.close(timeout=0.1)
    server.start()
    pc.close()
    assert stored(server) == tool_turns(taken)


def lose_everything_after(server, work):
    files, backup = server.directory / "appendonlydir", server.directory / "backup"
    shutil.copytree(files, backup)
    work()
    server.kill()
    shutil.rmtree(files)
    backup.rename(files)
    server.start()


def test_a_lost_tail_is_sent_again(server, pc, chat):
    run_turns(chat, 20, settle=pc.settle)
    lose_everything_after(server, lambda: run_turns(chat, 10, first=20, settle=pc.settle))
    assert sound(run_turns(chat, 1, first=30, settle=pc.settle))
    assert stored(server) == [SYSTEM, REQUEST, *tool_turns(31)]


@pytest.mark.parametrize("loss", ["emptied", "far behind"])
def test_a_store_that_has_lost_more_is_never_read_as_a_shorter_conversation(server, loss, caplog):
    pc = Precompact(server.url)
    chat = pc.conversation("c", budget=BUDGET)
    chat.append(SYSTEM, REQUEST)
    if loss == "emptied":
        run_turns(chat, 60)
        redis.Redis.from_url(server.url).flushall()
    else:
        lose_everything_after(server, lambda: run_turns(chat, 60))
    assert not chat.append(tool_turn(60)).stored
    context = chat.context()
    assert context.provisional and context.messages[:2] + context.messages[-4:] == [
        SYSTEM,
        REQUEST,
        *tool_turns(2, 59),
    ]
    assert "store_behind" in caplog.text
    with pytest.raises(precompact.UndeliveredEvents):
        pc.close(timeout=0.3)
    pc.delete("c")
    pc.close()
