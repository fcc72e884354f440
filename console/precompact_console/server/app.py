"""Puts the application together."""

from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.exceptions import HTTPException
from starlette.responses import Response

from precompact_console.server import api, inspector
from precompact_console.server.answers import answer, on_error
from precompact_console.server.guard import Guard
from precompact_console.server.replica import Replica
from precompact_policies.errors import PrecompactError
from precompact_worker.metrics import exposition

_STATIC = Path(__file__).with_name("static")
_MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def create_app(replica: Replica) -> FastAPI:
    settings = replica.settings
    files = {path.name: path for path in _STATIC.iterdir() if path.suffix in _MEDIA_TYPES}

    app = FastAPI(
        title="precompact",
        summary="Keeps long-running LLM agents inside their context budget without making them wait.",
        version=version("precompact"),
        docs_url=None,  # Both documentation pages load scripts from elsewhere.
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.replica = replica
    app.include_router(api.operation.router)
    app.include_router(inspector.router)
    app.add_middleware(Guard, settings=settings)
    for kind in (PrecompactError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, on_error)

    @app.get("/static/{name}", include_in_schema=False)
    def static(name: str) -> Response:
        if name not in files:
            raise HTTPException(404)
        return Response(files[name].read_bytes(), media_type=_MEDIA_TYPES[files[name].suffix])

    @app.get("/", include_in_schema=False)
    def index() -> Response:
        return static("index.html")

    @app.get("/health", include_in_schema=False)
    async def health() -> Response:
        """Good also while the store is down: a restart then would lose the outage buffer."""
        return answer({"status": "ok"})

    @app.get("/metrics", include_in_schema=False)
    def metrics() -> Response:
        return Response(exposition(replica.log.backend), media_type=CONTENT_TYPE_LATEST)

    document = app.openapi()  # FastAPI keeps it, and serves this one.
    document["components"]["schemas"].update(api.operation.schemas)
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"token": []}] if settings.token else []
    return app
