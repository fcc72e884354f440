"""Takes evicted messages into memory, by code alone."""

import re
from collections.abc import Sequence

from precompact_policies.messages import DEFAULT_AGENT, Call, Entry, Result
from precompact_policies.strategies import Strategy
from precompact_policies.summary import ledger, outcomes, records, requests
from precompact_policies.summary.calls import describe
from precompact_policies.summary.ledger import Voice
from precompact_policies.summary.memory import Failure, Memory, Said, Step
from precompact_policies.summary.secrets import redact
from precompact_policies.summary.text import (
    BRIEF_OPENING,
    SUMMARY_OPENING,
    both_ends,
    cost,
    one_line,
    printable,
    quoted,
    unescaped,
)
from precompact_policies.summary.values import Kind

LONGEST_READ = 400_000  # Characters of one text. Of a longer one, both ends are read.
_GOAL_TOKENS = 2000
_LONGEST_SAID = 8000
_MOST_OPEN = 32  # Each of: unanswered calls, unfinished actions, kinds of failure.
# However little a policy shows, a handoff needs something to draw on.
_LEAST_ITEMS, _LEAST_REQUESTS, _LEAST_LINES = 1000, 600, 40
_FAILED, _REPORT, _REPLY, _CHANGE = 4.0, 12.0, 2.0, 1.5
_DIGITS = re.compile(r"\d+")


def absorb(memory: Memory, entries: Sequence[Entry], strategy: Strategy, trigger: int) -> None:
    """Entries come in log order, in batches of any size, without system prompts."""
    memory.trigger = max(trigger, 1)
    room = strategy.summary * trigger
    for entry in entries:
        take(memory, entry)
        requests.bound(memory, max(_LEAST_REQUESTS, int(room * strategy.requests)))
        ledger.prune(memory, max(_LEAST_ITEMS, int(room * strategy.ledger) // 5))
    _prune_steps(memory, max(_LEAST_LINES, int(room * strategy.digest) // 12))


def take(memory: Memory, entry: Entry) -> None:
    memory.clock += 1
    memory.time += min(entry.tokens, memory.trigger // 4)  # One huge message does not age all the rest.
    reading = entry.reading
    for result in reading.results:
        _take_result(memory, entry, result)
    for call, result in reading.served:
        _take_call(memory, entry, call, "")
        _take_result(memory, entry, result)
    text = redact(both_ends(reading.text, LONGEST_READ)).strip()
    if text and reading.role == "assistant":
        text = _prose(text)
        memory.answer = Said(printable(both_ends(text, _LONGEST_SAID)), entry.pointer, memory.clock)
    for call in reading.calls:
        step = _take_call(memory, entry, call, text)
        ledger.enter_text(memory, text, step, Voice.AGENT)
        text = ""
    if text and reading.role in ("user", "tool"):
        _take_request(memory, entry, printable(text))
    elif text and reading.role != "system":
        report = reading.role == "report"
        title = f"[{entry.pointer}] {'another agent reported' if report else f'{_speaker(entry)} said'}"
        line = f"{title} {quoted(outcomes.unwrapped(text[:2400]), 600 if report else 200)}"
        step = _add_step(memory, entry, title, line, _REPORT if report else _REPLY)
        ledger.enter_text(memory, text, step, Voice.AGENT)


def _speaker(entry: Entry) -> str:
    name = entry.reading.name or ("" if entry.agent == DEFAULT_AGENT else entry.agent)
    return f"agent {one_line(name, 40)}" if name else "agent"


def _prose(text: str) -> str:
    """An agent that answers in JSON says the most in its longest field."""
    document, rest = records.parse(text) if "{" in text[:200] else (None, text)
    if not isinstance(document, dict):
        return text
    cells = sorted(records.cells(document), key=lambda cell: -len(cell.value))
    said = (c.value if len(c.value) > 60 else f"{c.field or c.table}: {c.value}" for c in cells)
    return redact("\n".join([rest.strip(), *said]).strip())


def _add_step(memory: Memory, entry: Entry, title: str, line: str = "", weight: float = 1.0) -> int:
    memory.last_step += 2
    memory.steps[memory.last_step] = _step(memory, entry, title, line, weight)
    return memory.last_step


def _step(memory: Memory, entry: Entry, title: str, line: str, weight: float) -> Step:
    return Step(memory.clock, memory.time, entry.pointer, title, cost(title), line, cost(line), weight)


def _take_request(memory: Memory, entry: Entry, text: str) -> None:
    if text.startswith((BRIEF_OPENING, SUMMARY_OPENING)) and memory.clock > 1:
        return  # Our own text, made from this very memory.
    step = _add_step(memory, entry, f"[{entry.pointer}] user gave")
    ledger.enter_text(memory, text, step, Voice.USER)
    if memory.goal_pointer:
        memory.request = Said(both_ends(text, _LONGEST_SAID), entry.pointer, memory.clock)
        requests.add(memory, text, step, entry.pointer)
    else:
        memory.goal, memory.goal_pointer = requests.thin_text(text, _GOAL_TOKENS), entry.pointer


def _call_key(entry: Entry, call_id: str) -> str:
    return printable(f"{entry.agent} {call_id}")


def _take_call(memory: Memory, entry: Entry, call: Call, said: str) -> int:
    made = describe(call, LONGEST_READ)
    who = f"[{entry.pointer}]" if (speaker := _speaker(entry)) == "agent" else f"[{entry.pointer}] {speaker}"
    reason = f" said {quoted(outcomes.unwrapped(said[:600]), 120)}, then" if said else ""
    step = _add_step(
        memory, entry, f"{who} {made.title}", f"{who}{reason} {made.line}", _CHANGE if made.changed else 1
    )
    memory.steps[step].subject = made.line
    ledger.enter_arguments(memory, made.cells, step)
    for path in (*made.read, *made.changed):
        ledger.enter_file(memory, path, entry.pointer, changed=path in made.changed)
    memory.pending[_call_key(entry, call.id)] = step
    if len(memory.pending) > 8 * _MOST_OPEN:
        del memory.pending[next(iter(memory.pending))]
    return step


def _take_result(memory: Memory, entry: Entry, result: Result) -> None:
    call = memory.pending.pop(_call_key(entry, result.call_id), 0) or _add_step(memory, entry, "a call")
    action, memory.steps[call].subject = memory.steps[call].subject, ""
    text = redact(both_ends(result.text, LONGEST_READ))
    document, rest = records.parse(text)
    if document is None and (plain := unescaped(text)) is not text:
        text = rest = redact(plain)
    title = f"→ [{entry.pointer}]"
    step = memory.steps[call + 1] = _step(memory, entry, title, "", 0)
    found = ledger.enter_text(memory, rest, call + 1, Voice.TOOL)
    ids = [value for value, kind in found.items() if kind is Kind.ID]
    if document is not None:
        key = records.id_field(document) if isinstance(document, dict) else ""
        ids = [one_line(document[key], 300)] if key else []
        step.subject = f"{one_line(key, 40)} {ids[0]}" if key else action
        same = {n for n, old in memory.steps.items() if old.subject == step.subject and n != call + 1}
        ledger.enter_record(memory, records.cells(document), call + 1, same if step.subject else ())
    memory.awaited = [value for value in memory.awaited if value not in ids]
    if outcomes.is_waiting(text, document):
        memory.awaited = [*memory.awaited, *ids[:3]][-_MOST_OPEN:]
    if error := outcomes.error_in(text, document, failed=result.failed):
        _note_failure(memory, call, action, error, outcomes.retry_delay(text))
        return
    gist = outcomes.gist(rest) if document is None else ""
    step.line = f"{title} {quoted(gist, 100 if len(text) < 400 else 60)}" if gist else f"{title} ok"
    step.line_cost = cost(step.line)
    for key in [key for key, failure in memory.failures.items() if failure.call == action]:
        failed = memory.steps.get(memory.failures.pop(key).step)
        if failed and failed.line:  # It worked this time, and that is what must show.
            failed.weight, memory.steps[call].weight = 0.5, _FAILED


def _note_failure(memory: Memory, call: int, action: str, error: str, delay: str) -> None:
    """The same failure again takes the place of the last one."""
    key = f"{action[:60]} {_DIGITS.sub('0', one_line(error, 80))}"
    earlier = memory.failures.pop(key, None)
    if earlier:
        _merge(memory, earlier.step, call)
    count = earlier.count + 1 if earlier else 1
    memory.failures[key] = Failure(call, count, action)
    if len(memory.failures) > _MOST_OPEN:
        del memory.failures[next(iter(memory.failures))]
    step = memory.steps[call + 1]
    step.title += " failed" + (f" {count} times" if count > 1 else "")
    step.line = f"{step.title} {quoted(error, 160)}" + (f", retry after {delay}" if delay else "")
    step.title_cost, step.line_cost = cost(step.title), cost(step.line)
    memory.steps[call].weight = _FAILED * min(count, 4)


def _merge(memory: Memory, earlier: int, call: int) -> None:
    for number in (earlier, earlier + 1):
        if step := memory.steps.get(number):
            step.line = ""


def ranked_steps(memory: Memory) -> list[int]:
    """Those with a digest line, the most telling first. A result goes with its call."""
    lines = [(number, step) for number, step in memory.steps.items() if step.line and not number % 2]
    lines.sort(key=lambda pair: (0.1 + memory.age(pair[1].time)) / pair[1].weight)
    return [number for number, _ in lines]


def _prune_steps(memory: Memory, most: int) -> None:
    lines = {*ranked_steps(memory)[:most], *memory.pending.values()}
    needed = lines | {item.step & ~1 for item in memory.items.values()}
    memory.steps = {number: step for number, step in memory.steps.items() if number & ~1 in needed}
    for number, step in memory.steps.items():
        if step.line and number & ~1 not in lines:
            step.line = ""
