"""Takes evicted messages into memory, by code alone."""

from collections.abc import Sequence

from precompact_policies.messages import DEFAULT_AGENT, Call, Entry, Result
from precompact_policies.strategies import Strategy
from precompact_policies.summary import cues, ledger, outcomes, ranking, records, requests
from precompact_policies.summary.calls import describe
from precompact_policies.summary.ledger import Voice
from precompact_policies.summary.memory import ACTION, LOOK, REPLY, REPORT, Memory, Pending, Said, Step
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
    sentences,
)

_GOAL_TOKENS = 2000
_LONGEST_SAID = 8000
_MOST_PENDING = 256
_TOKENS_PER_ITEM = 16
_NO_CALL = "(call not shown)"
# However little a policy shows, a handoff needs something to draw on. However much, speed sets a limit.
_ITEMS, _REQUEST_TOKENS, _LINES = (1000, 12_000), (600, 20_000), (40, 600)


def absorb(memory: Memory, entries: Sequence[Entry], strategy: Strategy, trigger: int) -> None:
    """Entries come in log order, in batches of any size, without system prompts."""
    memory.trigger = max(trigger, 1)
    room = strategy.summary * trigger
    request_tokens = _within(_REQUEST_TOKENS, 4 * room * strategy.requests)
    items = _within(_ITEMS, room * strategy.ledger / _TOKENS_PER_ITEM)
    for entry in entries:
        _take(memory, entry)
        requests.bound(memory, request_tokens)
        ranking.prune_items(memory, items)
    ranking.prune_steps(memory, _within(_LINES, room * strategy.digest / 10))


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
        line = f"{title} {quoted(_past_greeting(text), 600 if report else 200)}"
        step = _add_step(
            memory, entry, title, line, REPORT if report else REPLY * min(1, len(text) / 100) ** 2
        )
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
    said = (c.value if len(c.value) > 60 else f"{_in_words(c.field or c.table)}: {c.value}" for c in cells)
    return redact("\n".join([rest.strip(), *said]).strip())


def _past_greeting(text: str) -> str:
    first, *rest = sentences(outcomes.unwrapped(text[:2400])) or [""]
    polite = len(first) < 32 and first.rstrip().endswith("!") and rest
    return "".join(rest if polite else [first, *rest])


def _point_of(said: str) -> str:
    """What an agent says beside a call ends with the call's purpose. A finding matters more."""
    parts = sentences(outcomes.unwrapped(said[-1200:])) or [""]
    return next((part for part in parts[:-1] if cues.FINDING.search(part.lower())), parts[-1])


def _in_words(field: str) -> str:
    return field.rpartition(".")[2].replace("_", " ")


def _add_step(memory: Memory, entry: Entry, title: str, line: str = "", weight: float = 1.0) -> int:
    memory.last_step += 2
    step = memory.steps[memory.last_step] = Step(memory.clock, memory.time, entry.pointer, weight=weight)
    step.word(title, line)
    return memory.last_step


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
    made = describe(call)
    who = f"[{entry.pointer}]" if (speaker := _speaker(entry)) == "agent" else f"[{entry.pointer}] {speaker}"
    reason = f" said {quoted(_point_of(said), 120)}, then" if said else ""
    step = _add_step(
        memory, entry, f"{who} {made.title}", f"{who}{reason} {made.line}", ACTION if made.acts else LOOK
    )
    ledger.enter_arguments(memory, made.cells, step, Voice.ACTION if made.acts else Voice.CALL)
    for path in made.read:
        ledger.enter_file(memory, path, entry.pointer, changed=False)
    for path in made.changed if made.shell else ():  # What fails in a shell is mostly what comes after.
        ledger.enter_file(memory, path, entry.pointer, changed=True)
    memory.pending[_call_key(entry, call.id)] = Pending(
        step, one_line(call.name, 60), made.line, [] if made.shell else made.changed
    )
    if len(memory.pending) > _MOST_PENDING:
        del memory.pending[next(iter(memory.pending))]
    return step


def _take_result(memory: Memory, entry: Entry, result: Result) -> None:
    call = memory.pending.pop(_call_key(entry, result.call_id), None)
    take_result(
        memory, entry.pointer, result, call or Pending(_add_step(memory, entry, _NO_CALL, _NO_CALL, LOOK))
    )
