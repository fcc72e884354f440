"""The typed records beside a log, each under its slot's name."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

import msgspec

from precompact_policies.events import Cursor, Setup
from precompact_policies.records import Audit, Briefing, Fold, Measurement, PhaseSummary, Swap
from precompact_policies.summary import MEMORY_VERSION
from precompact_store.backend import Backend, Lease
from precompact_store.codec import decode_record, encode_record

R = TypeVar("R", bound=msgspec.Struct)
FOLDS_KEPT = 3  # So that a rewind of a few turns finds an older one.


@dataclass(frozen=True, slots=True)
class TypedSlot(Generic[R]):
    backend: Backend
    conversation: str
    name: str
    kind: type[R]
    keep: int | None = 1

    def get(self, version: int | None = None) -> tuple[int, R | None]:
        """The newest version by default. An empty slot gives (0, None)."""
        slot = self.backend.get(self.conversation, self.name, version)
        return (slot.version, decode_record(slot.data, self.kind)) if slot else (0, None)

    def put(
        self,
        record: R,
        *,
        expected: int,
        at: Cursor,
        lease: Lease | None = None,
        tally: Mapping[str, float] | None = None,
    ) -> bool:
        data = encode_record(record)
        return self.backend.put(
            self.conversation,
            self.name,
            data,
            expected=expected,
            at=at,
            lease=lease,
            keep=self.keep,
            tally=tally,
        )


def swap_slot(backend: Backend, conversation: str, agent: str) -> TypedSlot[Swap]:
    return TypedSlot(backend, conversation, f"swap:{agent}", Swap, keep=None)


def swapping_agents(backend: Backend, conversation: str) -> dict[str, int]:
    """Each agent that has swapped, and its newest swap's number."""
    slots = backend.slots(conversation).items()
    return {name.removeprefix("swap:"): newest for name, newest in slots if name.startswith("swap:")}


def fingerprint(setup: Setup) -> str:
    """Views with the same one share their folds."""
    return hashlib.sha256(msgspec.json.encode((MEMORY_VERSION, setup.policy, setup.budget))).hexdigest()[:16]


def fold_slot(backend: Backend, conversation: str, setup: Setup) -> TypedSlot[Fold]:
    return TypedSlot(backend, conversation, f"fold:{fingerprint(setup)}", Fold, keep=FOLDS_KEPT)


def briefing_slot(backend: Backend, conversation: str) -> TypedSlot[Briefing]:
    return TypedSlot(backend, conversation, "briefing", Briefing)


def phase_slot(backend: Backend, conversation: str, name: str) -> TypedSlot[PhaseSummary]:
    return TypedSlot(backend, conversation, f"phase:{name}", PhaseSummary)


def audit_slot(backend: Backend, conversation: str) -> TypedSlot[Audit]:
    return TypedSlot(backend, conversation, "audit", Audit, keep=100)


def measurement_slot(backend: Backend, conversation: str, agent: str) -> TypedSlot[Measurement]:
    return TypedSlot(backend, conversation, f"measurement:{agent}", Measurement)
