"""Messages in each wire format, and seeded runs made of them."""

import json
import random

WORDS = [
    "order",
    "refund",
    "shipped",
    "pending",
    "invoice",
    "cache",
    "retry",
    "queue",
    "timeout",
    "schema",
    "ledger",
    "注文",
    "erreur",
    "naïve",
]


def prose(words, seed=0):
    chance = random.Random(seed)
    lines = (
        " ".join(chance.choices(WORDS, k=min(9, words - at))) + f" R-{chance.randrange(10**5)}."
        for at in range(0, words, 9)
    )
    return "\n".join(lines)


class Chat:
    name = "openai-chat"

    def user(self, text):
        return [{"role": "user", "content": text}]

    def reply(self, text):
        return [{"role": "assistant", "content": text}]

    def calls(self, ids, text=""):
        function = {"name": "lookup", "arguments": json.dumps({"query": text})}
        calls = [{"id": id_, "type": "function", "function": dict(function)} for id_ in ids]
        return [{"role": "assistant", "content": None, "tool_calls": calls}]

    def results(self, ids, text):
        return [{"role": "tool", "tool_call_id": id_, "content": text} for id_ in ids]


class Responses(Chat):
    name = "openai-responses"

    def calls(self, ids, text=""):
        reasoning = {"type": "reasoning", "id": f"rs_{ids[0]}", "summary": [], "encrypted_content": "gAAA"}
        call = {"type": "function_call", "name": "lookup", "arguments": json.dumps({"query": text})}
        return [reasoning, *({**call, "id": f"fc_{id_}", "call_id": id_} for id_ in ids)]

    def results(self, ids, text):
        return [{"type": "function_call_output", "call_id": id_, "output": text} for id_ in ids]


class Anthropic(Chat):
    name = "anthropic"

    def calls(self, ids, text=""):
        thinking = {"type": "thinking", "thinking": "Look it up.", "signature": f"signed-{ids[0]}"}
        uses = [{"type": "tool_use", "id": id_, "name": "lookup", "input": {"query": text}} for id_ in ids]
        return [{"role": "assistant", "content": [thinking, *uses]}]

    def results(self, ids, text):
        blocks = [{"type": "tool_result", "tool_use_id": id_, "content": text} for id_ in ids]
        return [{"role": "user", "content": blocks}]


DIALECTS = {dialect.name: dialect for dialect in (Chat(), Responses(), Anthropic())}
CHAT = DIALECTS["openai-chat"]
SYSTEM = {"role": "system", "content": "You look after orders."}
REQUEST = {"role": "user", "content": "Find out why order W-7731 was charged twice."}


def tool_turn(number, words=60, dialect=CHAT):
    ids = [f"call_{number}"]
    return dialect.calls(ids, f"step {number}") + dialect.results(
        ids, f"Result {number}: {prose(words, number)}"
    )


def tool_turns(count, first=0, words=60):
    return [message for number in range(first, first + count) for message in tool_turn(number, words)]


def run_turns(chat, count, first=0, words=60, settle=None):
    """Appends tool turns and takes a context after each. Gives the contexts."""
    contexts = []
    for number in range(first, first + count):
        chat.append(tool_turn(number, words))
        if settle:
            assert settle()
        contexts.append(chat.context())
    return contexts


def text_of(context):
    return json.dumps(context.messages, ensure_ascii=False)
