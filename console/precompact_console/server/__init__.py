"""The HTTP API and the inspector. Only this file imports without the `serve` extra."""

import importlib.util
import socket
from collections.abc import Callable

from precompact_console.server.addresses import is_loopback
from precompact_policies.errors import ConfigurationError
from precompact_worker.settings import Settings

DEFAULT_HOST, DEFAULT_PORT = "127.0.0.1", 8700
# Longer than clients and load balancers keep an idle connection, so that they close it first.
_KEEP_ALIVE_SECONDS = 75


def _announce(url: str) -> None:
    print(f"The inspector is at {url}/ and the API is described at {url}/openapi.json", flush=True)


def require_extra() -> None:
    if not all(map(importlib.util.find_spec, ("fastapi", "uvicorn"))):
        raise ConfigurationError("the server needs an extra: pip install 'precompact[serve]'")


def serve(
    settings: Settings,
    host: str = DEFAULT_HOST,
    port: int = DEFAULT_PORT,
    on_ready: Callable[[str], None] = _announce,
) -> None:
    """Serves until SIGINT or SIGTERM. Port 0 takes a free one; `on_ready` gets the server's URL."""
    require_extra()
    if not settings.token and not is_loopback(host):
        raise ConfigurationError(f"set PRECOMPACT_TOKEN to serve on {host!r}, which other machines can reach")
    if settings.token and not all("!" <= character <= "~" for character in settings.token):
        raise ConfigurationError("PRECOMPACT_TOKEN must be printable ASCII without spaces, to fit a header")
    import uvicorn

    from precompact_console.server.app import create_app

    with _listen(host, port) as listener:
        config = uvicorn.Config(
            create_app(settings),
            log_level="warning",
            access_log=False,
            server_header=False,
            proxy_headers=False,
            ws="none",
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=5,
        )
        shown = {"0.0.0.0": "localhost", "::": "localhost"}.get(host, f"[{host}]" if ":" in host else host)
        on_ready(f"http://{shown}:{listener.getsockname()[1]}")
        try:
            uvicorn.Server(config).run([listener])
        except KeyboardInterrupt:  # uvicorn raises it again once it has shut down.
            return


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except (OSError, TypeError) as error:
        raise ConfigurationError(f"cannot listen on {host}, port {port}: {error}") from None
    # Connections inherit it. Without it, a small answer waits 40 ms for the client's acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
