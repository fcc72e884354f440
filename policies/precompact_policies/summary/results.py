"""Takes a tool's result into memory: its values, its outcome, and what it settles."""

import re
from collections import Counter
from typing import Any

from precompact_policies.messages import Result
from precompact_policies.summary import envelopes, fields, ledger, outcomes, records
from precompact_policies.summary.memory import (
    CHANGE,
    EDIT,
    FAILED,
    LOOK,
    TALLIED,
    WRITE,
    Failure,
    Memory,
    Pending,
    Step,
)
from precompact_policies.summary.secrets import redact
from precompact_policies.summary.text import (
    LONGEST_READ,
    as_displayed,
    both_ends,
    delimited,
    is_binary,
    one_line,
    quoted,
    unescaped,
)
from precompact_policies.summary.values import Kind, kind_of_whole

_MOST_OPEN = 32  # Each of: unfinished actions, kinds of failure.
_RECOVERED = 1.5 * FAILED  # It worked this time, and that is what must show.
_SILENT = ("ok", outcomes.NO_OUTPUT)  # An edit's line says that much.
_BINARY = "(binary data, not readable)"
_DIGITS = re.compile(r"\d+")


def take_result(memory: Memory, pointer: str, result: Result, call: Pending) -> None:
    text, flagged = envelopes.opened(both_ends(result.text, LONGEST_READ))
    text = _BINARY if is_binary(text) else redact(outcomes.without_noise(as_displayed(text)))
    document, rest = records.parse(text)
    if document is None and (plain := unescaped(text)) is not text:
        text = rest = redact(plain)
    elif "\\n" in rest and ":\\" not in rest:
        rest = rest.replace("\\n", " ")  # Or the next word would seem to start with an n.
    step = memory.steps[call.step + 1] = Step(memory.clock, memory.time, pointer, call.source)
    asked, arrow = memory.steps[call.step], f"→ [{pointer}]"
    ids = _enter_values(memory, call, document, rest)
    if memory.awaited:
        memory.awaited = [value for value in memory.awaited if value not in ids]
    if ids and outcomes.is_waiting(text, document):
        _await(memory, ids[:3])
    error = outcomes.error_in(text, document, failed=result.failed or flagged, searched=asked.weight == LOOK)
    if not error and call.shell and asked.weight > LOOK and "2>&1 |" in call.action:
        error = outcomes.error_behind_pipe(text)
    if error:
        _note_failure(memory, call, error, outcomes.retry_delay(text))
        return
    for path, trail in call.files.items():
        ledger.enter_file(memory, path, asked.pointer, trail)
    if isinstance(document, list):
        outcome = f"{len(document)} rows" if len(document) != 1 else "1 row"
    elif document is not None:
        outcome = _receipt(document, asked) if asked.weight == CHANGE else "ok"
    else:
        outcome = "ok" if call.files else outcomes.gist(rest, call.action, from_the_end=asked.weight > LOOK)
    if asked.weight == LOOK and len(call.action) < 200:  # Of a look-up, only the answer is worth a pointer.
        asked.title = f"[{pointer}] {asked.title.removeprefix(f'[{asked.pointer}] ')}"
        asked.line = f"[{pointer}] {asked.line.removeprefix(f'[{asked.pointer}] ')}"
        arrow = "→"
    if document is not None and asked.weight == LOOK:
        asked.line = asked.title
    step.title, step.line = (
        arrow,
        "" if asked.weight in (EDIT, WRITE) and outcome in _SILENT else f"{arrow} {outcome}",
    )
    if step.line and asked.weight > LOOK and (call.shell or asked.weight == CHANGE):
        step.title = step.line  # It must not show without its outcome.
    for key in [key for key, failure in memory.failures.items() if failure.call == call.action]:
        if failed := memory.steps.get(memory.failures.pop(key).step):
            failed.weight = LOOK
            asked.weight = max(asked.weight, _RECOVERED)


def _receipt(record: dict[str, Any], asked: Step) -> str:
    """The id of what a change made."""
    field = records.id_field(record)
    if not field or record[field] in asked.title:
        return "ok"
    return f"{delimited(field, 40, quote=False)}={delimited(record[field])}"


def _await(memory: Memory, ids: list[str]) -> None:
    """Of too many unfinished actions, the oldest of the commonest sort goes."""
    memory.awaited += ids
    while len(memory.awaited) > _MOST_OPEN:
        sorts = [item.sort if (item := memory.items.get(value)) else 0 for value in memory.awaited]
        del memory.awaited[sorts.index(Counter(sorts).most_common(1)[0][0])]


def _enter_values(memory: Memory, call: Pending, document: Any, prose: str) -> list[str]:
    """Returns the ids that the result is about."""
    number = call.step + 1
    source = ledger.Source(call.tool, acted=memory.steps[call.step].weight > LOOK)
    found = ledger.enter_text(memory, prose, number, ledger.Voice.TOOL, source)
    if document is None:
        return [value for value, kind in found.items() if kind is Kind.ID]
    field = records.id_field(document) if isinstance(document, dict) else ""
    own = one_line(document[field], 300) if field else ""
    subject = f"{one_line(field, 40)} {own}" if field else call.action
    earlier = {n for n, step in memory.steps.items() if step.subject == subject} if subject else set()
    memory.steps[number].subject = subject
    cells = records.cells(document)
    fields.enter_record(memory, cells, number, source, earlier, own)
    return [c.value for c in cells if not c.row and (c.value == own or kind_of_whole(c.value) is Kind.ID)]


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
        for text in (quoted(error, 110), quoted(error, 200))
    )
    step.title, step.line = f"{failed} {short}", f"{failed} {long}"
    step.failed = True
    memory.failed_steps = [*memory.failed_steps[-TALLIED:], call.step]
    memory.steps[call.step].weight = FAILED * min(count, 3)


def _merge(memory: Memory, earlier: int, later: int) -> None:
    for item in memory.items.values():
        if item.step & ~1 == earlier:
            item.step += later - earlier
    memory.steps.pop(earlier, None)
    memory.steps.pop(earlier + 1, None)
