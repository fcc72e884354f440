"""The Celery app. Its one task is a wake-up; the store holds the queue, the leases and the results."""

from typing import Any

from celery import Celery, bootsteps, signals

from precompact_policies.tokens import encoding
from precompact_worker.broker import WAKE_TASK, broker_of
from precompact_worker.fleet import Heartbeat
from precompact_worker.plugins import load_plugins
from precompact_worker.runner import Runner
from precompact_worker.settings import Settings
from precompact_worker.stores import open_log
from precompact_worker.summarizers import build_summarizer
from precompact_worker.wakeups import wake_queue

DRAIN_SECONDS = 60.0


def create_app(settings: Settings) -> Celery:
    broker = broker_of(settings)
    load_plugins(settings)
    log = open_log(settings)
    runner = Runner(log, build_summarizer(settings, log.backend), settings)
    heartbeat = Heartbeat(log.backend, settings, lambda: runner.busy)
    app = Celery("precompact", set_as_current=False)
    app.conf.update(
        broker_url=broker.url,
        broker_transport_options=broker.options,
        broker_use_ssl=broker.ssl,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        task_queues=[wake_queue(broker)],
        task_default_queue=broker.wake_queue,
        accept_content=["json"],
        task_ignore_result=True,
        # Leases and the sweep make late acks needless, and with them a worker dies when Redis restarts.
        task_acks_late=False,
        worker_pool="threads",
        worker_concurrency=2,
        worker_prefetch_multiplier=32,
        worker_enable_remote_control=False,
    )

    def wake_up() -> None:
        runner.look_for_work()

    app.task(name=WAKE_TASK, shared=False)(wake_up)

    class Folding(bootsteps.StartStopStep):  # type: ignore[misc]
        def start(self, worker: Any) -> None:
            encoding()
            runner.start()
            heartbeat.start()

        def stop(self, worker: Any) -> None:
            runner.stop(DRAIN_SECONDS)
            heartbeat.stop()

        def terminate(self, worker: Any) -> None:
            runner.stop(0)
            heartbeat.stop()

    app.steps["worker"].add(Folding)
    signals.worker_shutting_down.connect(lambda **_: runner.refuse_work(), weak=False)
    return app
