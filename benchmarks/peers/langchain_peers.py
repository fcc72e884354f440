"""The peers that work on LangChain's messages. Only the hook is timed, not the graph or its checkpoints."""

import time
import uuid
from typing import Any

from langchain.agents.middleware import (
    ClearToolUsesEdit,
    ContextEditingMiddleware,
    ModelRequest,
    SummarizationMiddleware,
)
from langchain_core.messages import AIMessage, BaseMessage, convert_to_messages, trim_messages
from langchain_core.messages.utils import count_tokens_approximately
from langchain_openai import ChatOpenAI

from benchmarks.peers.child import Message, Outcome


class _Peer:
    def __init__(self, tiktoken: bool = False, **options: Any) -> None:
        self.model, self.options = ChatOpenAI(model="gpt-4o"), options
        self.counter = self.model.get_num_tokens_from_messages if tiktoken else count_tokens_approximately

    def open(self, trigger: int, limit: int) -> None:
        self.trigger, self.limit = trigger, limit
        self.state: list[BaseMessage] = []
        self._sizes: dict[Any, int] = {}
        self._tokens = 0

    def hook(self) -> tuple[list[BaseMessage], bool]:
        """The context, and whether a summary was written for it."""
        raise NotImplementedError

    def turn(self, messages: list[Message], sizes: list[int]) -> Outcome:
        for message, size in zip(convert_to_messages(messages), sizes, strict=True):
            message.id = uuid.uuid4().hex
            if isinstance(message, AIMessage):  # As a provider reports it. The length estimate scales by it.
                usage = {"input_tokens": self._tokens, "output_tokens": size}
                message.usage_metadata = {**usage, "total_tokens": self._tokens + size}
                message.response_metadata["model_provider"] = "openai"
            if message.type != "system":  # An agent keeps its prompt out of the state.
                self.state.append(message)
                self._sizes[message.id, len(message.content)] = size
                self._tokens += size
        began = time.perf_counter()
        context, summarized = self.hook()
        seconds = time.perf_counter() - began
        self._tokens = sum(map(self._size, context))
        return seconds, self._tokens, "inline" if summarized else ""

    def settle(self) -> None:
        pass

    def _size(self, message: BaseMessage) -> int:
        key = (message.id, len(message.content))
        if key not in self._sizes:
            self._sizes[key] = self.model.get_num_tokens_from_messages([message])
        return self._sizes[key]


class Summarization(_Peer):
    def open(self, trigger: int, limit: int) -> None:
        super().open(trigger, limit)
        self._middleware = SummarizationMiddleware(
            self.model, trigger=("tokens", trigger), token_counter=self.counter, **self.options
        )

    def hook(self) -> tuple[list[BaseMessage], bool]:
        if update := self._middleware.before_model({"messages": self.state}, None):
            self.state = update["messages"][1:]  # The first says to remove all the others.
        return self.state, bool(update)


class Trim(_Peer):
    def hook(self) -> tuple[list[BaseMessage], bool]:
        # Keeping the trimmed list is the quicker of the two documented ways.
        self.state = trimmed(self.state, self.trigger, self.counter)
        return self.state, False


def trimmed(messages: list[BaseMessage], max_tokens: int, counter: Any) -> list[BaseMessage]:
    """It may start on a reply too. Starting only on the user would empty a long run of tool calls."""
    return trim_messages(
        messages, max_tokens=max_tokens, token_counter=counter, strategy="last", start_on=("human", "ai")
    )


class ClearToolUses(_Peer):
    def open(self, trigger: int, limit: int) -> None:
        super().open(trigger, limit)
        self._middleware = ContextEditingMiddleware(edits=[ClearToolUsesEdit(trigger=trigger, keep=3)])
        self._request = ModelRequest(model=self.model, messages=self.state)

    def hook(self) -> tuple[list[BaseMessage], bool]:
        return self._middleware.wrap_model_call(self._request, lambda request: request.messages), False


class Langmem(_Peer):
    def open(self, trigger: int, limit: int) -> None:
        from langmem.short_term import summarize_messages

        super().open(trigger, limit)
        self._summarize, self._summary = summarize_messages, None

    def hook(self) -> tuple[list[BaseMessage], bool]:
        result = self._summarize(
            self.state,
            running_summary=self._summary,
            model=self.model,
            max_tokens=self.limit,
            max_tokens_before_summary=self.trigger,
            max_summary_tokens=512,
            token_counter=self.counter,
        )
        summarized, self._summary = result.running_summary is not self._summary, result.running_summary
        if summarized:  # So that it never has to scan the messages that it has summarized.
            self.state = result.messages[1:]
        return result.messages, summarized
