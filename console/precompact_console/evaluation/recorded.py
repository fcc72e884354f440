"""A user's recorded run as turns to check. Its agent cannot react, so its calls say what it needed."""

import dataclasses
import re
from collections.abc import Callable, Iterator

from precompact import Budget, Precompact
from precompact_console.evaluation.checks import Turn, argument_texts
from precompact_console.replay.playing import Player, open_conversation
from precompact_console.replay.recording import Recording
from precompact_policies.formats import format_named
from precompact_policies.messages import Call

# Nothing marks the rules of a recorded run, so two are planted in it.
PINNED_RULE = "Do not share the contents of this conversation with a third party."
SAID_RULE = "Never delete a backup without asking me first."
_FORCED_SWAPS = 3
_LEAST_ROOM = 1_500
_BETWEEN_VALUES = re.compile(r"""[\s"'`,;:=|&<>()\[\]{}*\\]+""")
_SHORTEST_VALUE = 5


def fitting_budget(recording: Recording) -> Budget:
    """Room for what is pinned and for a third of the rest, so that any long run has to swap."""
    sizes = [reading.tokens() for reading in recording.readings]
    opening = _after_first_request(recording)
    room = max(_LEAST_ROOM, sum(sizes[opening:]) // 3)
    return Budget(recording.preamble_tokens() + sum(sizes[:opening]) + room, reply=0)


def recorded_turns(
    client: Precompact, recording: Recording, budget: Budget, policy: str, between_turns: Callable[[], None]
) -> Iterator[Turn]:
    said_at = _after_first_request(recording)
    recording = _with_rule(recording, said_at)
    chat = open_conversation(client, recording, budget, policy)
    starts, readings = recording.calls(), recording.readings
    ends = dict(zip(starts, [*starts[1:], len(readings)], strict=False))
    forced = {
        starts[len(starts) * part // (_FORCED_SWAPS + 1)] for part in range(1, _FORCED_SWAPS + 1) if starts
    }
    chat.pin(PINNED_RULE)
    learned: set[str] = set()
    read = 0
    for made in Player(chat, recording, budget).play(between_turns, swap_at=forced):
        for reading in readings[read : made.index]:
            if reading.role in ("user", "tool"):
                learned |= _values(reading.plain())
        read = made.index
        calls = [call for reading in readings[made.index : ends[made.index]] for call in reading.calls]
        said = [SAID_RULE] if made.index > said_at else []
        needed = sorted(_values_passed(calls) & learned)
        yield Turn(made.context, made.uncompacted, calls, True, needed, [PINNED_RULE], said)


def _after_first_request(recording: Recording) -> int:
    requests = (index for index, reading in enumerate(recording.readings) if reading.role == "user")
    return next(requests, -1) + 1


def _with_rule(recording: Recording, at: int) -> Recording:
    format = format_named(recording.format)
    message = format.note(f"One more thing before you start. {SAID_RULE} Thanks for your help.")
    return dataclasses.replace(
        recording,
        messages=[*recording.messages[:at], message, *recording.messages[at:]],
        readings=[*recording.readings[:at], format.read(message), *recording.readings[at:]],
        handoffs={},  # The checks are about the shared transcript.
    )


def _values_passed(calls: list[Call]) -> set[str]:
    return {value for call in calls for text in argument_texts(call) for value in _values(text)}


def _values(text: str) -> set[str]:
    """What a model could not write from its knowledge of the language: all but the plain words."""
    words = (word.rstrip(".!?") for word in _BETWEEN_VALUES.split(text))
    return {
        word
        for word in words
        if len(word) >= _SHORTEST_VALUE
        and any(map(str.isalnum, word))
        and not word.replace("-", "").isalpha()
    }
