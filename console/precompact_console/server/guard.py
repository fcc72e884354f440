"""What every request passes first: Host, Origin, token, type and size."""

import hmac

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from precompact_console.server.addresses import names_loopback
from precompact_console.server.answers import refusal
from precompact_worker.settings import Settings

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]
_PUBLIC = ("/", "/health", "/openapi.json")  # They hold no data, and nor does /static/.


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._token = app, settings.token
        self._most_mb, self._most_bytes = settings.max_body_mb, int(settings.max_body_mb * 2**20)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        headers = Headers(scope=scope)
        is_public = scope["path"] in _PUBLIC or scope["path"].startswith("/static/")
        if refused := self._foreign(headers) or (
            None if is_public else self._unfit(scope["method"], headers)
        ):
            return await refused(scope, receive, send_guarded)
        if is_public:  # None of them reads a body.
            return await self._app(scope, receive, send_guarded)
        parts, size = [], 0
        while True:  # A chunked body states no length, so it is counted as it comes.
            message = await receive()
            if message["type"] == "http.disconnect":
                return None
            parts.append(message.get("body", b""))
            size += len(parts[-1])
            if size > self._most_bytes:
                return await self._too_large()(scope, receive, send_guarded)
            if not message.get("more_body"):
                break
        unread = [{"type": "http.request", "body": b"".join(parts)}]
        parts.clear()

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, receive_again, send_guarded)

    def _foreign(self, headers: Headers) -> Response | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        # A page that rebinds its own name to this address does not have the token.
        if not self._token and not names_loopback(host):
            message = "without PRECOMPACT_TOKEN, the Host header must name loopback"
            return refusal(403, "Forbidden", message, "Host")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return refusal(403, "Forbidden", "pages of other origins may not call this server", "Origin")
        return None

    def _unfit(self, method: str, headers: Headers) -> Response | None:
        if not self._admits(headers.get("authorization", "")):
            response = refusal(401, "Unauthorized", "send the token as a bearer token", "Authorization")
            response.headers["WWW-Authenticate"] = "Bearer"
            return response
        if int(headers.get("content-length", 0)) > self._most_bytes:  # The HTTP parser has checked its form.
            return self._too_large()
        media_type = headers.get("content-type", "").partition(";")[0].strip().lower()
        if method == "POST" and media_type != "application/json":
            return refusal(415, "InvalidRequest", "the body must be application/json", "Content-Type")
        return None

    def _admits(self, authorization: str) -> bool:
        if not self._token:
            return True
        scheme, _, given = authorization.partition(" ")
        return (
            hmac.compare_digest(given.strip().encode(), self._token.encode()) and scheme.lower() == "bearer"
        )

    def _too_large(self) -> Response:
        message = f"the body is larger than the limit of {self._most_mb:g} MB (PRECOMPACT_MAX_BODY_MB)"
        return refusal(413, "LimitExceeded", message, "body")
