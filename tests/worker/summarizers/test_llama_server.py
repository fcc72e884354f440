"""Opt-in: LLAMA_SERVER_URL names a running llama-server, such as http://127.0.0.1:8080/v1."""

import os
import re

import pytest

from precompact import Precompact
from precompact_policies.checking import check
from precompact_policies.errors import SummarizerError
from precompact_worker.summarizers import SummaryRequest
from tests.support.entries import entry
from tests.worker.summarizers.shift import RULE, tallies, text_of, turn, work

URL = os.environ.get("LLAMA_SERVER_URL")
pytestmark = [pytest.mark.skipif(not URL, reason="LLAMA_SERVER_URL is not set"), pytest.mark.timeout(900)]
SPANS = [
    [("user", f"Refund order W-1182. {RULE}"), ("tool", "The refund of $42.50 is pending approval.")],
    [("assistant", "I will run the tests."), ("tool", "14 passed, 3 failed in 8.21s")],
    [("user", "Book flight HAT101 for May 3."), ("tool", '{"flight": "HAT101", "seats": 0}')],
]


@pytest.fixture(autouse=True)
def small_model(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", URL)
    monkeypatch.setenv("PRECOMPACT_MODEL", "local")
    monkeypatch.setenv("PRECOMPACT_SUMMARIZER_WINDOW", "2048")
    monkeypatch.setenv("PRECOMPACT_SUMMARIZER_TIMEOUT", "240")


def values(text):
    return set(re.findall(r"\d+", text))


def test_what_the_model_claims_is_checked(build):
    claimed = 0
    for span in SPANS:
        entries = [entry(position, *message) for position, message in enumerate(span, 1)]
        try:
            draft = build().summarize(SummaryRequest(entries, [], ""))
        except SummarizerError as error:
            assert error.kind == "cut_off"
            continue
        assert draft.input_tokens > 0 < draft.output_tokens
        claimed += len(draft.claims)
        revision = check(draft.claims, entries, [])
        print(
            *draft.claims, *revision.added, [rejection.reason for rejection in revision.rejections], sep="\n"
        )
        for note in revision.added:
            source = span[int(note.pointer[1:]) - 1][1]
            assert note.quote in source
            assert values(note.text) <= values(source)
    assert claimed


def test_no_invented_value_reaches_a_context(sqlite_url):
    turns, lines = 14, 16
    known = values(repr([turn(number, lines) for number in range(turns)]))
    with Precompact(sqlite_url) as pc:
        contexts = list(work(pc, turns, window=2_800, lines=lines))
        print(tallies(pc))
        assert tallies(pc)["summarizer_calls"] > 0
        assert sum(amount for name, amount in tallies(pc).items() if name.startswith("claims:")) > 0
    assert any(context.swapped for context in contexts)
    for context in contexts:
        assert values(" ".join(re.findall("“(.*?)”", text_of(context)))) <= known
