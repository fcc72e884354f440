"""docs/summaries.md shows what the agent sees after this conversation's swap."""

import json
import re
from pathlib import Path

from precompact import Budget
from precompact.testing import temporary_client

PAGE = Path(__file__).parents[3] / "docs" / "summaries.md"
ORDER = {
    "order_id": "ORD-48213",
    "status": "delivered",
    "payment_id": "PAY-99120",
    "items": [
        {"item_id": "IT-5501", "name": "Desk lamp", "price": 42.5},
        {"item_id": "IT-5502", "name": "Bulb set", "price": 9.95},
    ],
}
REFUND = {"payment_id": "PAY-99120", "amount": 42.5}


def tool(name, arguments, output):
    function = {"name": name, "arguments": json.dumps(arguments)}
    yield {"role": "assistant", "tool_calls": [{"id": "c", "type": "function", "function": function}]}
    yield {"role": "tool", "tool_call_id": "c", "content": output}


def conversation():
    yield {"role": "system", "content": "You are a support agent."}
    yield {"role": "user", "content": "The lamp in order ORD-48213 arrived broken."}
    yield from tool("get_order", {"order_id": "ORD-48213"}, json.dumps(ORDER))
    yield {"role": "assistant", "content": "I found the order. Would you like a refund for the lamp?"}
    yield {"role": "user", "content": "Yes please. Never call me at work."}
    for _ in range(3):
        yield from tool("refund", REFUND, "Error 503: the gateway is down, retry after 60s")
    yield from tool("request_credit", {"amount": 42.5}, '{"approval_id": "R-903", "status": "pending"}')
    yield {"role": "assistant", "content": "The refund failed, so I asked a manager to approve store credit."}
    yield {"role": "user", "content": "How long does that take?"}
    for page in range(1, 8):
        yield from tool("read_policy", {"page": page}, "Store credit is approved within two days.\n" * 100)
    yield from tool("get_queue", {}, "Three requests are ahead of this one.")


def test_the_page_shows_what_the_agent_sees():
    with temporary_client() as pc:
        chat = pc.conversation("ticket", budget=Budget(window=5000, reply=0))
        for message in conversation():
            chat.append(message)
            pc.settle()
        context = chat.context()
    lines = []
    for message in context.messages:
        calls = [
            f"{c['function']['name']}({c['function']['arguments']})" for c in message.get("tool_calls", [])
        ]
        lines.append(f"--- {message['role']}\n{message.get('content') or calls[0]}")
    assert context.swapped
    assert "\n".join(lines) == re.search(r"```text\n(.*?)\n```", PAGE.read_text("utf-8"), re.DOTALL)[1]
