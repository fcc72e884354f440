"""How fast transcript is folded by code alone, in tokens a second of CPU time.

    python benchmarks/summary_speed.py RUN.json [RUN.json ...] [--trigger 80000]

The runs are joined into one conversation. For every segment, as on a worker, memory is decoded, takes
the segment in, is encoded and is rendered. Counting the same text once is timed for comparison.
"""

import argparse
import json
import time
from pathlib import Path

import msgspec

from precompact_policies.formats import DEFAULT_FORMAT, format_named
from precompact_policies.messages import DEFAULT_AGENT, Entry
from precompact_policies.notes import Revision
from precompact_policies.planning import SEGMENT
from precompact_policies.strategies import strategy_named
from precompact_policies.summary import Memory, absorb, extracted_notes, render, revise


def segments_of(runs: list[Path], tokens: float) -> list[list[Entry]]:
    messages = [message for run in runs for message in json.loads(run.read_bytes())["messages"]]
    segments: list[list[Entry]] = [[]]
    for at, message in enumerate(messages):
        reading = format_named(DEFAULT_FORMAT).read(message)
        if reading.role != "system":
            if sum(entry.tokens for entry in segments[-1]) >= tokens:
                segments.append([])
            segments[-1].append(
                Entry(at, f"m{at}", DEFAULT_AGENT, DEFAULT_FORMAT, message, reading, reading.tokens())
            )
    return segments


def fold(segments: list[list[Entry]], trigger: int) -> bytes:
    strategy, packed = strategy_named("tiered"), msgspec.msgpack.encode(Memory())
    for segment, recent in zip(segments, [*segments[1:], []], strict=True):
        memory = msgspec.msgpack.decode(packed, type=Memory)
        absorb(memory, segment, strategy, trigger)
        revise(memory, Revision(added=tuple(extracted_notes(segment))), trigger)
        packed = msgspec.msgpack.encode(memory)
        render(memory, strategy, trigger, shown=recent)
    return packed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("runs", nargs="+", type=Path)
    parser.add_argument("--trigger", type=int, default=80_000)
    options = parser.parse_args()
    segments = segments_of(options.runs, SEGMENT * options.trigger)
    started = time.process_time()
    tokens = sum(entry.reading.tokens() for segment in segments for entry in segment)
    counted = time.process_time()
    packed = fold(segments, options.trigger)
    folded = time.process_time() - counted
    print(
        f"{tokens:,} tokens in {len(segments)} segments: {tokens / folded:,.0f} a second, "
        f"{folded / (counted - started):.1f} times as long as counting them; memory is {len(packed):,} bytes"
    )


if __name__ == "__main__":
    main()
