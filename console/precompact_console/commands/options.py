"""Options that several commands share."""

import click

url = click.option(
    "--url", metavar="URL", help="The store, such as redis://localhost:6379. Default: PRECOMPACT_URL."
)
