"""Posts to an OpenAI-compatible server, under a deadline that covers the whole exchange.

The SDK's timeout is per read, so a server that drips bytes never meets it. A coroutine can be
cancelled at any point, so requests run on one event loop per process while their threads wait.
"""

import asyncio
import contextvars
import logging
import math
import os
import threading
import time
from email.utils import parsedate_to_datetime

import httpx2
import openai

from precompact_policies.errors import ConfigurationError
from precompact_worker.summarizers.base import CallFailed

_THREAD_NAME = "precompact-summarizer"
_KINDS = {401: "auth", 402: "quota", 403: "auth", 404: "not_found", 408: "server", 413: "too_long"}
_TOO_LONG = ("context length", "context_length", "context size", "context window", "too long")

# The HTTP client logs each request at INFO. Ours are not the host's, and the URL may hold a password.
logging.getLogger("httpx2").addFilter(lambda record: record.threadName != _THREAD_NAME)


class _Loop:
    def __init__(self) -> None:
        self.events = asyncio.new_event_loop()
        # A pool scans all of its connections at each request, so each client here has only one.
        self.idle: dict[tuple[str | None, str], list[openai.AsyncOpenAI]] = {}
        self.tls = httpx2.create_ssl_context()
        threading.Thread(target=self.events.run_forever, name=_THREAD_NAME, daemon=True).start()


# By process. A child keeps its parent's entry untouched, since closing it would disturb the parent.
_loops: dict[int, _Loop] = {}
_starting: dict[int, threading.Lock] = {}


def _loop() -> _Loop:
    process = os.getpid()
    with _starting.setdefault(process, threading.Lock()):
        if process not in _loops:
            _loops[process] = _Loop()
        return _loops[process]


class Endpoint:
    """The server that `OPENAI_BASE_URL` and `OPENAI_API_KEY` name."""

    def __init__(self) -> None:
        url = os.environ.get("OPENAI_BASE_URL", "").strip() or None
        key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not url and not key:
            raise ConfigurationError(
                "the model summarizer needs OPENAI_API_KEY, or OPENAI_BASE_URL for a server without keys"
            )
        if url and not _is_web_address(url):
            raise ConfigurationError("OPENAI_BASE_URL must be an http:// or https:// URL")
        if not (key.isascii() and key.isprintable()):
            raise ConfigurationError("OPENAI_API_KEY holds characters that no key has")
        self._address = (url, key or "none")

    def post(self, body: bytes, deadline: float) -> bytes:
        """The body of a successful answer. `deadline` is on the monotonic clock."""
        loop = _loop()
        exchange = self._exchange(loop, body, deadline)
        # An empty context keeps the call out of whatever trace the calling thread is in.
        outcome = contextvars.Context().run(asyncio.run_coroutine_threadsafe, exchange, loop.events).result()
        if isinstance(outcome, CallFailed):
            raise outcome
        return outcome

    async def _exchange(self, loop: _Loop, body: bytes, deadline: float) -> bytes | CallFailed:
        """Returns a failure, since a raised one would chain the SDK's error, which quotes the server."""
        idle = loop.idle.setdefault(self._address, [])
        try:
            client = idle.pop() if idle else self._client(loop)
            try:
                async with asyncio.timeout(deadline - time.monotonic()):
                    response = await client.post("/chat/completions", cast_to=httpx2.Response, content=body)
            finally:
                idle.append(client)
        except TimeoutError:
            return CallFailed("the model did not answer in time", "timeout")
        except openai.APIStatusError as error:
            return _refused(error.response)
        except Exception as error:
            return CallFailed(f"the model's server cannot be reached ({type(error).__name__})", "connection")
        return response.content

    def _client(self, loop: _Loop) -> openai.AsyncOpenAI:
        url, key = self._address
        return openai.AsyncOpenAI(
            base_url=url or "https://api.openai.com/v1",
            api_key=key,
            max_retries=0,
            timeout=httpx2.Timeout(None, connect=10),
            default_headers={"Content-Type": "application/json"},
            http_client=httpx2.AsyncClient(verify=loop.tls),
        )


def _is_web_address(url: str) -> bool:
    try:
        parsed = httpx2.URL(url)
    except httpx2.InvalidURL:
        return False
    return parsed.scheme in ("http", "https") and bool(parsed.host)


def _refused(response: httpx2.Response) -> CallFailed:
    status, said = response.status_code, response.text[:2_000].lower()
    if "insufficient_quota" in said:
        kind = "quota"
    elif status == 429:
        kind = "rate_limit"
    elif status in (400, 422, 500) and any(phrase in said for phrase in _TOO_LONG):
        kind = "too_long"
    elif status == 400 and "content_filter" in said:
        kind = "refusal"
    else:
        kind = _KINDS.get(status, "server" if status >= 500 else "rejected")
    wait = _seconds(response.headers.get("retry-after", ""))
    return CallFailed(f"the model's server answered HTTP {status} ({kind})", kind, retry_after=wait)


def _seconds(retry_after: str) -> float | None:
    try:
        seconds = float(retry_after)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(retry_after).timestamp() - time.time()
        except ValueError:
            return None
    return seconds if 0 < seconds < math.inf else None
