import logging
from typing import Any

import click

from precompact_console.commands import options
from precompact_worker.app import create_app
from precompact_worker.logs import standard_logger
from precompact_worker.settings import load_settings


@click.command("worker")
@options.url
@click.option(
    "--broker-url", metavar="URL", help="Redis or RabbitMQ. Default: PRECOMPACT_BROKER_URL, or the store."
)
@click.option(
    "--concurrency", type=int, help="Conversations folded at once. Default: PRECOMPACT_CONCURRENCY."
)
@click.option("--metrics-port", type=int, help="Serve Prometheus metrics on this port.")
@click.option("--metrics-host", help="The address to serve them on. Default: 127.0.0.1.")
def command(**given: Any) -> None:
    """Run a Celery worker. Start as many as you like; SIGTERM lets running folds finish."""
    app = create_app(load_settings(**given))
    standard_logger.setLevel(logging.INFO)
    standard_logger.addHandler(logging.StreamHandler())
    standard_logger.propagate = False
    app.start(["--quiet", "worker", "--loglevel=WARNING"])
