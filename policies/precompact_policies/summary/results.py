"""Takes a tool's result into memory: its values, its outcome, and what it settles."""

import re
from collections import Counter
from typing import Any

from precompact_policies.messages import Result
from precompact_policies.summary import ledger, outcomes, records
from precompact_policies.summary.memory import FAILED, LOOK, Failure, Memory, Pending, Step
from precompact_policies.summary.secrets import redact
from precompact_policies.summary.text import (
    LONGEST_READ,
    as_displayed,
    both_ends,
    one_line,
    quoted,
    unescaped,
)
from precompact_policies.summary.values import Kind, kind_of

_MOST_OPEN = 32  # Each of: unfinished actions, kinds of failure.
_DIGITS = re.compile(r"\d+")


def take_result(memory: Memory, pointer: str, result: Result, call: Pending) -> None:
    text = redact(as_displayed(both_ends(result.text, LONGEST_READ)))
    document, rest = records.parse(text)
    if document is None and (plain := unescaped(text)) is not text:
        text = rest = redact(plain)
    step = memory.steps[call.step + 1] = Step(memory.clock, memory.time, pointer)
    ids = _enter_values(memory, call, document, rest)
    memory.awaited = [value for value in memory.awaited if value not in ids]
    if outcomes.is_waiting(text, document):
        _await(memory, ids[:3])
    if error := outcomes.error_in(text, document, failed=result.failed):
        _note_failure(memory, call, error, outcomes.retry_delay(text))
        return
    asked, arrow = memory.steps[call.step], f"→ [{pointer}]"
    for path in call.changes:
        ledger.enter_file(memory, path, asked.pointer, changed=True)
    if asked.weight == LOOK and len(call.action) < 200:  # Of a look-up, only the answer is worth a pointer.
        title, line = (
            f"[{pointer}] {words.removeprefix(f'[{asked.pointer}] ')}" for words in (asked.title, asked.line)
        )
        asked.word(title, line if document is None else title)
        arrow = "→"
    gist = outcomes.gist(rest, call.action) if document is None else ""
    step.word(arrow, f"{arrow} {quoted(gist, 100 if len(text) < 400 else 60) if gist else _size(text)}")
    for key in [key for key, failure in memory.failures.items() if failure.call == call.action]:
        if failed := memory.steps.get(memory.failures.pop(key).step):
            failed.weight, asked.weight = LOOK, FAILED  # It worked this time, and that is what must show.


def _await(memory: Memory, ids: list[str]) -> None:
    """Of too many unfinished actions, the oldest of the commonest sort goes."""
    memory.awaited += ids
    while len(memory.awaited) > _MOST_OPEN:
        sorts = [item.sort if (item := memory.items.get(value)) else 0 for value in memory.awaited]
        del memory.awaited[sorts.index(Counter(sorts).most_common(1)[0][0])]


def _size(text: str) -> str:
    return "ok" if len(text) > 12 or not text.strip() else quoted(text, 12)


def _enter_values(memory: Memory, call: Pending, document: Any, prose: str) -> list[str]:
    """Returns the ids that the result is about."""
    number = call.step + 1
    source = ledger.Source(number, call.tool, acted=memory.steps[call.step].weight > LOOK)
    found = ledger.enter_text(memory, prose, number, ledger.Voice.TOOL, source)
    if document is None:
        return [value for value, kind in found.items() if kind is Kind.ID]
    field = records.id_field(document) if isinstance(document, dict) else ""
    own = one_line(document[field], 300) if field else ""
    subject = f"{one_line(field, 40)} {own}" if field else call.action
    earlier = {n for n, step in memory.steps.items() if step.subject == subject} if subject else set()
    memory.steps[number].subject = subject
    cells = records.cells(document)
    ledger.enter_record(memory, cells, source, earlier, own)
    return [c.value for c in cells if not c.row and (c.value == own or kind_of(c.value) is Kind.ID)]


def _note_failure(memory: Memory, call: Pending, error: str, delay: str) -> None:
    """The same failure again takes the place of the last one."""
    key = f"{call.action} {_DIGITS.sub('0', one_line(error, 80))}"
    count = 1
    if earlier := memory.failures.pop(key, None):
        count += earlier.count
        _merge(memory, earlier.step, call.step)
    memory.failures[key] = Failure(call.step, count, call.action)
    if len(memory.failures) > _MOST_OPEN:
        del memory.failures[next(iter(memory.failures))]
    step = memory.steps[call.step + 1]
    failed = f"→ [{step.pointer}] failed" + (f" {count} times" if count > 1 else "")
    short, long = (
        text if not delay or outcomes.retry_delay(text) else f"{text}, retry after {delay}"
        for text in (quoted(error, 70), quoted(error, 160))
    )
    step.word(f"{failed} {short}", f"{failed} {long}")
    step.failed = True
    memory.steps[call.step].weight = FAILED * min(count, 4)


def _merge(memory: Memory, earlier: int, later: int) -> None:
    for item in memory.items.values():
        if item.step & ~1 == earlier:
            item.step += later - earlier
    memory.steps.pop(earlier, None)
    memory.steps.pop(earlier + 1, None)
