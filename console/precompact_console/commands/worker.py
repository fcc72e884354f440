import logging

import click

from precompact_console.commands import options
from precompact_worker.app import create_app
from precompact_worker.logs import logger, standard_logger
from precompact_worker.settings import load_settings


@click.command("worker")
@options.url
@click.option(
    "--concurrency", type=int, help="Conversations folded at once. Default: PRECOMPACT_CONCURRENCY."
)
def command(url: str | None, concurrency: int | None) -> None:
    """Run a Celery worker. Start as many as you like; SIGTERM lets running folds finish."""
    settings = load_settings(url=url, concurrency=concurrency)
    app = create_app(settings)
    standard_logger.setLevel(logging.INFO)
    standard_logger.addHandler(logging.StreamHandler())
    standard_logger.propagate = False
    logger.info("worker_started", concurrency=settings.concurrency)
    quiet = ["--without-gossip", "--without-mingle", "--without-heartbeat", "--loglevel=WARNING"]
    app.start(["--quiet", "worker", *quiet])
