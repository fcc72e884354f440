"""The HTTP API and the inspector. Only this file imports without the `serve` extra."""

import contextlib
import gc
import importlib.util
import signal
import socket

from precompact_console.server.addresses import is_loopback
from precompact_policies.errors import ConfigurationError
from precompact_worker.settings import Settings

DEFAULT_HOST, DEFAULT_PORT = "127.0.0.1", 8700
# Longer than clients and load balancers keep an idle connection, so that they close it first.
_KEEP_ALIVE_SECONDS = 75


def require_extra() -> None:
    if not all(map(importlib.util.find_spec, ("fastapi", "uvicorn"))):
        raise ConfigurationError(
            "the server needs FastAPI: install precompact with its extra, precompact[serve]"
        )


def serve(settings: Settings, host: str = DEFAULT_HOST, port: int = DEFAULT_PORT) -> None:
    """Serves on the main thread until SIGINT or SIGTERM. Port 0 takes a free one."""
    require_extra()
    if not settings.token and not is_loopback(host):
        raise ConfigurationError(f"set PRECOMPACT_TOKEN to serve on {host!r}, which other machines can reach")
    if settings.token and not all("!" <= character <= "~" for character in settings.token):
        raise ConfigurationError("PRECOMPACT_TOKEN must be printable ASCII without spaces, to fit a header")
    import uvicorn

    from precompact_console.server.app import create_app
    from precompact_console.server.replica import Replica

    with _listen(host, port) as listener, contextlib.closing(Replica(settings)) as replica:
        config = uvicorn.Config(
            create_app(replica),
            lifespan="off",
            log_level="warning",
            access_log=False,
            server_header=False,
            proxy_headers=False,
            ws="none",
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=5,
        )
        gc.freeze()  # Or each full collection walks all the imported code, in the middle of a request.
        shown = {"0.0.0.0": "localhost", "::": "localhost"}.get(host, f"[{host}]" if ":" in host else host)
        url = f"http://{shown}:{listener.getsockname()[1]}"
        print(f"The inspector is at {url}/ and the API is described at {url}/openapi.json", flush=True)
        # uvicorn raises the signal again once it has shut down, and buffers must be delivered after that.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with contextlib.suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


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
