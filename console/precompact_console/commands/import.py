import contextlib

import click

from precompact_console.commands import options
from precompact_store.transfer import import_
from precompact_worker.settings import load_settings
from precompact_worker.stores import open_log


@click.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False))
@options.url
def command(file: str, url: str | None) -> None:
    """Read conversations from an export. A different conversation with the same id is never overwritten."""
    log = open_log(load_settings(url=url))
    with contextlib.closing(log.backend):
        click.echo(f"Imported {len(import_(log, file))} conversation(s).")
