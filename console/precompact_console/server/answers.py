"""JSON responses, and errors as responses."""

import json
from typing import Any

import msgspec
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from precompact_console.server.replies import Failure, Problem
from precompact_policies import errors
from precompact_store.sides import SwapUndone

_LONGEST_FIELD = 200


class Conflict(errors.PrecompactError):
    """The id for a new conversation is in use."""


_STATUSES: dict[type[Exception], int] = {
    errors.LimitExceeded: 413,
    errors.ConfigurationError: 422,
    errors.MalformedMessage: 422,
    errors.BudgetExceeded: 409,
    Conflict: 409,
    SwapUndone: 410,
    errors.NotFound: 404,
    errors.StoreError: 503,
}


def answer(value: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    try:
        body = msgspec.json.encode(value)
    except UnicodeEncodeError:  # The slower standard encoder alone writes lone surrogates.
        body = json.dumps(msgspec.to_builtins(value), separators=(",", ":")).encode()
    return Response(body, status, headers, "application/json")


def refusal(status: int, kind: str, message: str, field: str | None = None) -> Response:
    return answer(Failure(Problem(kind, message, field)), status)


def failure(error: Exception, appended: Any = None) -> Response:
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)
    problem = Problem(
        type(error).__name__,
        str(error),
        field=getattr(error, "field", None),
        over_by=getattr(error, "over_by", None),
    )
    return answer(Failure(problem, appended), status, {"Retry-After": "1"} if status == 503 else None)


async def on_error(_: Any, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        return _invalid(error.errors()[0])
    if not isinstance(error, HTTPException):
        return failure(error)
    if error.status_code == 400:  # FastAPI could not parse the body.
        deep = isinstance(error.__cause__, RecursionError)
        message = "the body is nested too deeply" if deep else "the body is not JSON in UTF-8"
        return refusal(400, "InvalidRequest", message, "body")
    response = refusal(error.status_code, error.detail.title().replace(" ", ""), error.detail.lower())
    response.headers.update(error.headers or {})
    return response


def _invalid(cause: dict[str, Any]) -> Response:
    """Names the field, and leaves out the value, which may be message text."""
    if cause["type"] == "json_invalid":
        message = f"the body is not JSON: {cause['ctx']['error']} at character {cause['loc'][-1]}"
        return refusal(400, "InvalidRequest", message, "body")
    field = ".".join(map(str, cause["loc"][1:] or cause["loc"]))[:_LONGEST_FIELD]
    return refusal(422, "InvalidRequest", f"{field}: {cause['msg'].removeprefix('Value error, ')}", field)
