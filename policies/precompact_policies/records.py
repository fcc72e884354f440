"""What is stored beside the log. A field may be added with a default; any other change raises the version."""

from typing import Literal

import msgspec
import zstandard
from msgspec import Struct

from precompact_policies.events import Cursor
from precompact_policies.messages import Message
from precompact_policies.notes import Note, Rejection
from precompact_policies.summary import Brief, Memory

RECORD_VERSION = 1
FIRST_PHASE = "start"
SwapSource = Literal["ready", "bridged", "fallback"]
SwapCause = Literal["trigger", "limit", "phase", "forced"]


class Summary(Struct, frozen=True):
    text: str = ""
    tokens: int = 0
    tiers: dict[str, int] = {}
    user_text_evicted: int = 0


class Reach(Struct, frozen=True, kw_only=True):
    """A summary of the log before `start`, and the state to carry it on from."""

    head: Cursor = Cursor()  # The log that it was made from.
    start: int = 1  # Where the verbatim turns begin.
    covered: int = 0  # The last position that `memory` has absorbed.
    through: int = 0  # The last position that the summary draws on.
    clipped: dict[int, Message] = {}  # Messages shown as excerpts, by position.
    summary: Summary = Summary()
    memory: bytes = b""


class Fold(Reach, frozen=True, kw_only=True):
    """A worker's output."""

    tokens: int = 0  # Of all the messages covered.
    first: int = 0  # The position of the first request.
    request: int = 0  # Of the newest later one before `start`.
    holds_request: bool = False  # The summary expects that request to be shown beside it.
    modelled: list[tuple[int, int]] = []  # The latest ranges of positions that a model has read.
    boundary: int = 0  # The position of the last phase change covered.
    phase: str = FIRST_PHASE
    phase_clock: int = 0
    briefed: int = 0  # The position of the last handoff served.

    def without_summary(self) -> "Fold":
        return msgspec.structs.replace(self, summary=Summary(), clipped={}, through=self.covered)


class Swap(Reach, frozen=True, kw_only=True):
    """All that it takes to rebuild an agent's context, along with the events from `start` on."""

    number: int = 0  # 0 before the first swap.
    standing: list[int] = []  # The positions of the settings and pins in force.
    kept: list[int] = []  # Of messages before `start` that stay: the newest request, pending calls.
    pins: str = ""
    previous_start: int = 1
    source: SwapSource = "ready"
    cause: SwapCause = "trigger"
    tokens_before: int = 0
    tokens_after: int = 0
    evicted: int = 0  # Tokens.
    evicted_modelled: int = 0  # Those of them that a model has summarized.
    evicted_in_all: int = 0
    time: float = 0.0
    seconds: float = 0.0


class Briefing(Struct, frozen=True):
    """What a receiver starts from. Workers may improve it until it is frozen."""

    brief: Brief
    clock: int  # The memory's, at the handoff.
    frozen: bool = False
    memory: bytes = b""


class PhaseSummary(Struct, frozen=True):
    name: str
    text: str
    tokens: int
    head: Cursor
    through: int


class Audit(Struct, frozen=True):
    """What checking did to one fold's claims."""

    head: Cursor
    through: int
    accepted: int
    rejections: tuple[Rejection, ...]


class Measurement(Struct, frozen=True):
    """What measure-only mode has seen, summed over `calls` contexts."""

    calls: int = 0
    prompt_tokens: int = 0
    compacted_tokens: int = 0  # What compaction would have sent.
    peak_tokens: int = 0
    overflows: int = 0
    swaps: int = 0

    @property
    def saved_tokens(self) -> int:
        return self.prompt_tokens - self.compacted_tokens


class Gist(Struct, frozen=True):
    """The part of a memory that a summarizer is shown."""

    notes: tuple[Note, ...] = ()
    goal: str = ""


_memory_decoder = msgspec.msgpack.Decoder(Memory)
_gist_decoder = msgspec.msgpack.Decoder(Gist)


def pack(memory: Memory) -> bytes:
    return zstandard.compress(msgspec.msgpack.encode(memory), 1)


def unpack(packed: bytes) -> Memory:
    return _memory_decoder.decode(zstandard.decompress(packed)) if packed else Memory()


def unpack_gist(packed: bytes) -> Gist:
    return _gist_decoder.decode(zstandard.decompress(packed)) if packed else Gist()
