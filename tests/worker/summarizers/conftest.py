import pytest

from precompact_store.connect import connect
from precompact_worker.settings import Settings
from precompact_worker.summarizers import build_summarizer, model
from tests.support.summary_server import SummaryServer


@pytest.fixture
def server(monkeypatch):
    with SummaryServer() as running:
        for name, value in running.environment.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(model, "_FIRST_BACKOFF", 0.01)
        yield running


@pytest.fixture
def build(sqlite_url):
    backend = connect(sqlite_url)
    yield lambda **settings: build_summarizer(Settings(**settings), backend)
    backend.close()
