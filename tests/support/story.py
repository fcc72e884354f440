"""A support case with all that the inspector shows: swaps, phases, facts, rejections and handoffs."""

import json
import random

from precompact import Budget, Claim, Draft

SECRET, EMAIL = "sk-live4Xq81mZp0LwT7vBn3RkD", "maria.lopez@example.com"
_STATES = ("settled", "pending", "refunded", "disputed")
_CITIES = ("Lisbon", "Osaka", "Denver", "Nairobi", "Tallinn")


class HalfRightSummarizer:
    """For each span it makes one true claim, and one with an invented id."""

    def summarize(self, request):
        claims = []
        for entry in [entry for entry in request.entries if entry.reading.results][:1]:
            line = entry.reading.plain().splitlines()[0]
            invented = Claim("facts", "Refund RF-99999 was approved.", "RF-99999 approved", entry.pointer)
            claims += [Claim("facts", line, line, entry.pointer), invented]
        return Draft(claims)


def lookup(number, extra=""):
    chance, order = random.Random(number), f"W-{7000 + number}"
    invoice = chance.randrange(10**5, 10**6)
    lines = [f"Order {order} has invoice INV-{invoice}, now {chance.choice(_STATES)}.{extra}"]
    for _ in range(chance.randrange(2, 9)):
        lines.append(
            f"Charge ch_{chance.getrandbits(32):08x} went through the gateway in {chance.choice(_CITIES)}. "
            "The processor confirmed it after one retry, and the nightly job matched it with the statement."
        )
    function = {"name": "get_order", "arguments": json.dumps({"order_id": order})}
    call = {"id": f"call_{number}", "type": "function", "function": function}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": "\n".join(lines)},
    ]


def tell(client, id, *, extra="", receiver="billing", turns=60, window=6_000):
    """`extra` goes into every kind of text."""
    chat = client.conversation(id, budget=Budget(window=window), system="You look after billing.")
    chat.pin(f"Do not refund over $50.{extra}")
    request = f"Audit March for double charges. Write to {EMAIL}, and use the key {SECRET}.{extra}"
    chat.append({"role": "user", "content": request})
    for number in range(turns):
        if number in (turns * 2 // 5, turns * 4 // 5):
            chat.phase(f"{extra}reconcile" if number < turns / 2 else "report")
        chat.append(lookup(number, extra))
        assert client.settle()
        chat.context()
    billing = chat.handoff(receiver, id=f"{id}/billing", max_tokens=800, note=f"Refund them.{extra}")
    billing.handoff("approvals", id=f"{id}/approvals", max_tokens=400)
    chat.handoff("notify", id=f"{id}/notify", max_tokens=400)
    assert client.settle()
    return chat
