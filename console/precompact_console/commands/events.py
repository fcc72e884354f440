import json

import click
import msgspec

from precompact_console.escaping import escaped
from precompact_worker.broker import Broker, broker_of
from precompact_worker.ingest import dead_letters
from precompact_worker.ingest.schema import json_schema
from precompact_worker.settings import load_settings

_broker = click.option(
    "--url",
    "--broker-url",
    "broker",
    metavar="URL",
    callback=lambda _context, _option, url: broker_of(load_settings(broker_url=url)),
    help="The broker. Default: PRECOMPACT_BROKER_URL, or PRECOMPACT_URL.",
)
_ids = click.argument("ids", metavar="[ID]...", nargs=-1)


@click.group("events")
def command() -> None:
    """Events that runtimes publish over the broker."""


@command.command()
def schema() -> None:
    """Print the events' JSON Schema."""
    click.echo(json.dumps(json_schema(), indent=2))


@command.command()
@_broker
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object for each, with the event's text.")
def dead(broker: Broker, as_json: bool) -> None:
    """List the events that could not be stored, with the reasons."""
    letter = None
    for letter in dead_letters.dead_letters(broker):
        if as_json:
            body = letter.body.decode(errors="backslashreplace")
            click.echo(json.dumps({**msgspec.structs.asdict(letter), "body": body}))
        else:
            click.echo(escaped(f"{letter.id}  {letter.time}  {letter.reason}"))
    if letter is None and not as_json:
        click.echo("No dead letters.")


@command.command()
@_ids
@_broker
def resend(ids: tuple[str, ...], broker: Broker) -> None:
    """Publish dead letters again: those named, or all."""
    click.echo(f"Resent {dead_letters.remove(broker, ids, resend=True)} event(s).")


@command.command()
@_ids
@click.option("--all", "everything", is_flag=True, help="Discard every dead letter.")
@_broker
def discard(ids: tuple[str, ...], everything: bool, broker: Broker) -> None:
    """Erase dead letters for good."""
    if bool(ids) == everything:
        raise click.UsageError("Name the dead letters by id, or pass --all.")
    click.echo(f"Discarded {dead_letters.remove(broker, ids, resend=False)} event(s).")
