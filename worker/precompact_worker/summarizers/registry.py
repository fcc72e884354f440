"""Finds the summarizer that the settings ask for."""

from collections.abc import Callable

from precompact_policies.errors import ConfigurationError
from precompact_store.backend import Backend
from precompact_worker.plugins import load_plugins
from precompact_worker.settings import Settings
from precompact_worker.summarizers.base import Summarizer
from precompact_worker.summarizers.extractive import ExtractiveSummarizer
from precompact_worker.summarizers.gate import Gate, GatedSummarizer

Factory = Callable[[Settings], Summarizer]

_BUILT_IN = ("extractive", "model")
_FACTORIES: dict[str, Factory] = {}


def register_summarizer(name: str, factory: Factory) -> None:
    """Makes `factory(settings)` the summarizer for `PRECOMPACT_SUMMARIZER=name`."""
    if name in _BUILT_IN:
        raise ConfigurationError(f"{name!r} is the name of a built-in summarizer")
    _FACTORIES[name] = factory


def build_summarizer(settings: Settings, backend: Backend) -> Summarizer:
    load_plugins(settings)
    name = settings.summarizer_name
    if name == "extractive":
        return ExtractiveSummarizer()
    gate = Gate(backend, settings, f"{name}:{settings.model or ''}")
    if name == "model":
        from precompact_worker.summarizers.model import ModelSummarizer  # Loads the OpenAI SDK.

        return ModelSummarizer(settings, gate)
    if name not in _FACTORIES:
        known = ", ".join((*_BUILT_IN, *_FACTORIES))
        raise ConfigurationError(f"unknown summarizer {name!r}; choose from {known}")
    return GatedSummarizer(_FACTORIES[name](settings), gate)
