"""Takes a tool's result into memory: its values, its outcome, and what it settles."""

import re
from collections import Counter
from typing import Any

from precompact_policies.messages import Result
from precompact_policies.summary import (
    drafts,
    envelopes,
    failures,
    fields,
    ledger,
    noise,
    outcomes,
    places,
    records,
)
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
    both_ends,
    delimited,
    is_binary,
    one_line,
    unescaped,
)
from precompact_policies.summary.values import Kind, kind_of_whole

_MOST_OPEN = 32  # Each of: unfinished actions, kinds of failure.
_RECOVERED = 1.5 * FAILED  # It worked this time, and that is what must show.
_SILENT = ("ok", outcomes.NO_OUTPUT)  # An edit's line says that much.
_BINARY = "(binary data, not readable)"
_MOST_CAUSES = 64
_CAUSE_SIZES = (130, 220)
_SHORT_READ, _LOG = 400, 1500  # Characters.
_DIGITS = re.compile(r"\d+")


def take_result(memory: Memory, pointer: str, result: Result, call: Pending) -> None:
    text, flagged = envelopes.opened(both_ends(result.text, LONGEST_READ))
    text = _BINARY if is_binary(text) else redact(noise.of_output(text))
    document, rest = records.parse(text)
    if document is None and (plain := unescaped(text)) is not text:
        text = rest = redact(plain)
    elif "\\n" in rest and ":\\" not in rest:
        rest = rest.replace("\\n", " ")  # Or the next word would seem to start with an n.
    step = memory.steps[call.step + 1] = Step(memory.clock, memory.time, pointer, call.source)
    asked, arrow = memory.steps[call.step], f"→ [{pointer}]"
    error = failures.error_in(text, document, failed=result.failed or flagged, searched=asked.weight == LOOK)
    if not error and call.shell and asked.weight > LOOK and "2>&1 |" in call.action:
        error = failures.error_behind_pipe(text)
    ids = _enter_values(
        memory, call, document, failures.unpadded(rest) if error and len(rest) < _LOG else rest
    )
    if memory.awaited:
        memory.awaited = [value for value in memory.awaited if value not in ids]
    if ids and outcomes.is_waiting(text, document):
        _await(memory, ids[:3])
    if not error or outcomes.verdict(text):  # Tests that fail after an edit do not undo it.
        for path, trail in call.files.items():
            places.enter_file(memory, path, asked.pointer, trail)
    elif not call.shell:
        drafts.drop(memory, call.step)
    if error:
        _note_failure(memory, call, error, failures.retry_delay(text))
        return
    if isinstance(document, list):
        outcome = f"{len(document)} rows" if len(document) != 1 else "1 row"
    elif document is not None:
        outcome = _receipt(document, asked) if asked.weight == CHANGE else "ok"
    elif call.reads_code and len(rest) > _SHORT_READ:  # Its first words would be a licence or an import.
        outcome = ""
    else:
        outcome = "ok" if call.files else outcomes.gist(rest, call.action, from_the_end=asked.weight > LOOK)
    if asked.weight == LOOK and len(call.action) < 200:  # Of a look-up, only the answer is worth a pointer.
        asked.title = f"[{pointer}] {asked.title.removeprefix(f'[{asked.pointer}] ')}"
        asked.line = f"[{pointer}] {asked.line.removeprefix(f'[{asked.pointer}] ')}"
        arrow = "→"
    if document is not None and asked.weight == LOOK:
        asked.line = asked.title
    silent = not outcome or (asked.weight in (EDIT, WRITE) and outcome in _SILENT)
    step.title, step.line = arrow, "" if silent else f"{arrow} {outcome}"
    if step.line and asked.weight > LOOK and (call.shell or asked.weight == CHANGE):
        step.title = step.line  # It must not show without its outcome.
    for key in [key for key, failure in memory.failures.items() if failure.call == call.action]:
        if failed := memory.steps.get(memory.failures.pop(key).step):
            failed.weight = LOOK
            asked.weight = max(asked.weight, _RECOVERED)


def _receipt(record: dict[str, Any], asked: Step) -> str:
    """The id of what a change made, and the state that it left it in."""
    own = records.id_field(record)
    names = [own] if own and record[own] not in asked.title else []
    names += [name for name in ("status", "state") if records.is_short(record.get(name))]
    return " ".join(f"{delimited(n, 40, quote=False)}={delimited(record[n])}" for n in names) or "ok"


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
    in_file = call.reads_code or (call.shell and len(prose) > _LOG) or noise.TRACEBACK in prose[-6000:]
    found = ledger.enter_text(memory, prose, number, ledger.Voice.TOOL, source, in_file=in_file)
    if document is None:
        places.enter_definitions(memory, prose, number)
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
    short, long = (failures.quoted_cause(error, size, delay) for size in _CAUSE_SIZES)
    step.title, step.line = f"{failed} {short}", f"{failed} {long}"
    step.failed = True
    memory.failed_steps = [*memory.failed_steps[-TALLIED:], call.step]
    memory.causes[call.step] = f"{delimited(call.tool, 60, quote=False)} {short}"
    if len(memory.causes) > _MOST_CAUSES:
        del memory.causes[next(iter(memory.causes))]
    memory.steps[call.step].weight = FAILED * min(count, 3)


def _merge(memory: Memory, earlier: int, later: int) -> None:
    for item in memory.items.values():
        if item.step & ~1 == earlier:
            item.step += later - earlier
    memory.steps.pop(earlier, None)
    memory.steps.pop(earlier + 1, None)
    memory.failed_steps = [step for step in memory.failed_steps if step != earlier]
