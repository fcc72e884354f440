"""Imports users' modules, so that the policies and summarizers that they register can be found."""

import functools
from importlib import import_module
from importlib.metadata import entry_points

from precompact_policies.errors import ConfigurationError
from precompact_worker.settings import Settings

ENTRY_POINT_GROUP = "precompact.plugins"


def load_plugins(settings: Settings) -> None:
    """Imports `settings.plugins` and the installed entry points. Python runs each module once."""
    named = filter(None, map(str.strip, settings.plugins.split(",")))
    for module in (*_installed(), *named):
        try:
            import_module(module)
        except Exception as error:
            cause = error if isinstance(error, ImportError) else type(error).__name__
            raise ConfigurationError(f"the plugin {module!r} cannot be imported: {cause}") from error


@functools.cache
def _installed() -> tuple[str, ...]:
    return tuple(entry.module for entry in entry_points(group=ENTRY_POINT_GROUP))
