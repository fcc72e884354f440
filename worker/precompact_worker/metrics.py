"""Prometheus metrics. They are read from the store, so every process reports the whole namespace."""

from collections.abc import Iterator, Mapping
from itertools import accumulate

from prometheus_client import CollectorRegistry, generate_latest, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from precompact_policies.errors import ConfigurationError, StoreError
from precompact_store.backend import Backend
from precompact_worker.fleet import fleet_status
from precompact_worker.refresh import FOLD_BUCKETS

_TOTALS = {
    "folded_tokens": "Tokens that folds have read.",
    "summarizer_calls": "Calls that a model answered.",
    "handoffs": "Handoffs.",
    "event_gaps": "Runs of broker events that were recorded as missing.",
    "expired": "Conversations erased by expiry.",
}
# For tallies named "family:value": the help, the label, and the values that are reported from zero.
_LABELLED = {
    "swaps": ("Swaps, by where the summary came from.", "source", ("ready", "bridged", "fallback")),
    "summarizer_tokens": ("Tokens that the summarizer used.", "direction", ("input", "output")),
    "summarizer_errors": ("Summarizer calls that failed.", "kind", ()),
    "fold_errors": ("Folds that failed.", "kind", ()),
    "claims": ("A model's claims, by what checking did.", "outcome", ("accepted", "dropped")),
    "events": ("Broker events, by their fate.", "outcome", ("stored", "duplicate", "late", "dead")),
}


def exposition(backend: Backend) -> str:
    """The text for a `/metrics` page."""
    return generate_latest(_registry(backend)).decode()


def serve_metrics(backend: Backend, host: str, port: int) -> None:
    """Serves on a daemon thread."""
    try:
        start_http_server(port, host, _registry(backend))
    except OSError as error:
        raise ConfigurationError(f"metrics cannot be served on {host}:{port}: {error.strerror}") from None


def _registry(backend: Backend) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_StoreCollector(backend))
    return registry


class _StoreCollector(Collector):
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def collect(self) -> Iterator[Metric]:
        try:
            status, stalls = fleet_status(self._backend), self._backend.stalls()
        except StoreError:
            status = None
        yield GaugeMetricFamily("precompact_store_up", "Whether the store answered.", status is not None)
        if status is None:
            return
        for name, help, value in (
            ("queue_lag_seconds", "The longest that a due conversation has waited.", status.backlog.lag),
            ("queue_waiting", "Conversations that wait for a worker.", status.backlog.waiting),
            ("queue_leased", "Conversations being folded.", status.backlog.leased),
            ("workers", "Worker processes.", len(status.workers)),
            ("worker_slots", "Their concurrency, summed.", sum(w.concurrency for w in status.workers)),
            ("stalled_writers", "Broker writers whose events wait for a missing one.", len(stalls)),
            ("problems", "Problems that `precompact status` finds in store and fleet.", len(status.problems)),
        ):
            yield GaugeMetricFamily(f"precompact_{name}", help, value)
        yield from _counters(status.tallies)
        yield _fold_times(status.tallies)


def _counters(tallies: Mapping[str, float]) -> Iterator[Metric]:
    for name, help in _TOTALS.items():
        yield CounterMetricFamily(f"precompact_{name}", help, tallies.get(name, 0))
    for name, (help, label, always) in _LABELLED.items():
        family = CounterMetricFamily(f"precompact_{name}", help, labels=[label])
        seen = (tally.partition(":")[2] for tally in tallies if tally.startswith(f"{name}:"))
        for value in sorted({*always, *seen}):
            family.add_metric([value.encode(errors="replace").decode()], tallies.get(f"{name}:{value}", 0))
        yield family


def _fold_times(tallies: Mapping[str, float]) -> Metric:
    counts = accumulate(tallies.get(f"folds_within:{bound}", 0) for bound in FOLD_BUCKETS)
    buckets = list(zip(map(floatToGoString, FOLD_BUCKETS), counts, strict=True))
    help = "The time that a committed fold took, its summarizer call included."
    return HistogramMetricFamily("precompact_fold_seconds", help, buckets, tallies.get("fold_seconds", 0))
