import subprocess
import sys

import pytest

from precompact_policies.errors import ConfigurationError, SummarizerError
from precompact_worker.summarizers import ExtractiveSummarizer, SummaryRequest, register_summarizer
from tests.support.entries import entry

REQUEST = SummaryRequest([entry(1, "user", "Never book a middle seat.")], [], "")
PLUGIN = """
from precompact_worker.summarizers import Draft, register_summarizer

class Mine:
    max_span = 77
    def summarize(self, request):
        return Draft([], input_tokens=5)

register_summarizer("{name}", lambda settings: Mine())
"""


def test_without_a_model_no_text_leaves_even_with_a_key(server, build, monkeypatch):
    monkeypatch.delenv("PRECOMPACT_MODEL")
    summarizer = build()
    assert isinstance(summarizer, ExtractiveSummarizer)
    summarizer.summarize(REQUEST)
    assert server.calls == 0


def test_a_local_server_needs_no_key(server, build, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    assert build().summarize(REQUEST).claims


@pytest.mark.parametrize(
    ("settings", "environment", "cause"),
    [
        ({"model": "small"}, {}, "OPENAI_API_KEY"),
        ({"model": "small"}, {"OPENAI_BASE_URL": "localhost:8080"}, "OPENAI_BASE_URL"),
        ({"model": "small"}, {"OPENAI_API_KEY": "“pasted”"}, "OPENAI_API_KEY"),
        ({"summarizer": "model"}, {}, "PRECOMPACT_MODEL"),
        ({"summarizer": "nope"}, {}, "'nope'.*extractive"),
        ({"plugins": "no_such_module"}, {}, "no_such_module"),
    ],
)
def test_misconfiguration_fails_at_build_time(build, monkeypatch, settings, environment, cause):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(ConfigurationError, match=cause):
        build(**settings)


def test_a_plugin_registers_a_summarizer(build, tmp_path, monkeypatch):
    (tmp_path / "my_plugin.py").write_text(PLUGIN.format(name="mine"))
    monkeypatch.syspath_prepend(tmp_path)
    summarizer = build(plugins="json, my_plugin,", summarizer="mine")
    assert (summarizer.summarize(REQUEST).input_tokens, summarizer.max_span) == (5, 77)
    assert not hasattr(summarizer, "min_span")


def test_an_entry_point_is_found_and_the_sdk_is_not_loaded(tmp_path):
    (tmp_path / "installed.py").write_text(PLUGIN.format(name="installed"))
    metadata = tmp_path / "installed-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: installed\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[precompact.plugins]\nany = installed\n")
    program = (
        "import sys; from precompact_worker import settings, summarizers\n"
        "built = summarizers.build_summarizer(settings.Settings(summarizer='installed'), None)\n"
        "print(built.max_span, 'openai' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True) == "77 False\n"


def test_a_users_error_does_not_carry_its_text(build):
    class Broken:
        def summarize(self, request):
            raise ValueError(request.entries[0].reading.text)

    register_summarizer("broken", lambda settings: Broken())
    with pytest.raises(SummarizerError, match=r"^the summarizer raised ValueError$"):
        build(summarizer="broken").summarize(REQUEST)
