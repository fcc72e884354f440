"""Several processes and threads on one conversation."""

import json
import multiprocessing
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

import precompact
from precompact import Budget, Precompact
from precompact.testing import ScriptedSummarizer
from tests.support.dialogue import CHAT, REQUEST, SYSTEM, run_turns, tool_turn, tool_turns
from tests.support.provider_rules import violations
from tests.support.workers import WorkerProcess, wait_until

BUDGET = Budget(4_000, reply=0)
forking = multiprocessing.get_context("fork")


def in_processes(count, work):
    """Runs `work(number)` in forked processes that start together, and gives their results."""
    start, results = forking.Barrier(count), forking.SimpleQueue()

    def run(number):
        start.wait()
        try:
            results.put((number, work(number)))
        except BaseException as error:
            results.put((number, repr(error)))

    processes = [forking.Process(target=run, args=(number,)) for number in range(count)]
    for process in processes:
        process.start()
    gathered = dict(results.get() for _ in processes)
    for process in processes:
        process.join()
    return [gathered[number] for number in range(count)]


def logged(pc, id="c"):
    events = pc._runtime.log.read(id, 1, pc._runtime.log.head(id).position)
    return [stored.event.message for stored in events if hasattr(stored.event, "message")]


def test_celery_workers_fold_on_wake_ups_and_a_new_process_gets_the_same_context(shared_redis, namespace):
    url = shared_redis.url
    with (
        WorkerProcess(url, namespace=namespace, sweep_seconds=600) as worker,
        Precompact(url, namespace=namespace) as pc,
    ):
        chat = pc.conversation("c", budget=BUDGET)
        chat.append(SYSTEM, REQUEST)
        chat.pin("Do not refund over $50")
        contexts = run_turns(chat, 60, settle=pc.settle)
        assert {context.swap.source for context in contexts if context.swapped} == {"ready"}

        def reopen(_):
            with Precompact(url, namespace=namespace) as fresh:
                context = fresh.conversation("c").context()
                return context.messages, context.tokens, context.changes

        assert in_processes(1, reopen) == [(contexts[-1].messages, contexts[-1].tokens, ())]
        assert worker.stop() == 0


def test_the_sweep_takes_up_a_dead_workers_conversation(shared_redis, namespace):
    with Precompact(shared_redis.url, namespace=namespace) as pc:
        chat = pc.conversation("c", budget=BUDGET)
        chat.append(REQUEST, tool_turns(25))
        backend = pc._runtime.log.backend
        abandoned = backend.claim(seconds=2)
        with WorkerProcess(shared_redis.url, namespace=namespace, sweep_seconds=0.1) as worker:
            assert pc.settle()
            worker.send(signal.SIGKILL)
        assert not backend.release(abandoned, 0) and not backend.is_due("c")
        assert chat.context().swap.source == "ready"


def test_processes_that_race_to_swap_get_the_same_context(store_url, namespace):
    with Precompact(store_url, namespace=namespace, workers=False) as pc:
        chat = pc.conversation("c", budget=BUDGET)
        chat.append(REQUEST, tool_turns(60))
        contexts = in_processes(4, lambda _: chat.context().messages)
        assert contexts == [chat.context().messages] * 4
        assert pc._runtime.log.backend.slots("c")["swap:main"] == 1


def test_processes_that_compact_the_same_history_publish_it_once(store_url, namespace):
    with Precompact(store_url, namespace=namespace, workers=False) as pc:
        chat, history = pc.conversation("c", budget=BUDGET), [REQUEST, *tool_turns(3)]
        chat.compact(history[:3])
        assert in_processes(4, lambda _: chat.compact(history).messages) == [history] * 4
        assert chat.context().messages == history


def test_eight_forked_writers_lose_and_double_nothing(store_url, namespace):
    with Precompact(store_url, namespace=namespace, workers=True) as pc:
        shared = pc.conversation("c", budget=BUDGET)
        shared.append(REQUEST)

        def write(writer):
            chat = shared if writer < 2 else pc.conversation("c", agent=f"agent {writer}", budget=BUDGET)
            problems = []
            for number in range(25):
                for message in tool_turn(100 * writer + number):
                    assert chat.append(message).stored
                context = chat.context()
                problems += violations("openai-chat", context.messages) + ["over"] * (
                    context.tokens > BUDGET.limit
                )
            return problems

        assert in_processes(8, write) == [[]] * 8
        messages = logged(pc)[1:]
        assert len(messages) == 8 * 25 * 2
        for writer in range(8):
            own = tool_turns(25, first=100 * writer)
            assert [message for message in messages if message in own] == own


def test_threads_share_a_conversation(pc):
    def write(thread):
        return run_turns(pc.conversation("c", budget=BUDGET), 20, first=100 * thread)

    pc.conversation("c").append(REQUEST)
    with ThreadPoolExecutor(6) as threads:
        contexts = [context for some in threads.map(write, range(6)) for context in some]
    assert not any(violations("openai-chat", context.messages) for context in contexts)
    assert len({json.dumps(message) for message in logged(pc)}) == len(logged(pc)) == 241


def test_an_embedded_summarizer_never_sees_another_programs_conversation(sqlite_url):
    summarizer = ScriptedSummarizer()
    with (
        Precompact(sqlite_url, workers=False) as private,
        Precompact(sqlite_url, summarizer=summarizer) as other,
    ):
        private.conversation("private", budget=BUDGET).append(CHAT.user("Confidential"), tool_turns(30))
        other.conversation("own", budget=BUDGET).append(REQUEST, tool_turns(30))
        wait_until(lambda: summarizer.requests)
        assert other.settle()
    assert {request.goal for request in summarizer.requests} == {REQUEST["content"]}


def test_a_delete_elsewhere_is_noticed_and_not_undone(store_url, namespace):
    with (
        Precompact(store_url, namespace=namespace) as pc,
        Precompact(store_url, namespace=namespace) as operator,
    ):
        chat = pc.conversation("c", budget=BUDGET)
        chat.append(REQUEST)
        operator.delete("c")
        with pytest.raises(precompact.ConversationGone):
            chat.append(CHAT.reply("Too late"))
        assert logged(pc) == [] == chat.context().messages


def test_payloads_are_stored_once_in_a_folder_and_deleted_with_their_conversation(sqlite_url, tmp_path):
    folder = tmp_path / "payloads"
    with Precompact(sqlite_url, payload_url=folder.as_uri()) as pc:
        chat, text = pc.conversation("c", budget=BUDGET), "line of a log\n" * 20_000
        pointers = chat.append(CHAT.calls(["a", "b"]), CHAT.results(["a", "b"], text)).pointers[1:]
        assert [chat.recall(pointer)["content"] for pointer in pointers] == [text, text]
        (file,) = (path for path in folder.rglob("*") if path.is_file())
        assert file.stat().st_size < len(text) / 20
        pc.delete("c")
        assert not file.exists()


def test_one_process_does_not_undo_the_settings_of_another(pc, sqlite_url):
    chat = pc.conversation("c", budget=BUDGET)
    chat.append(REQUEST, tool_turns(20))
    counted = chat.context().tokens
    with Precompact(sqlite_url) as other:
        other.conversation("c", budget=Budget(2_000)).pin("A rule")
    chat.report_usage(int(1.1 * counted))
    assert chat.context().tokens <= 1_750
    with Precompact(sqlite_url) as other:
        other.conversation("c", budget=Budget(9_000)).pin("Another rule")
    chat.configure(budget=Budget(2_000))
    chat.append(tool_turns(20, 20))
    assert chat.context().tokens <= 1_750
