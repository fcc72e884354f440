"""Agents that check every context, and remember what they have published."""

import random

from precompact import Budget
from tests.support.dialogue import CHAT, REQUEST, SYSTEM, prose, text_of
from tests.support.provider_rules import violations
from tests.support.summary_server import INVENTED

BUDGET = Budget(8_000, reply=0)
PIN = "Do not refund over $50"


class Agent:
    """Even ones append. Odd ones own their list, and now and then rewind it."""

    def __init__(self, pc, number, seed):
        self.id, self._owns_list = f"chaos-{number}", number % 2
        self._chance = random.Random(f"{seed}:{number}")
        self._chat = pc.conversation(self.id, budget=BUDGET)
        self._chat.append(SYSTEM, REQUEST)
        self._chat.pin(PIN)
        self._turns, self._previous = [], None
        self.removed, self.steps, self.swaps, self.provisional = [], 0, [], 0

    @property
    def messages(self):
        return [SYSTEM, REQUEST, *(message for _, turn in self._turns for message in turn)]

    def step(self):
        """Takes a turn, and gives what was wrong with its context."""
        self.steps += 1
        marker, roll = f"STEP-{self.steps}-X", self._chance.random()
        ids = [f"call_{self.steps}_{part}" for part in range(self._chance.choice([1, 1, 2]))]
        turn = CHAT.calls(ids, marker) + CHAT.results(ids, prose(self._chance.randrange(100, 400), roll))
        if self._owns_list and roll < 0.06:
            depth = self._chance.randrange(1, 10)
            self.removed += [marker for marker, _ in self._turns[-depth:]]
            del self._turns[-depth:]
        elif roll > 0.98:
            self._chat.phase(marker.lower())
        self._turns.append((marker, turn))
        if self._owns_list:
            context = self._chat.compact(self.messages)
        else:
            self._chat.append(turn)
            context = self._chat.context()
        problems = self._problems(context, turn)
        self._previous = context
        self.swaps += [context.swap.source] if context.swap else []
        self.provisional += context.provisional
        return [f"{self.id}: {problem}" for problem in problems]

    def _problems(self, context, turn):
        text, previous = text_of(context), self._previous
        yield from violations("openai-chat", context.messages)
        if context.tokens > BUDGET.limit:
            yield "a context was over budget"
        if PIN not in text or REQUEST not in context.messages or turn[0] not in context.messages:
            yield "a context lacked the pin, the first request or the newest turn"
        if any(word in text for word in (*self.removed, *INVENTED)):
            yield "a context held removed or invented text"
        if (
            previous
            and not context.changes
            and context.messages[: len(previous.messages)] != previous.messages
        ):
            yield "a context broke the prefix without saying so"
