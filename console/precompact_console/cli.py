"""The `precompact` command. A subcommand's module loads only when it runs, so start-up stays quick."""

import importlib
from typing import Any

import click

from precompact_policies.errors import PrecompactError

_COMMANDS = {
    "demo": "Run a long multi-agent scenario, beside the same run summarized inline.",
    "replay": "Feed a recorded run through the real pipeline.",
    "eval": "Compare policies on continuation, constraints, tokens and repeated calls.",
    "worker": "Run a Celery worker.",
    "serve": "Serve the HTTP API and the inspector.",
    "inspect": "Show what each swap of a conversation kept and dropped.",
    "status": "Show workers, backlog and misconfiguration.",
    "events": "Print the broker's event schema, and list or resend dead letters.",
    "export": "Write conversations to a file.",
    "import": "Read conversations from an export.",
    "delete": "Erase a conversation.",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"precompact_console.commands.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except PrecompactError as error:
            raise click.ClickException(f"{type(error).__name__}: {error}") from None
        except BrokenPipeError:
            raise  # click ends quietly on this one.
        except OSError as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="precompact")
def main() -> None:
    """Keeps long-running LLM agents inside their context budget without making them wait."""
