"""Turns of about 800 tokens: a remark, a call, and a result that mixes records with prose."""

import functools
import json
import random

from precompact_policies.tokens import count

REQUEST = {
    "role": "user",
    "content": "Reconcile last month's orders with the warehouse, and report what differs.",
}
TURN_TOKENS = 800
_SENTENCES = (
    "The warehouse confirmed that the {0} left the dock before the cut-off.",
    "A second look at the manifest shows that the {0} was counted twice by the night shift.",
    "The carrier has not yet scanned the {0}, so its status stays as it was.",
    "Finance asked whether the {0} should be written off or billed to the supplier.",
    "No difference was found for the {0} once the returns were taken into account.",
)
_THINGS = ("pallet", "crate of spare parts", "customer return", "express parcel", "bulk order")


@functools.cache
def _result(seed):
    chance = random.Random(seed)
    orders = [
        {
            "order_id": f"ORD-{chance.randrange(10**6):06}",
            "status": chance.choice(["shipped", "packed", "delivered"]),
            "total": round(chance.uniform(5, 900), 2),
        }
        for _ in range(8)
    ]
    text = json.dumps({"orders": orders})
    while count(text) < TURN_TOKENS - 50:
        text += "\n" + chance.choice(_SENTENCES).format(chance.choice(_THINGS))
    return text


def turn(number):
    arguments = json.dumps({"warehouse": f"WH-{number % 7}", "page": number})
    call = {
        "id": f"call_{number}",
        "type": "function",
        "function": {"name": "list_orders", "arguments": arguments},
    }
    return [
        {"role": "assistant", "content": "I will compare the next page of orders.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": _result(number % 997)},
    ]
