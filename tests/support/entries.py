"""Entries made by hand, without a store."""

from precompact_policies.messages import DEFAULT_AGENT, Entry, Reading, Result


def entry(position, role, text, agent=DEFAULT_AGENT, **rest):
    said = {"results": (Result("call", text),)} if role == "tool" else {"text": text}
    reading = Reading(role, **{**said, **rest})
    return Entry(position, f"m{position}", agent, "openai-chat", {}, reading, reading.tokens())
