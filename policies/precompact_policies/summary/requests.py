"""The user's messages: verbatim while they fit, then thinned a sentence at a time.

A sentence is worth what it adds. Small talk and pasted filler repeat their words, a rule does not,
and that holds in any language. Wording that marks a rule adds to this, and stops it from ageing.
"""

import re
from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from precompact_policies.summary import cues
from precompact_policies.summary.memory import Memory, Request, Sentence
from precompact_policies.summary.text import block, cost, sentences
from precompact_policies.tokens import count

_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]{1,2}|[^\W\d_]{2,24}")
_FIGURE = re.compile(r"\d\d|[$€£¥]\d")
_NOT_PROSE = re.compile(r"[{}=|\t]|^\W*\d+\W|\S{40}")
_RULE = 8.0
_MOST_WORDS = 3000
_LINE_COST = 7
_SLACK = 0.85  # Thinning goes below the share, so that it is not due again with the next message.


def add(memory: Memory, text: str, step: int, pointer: str) -> None:
    parts = _split(text)
    known = Counter(memory.user_words)
    for part in parts:
        known.update(_words(part.text))
    if len(known) > _MOST_WORDS:
        known = Counter(dict(known.most_common(_MOST_WORDS * 3 // 4)))
    memory.user_words = dict(known)
    request = Request(step, memory.clock, memory.time, pointer, parts, len(parts))
    _appraise(memory, [request])
    memory.requests.append(_written(request))


def bound(memory: Memory, tokens: int) -> None:
    if sum(request.cost for request in memory.requests) > tokens:
        _appraise(memory, memory.requests)
        before = size(memory.requests)
        memory.requests = thinned(memory, memory.requests, int(tokens * _SLACK))
        memory.user_text_evicted += before - size(memory.requests)


def size(requests: Sequence[Request]) -> int:
    return sum(part.cost for request in requests for part in request.sentences)


def size_of_rules(requests: Sequence[Request]) -> int:
    return sum(part.cost + _LINE_COST for request in requests for part in request.sentences if part.rule)


def thinned(memory: Memory, requests: Sequence[Request], tokens: int) -> list[Request]:
    """The best sentences that fit, in their order. Leaves `requests` as they are."""
    if sum(request.cost for request in requests) <= tokens:
        return list(requests)
    offers = sorted(
        (
            -part.worth / (1 if part.rule else (1 + memory.age(request.time)) ** 0.3),
            -index,
            part.place,
            part.cost,
        )
        for index, request in enumerate(requests)
        for part in request.sentences
    )
    room = tokens
    while True:
        left = room
        places: dict[int, set[int]] = {}
        for _, index, place, price in offers:
            price += 1 if -index in places else _LINE_COST
            if price <= left:
                left -= price
                places.setdefault(-index, set()).add(place)
            elif left < 40:  # What little still fits would be "Thanks!".
                break
        kept = [_keeping(requests[index], places[index]) for index in sorted(places)]
        excess = sum(request.cost for request in kept) - tokens
        if excess <= 0 or not kept:
            return kept
        room -= excess + left


def thin_text(text: str, tokens: int) -> str:
    """One text on its own, such as a long goal. Its start counts for more."""
    if count(text) <= tokens:
        return text
    memory = Memory()
    add(memory, text, 0, "")
    for part in memory.requests[0].sentences:
        part.worth *= 1 + 12 / (1 + part.place / 3)
    kept = thinned(memory, memory.requests, tokens)
    return text_of(kept[0]) if kept else ""


def text_of(request: Request) -> str:
    parts, expected = [], 0
    for part in request.sentences:
        parts.append(part.text if part.place == expected else f"… {part.text}")
        expected = part.place + 1
    return "".join(parts).rstrip() + (" …" if expected < request.length else "")


def is_rule(sentence: str) -> bool:
    return bool(cues.RULE.search(sentence.lower()))


def _split(text: str) -> list[Sentence]:
    return [
        Sentence(part, place, count(part.rstrip()), is_rule(part))
        for place, part in enumerate(sentences(text))
    ]


def _words(text: str) -> list[str]:
    return list(dict.fromkeys(_WORD.findall(text.lower())))


def _appraise(memory: Memory, requests: Sequence[Request]) -> None:
    seen = memory.user_words
    rules: dict[str, Sentence] = {}  # By their rare words.
    for request in requests:
        for part in request.sentences:
            words = _words(part.text)
            novelty = sum(seen.get(word, 1) ** -0.7 for word in words)
            part.worth = (novelty + bool(_FIGURE.search(part.text))) / (len(words) + 4)
            if _NOT_PROSE.search(part.text) and part.text.isascii():
                part.worth /= 2
            if part.place > 1:  # A long message gets to its point early, and earns no more room than two.
                part.worth *= 1 if part.rule else request.length**-0.25
            if part.text.rstrip().endswith(cues.QUESTION_MARKS):
                part.worth *= 0.6
            elif is_rule(part.text):
                part.worth *= _RULE
            # What comes back to a rule may revoke it, so it must last as long as the rule.
            rare = [
                word for word in words if seen.get(word, 1) <= 4 and (len(word) > 3 or not word.isascii())
            ]
            echoed = [rules[word] for word in rare if word in rules]
            for rule in echoed:
                if sum(other is rule for other in echoed) > 1:
                    part.rule, part.worth = True, max(part.worth, rule.worth)
            if part.rule and is_rule(part.text):
                rules.update(dict.fromkeys(rare, part))


def _keeping(request: Request, places: set[int]) -> Request:
    if len(places) == len(request.sentences):
        return request
    return _written(replace(request, sentences=[part for part in request.sentences if part.place in places]))


def _written(request: Request) -> Request:
    request.line = f"[{request.pointer}] user: {block(text_of(request))}"
    request.cost = cost(request.line) + 1
    return request
