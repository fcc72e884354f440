"""The scripted summarizing model that every contender calls over loopback HTTP."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from precompact_policies.tokens import count
from tests.support.summary_server import honest, read_prompt

_PROSE = " ".join(
    f"In step {step} the agent read a file, changed it and ran the tests." for step in range(30)
)


class Summarizer(ThreadingHTTPServer):
    """Answers `delay` seconds after a request, on a clock that `skip` can put forward.

    Pauses between turns are skipped, and an agent's waits are not: it really sits through them.
    """

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.delay = 0.0
        self.requests: list[bytes] = []
        self._skipped = 0.0
        self._due: list[float] = []
        self._moved = threading.Condition()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def skip(self, seconds: float) -> bool:
        """True if that lets an answer go."""
        with self._moved:
            self._skipped += seconds
            self._moved.notify_all()
            return any(due <= self._now() for due in self._due)

    def think(self) -> None:
        with self._moved:
            self._due.append(due := self._now() + self.delay)
            while (left := due - self._now()) > 0:
                self._moved.wait(left)
            self._due.remove(due)

    def prompt_tokens(self) -> int:
        """Counted afterwards, so that counting delays no answer."""
        requests = list(map(json.loads, self.requests))
        schemas = (json.dumps(r["response_format"]) for r in requests if "response_format" in r)
        texts = (str(message.get("content") or "") for r in requests for message in r["messages"])
        return sum(map(count, schemas)) + sum(count(text) + 4 for text in texts)

    def handle_error(self, *_: Any) -> None:
        """A contender may end with a call in flight."""

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def _now(self) -> float:
        return time.monotonic() + self._skipped


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True  # Or each answer would take 40 ms.
    server: Summarizer

    def do_POST(self) -> None:
        self.server.requests.append(sent := self.rfile.read(int(self.headers["content-length"])))
        request = json.loads(sent)
        self.server.think()
        wants_claims = "response_format" in request
        content = json.dumps({"items": honest(*read_prompt(request))}) if wants_claims else _PROSE
        choice = {"index": 0, "message": {"role": "assistant", "content": content}, "finish_reason": "stop"}
        completion = {"id": "scripted", "object": "chat.completion", "created": 1, "model": request["model"]}
        body = json.dumps({**completion, "choices": [choice]}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        pass
