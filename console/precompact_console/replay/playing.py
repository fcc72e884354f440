"""Plays a recording into a conversation, one model call at a time."""

import secrets
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass

from precompact import Budget, Context, Conversation, Precompact
from precompact_console.replay.recording import Recording
from precompact_worker.handoffs import MIN_BRIEF_TOKENS

_BRIEF_TOKENS = 3_000


@dataclass(frozen=True, slots=True)
class ModelCall:
    index: int  # Of the message that it produced.
    context: Context
    uncompacted: int  # The prompt's tokens if nothing were ever taken out.
    receiver: Conversation | None = None  # Where the call was made by an agent that had been handed to.
    receiver_context: Context | None = None


def open_conversation(client: Precompact, recording: Recording, budget: Budget, policy: str) -> Conversation:
    return client.conversation(
        f"replay-{secrets.token_hex(6)}",
        budget=budget,
        policy=policy,
        format=recording.format,
        tools=recording.tools,
        system=recording.system,
    )


class Player:
    """The recording is one transcript that all its agents read, so every message goes to `chat`.

    A recorded handoff also opens the receiver's own conversation, which takes the receiver's turns.
    """

    def __init__(self, chat: Conversation, recording: Recording, budget: Budget) -> None:
        self._chat, self._recording = chat, recording
        self._brief_tokens = max(MIN_BRIEF_TOKENS, min(_BRIEF_TOKENS, budget.limit // 2))
        self.receivers: list[Conversation] = []

    def play(self, between_turns: Callable[[], None], swap_at: Container[int] = ()) -> Iterator[ModelCall]:
        """Forces a swap before each call whose index is in `swap_at`."""
        chat, recording = self._chat, self._recording
        calls, tokens = set(recording.calls()), recording.preamble_tokens()
        speaker: Conversation | None = None
        for index, (message, reading) in enumerate(zip(recording.messages, recording.readings, strict=True)):
            receiver = self.receivers[-1] if self.receivers else None
            if index in calls:
                speaker = receiver if receiver and reading.name in ("", receiver.agent) else None
                between_turns()
                context = chat.swap() if index in swap_at else chat.context()
                yield ModelCall(index, context, tokens, speaker, speaker.context() if speaker else None)
            chat.append(message)
            # Results go to whoever made the call; the user speaks to whoever has the task.
            if listener := (receiver if reading.role == "user" else speaker):
                listener.append(message)
            tokens += reading.tokens()
            if to := recording.handoffs.get(index):
                note = reading.text.strip()
                self.receivers.append(chat.handoff(to, max_tokens=self._brief_tokens, note=note))
