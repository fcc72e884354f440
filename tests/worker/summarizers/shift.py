"""A long scripted run through the real pipeline."""

import json
import random

from precompact import Budget

RULE = "Never email the customer."
REVOCATION = "You may email the customer now."


def turn(number, lines):
    numbers = random.Random(number)
    call = {"name": "track", "arguments": json.dumps({"batch": number})}
    parcels = (
        f"Parcel P-{numbers.randrange(10**5)} left depot {numbers.randrange(99)}." for _ in range(lines)
    )
    return (
        {
            "role": "assistant",
            "content": f"I am tracking batch {number} of the late parcels.",
            "tool_calls": [{"id": f"call{number}", "type": "function", "function": call}],
        },
        {"role": "tool", "tool_call_id": f"call{number}", "content": "\n".join(parcels)},
    )


def work(pc, turns, said=(), window=12_000, lines=40):
    """Yields each turn's context. `said` maps turn numbers to what the user says then."""
    chat = pc.conversation("shift", budget=Budget(window=window))
    chat.append({"role": "user", "content": "Find the late parcels."})
    for number in range(turns):
        if number in said:
            chat.append({"role": "user", "content": said[number]})
        chat.append(*turn(number, lines))
        assert pc.settle(600)
        yield chat.context()


def text_of(context):
    return "\n".join(message["content"] for message in context.messages)


def tallies(pc):
    return pc._runtime.log.backend.tallies()
