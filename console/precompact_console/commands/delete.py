import click

from precompact_console.commands import options
from precompact_console.commands.operating import existing_log
from precompact_console.escaping import escaped
from precompact_policies.errors import NotFound
from precompact_store.deletion import delete
from precompact_worker.settings import load_settings


@click.command("delete")
@click.argument("conversation")
@options.url
def command(conversation: str, url: str | None) -> None:
    """Erase a conversation for good: its log, summaries, payloads and held broker events."""
    with existing_log(load_settings(url=url)) as log:
        existed = log.backend.listing(conversation) or any(
            stall.conversation == conversation for stall in log.backend.stalls()
        )
        broken = delete(log, conversation)  # In any case: an earlier delete may have left payloads.
    if not existed:
        raise NotFound(f"no conversation has the id {conversation!r}")
    click.echo(f"Deleted {escaped(conversation)}.")
    if broken:
        click.echo("These receivers keep their briefs, but their pointers into it no longer resolve:")
        for receiver in broken:
            click.echo(f"  {escaped(receiver)}")
