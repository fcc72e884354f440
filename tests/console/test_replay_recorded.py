"""Opt-in: replays each file under RECORDED_RUNS and RECORDED_BODIES."""

import contextlib
import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from precompact_console.cli import main
from precompact_console.replay.recording import read_recording
from tests.support.provider_rules import violations
from tests.support.workers import WorkerProcess


def files_under(variable):
    found = sorted(Path(os.environ[variable]).rglob("*.json")) if os.environ.get(variable) else []
    return pytest.mark.parametrize("path", found, ids=lambda path: getattr(path, "stem", None))


@pytest.fixture(scope="module", params=["embedded", "redis"])
def store_options(request):
    with contextlib.ExitStack() as stack:
        if request.param == "embedded":
            yield []
        else:
            url = request.getfixturevalue("shared_redis").url
            stack.enter_context(WorkerProcess(url))
            yield ["--url", url]


def replayed(path, out, *options):
    result = CliRunner().invoke(main, ["replay", str(path), "--contexts", str(out), *options])
    assert result.exit_code == 0, result.output
    with out.open() as lines:
        yield from map(json.loads, lines)
    out.unlink()


@files_under("RECORDED_RUNS")
def test_a_recorded_run_stays_valid_in_a_third_of_its_size(path, store_options, tmp_path):
    recording = read_recording(path)
    first = next(index for index, reading in enumerate(recording.readings) if reading.role == "user")
    sizes = [reading.tokens() for reading in recording.readings]
    window = recording.preamble_tokens() + sum(sizes[: first + 1]) + max(1_500, sum(sizes[first + 1 :]) // 3)
    lines = replayed(path, tmp_path / "out", "--window", str(window), "--reply", "0", *store_options)
    receivers = 0
    for index, line in zip(recording.calls(), lines, strict=True):
        assert index < first or recording.messages[first] in line["messages"]
        receivers += "receiver" in line
        for context in filter(None, (line, line.get("receiver"))):
            assert context["tokens"] <= window
            assert violations(recording.format, context["messages"]) == []
    assert bool(receivers) == bool(recording.handoffs)


@files_under("RECORDED_BODIES")
def test_a_recorded_request_comes_back_unchanged(path, tmp_path):
    recording = read_recording(path)
    for index, line in zip(recording.calls(), replayed(path, tmp_path / "out"), strict=True):
        assert line["messages"] == recording.messages[:index]
