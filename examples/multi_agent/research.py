"""Looks into each ticket that is handed to it."""

import os

from steps import find, say, use_tool

from precompact import Precompact

with Precompact() as pc:
    handoffs = pc.subscribe("handoff", agent="research")
    print(f"research is process {os.getpid()}")
    for notice in handoffs:
        chat = pc.conversation(notice.conversation)
        invoice = find(chat, r"INV-\d+")  # Triage looked it up, and the brief has it.
        charges = [{"charge_id": charge, "amount": "$42.00"} for charge in ("CH-50112", "CH-50119")]
        use_tool(chat, "list_charges", {"invoice_id": invoice}, {"invoice_id": invoice, "charges": charges})
        say(chat, f"Charge {charges[-1]['charge_id']} is a duplicate: {invoice} was paid twice.")
        chat.hand_back()
