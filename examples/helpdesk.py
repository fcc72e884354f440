"""Two made-up tools for the examples: a long queue of tickets, and a refund that needs an early id."""

import json
import random

INSTRUCTIONS = "You work through a support queue. Read the tickets one after another, then settle refunds."
REQUEST = "Read tickets 1 to 200. When you are done, issue the refund that a manager has approved."
APPROVAL_ID = "APR-58213"
TOPICS = ["a late parcel", "a broken seal", "a double charge", "a missing manual", "a wrong size"]


def read_ticket(number: int) -> str:
    """Returns one ticket of the queue."""
    pick = random.Random(number)
    ticket = {
        "ticket": number,
        "order_id": f"ORD-{pick.randrange(10**6):06}",
        "thread": [f"The customer wrote about {pick.choice(TOPICS)}, and we replied." for _ in range(8)],
    }
    if number == 5:
        ticket |= {"status": "refund approved by a manager", "approval_id": APPROVAL_ID}
    return json.dumps(ticket)


def refund(approval_id: str) -> str:
    """Issues the refund that has this approval."""
    return "Refund issued." if approval_id == APPROVAL_ID else "Error: no such approval."


TOOLS = {"read_ticket": read_ticket, "refund": refund}
SCHEMAS = [
    {
        "name": tool.__name__,
        "description": tool.__doc__,
        "parameters": {"type": "object", "properties": {field: {"type": kind}}, "required": [field]},
    }
    for tool, field, kind in ((read_ticket, "number", "integer"), (refund, "approval_id", "string"))
]
