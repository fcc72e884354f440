"""A scripted model on loopback, behind the three providers' APIs, that rejects what they would.

    with ProviderServer(limit=7_000, scale=1.4) as server:
        OpenAI(base_url=server.openai_url, api_key="test")     # or os.environ.update(server.environment)
        Anthropic(base_url=server.url, api_key="test")
        ...                                                    # a loop over the tools of examples/helpdesk.py
        assert server.rejections == [] and server.recalled == helpdesk.APPROVAL_ID

The model reads two tickets a turn. Five turns before the last it calls `refund` with the approval id,
which only a result of turn 3 holds and which it must find in that request. The last turn has no call.
For another plot, pass `script(turn, request_text) -> (text, [(tool, arguments), ...])`.
"""

import functools
import hashlib
import json
import math
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from precompact_policies.tokens import count
from tests.support.provider_replies import SHAPES, Reply
from tests.support.provider_rules import cache_markers, violations

PATHS = {
    "/v1/chat/completions": "openai-chat",
    "/v1/responses": "openai-responses",
    "/v1/messages": "anthropic",
}
UNBILLED = {"type", "role", "id", "call_id", "tool_call_id", "tool_use_id", "status", "cache_control"}
SEALED = {"signature", "encrypted_content"}
SIGNED_FIELDS = ("type", "text", "thinking", "signature", "id", "name", "input", "tool_use_id")

counted = functools.lru_cache(4096)(count)


def texts(value):
    """What the model can read in a part of a request."""
    if isinstance(value, dict):
        for key, field in value.items():
            if key == "input" and isinstance(field, dict):
                yield json.dumps(field, separators=(",", ":"))
            elif key not in UNBILLED and key not in SEALED:
                yield from texts(field)
    elif isinstance(value, list):
        for item in value:
            yield from texts(item)
    elif isinstance(value, str):
        yield value


def as_blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def signed_blocks(messages):
    """Each block with a hash of all before it. How a client spells the same content makes no difference."""
    before = hashlib.sha256()
    for message in messages:
        for block in as_blocks(message.get("content")):
            yield block, before.hexdigest()
            essence = [message["role"], *map(block.get, SIGNED_FIELDS), *texts(block.get("content"))]
            before.update(json.dumps(essence, sort_keys=True).encode())
    yield {}, before.hexdigest()


def seal(thought, before=""):
    return hashlib.sha512(f"{before}{thought}".encode()).hexdigest()


class ProviderServer:
    """`limit` is the most prompt tokens that it takes, each of tiktoken's counting `scale` times."""

    def __init__(self, limit=7_000, scale=1.0, turns=100, script=None):
        self.limit, self.scale, self.turns = limit, scale, turns
        self.script = script or self._helpdesk
        self.requests = []  # The accepted bodies; their number is the turn.
        self.prompt_tokens = []
        self.rejections = []
        self.recalled = None  # What the model passed to `refund`.
        self._reasoned = set()
        self._lock = threading.Lock()

    def __enter__(self):
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._http.provider = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        self.openai_url = f"{self.url}/v1"
        self.environment = {
            "OPENAI_BASE_URL": self.openai_url,
            "OPENAI_API_KEY": "test",
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": "test",
        }
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def answer(self, format_name, request):
        """The status and the body."""
        messages = request.get("input" if format_name == "openai-responses" else "messages") or []
        if isinstance(messages, str):
            messages = [{"role": "user", "content": messages}]
        visible = list(texts([request.get("system"), request.get("instructions"), messages]))
        tools = json.dumps(request["tools"], separators=(",", ":")) if request.get("tools") else ""
        tokens = math.ceil(self.scale * (sum(map(counted, [*visible, tools])) + 3 * len(messages) + 3))
        with self._lock:
            if faults := self._faults(format_name, request, messages):
                return self._reject(format_name, "; ".join(faults), None)
            if tokens > self.limit:
                return self._reject(
                    format_name, too_long(format_name, tokens, self.limit), "context_length_exceeded"
                )
            self.requests.append(request)
            self.prompt_tokens.append(tokens)
            turn = len(self.requests)
            text, calls = self.script(turn, "\n".join(visible))
            thought = f"This is step {turn}. I should see what the queue holds before I settle anything."
            before = list(signed_blocks(messages))[-1][1] if format_name == "anthropic" else ""
            reply = Reply(turn, request.get("model"), thought, seal(thought, before), text, calls, tokens)
            body = SHAPES[format_name][0](reply)
            self._reasoned.update(item["id"] for item in body.get("output", [])[1:])
            return 200, body

    def _helpdesk(self, turn, request_text):
        if turn >= self.turns:
            return "The queue is done.", []
        if turn == self.turns - 5:
            found = re.search(r"APR-\d+", request_text)
            self.recalled = found[0] if found else "not found"
            return "Now the refund.", [("refund", {"approval_id": self.recalled})]
        return "On to the next two.", [("read_ticket", {"number": 2 * turn - back}) for back in (1, 0)]

    def _faults(self, format_name, request, messages):
        if format_name == "openai-chat":
            return violations(format_name, messages)
        if format_name == "openai-responses":
            remembered = bool(request.get("previous_response_id"))
            faults = violations(format_name, messages, remembered=remembered, reasoned=self._reasoned)
            for item in messages:
                if item.get("type") == "reasoning" and request.get("store") is False:
                    faults += [] if item.get("encrypted_content") else [f"Item {item.get('id')} not found"]
            return faults
        faults = violations(format_name, messages)
        if cache_markers([request.get("tools"), request.get("system"), messages]) > 4:
            faults.append("A maximum of 4 blocks with cache_control may be provided")
        for block, before in signed_blocks(messages):
            if block.get("type") == "thinking" and block.get("signature") != seal(
                block.get("thinking"), before
            ):
                faults.append("Invalid `signature` in `thinking` block: the messages before it have changed")
        return faults

    def _reject(self, format_name, reason, code):
        self.rejections.append(f"turn {len(self.requests) + 1}: {reason}")
        error = {"type": "invalid_request_error", "message": reason}
        if format_name == "anthropic":
            return 400, {"type": "error", "error": error}
        return 400, {"error": {**error, "param": None, "code": code}}


def too_long(format_name, tokens, limit):
    if format_name == "anthropic":
        return f"prompt is too long: {tokens} tokens > {limit} maximum"
    if format_name == "openai-responses":
        return "Your input exceeds the context window of this model."
    return (
        f"This model's maximum context length is {limit} tokens. Your messages resulted in {tokens} tokens."
    )


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        format_name = PATHS.get(self.path.partition("?")[0])
        if format_name is None:
            self._send(404, "application/json", '{"error": {"message": "no such path"}}')
            return
        request = json.loads(raw)
        status, body = self.server.provider.answer(format_name, request)
        if status == 200 and request.get("stream"):
            self._send(status, "text/event-stream", "".join(map(as_event, SHAPES[format_name][1](body))))
        else:
            self._send(status, "application/json", json.dumps(body))

    def _send(self, status, content_type, text):
        payload = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *_):
        pass


def as_event(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"
