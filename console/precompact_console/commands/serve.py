import click

from precompact_console.commands import options
from precompact_console.server import DEFAULT_HOST, DEFAULT_PORT, serve
from precompact_worker.settings import load_settings


@click.command("serve")
@options.url
@click.option(
    "--host", default=DEFAULT_HOST, show_default=True, help="Any but loopback needs PRECOMPACT_TOKEN."
)
@click.option(
    "--port",
    type=click.IntRange(0, 65_535),
    default=DEFAULT_PORT,
    show_default=True,
    help="0 takes a free one.",
)
def command(url: str | None, host: str, port: int) -> None:
    """Serve the HTTP API and the inspector."""
    serve(load_settings(url=url), host, port)
