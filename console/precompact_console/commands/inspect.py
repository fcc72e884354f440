import itertools
from collections.abc import Iterator

import click

from precompact_console.commands import options
from precompact_console.commands.operating import existing_log
from precompact_console.inspection import Inspector, terminal
from precompact_console.inspection.catalog import Row
from precompact_worker.settings import load_settings


@click.command("inspect")
@click.argument("conversation", required=False)
@options.url
@click.option("--agent", help="Whose swaps to show. Default: the conversation's first agent.")
@click.option("--swap", type=click.IntRange(1, 10**9), help="The swap to show. Default: the newest.")
@click.option("--all", "every", is_flag=True, help="Show every swap.")
@click.option("--full", is_flag=True, help="Show more of each message, and more identifiers.")
@click.option("--flagged", is_flag=True, help="List only the flagged conversations.")
@click.option("--no-redact", is_flag=True, help="Show credentials and email addresses.")
def command(
    conversation: str | None,
    url: str | None,
    agent: str | None,
    swap: int | None,
    every: bool,
    full: bool,
    flagged: bool,
    no_redact: bool,
) -> None:
    """Show what a conversation's swaps kept and dropped. Without an id, list the conversations."""
    settings = load_settings(url=url)
    with existing_log(settings) as log:
        inspector = Inspector(log, redact=settings.redact and not no_redact)
        if conversation is None:
            lines = _listing(inspector, flagged)
        else:
            lines = _swaps(inspector, conversation, agent, swap, every, full)
        for line in lines:
            click.echo(line)


def _listing(inspector: Inspector, flagged: bool) -> Iterator[str]:
    def rows() -> Iterator[Row]:
        offset: int | None = 0
        while offset is not None:
            page = inspector.browse(offset, flagged=flagged)
            yield from page.rows
            offset = page.next_offset

    found = rows()
    if first := next(found, None):
        yield from terminal.listing(itertools.chain([first], found))
    else:
        yield "No conversation is flagged." if flagged else "The store holds no conversations."


def _swaps(
    inspector: Inspector, conversation: str, agent: str | None, swap: int | None, every: bool, full: bool
) -> Iterator[str]:
    overview = inspector.overview(conversation, agent)
    yield from terminal.overview(overview)
    standing = [row.number for row in overview.swaps if not row.undone]
    for number in [swap] if swap else standing if every else standing[-1:]:
        yield from terminal.diff(inspector.diff(conversation, overview.agent, number), full)
