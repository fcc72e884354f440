"""Takes the ticket, and hands it to research and then to billing."""

import os

from steps import find, say, use_tool

from precompact import Budget, Precompact


def delegate(chat, to, note, answer):
    results = pc.subscribe("result", conversation=chat.id)
    receiver = chat.handoff(to, max_tokens=1_000, note=note, system=f"You are the {to} agent.")
    print(f"triage handed the ticket to {to}, as {receiver.id}")
    if results.get(timeout=60) is None:
        raise TimeoutError(f"{to} did not answer")
    found = find(chat, answer)  # A result arrives as a message in this conversation.
    print(f"{to} handed back: {found}")
    return found


with Precompact() as pc:
    print(f"triage is process {os.getpid()}")
    chat = pc.conversation("ticket-4821", agent="triage", budget=Budget(window=16_000))
    chat.append({"role": "user", "content": "I was charged twice this month. I am customer C-20417."})
    chat.pin("Do not refund over $50")
    use_tool(chat, "find_invoice", {"customer": "C-20417"}, {"invoice_id": "INV-88231", "total": "$42.00"})

    finding = delegate(chat, "research", "Was the invoice paid twice?", r"Charge \S+ is a duplicate")
    refund = delegate(chat, "billing", f"{finding}: refund it.", r"Refund \S+ of \S+ is sent for [\w-]+")

    say(chat, f"You were right, and we are sorry. {refund}.")
    print(f"triage tells the customer: {chat.context().messages[-1]['content']}")
