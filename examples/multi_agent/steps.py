"""Stand-ins for a model and its tools. A real agent sends `chat.context().messages` to its model."""

import json
import re
import secrets


def use_tool(chat, name, arguments, result):
    call_id = f"call_{secrets.token_hex(4)}"
    function = {"name": name, "arguments": json.dumps(arguments)}
    calls = [{"id": call_id, "type": "function", "function": function}]
    chat.append(
        {"role": "assistant", "content": None, "tool_calls": calls},
        {"role": "tool", "tool_call_id": call_id, "content": json.dumps(result)},
    )


def say(chat, text):
    chat.append({"role": "assistant", "content": text})


def find(chat, pattern):
    """Like a model, the agent knows only what its context holds."""
    found = re.search(pattern, "\n".join(message["content"] or "" for message in chat.context().messages))
    return found and found[0]
