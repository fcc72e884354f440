import json
from collections.abc import Iterator

import click
import msgspec

from precompact_console.commands import options
from precompact_console.commands.operating import existing_log
from precompact_console.escaping import escaped
from precompact_policies.errors import BrokerUnavailable
from precompact_store.urls import is_embedded, public_url
from precompact_worker.broker import broker_of
from precompact_worker.fleet import FleetStatus, fleet_status
from precompact_worker.settings import Settings, load_settings


class _Status(FleetStatus, frozen=True):
    store: str
    namespace: str
    stalled_writers: int
    queued_events: int | None  # None without a broker, as are the dead letters.
    dead_letters: int | None


@click.command("status")
@options.url
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(url: str | None, as_json: bool) -> None:
    """Show workers, backlog and misconfiguration. The exit code is 1 if there is a problem."""
    status = _status(load_settings(url=url))
    for line in [json.dumps(msgspec.to_builtins(status))] if as_json else map(escaped, _lines(status)):
        click.echo(line)
    if status.problems:
        raise SystemExit(1)


def _status(settings: Settings) -> _Status:
    with existing_log(settings) as log:
        fleet, stalled = fleet_status(log.backend), len(log.backend.stalls())
    problems, queued, dead = list(fleet.problems), None, None
    if not is_embedded(settings.broker_url or settings.url):
        try:
            depths = broker_of(settings).depths()
            queued, dead = depths["events"], depths["dead"]
        except BrokerUnavailable as error:
            problems.append(str(error))
    if (queued or stalled) and not fleet.workers:
        problems.append("Broker events wait to be stored, and no worker is running.")
    if dead:
        problems.append(f"{dead} broker event(s) could not be stored: see `precompact events dead`.")
    return _Status(
        **{**msgspec.structs.asdict(fleet), "problems": problems},
        store=public_url(settings.url),
        namespace=settings.namespace,
        stalled_writers=stalled,
        queued_events=queued,
        dead_letters=dead,
    )


def _lines(status: _Status) -> Iterator[str]:
    backlog = status.backlog
    yield f"Store    {status.store}, namespace {status.namespace}"
    yield f"Workers  {len(status.workers)}"
    for worker in status.workers:
        load = f"{worker.busy}/{worker.concurrency} busy"
        yield f"         {worker.host} pid {worker.pid}, {load}, {worker.summarizer}, v{worker.version}"
    yield f"Backlog  {backlog.waiting} waiting, {backlog.leased} being folded, lag {backlog.lag:.1f} s"
    yield "Swaps    " + ("none yet" if status.ready_rate is None else f"{status.ready_rate:.1%} ready")
    if status.queued_events is not None:
        stalled = f"{status.stalled_writers} stalled writer(s)"
        yield f"Events   {status.queued_events} queued, {status.dead_letters} dead, {stalled}"
    yield from [f"Problem  {problem}" for problem in status.problems] or ["No problems."]
