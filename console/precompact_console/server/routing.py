"""Registers operations, and describes their replies in the OpenAPI document."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

import msgspec
from fastapi import APIRouter, Depends, Request
from starlette.responses import Response

from precompact_console.server.replica import Replica
from precompact_console.server.replies import Failure

F = TypeVar("F", bound=Callable[..., Response])
_SCHEMA = "#/components/schemas/{name}"


async def _replica(request: Request) -> Replica:
    replica: Replica = request.app.state.replica
    return replica


Here = Annotated[Replica, Depends(_replica)]


@dataclass(frozen=True, slots=True)
class Operations:
    """Each is a POST with a JSON body, as a path or a query cannot carry every id."""

    router: APIRouter
    schemas: dict[str, Any]

    def __call__(self, reply: type, *, buffers: bool = False) -> Callable[[F], F]:
        (success, failure), schemas = msgspec.json.schema_components([reply, Failure], ref_template=_SCHEMA)
        self.schemas.update(schemas)
        responses: dict[int | str, dict[str, Any]] = {
            200: _described("Done.", success),
            "4XX": _described("Refused.", failure),
            503: _described("The store is out of reach.", failure),
        }
        if buffers:
            responses[202] = _described("Only in this replica's outage buffer, not yet stored.", success)

        def register(function: F) -> F:
            name = function.__name__
            path = f"/{name.replace('_', '-')}"
            self.router.post(path, operation_id=name, responses=responses)(function)
            return function

        return register


def _described(description: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"schema": schema}}}
