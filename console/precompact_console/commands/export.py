import click

from precompact_console.commands import options
from precompact_console.commands.operating import existing_log
from precompact_console.escaping import escaped
from precompact_store.transfer import export
from precompact_worker.settings import load_settings


@click.command("export")
@click.argument("file")
@click.argument("ids", metavar="[CONVERSATION]...", nargs=-1)
@options.url
def command(file: str, ids: tuple[str, ...], url: str | None) -> None:
    """Write conversations to FILE: all of them, or those named and the ones their pointers lead into."""
    with existing_log(load_settings(url=url)) as log:
        written = export(log, file, ids)
    click.echo(f"Exported {len(written)} conversation(s) to {escaped(file)}.")
    for conversation in written if ids else ():
        if conversation not in ids:
            click.echo(f"Included for its pointers: {escaped(conversation)}")
