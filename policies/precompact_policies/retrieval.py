"""Pages of a recalled message, and matching messages against a search."""

import re

from msgspec import Struct

from precompact_policies.errors import ConfigurationError
from precompact_policies.messages import Entry, Role
from precompact_policies.tokens import TokenCounter
from precompact_policies.values import checked_text

RECALL_TOOL = "recall_message"
SEARCH_TOOL = "search_history"
TOOL_OUTPUT_OPENING = "[from history]"
MAX_QUERY_LENGTH = 1_000
_SNIPPET_MARGIN = 100
_CHARACTERS_PER_TOKEN = 4


class Page(Struct, frozen=True):
    """A stretch of a message's text. Offsets count characters; `next_offset` is None on the last page."""

    pointer: str
    text: str
    offset: int
    next_offset: int | None
    length: int


class Hit(Struct, frozen=True):
    pointer: str
    role: Role
    agent: str
    snippet: str
    offset: int  # Where to recall from.


def page_of(entry: Entry, pointer: str, offset: int, max_tokens: int, counter: TokenCounter) -> Page:
    text = entry.reading.plain()
    if type(offset) is not int or not 0 <= offset <= len(text):
        raise ConfigurationError(f"offset must be from 0 to {len(text)}, the length of that message")
    if type(max_tokens) is not int or max_tokens < 1:
        raise ConfigurationError("max_tokens must be a whole number, 1 or more")
    page = text[offset : offset + max_tokens * _CHARACTERS_PER_TOKEN]
    while len(page) > 1 and (tokens := counter(page)) > max_tokens:
        page = page[: max(1, len(page) * max_tokens // tokens)]
    end = offset + len(page)
    return Page(pointer, page, offset, end if end < len(text) else None, len(text))


class Query:
    """Plain words, in any case. The whole phrase ranks above its words, and more words above fewer."""

    def __init__(self, text: str) -> None:
        phrase = checked_text(text, "the query", MAX_QUERY_LENGTH).strip().lower()
        self._terms = list(dict.fromkeys([phrase, *phrase.split()]))
        # Letters and digits stand as they are in stored JSON, so a message without any of these cannot match.
        runs = (re.findall("[a-z0-9]*", word) for word in phrase.split())
        self.fragments = {max(found, key=len).encode() for found in runs}

    def score(self, entry: Entry) -> int:
        reading = entry.reading
        text = reading.plain()
        # An agent's earlier searches would otherwise crowd out what they found.
        if text.startswith(TOOL_OUTPUT_OPENING) or any(call.name == SEARCH_TOOL for call in reading.calls):
            return 0
        text = text.lower()
        return sum(len(term) for term in self._terms if term in text)

    def hit(self, entry: Entry) -> Hit:
        text = entry.reading.plain()
        found = (re.search(re.escape(term), text, re.IGNORECASE) for term in self._terms)
        start, end = next((match.span() for match in found if match), (0, 0))
        start = max(0, start - _SNIPPET_MARGIN)
        snippet = " ".join(text[start : end + _SNIPPET_MARGIN].split())
        return Hit(entry.pointer, entry.reading.role, entry.agent, snippet, start)
