"""What becomes of an event once a worker has it, on real stores and with no broker."""

import contextlib
import pickle
import random
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from precompact import Budget, Precompact, StoreUnavailable, UnknownPointer
from precompact_policies.events import Gap, Handoff
from precompact_store.deletion import delete
from precompact_worker.ingest.ordering import Sequencer
from precompact_worker.settings import Settings
from precompact_worker.stores import open_log
from tests.support.brokers import event, logged, texts
from tests.support.dialogue import SYSTEM, text_of

INSTANT = 1e-6


class Intake:
    def __init__(self, log, gap_seconds=INSTANT):
        self.buried, self.wakes = [], []
        self._sequencer = Sequencer(
            log, gap_seconds, lambda *letter: self.buried.append(letter), lambda: self.wakes.append(1)
        )

    def receive(self, *bodies):
        for body in bodies:
            self._sequencer.receive(body)

    def sweep(self, listened=3_600):
        self._sequencer.sweep(listened)


@pytest.fixture
def log(store_url, namespace):
    log = open_log(Settings(url=store_url, namespace=namespace))
    with contextlib.closing(log.backend):
        yield log


@pytest.fixture
def intake(log):
    return Intake(log)


@pytest.fixture
def client(store_url, namespace):
    with Precompact(store_url, namespace=namespace, workers=True) as client:
        yield client


@settings(max_examples=25)
@given(st.permutations([(writer, counter) for writer in "ab" for counter in (1, 2, 2, 3, 4, 4, 5)]))
def test_any_order_of_arrival_gives_each_writers_order_once(log, intake, arrivals):
    name = uuid.uuid4().hex
    intake.receive(*(event(counter, conversation=name, writer=writer) for writer, counter in arrivals))
    for writer in "ab":
        assert [t for t in texts(log, name) if t[0] == writer] == [f"{writer} {n}" for n in range(1, 6)]
    assert log.backend.stalls() == [] and intake.buried == []


def test_racing_workers_leave_nothing_parked_and_hand_off_once(log, client):
    bodies = [event(n) for n in range(1, 60) if n != 30] + [event(30, "handoff", to="b", receiver="r")]
    intakes, notices = [Intake(log) for _ in range(4)], client.subscribe("handoff")
    with ThreadPoolExecutor(4) as pool:
        orders = [random.Random(seed).sample(bodies, len(bodies)) for seed in range(4)]
        list(pool.map(lambda intake, order: intake.receive(*order), intakes, orders))
    assert [logged_event.stamp.counter for logged_event in logged(log)] == list(range(1, 60))
    assert log.backend.stalls() == [] and not any(intake.buried for intake in intakes)
    assert notices.get(0).conversation == "r" and notices.get(0) is None


def test_a_gap_is_recorded_only_after_the_wait(log, intake):
    intake.receive(event(3), event(4), event(7))
    Intake(log, gap_seconds=60).sweep()
    intake.sweep(listened=0)  # A worker that has only just connected has not seen the queue yet.
    assert logged(log) == []
    intake.sweep()
    intake.sweep()
    assert [(gap.first, gap.last) for gap in logged(log) if isinstance(gap, Gap)] == [(1, 2), (5, 6)]
    assert texts(log) == ["w 3", "w 4", "w 7"] and log.backend.tallies()["event_gaps"] == 2


def test_an_event_after_its_gap_is_a_dead_letter_until_it_is_marked_late(log, intake):
    intake.receive(event(3))
    intake.sweep()
    intake.receive(event(2), event(3))
    assert [body for body, _ in intake.buried] == [event(2)] and "missing" in intake.buried[0][1]
    intake.receive(*(event(counter, late=True) for counter in (2, 1, 2, 3)), event(4))
    assert texts(log) == ["w 3", "w 2", "w 1", "w 4"]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (b"", "not JSON"),
        (b"\xff\xfe\xfd secret", "not JSON"),
        (pickle.dumps({"secret": 1}), "not JSON"),
        (b'["secret"]', "the event"),
        (b"[" * 100_000, "nested deeper"),
        (event(2).replace(b'"w 2"', b"[" * 500 + b"]" * 500), "nested deeper"),
        (event(1).replace(b'"w 1"', b"NaN"), "JSON cannot"),
        (event(1, version=2), "upgrade the workers"),
        (event(1, "secret"), "type: must be"),
        (event(0), "counter"),
        (event("1"), "counter"),
        (event(10**15), "counter"),
        (event(1, conversation=" "), "conversation"),
        (event(1, mesage="secret"), "mesage"),
        (event(1, message={"role": "robot", "content": "secret"}), "role"),
        (event(1, "pin", text=""), "text"),
        (event(1, "setup", budget={"window": 10}), "InvalidBudget"),
        (event(1, "setup", format="morse"), "unknown format"),
        (event(1, "setup", policy="magic"), "magic"),
        (event(1, "handoff", to="b", receiver="c"), "exists already"),
        (event(1, "handoff", to="b", receiver="r", max_tokens=5), "max_tokens"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("store_url", ["redis"], indirect=True)
def test_a_malformed_event_is_buried_with_a_reason_that_quotes_no_text(log, intake, body, reason):
    intake.receive(body)
    [(buried, said)] = intake.buried
    assert buried == body and reason in said and "secret" not in said
    assert logged(log) == [] and log.backend.stalls() == []


def test_a_corrected_event_takes_the_place_of_a_refused_one(log, intake):
    intake.receive(event(3), event(2, message={"role": "robot"}), event(1), event(2))
    assert texts(log) == ["w 1", "w 2", "w 3"] and len(intake.buried) == 1


def test_events_give_the_context_that_a_client_would_have(intake, client):
    messages = [SYSTEM, {"role": "user", "content": "Refund \ud83d R-903 " + "x " * 9_000}]
    direct = client.conversation("direct", budget=Budget(64_000, 1_000), format="anthropic")
    direct.append(messages)
    direct.pin("No more than $50 \ud83d")
    direct.plan("Look it up")
    direct.unpin("Look it up")
    direct.phase("writing")
    intake.receive(
        event(1, "setup", budget={"window": 64_000, "reply": 1_000}, format="anthropic"),
        *(event(counter, message=message) for counter, message in enumerate(messages, 2)),
        event(4, "pin", text="No more than $50 \ud83d"),
        event(5, "pin", text="Look it up", kind="plan"),
        event(6, "unpin", text="Look it up"),
        event(7, "phase", name="writing"),
    )
    assert intake.buried == [] and intake.wakes
    chat = client.conversation("c")
    assert chat.phases() == direct.phases() and chat.pins() == direct.pins()
    ours, theirs = chat.context(), direct.context()
    assert (ours.messages, ours.system, ours.tokens) == (theirs.messages, theirs.system, theirs.tokens)


def test_system_messages_add_up_at_the_start_and_replace_later(intake, client):
    roles = ["system", "developer", "user", "developer", "system", "assistant"]
    direct = client.conversation("direct", budget=Budget(8_000))
    intake.receive(event(1, "setup", budget={"window": 8_000}))
    for counter, role in enumerate(roles, 2):
        direct.append(message := {"role": role, "content": f"text {counter}"})
        intake.receive(event(counter, message=message))
        assert client.conversation("c").context().messages == direct.context().messages


def test_settings_that_cannot_work_are_refused(intake):
    intake.receive(event(1, "setup", budget={"window": 1_000}), event(2))
    intake.receive(event(3, "setup", format="anthropic"), event(3, "pin", text="rule " * 2_000))
    assert [said.partition(":")[0] for _, said in intake.buried] == ["ConfigurationError", "BudgetExceeded"]


def test_a_writer_named_like_a_client_is_another_writer(log, intake, client):
    client.conversation("c").append({"role": "user", "content": "first"})
    name = logged(log)[0].stamp.writer
    intake.receive(event(1, writer=name))
    assert texts(log) == ["first", f"{name} 1"]


def test_a_receivers_events_wait_for_its_handoff(log, intake, client):
    intake.receive(event(1, conversation="r", writer="b", after_handoff=True))
    assert logged(log, "r") == []
    intake.receive(event(1, "setup", budget={"window": 8_000}), event(2), event(3, "pin", text="Be brief"))
    intake.receive(event(4, "handoff", to="billing", receiver="r", note="Yours now"), event(5))
    intake.sweep(listened=0)
    receiver = client.conversation("r")
    assert all(text in text_of(receiver.context()) for text in ("Yours now", "Be brief", "b 1"))
    assert logged(log, "r")[-1].stamp.agent == "billing" and receiver.recall("m2")["content"] == "w 2"
    with pytest.raises(UnknownPointer):
        receiver.recall("m5")


def test_events_whose_handoff_never_comes_are_buried(log, intake):
    intake.receive(event(1, after_handoff=True), event(2, after_handoff=True))
    intake.sweep()
    assert len(intake.buried) == 2 and logged(log) == [] and log.backend.stalls() == []


@pytest.mark.parametrize("failing", ["put", "sync"])
def test_a_handoff_cut_short_is_finished_by_its_redelivery(log, intake, client, monkeypatch, failing):
    def fail(conversation, *arguments, **options):
        if failing == "put" or conversation == "c":
            raise StoreUnavailable("down")
        return type(log).sync(log, conversation, *arguments, **options)

    handoff = event(2, "handoff", to="b", receiver="r")
    intake.receive(event(1))
    with monkeypatch.context() as patch, pytest.raises(StoreUnavailable):
        patch.setattr(log.backend if failing == "put" else log, failing, fail)
        intake.receive(handoff)
    intake.receive(event(1, "pin", writer="other", text="Later"), handoff, handoff)
    assert [found.upto for found in logged(log) if isinstance(found, Handoff)] == [1]
    receiver = client.conversation("r")
    assert receiver.brief().goal == "w 1" and receiver.pins() == [] and log.backend.tallies()["handoffs"] == 1


def test_a_handoff_never_takes_over_a_conversation(log, intake):
    intake.receive(event(1, conversation="r"), event(1), event(2, "handoff", to="b", receiver="r"))
    assert "exists already" in intake.buried[0][1] and len(logged(log, "r")) == 1


def test_held_events_do_not_outlive_a_delete(log, intake):
    intake.receive(event(2))
    delete(log, "c")
    intake.sweep()
    assert logged(log) == []
