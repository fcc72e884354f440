"""The summarizer that asks an OpenAI-compatible server."""

import json
import random
import time

from precompact_policies.errors import ConfigurationError
from precompact_policies.notes import Claim
from precompact_worker.settings import Settings
from precompact_worker.summarizers.answer import MAX_REPLY_TOKENS, read_answer, response_format
from precompact_worker.summarizers.base import CallFailed, Draft, SummaryRequest
from precompact_worker.summarizers.batching import batches, sections
from precompact_worker.summarizers.endpoint import Endpoint
from precompact_worker.summarizers.gate import Gate
from precompact_worker.summarizers.prompt import Prompt, write_prompt

MIN_SPAN = 3_200
ATTEMPTS = 3
_FIRST_BACKOFF = 0.5
_TRANSIENT = frozenset({"connection", "server", "rate_limit"})
_SMALLEST_WINDOW = 2_048


class ModelSummarizer:
    """Each request to the server, retries included, passes the gate on its own."""

    def __init__(self, settings: Settings, gate: Gate) -> None:
        if not settings.model:
            raise ConfigurationError("the model summarizer needs PRECOMPACT_MODEL")
        self._endpoint = Endpoint()
        self._gate = gate
        self._timeout = settings.summarizer_timeout
        self._window = settings.summarizer_window
        self._model = settings.model

    @property
    def max_span(self) -> int:
        """A quarter of the window is for the reply, and a quarter for overhead and other tokenizers."""
        return self._window // 2

    @property
    def min_span(self) -> int:
        return min(MIN_SPAN, self.max_span)

    def summarize(self, request: SummaryRequest) -> Draft:
        claims: list[Claim] = []
        read = written = 0
        window = self._window
        waiting = batches(list(sections(request.entries, _room(window))), _room(window))
        while waiting:
            batch = waiting.pop(0)
            try:
                prompt = write_prompt(batch, request.notes, request.goal)
                draft = self._ask(prompt, min(window // 4, MAX_REPLY_TOKENS))
            except CallFailed as failure:
                if failure.kind != "too_long" or window <= _SMALLEST_WINDOW:
                    failure.input_tokens += read
                    failure.output_tokens += written
                    raise
                window //= 2  # The server's is smaller than we were told.
                waiting = batches([section for run in (batch, *waiting) for section in run], _room(window))
                continue
            self._window = min(self._window, window)
            claims += draft.claims
            read += draft.input_tokens
            written += draft.output_tokens
        return Draft(claims, read, written)

    def _ask(self, prompt: Prompt, reply_tokens: int) -> Draft:
        deadline = time.monotonic() + self._timeout
        request = {  # No temperature or stop: reasoning models reject them.
            "model": self._model,
            "messages": prompt.messages,
            "response_format": response_format(reply_tokens),
            "max_completion_tokens": reply_tokens,
            "store": False,
        }
        # Not msgspec, whose output keeps several times its size, in each of hundreds of waiting jobs.
        body = json.dumps(request, ensure_ascii=False).encode()

        def attempt() -> Draft:
            return read_answer(self._endpoint.post(body, deadline), prompt.shown)

        for retry in range(ATTEMPTS - 1):
            try:
                return self._gate.call(attempt, deadline)
            except CallFailed as failure:
                pause = _FIRST_BACKOFF * 2**retry * random.uniform(0.5, 1)
                if failure.kind not in _TRANSIENT or time.monotonic() + pause >= deadline:
                    raise
            time.sleep(pause)
        return self._gate.call(attempt, deadline)


def _room(window: int) -> int:
    """`max_span` and its headers, so that a full span is still one call."""
    return window * 11 // 20
