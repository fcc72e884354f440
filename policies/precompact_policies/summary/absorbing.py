"""Takes evicted messages into memory, by code alone."""

from collections.abc import Sequence

from precompact_policies.messages import DEFAULT_AGENT, Call, Entry, Result
from precompact_policies.notes import Origin
from precompact_policies.strategies import Strategy
from precompact_policies.summary import drafts, ledger, noise, places, ranking, requests, speech
from precompact_policies.summary.calls import describe
from precompact_policies.summary.ledger import Voice
from precompact_policies.summary.memory import (
    CHANGED_FILES,
    LEDGER_SHARE,
    LOOK,
    READ_FILES,
    REPLY,
    REPORT,
    TALLIED,
    WRITTEN_FILES,
    Memory,
    Pending,
    Said,
    Step,
)
from precompact_policies.summary.results import take_result
from precompact_policies.summary.secrets import redact
from precompact_policies.summary.text import (
    BRIEF_OPENING,
    LONGEST_READ,
    SUMMARY_OPENING,
    both_ends,
    one_line,
    printable,
    quoted,
)
from precompact_policies.summary.values import values_in

_GOAL_TOKENS = 2000
_LONGEST_SAID = 8000
_REPLY_TITLE, _REPLY_LINE, _LONGEST_REPORT = 130, 240, 400
_SHORT_REPLY, _LONGEST_POINT = 40, 240
_RESTATED = 0.1  # For a reply whose point the next one makes again.
_CHOSEN, _LONGEST_OPTION = 8.0, 280
_BULKY = 2000  # Characters. Such arguments are a document or a program.
_MOST_PENDING = 256
_TOKENS_PER_ITEM = 13
_NO_CALL = "(call not shown)"
# However little a policy shows, a handoff needs something to draw on. However much, speed sets a limit.
_ITEMS, _REQUEST_TOKENS, _LINES = (1000, 12_000), (600, 20_000), (40, 600)


def absorb(memory: Memory, entries: Sequence[Entry], strategy: Strategy, trigger: int) -> None:
    """Entries come in log order, in batches of any size, without system prompts."""
    memory.trigger = max(trigger, 1)
    room = strategy.room(trigger)
    request_tokens = _within(_REQUEST_TOKENS, 4 * room * strategy.requests)
    items = _within(_ITEMS, min(room * strategy.ledger, LEDGER_SHARE * trigger) / _TOKENS_PER_ITEM)
    for entry in entries:
        _take(memory, entry)
        if memory.requests and memory.requests[-1].clock == memory.clock:
            requests.bound(memory, request_tokens)
        ranking.prune_items(memory, items)
    ranking.prune_steps(memory, _within(_LINES, room * strategy.digest / 5))
    del memory.tools[:-TALLIED]
    drafts.price(memory)


def _within(bounds: tuple[int, int], wanted: float) -> int:
    return min(max(bounds[0], int(wanted)), bounds[1])


def take_clipped(memory: Memory, clipped: Sequence[Entry], shown: Sequence[Entry]) -> None:
    """Adds messages that will show only as excerpts. The calls that they answer may be in `shown`."""
    absorbed = memory.last_step
    cut = {entry.pointer for entry in clipped}
    asked: dict[str, tuple[Entry, Call]] = {}
    for entry in sorted(
        {e.pointer: e for e in (*shown, *clipped)}.values(), key=lambda entry: entry.position
    ):
        if entry.pointer not in cut:
            asked |= {_call_key(entry, call.id): (entry, call) for call in entry.reading.calls}
            continue
        for result in entry.reading.results:
            if found := asked.pop(_call_key(entry, result.call_id), None):
                _take_call(memory, *found, "")
        _take(memory, entry)
    memory.pending = {key: call for key, call in memory.pending.items() if call.step <= absorbed}
    for number in range(absorbed + 2, memory.last_step + 1, 2):
        if step := memory.steps.get(number):
            step.weight = 0  # Their values belong in the ledger, but they are no news for the digest.


def _take(memory: Memory, entry: Entry) -> None:
    memory.clock += 1
    memory.time += min(entry.tokens, memory.trigger // 4)  # One huge message does not age all the rest.
    reading = entry.reading
    for result in reading.results:
        _take_result(memory, entry, result)
    for call, result in reading.served:
        _take_call(memory, entry, call, "")
        _take_result(memory, entry, result)
    text = redact(both_ends(reading.text, LONGEST_READ)).strip()
    before = memory.answer
    if text and reading.role == "assistant":
        text = speech.prose(noise.of_speech(text))
        memory.answer = Said(printable(both_ends(text, _LONGEST_SAID)), entry.pointer, memory.clock)
    for call in reading.calls:
        _take_call(memory, entry, call, text)
        text = ""
    if text and reading.role in ("user", "tool", "system"):
        _take_request(memory, entry, printable(text))
    elif text and reading.role == "report":
        line = (
            f"[{entry.pointer}] {_speaker(entry)} reported {quoted(speech.outcome_of(text), _LONGEST_REPORT)}"
        )
        step = _add_step(memory, entry, "a subagent's report", line, line, REPORT)
        ledger.enter_text(memory, speech.without_markup(text), step, Voice.REPORT)
    elif text:
        _take_reply(memory, entry, text, before)


def _take_reply(memory: Memory, entry: Entry, text: str, before: Said) -> None:
    earlier = memory.steps.get(memory.last_reply)
    if earlier and earlier.pointer == before.pointer and len(text) > _SHORT_REPLY and text in before.text:
        earlier.weight *= _RESTATED
        if text[:_SHORT_REPLY] in earlier.title:
            earlier.line = ""
    news, said = speech.news_in(text, memory.said, memory.goal), f"[{entry.pointer}] {_speaker(entry)} said"
    title = f"{said} {speech.abridged(news, _REPLY_TITLE)}"
    line = f"{said} {speech.abridged(news, _REPLY_LINE, with_question=True)}"
    weight = REPLY * min(1, len(text) / 100) ** 2
    memory.last_reply = _add_step(memory, entry, f"what {_speaker(entry)} said", title, line, weight)
    ledger.enter_text(memory, text, memory.last_reply, Voice.AGENT)


def _speaker(entry: Entry) -> str:
    name = entry.reading.name or ("" if entry.agent == DEFAULT_AGENT else entry.agent)
    return f"agent {one_line(name, 40)}" if name else "agent"


def _add_step(memory: Memory, entry: Entry, source: str, title: str, line: str, weight: float) -> int:
    memory.last_step += 2
    memory.tools.append("")
    memory.steps[memory.last_step] = Step(
        memory.clock, memory.time, entry.pointer, source, title, line, weight
    )
    return memory.last_step


def _take_request(memory: Memory, entry: Entry, text: str) -> None:
    ours = text.startswith((BRIEF_OPENING, SUMMARY_OPENING))
    if ours and memory.clock > 1:
        return  # It was made from this very memory.
    origin: Origin = "system" if entry.reading.role == "system" else "user"
    if origin == "user" and memory.answer.clock == memory.clock - 1:
        _keep_choice(memory, text)
    step = _add_step(memory, entry, f"what the {origin} said", f"[{entry.pointer}] {origin} said", "", 0)
    voice = Voice.USER if origin == "user" else Voice.AGENT
    ledger.enter_text(memory, speech.without_markup(text) if ours else text, step, voice)
    if origin == "user" and not memory.goal_pointer:
        memory.goal, memory.goal_pointer = requests.thin_text(text, _GOAL_TOKENS), entry.pointer
        memory.goal_step = step
        return
    if origin == "user":
        memory.request = Said(both_ends(text, _LONGEST_SAID), entry.pointer, memory.clock)
    requests.add(memory, text, step, entry.pointer, origin)


def _keep_choice(memory: Memory, reply: str) -> None:
    """“Option 2” means nothing without the option, so that takes the place of the offer's opening."""
    offer = None if any(memory.tools[-1:]) else memory.steps.get(memory.last_step)  # A call keeps its line.
    if (
        offer
        and offer.pointer == memory.answer.pointer
        and (option := speech.chosen(memory.answer.text, reply))
    ):
        offer.title = offer.line = (
            f"[{offer.pointer}] agent offered, among others, {quoted(option, _LONGEST_OPTION)}"
        )
        offer.weight = _CHOSEN
        for value in values_in(memory.answer.text).keys() - values_in(option).keys():
            item = memory.items.get(value)
            if item and item.step == memory.last_step and not item.sort:
                del memory.items[value]  # The other options' figures would pass for this one's.


def _call_key(entry: Entry, call_id: str) -> str:
    return printable(f"{entry.agent} {call_id}")


def _take_call(memory: Memory, entry: Entry, call: Call, said: str) -> None:
    made = describe(call)
    who = f"[{entry.pointer}]" if (speaker := _speaker(entry)) == "agent" else f"[{entry.pointer}] {speaker}"
    reason = (
        f" said {quoted(point, _LONGEST_POINT)}, then" if said and (point := speech.point_of(said)) else ""
    )
    title, line = f"{who} {made.title}", f"{who}{reason} {made.line}"
    step = _add_step(memory, entry, made.source, title, line, made.weight)
    memory.tools[-1] = made.tool
    voice = Voice.CALL if made.weight == LOOK else Voice.ACTION
    ledger.enter_arguments(
        memory, made.cells, step, voice, in_file=bool(made.files) or len(call.arguments) > _BULKY
    )
    if said:
        ledger.enter_text(memory, said, step, Voice.AGENT)
    if made.draft:
        whole = next((path for path, trail in made.files.items() if trail == WRITTEN_FILES), "")
        is_edit = CHANGED_FILES in made.files.values()
        drafts.keep(memory, step, f"{who} {made.deed}", made.draft, whole_file=whole, is_edit=is_edit)
    # What fails in a shell is mostly what comes after the write.
    awaiting = {path: trail for path, trail in made.files.items() if trail != READ_FILES and not made.shell}
    for path, trail in made.files.items():
        if path not in awaiting:
            places.enter_file(memory, path, entry.pointer, trail)
    memory.pending[_call_key(entry, call.id)] = Pending(
        step, made.tool, made.line, made.output, made.shell, awaiting, made.reads_code
    )
    if len(memory.pending) > _MOST_PENDING:
        del memory.pending[next(iter(memory.pending))]


def _take_result(memory: Memory, entry: Entry, result: Result) -> None:
    call = memory.pending.pop(_call_key(entry, result.call_id), None)
    call = call or Pending(_add_step(memory, entry, "", _NO_CALL, _NO_CALL, LOOK))
    take_result(memory, entry.pointer, result, call)
