"""When to fold and where to cut. Workers and agents plan alike. Shares are fractions of the trigger."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import msgspec

from precompact_policies.errors import InvalidBudget
from precompact_policies.events import Setup
from precompact_policies.formats import format_named
from precompact_policies.messages import Entry, Message
from precompact_policies.policy import Policy
from precompact_policies.strategies import Strategy, strategy_named
from precompact_policies.summary import excerpt
from precompact_policies.tokens import TokenCounter, count

WORK_STARTS = 0.55
STRIDE = 0.33  # From one fold to the next, until the agent is near its trigger.
NEAR_TRIGGER = 0.8
SEGMENT = 0.08  # From then on.
RECENT_CAP = 0.15  # For the policy's `recent_turns`; the newest turn may take more.
# For the last two turns, from this trigger up. Below it swaps are so frequent that they would cost too much.
LAST_TWO_CAP, LAST_TWO_FROM = 0.25, 3_000
PENDING_CAP = 0.15  # For unanswered calls, which the summary lists in any case.
READY_COVERS = 0.25  # A fold that evicts less is not worth a swap while there is headroom.
READY_SLACK = 0.15  # A fold is taken as it is while the turns since add no more than this.
MODEL_SLACK = 0.3  # The same for a model's fold, as bridging would evict turns that it has not read.
MODEL_PATIENCE = 1.15  # How far an agent goes on for a fresher one, before it bridges all the same.
PHASE_SUMMARY = 0.25  # Of what it replaces.
MIN_PHASE_SUMMARY = 500
PHASE_MIN_SAVING = 1_000  # Tokens. A swap costs a cache miss.
PAYLOAD_SHARE = 0.1
MIN_PAYLOAD_CUTOFF = 500
EXCERPT_TOKENS = 120
CALIBRATION_MARGIN = 1.03  # The provider's count per token of ours drifts with the content.


@dataclass(frozen=True, slots=True)
class Plan:
    """A view's sizes, in our tokens."""

    policy: Policy
    strategy: Strategy
    limit: int  # For the whole prompt.
    room: int  # The working budget.
    trigger: int

    @classmethod
    def of(cls, setup: Setup | None, reserved: int) -> "Plan":
        if setup is None or setup.budget is None:
            raise InvalidBudget("this agent has no budget here; pass budget=Budget(...), or another agent=")
        scale = setup.scale if setup.scale == 1 else setup.scale * CALIBRATION_MARGIN
        limit = int(setup.budget.limit / scale)
        room = limit - reserved
        trigger = max(1, int(room * setup.budget.trigger))
        return cls(setup.policy, strategy_named(setup.policy.name), limit, room, trigger)

    @property
    def payload_cutoff(self) -> int:
        return self.policy.payload_cutoff or max(MIN_PAYLOAD_CUTOFF, int(PAYLOAD_SHARE * self.trigger))

    def recent_share(self, turns: int) -> float:
        """What the verbatim turns may take, when they are `turns` and one more."""
        if turns >= self.policy.recent_turns:
            return self.strategy.recent
        is_roomy = turns < 2 and self.trigger >= LAST_TWO_FROM
        return max(self.strategy.recent, LAST_TWO_CAP if is_roomy else RECENT_CAP)

    def is_payload(self, entry: Entry) -> bool:
        return entry.tokens > self.payload_cutoff and entry.reading.role == "tool"


def starts_turn(entries: Sequence[Entry], index: int) -> bool:
    entry = entries[index]
    if entry.reading.role != "assistant":
        return False
    before = entries[index - 1] if index else None
    continues = before is not None and before.reading.role == "assistant" and before.agent == entry.agent
    return not (continues and format_named(entry.format).itemized)


def may_cut_before(entries: Sequence[Entry], index: int) -> bool:
    return entries[index].reading.role not in ("assistant", "tool") or starts_turn(entries, index)


def newest_turn(entries: Sequence[Entry]) -> int:
    """The index at which the last turn, or the user's last message after it, begins."""
    return next((index for index in reversed(range(len(entries))) if may_cut_before(entries, index)), 0)


def recent_start(entries: Sequence[Entry], plan: Plan, excerpted: Sequence[Entry]) -> int:
    """The index of the first message to keep verbatim. `excerpted` will show as excerpts."""
    small = {entry.position for entry in excerpted}
    start, tokens, turns = len(entries), 0, 0
    for index in reversed(range(len(entries))):
        tokens += EXCERPT_TOKENS if entries[index].position in small else entries[index].tokens
        if not may_cut_before(entries, index):
            continue
        if start < len(entries) and tokens > plan.recent_share(turns) * plan.trigger:
            break
        start, turns = index, turns + starts_turn(entries, index)
    return start


def seen_payloads(entries: Sequence[Entry], plan: Plan, agent: str) -> list[Entry]:
    """The large results that the agent's model has already had in front of it."""
    for index in reversed(range(len(entries))):
        if entries[index].reading.role == "assistant" and entries[index].agent == agent:
            return [entry for entry in entries[:index] if plan.is_payload(entry)]
    return []


def pending_calls(
    before: Sequence[Entry], after: Sequence[Entry], agent: str, allowance: float
) -> list[Entry]:
    """The turns before a cut that still wait for a result there, newest first while they fit."""
    turns: list[list[Entry]] = []
    waiting: dict[tuple[str, str], list[Entry]] = {}
    current: dict[str, list[Entry]] = {}
    for index, entry in enumerate(before):
        if entry.reading.role == "assistant":
            if starts_turn(before, index):
                turns.append([])
                current[entry.agent] = turns[-1]
            current[entry.agent].append(entry)
            waiting.update(((entry.agent, call.id), current[entry.agent]) for call in entry.reading.calls)
        for result in entry.reading.results:
            key = (entry.agent, result.call_id)
            if key not in waiting:
                key = next((other for other in waiting if other[1] == result.call_id), key)
            turn = waiting.pop(key, None)
            if turn is not None and turn[-1] is not entry:
                turn.append(entry)
    if not waiting:
        return []
    answered = {result.call_id for entry in after for result in entry.reading.results}
    wanted = {
        id(turn) for (caller, call_id), turn in waiting.items() if caller == agent or call_id in answered
    }
    kept: list[Entry] = []
    for turn in reversed(turns):
        tokens = sum(entry.tokens for entry in turn)
        if id(turn) in wanted and tokens <= allowance:
            kept += turn
            allowance -= tokens
    return kept


def clip(entry: Entry) -> Message:
    """The message with each long text as a pointer and an excerpt."""
    return format_named(entry.format).clip(
        entry.message, lambda text: excerpt(text, entry.pointer, EXCERPT_TOKENS)
    )


def clip_among(entries: Sequence[Entry], chosen: Sequence[Entry]) -> dict[int, Message]:
    """The chosen entries clipped, and those of the same turn that have to change with them."""
    positions = {entry.position for entry in chosen}
    clipped = {entry.position: clip(entry) for entry in entries if entry.position in positions}
    for (role, _, format), run in groupby(entries, lambda e: (e.reading.role, e.agent, e.format)):
        if role == "assistant":
            turn = list(run)
            shown = [clipped.get(entry.position, entry.message) for entry in turn]
            mended = format_named(format).mend([entry.message for entry in turn], shown)
            clipped |= {e.position: m for e, m in zip(turn, mended, strict=True) if m is not e.message}
    return clipped


def shown_as(entry: Entry, message: Message, counter: TokenCounter = count) -> Entry:
    reading = format_named(entry.format).read(message)
    if entry.reading.role == "report":
        reading = msgspec.structs.replace(entry.reading, text=reading.text)
    return msgspec.structs.replace(entry, message=message, reading=reading, tokens=reading.tokens(counter))
