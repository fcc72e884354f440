"""Finds the summarizer that the settings ask for."""

from collections.abc import Callable

from precompact_policies.errors import ConfigurationError
from precompact_store.backend import Backend
from precompact_worker.plugins import load_plugins
from precompact_worker.settings import Settings
from precompact_worker.summarizers.base import Summarizer
from precompact_worker.summarizers.extractive import ExtractiveSummarizer

Factory = Callable[[Settings], Summarizer]

_FACTORIES: dict[str, Factory] = {"extractive": lambda settings: ExtractiveSummarizer()}


def register_summarizer(name: str, factory: Factory) -> None:
    """Makes `factory(settings)` the summarizer for `PRECOMPACT_SUMMARIZER=name`."""
    _FACTORIES[name] = factory


def build_summarizer(settings: Settings, backend: Backend) -> Summarizer:
    load_plugins(settings)
    name = settings.summarizer or ("model" if settings.model else "extractive")
    if name not in _FACTORIES:
        raise ConfigurationError(f"unknown summarizer {name!r}; choose from {', '.join(_FACTORIES)}")
    return _FACTORIES[name](settings)
