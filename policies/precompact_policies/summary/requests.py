"""The user's messages: verbatim while they fit, then thinned a sentence at a time.

A sentence is worth what it adds. Small talk and pasted filler repeat their words, a rule does not,
and that holds in any language. Wording that marks a rule adds to this, and stops it from ageing.
"""

import functools
import re
from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from precompact_policies.notes import Origin
from precompact_policies.summary import cues
from precompact_policies.summary.memory import Memory, Request, Sentence
from precompact_policies.summary.text import block, cost, sentences
from precompact_policies.tokens import count

_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]{1,2}|[^\W\d_]{2,24}")
_FIGURE = re.compile(r"\d\d|[$€£¥]\d")
_NOT_PROSE = re.compile(r"[{}=|\t]|^\W*\d+\W|\S{40}")
_RULE, _DIRECTIVE, _WISH, _QUESTION, _SMALL_TALK = 8.0, 3.0, 2.0, 0.6, 0.6
_WORDINGS = (
    (cues.RULE, _RULE),
    (cues.PREFERENCE, _WISH),
    (cues.DIRECTIVE, _DIRECTIVE),
    (cues.SMALL_TALK, _SMALL_TALK),
)
_OFF_TOPIC = 0.75
_LATEST = 12  # Steps.
_NEWS = 0.2
_MOST_WORDS = 3000
_LINE_COST = 7
_SLACK = 0.85  # Thinning goes below the share, so that it is not due again with the next message.


def add(memory: Memory, text: str, step: int, pointer: str, origin: Origin) -> None:
    said = sentences(text)
    work = _words_of_work(memory, step) if said[1:] else set()  # It tells a message's sentences apart.
    parts = [_sentence(part, place, work) for place, part in enumerate(said)]
    known = memory.user_words
    for word, times in Counter(word for part in parts for word in _words(part.text)).items():
        known[word] = known.get(word, 0) + times
    if len(known) > _MOST_WORDS:
        memory.user_words = dict(Counter(known).most_common(_MOST_WORDS * 3 // 4))
    request = Request(step, memory.clock, memory.time, pointer, origin, parts, len(parts))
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
    parts = (part for request in requests for part in request.sentences)
    return sum(part.cost + _LINE_COST for part in parts if part.rule and part.wording != _DIRECTIVE)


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
    add(memory, text, 0, "", "user")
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


def _words_of_work(memory: Memory, step: int) -> set[str]:
    """Those of the goal and the latest calls."""
    calls = (memory.steps.get(number) for number in range(step - 2 * _LATEST, step, 2))
    texts = [memory.goal[:1000], *(call.title for call in calls if call and call.line)]
    return {word for word in set().union(*map(_words, texts)) if len(word) > 4 or not word.isascii()}


def _sentence(text: str, place: int, work: set[str]) -> Sentence:
    lower = text.lower().strip()
    if lower.endswith(cues.QUESTION_MARKS):
        wording = _QUESTION
    else:
        wording = next((worth for cue, worth in _WORDINGS if cue.search(lower)), 1.0)
    rule = wording >= _DIRECTIVE
    if _NOT_PROSE.search(text) and text.isascii():
        wording /= 2
    if wording < _DIRECTIVE and work and work.isdisjoint(_words(text)):
        wording *= _OFF_TOPIC
    return Sentence(text, place, count(text.rstrip()), rule, wording, bool(_FIGURE.search(text)))


@functools.lru_cache(maxsize=1 << 12)
def _words(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_WORD.findall(text.lower())))


def _appraise(memory: Memory, requests: Sequence[Request]) -> None:
    seen = memory.user_words
    rules: dict[str, Sentence] = {}  # By their rare words.
    for request in requests:
        for part in request.sentences:
            words = _words(part.text)
            novelty = sum([seen.get(word, 1) ** -0.7 for word in words])
            part.worth = part.wording * (novelty + part.has_figure) / (len(words) + 4)
            # What comes back to a rule may revoke it, so it must last as long as the rule.
            rare = [w for w in words if seen.get(w, 1) <= 4 and (len(w) > 3 or not w.isascii())]
            echoed = [rules[word] for word in rare if word in rules]
            for rule in echoed:
                if sum(other is rule for other in echoed) > 1:
                    part.rule, part.worth = True, max(part.worth, rule.worth)
            if part.rule and part.wording >= _DIRECTIVE:
                rules.update(dict.fromkeys(rare, part))
        # A message with much to say gets to its point early, and earns no more room than a few.
        crowding = max(1, sum(part.worth > _NEWS for part in request.sentences)) ** -0.25
        for part in request.sentences:
            if part.place > 1 and not part.rule:
                part.worth *= crowding


def _keeping(request: Request, places: set[int]) -> Request:
    if len(places) == len(request.sentences):
        return request
    return _written(replace(request, sentences=[part for part in request.sentences if part.place in places]))


def _written(request: Request) -> Request:
    request.line = f"[{request.pointer}] {request.origin}: {block(text_of(request))}"
    request.cost = cost(request.line) + 1
    return request
