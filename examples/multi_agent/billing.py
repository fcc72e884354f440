"""Refunds what research found, within the limit that triage pinned."""

import os

from steps import find, say, use_tool

from precompact import Precompact

with Precompact() as pc:
    handoffs = pc.subscribe("handoff", agent="billing")
    print(f"billing is process {os.getpid()}")
    for notice in handoffs:
        chat = pc.conversation(notice.conversation)
        charge = find(chat, r"CH-\d+(?= is a duplicate)")
        amount, limit = find(chat, r"(?<=\$)\d+\.\d\d"), find(chat, r"(?<=refund over \$)\d+")
        if float(amount) > float(limit):
            say(chat, f"${amount} is over the limit, so a person has to approve it.")
        else:
            use_tool(chat, "refund", {"charge_id": charge, "amount": amount}, {"refund_id": "RF-90377"})
            say(chat, f"Refund RF-90377 of ${amount} is sent for {charge}.")
        chat.hand_back()
