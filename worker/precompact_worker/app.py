"""The Celery app. Its one task is a wake-up; the store holds the queue, the leases and the results."""

import logging
from typing import Any

from celery import Celery, bootsteps, signals
from celery.worker.consumer import consumer as celery_consumer

from precompact_policies.tokens import encoding
from precompact_worker.broker import WAKE_TASK, Broker, broker_of
from precompact_worker.fleet import Heartbeat
from precompact_worker.ingest.consumer import EventConsumer
from precompact_worker.logs import logger
from precompact_worker.metrics import serve_metrics
from precompact_worker.plugins import load_plugins
from precompact_worker.runner import Runner
from precompact_worker.settings import Settings
from precompact_worker.stores import open_log
from precompact_worker.summarizers import build_summarizer

DRAIN_SECONDS = 60.0
_EVENT_DRAIN_SECONDS = 10.0
_TICK_SECONDS = 0.5
_QUOTING_A_BODY = (
    celery_consumer.UNKNOWN_FORMAT,
    celery_consumer.UNKNOWN_TASK_ERROR,
    celery_consumer.INVALID_TASK_ERROR,
    celery_consumer.MESSAGE_DECODE_ERROR,
)


def create_app(settings: Settings) -> Celery:
    """Raises a typed error unless both the store and the broker answer."""
    broker = broker_of(settings)
    load_plugins(settings)
    log = open_log(settings)
    broker.depths()
    runner = Runner(log, build_summarizer(settings, log.backend), settings)
    events = EventConsumer(broker, log, settings, runner.look_for_work)
    heartbeat = Heartbeat(log.backend, settings, lambda: runner.busy)
    if settings.metrics_port:
        serve_metrics(log.backend, settings.metrics_host, settings.metrics_port)

    def wake_up() -> None:
        runner.look_for_work()

    def refuse_work(**_: Any) -> None:
        runner.refuse_work()
        events.refuse_work()

    class Folding(bootsteps.StartStopStep):  # type: ignore[misc]
        def __init__(self, worker: Any, **options: Any) -> None:
            super().__init__(worker, **options)
            # Workers have nothing to tell each other, and these use channels outside the namespace.
            worker.options.update(without_gossip=True, without_mingle=True, without_heartbeat=True)

        def start(self, worker: Any) -> None:
            encoding()
            runner.start()
            events.start()
            heartbeat.start()
            logger.info("worker_started", concurrency=settings.concurrency)

        def stop(self, worker: Any) -> None:
            events.stop(_EVENT_DRAIN_SECONDS)
            runner.stop(DRAIN_SECONDS)
            heartbeat.stop()

        def terminate(self, worker: Any) -> None:
            events.stop(0)
            runner.stop(0)
            heartbeat.stop()

    app = _celery_on(broker)
    app.task(name=WAKE_TASK, shared=False)(wake_up)
    app.steps["worker"].add(Folding)
    signals.worker_shutting_down.connect(refuse_work, weak=False)
    celery_consumer.logger.addFilter(_without_bodies)
    return app


def _celery_on(broker: Broker) -> Celery:
    app, queue = Celery("precompact", set_as_current=False), broker.queue("wakeups")
    app.conf.update(
        # Unlike `broker_url`, these outrank a CELERY_BROKER_URL that is meant for another app.
        broker_read_url=broker.url,
        broker_write_url=broker.url,
        broker_transport_options=broker.options,
        broker_use_ssl=broker.ssl,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,  # Such as from a Redis that has just become a replica.
        worker_cancel_long_running_tasks_on_connection_loss=True,  # There are none; this ends a warning.
        task_queues=[queue],
        task_default_queue=queue.name,
        accept_content=["json"],
        task_ignore_result=True,
        # Leases and the sweep make late acks needless, and with them a worker dies when Redis restarts.
        task_acks_late=False,
        worker_pool="threads",
        worker_concurrency=2,
        worker_prefetch_multiplier=32,
        worker_enable_remote_control=False,
    )
    app.steps["consumer"].add(_SurvivingGarbage)
    app.steps["worker"].add(_Ticking)
    return app


class _SurvivingGarbage(bootsteps.Step):  # type: ignore[misc]
    """On Redis, an item that kombu cannot parse would end the worker. It reconnects instead."""

    def create(self, consumer: Any) -> None:
        consumer.connection_errors += (ValueError, TypeError)


class _Ticking(bootsteps.StartStopStep):  # type: ignore[misc]
    """Celery notices a SIGTERM only when its loop wakes, which on an idle RabbitMQ takes ten seconds."""

    _tick: Any = None

    def register_with_event_loop(self, worker: Any, hub: Any) -> None:
        if self._tick:  # From before a reconnection.
            self._tick.cancel()
        self._tick = hub.call_repeatedly(_TICK_SECONDS, lambda: None)


def _without_bodies(record: logging.LogRecord) -> bool:
    """An event sent to the wrong queue must not end up in the log."""
    if record.msg in _QUOTING_A_BODY:
        record.msg, record.args, record.exc_info = "Dropped a message that is not a wake-up.", (), None
    return True
