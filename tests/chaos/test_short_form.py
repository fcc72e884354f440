import pytest

from tests.chaos.__main__ import run


@pytest.mark.timeout(400)
def test_200_conversations_come_through_100_faults():
    report = run(seed=1, conversations=200, faults=100, pause=0.25, least_steps=20)
    assert report["problems"] == []
    assert len(report["faults"]) == 8
    assert report["turns_during_outages"] and report["swaps"] and report["summarizer_calls"]
