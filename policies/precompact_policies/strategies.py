"""The built-in strategies, and the registry for users' own."""

from dataclasses import dataclass

from precompact_policies.errors import ConfigurationError

_MOST_KEPT = 0.8  # A swap must free some room, or the next turn would need another.

# Past this, a summary grows half as fast. It has the values already, and more steps slow every swap.
_LARGE_TRIGGER = 24_000


@dataclass(frozen=True, kw_only=True)
class Strategy:
    """What a swap keeps.

    `summary` and `recent` are fractions of the trigger, the transcript size at which a swap is due.
    The four tiers are fractions of `summary`, filled in the order below, and 0 leaves a tier out.
    Requests and digest take more where there is room: see docs/policies.md.
    """

    summary: float  # All that stands for the evicted messages.
    recent: float  # Turns kept verbatim, past the policy's `recent_turns`.
    summarizes: bool = True  # Whether workers call the summarizer.
    requests: float = 0.09  # The user's later messages.
    notes: float = 0.055  # The summarizer's checked items. Constraints may take more.
    digest: float = 0.055  # A line for each step.
    ledger: float = 1.0  # Identifiers and the file trail.

    def __post_init__(self) -> None:
        for share in ("summary", "recent", "requests", "notes", "digest", "ledger"):
            value = getattr(self, share)
            if type(value) not in (int, float) or not 0 <= value <= 1:
                raise ConfigurationError(f"{share} must be a fraction from 0 to 1, not {value!r}")

    def room(self, trigger: int) -> int:
        """The summary's tokens at most."""
        return int(self.summary * min(trigger, (trigger + _LARGE_TRIGGER) / 2))

    @property
    def keeps_anything(self) -> bool:
        return any((self.requests, self.notes, self.digest, self.ledger))


_STRATEGIES = {
    "tiered": Strategy(summary=0.54, recent=0.05, requests=0.1, notes=0.045, digest=0.045),
    "summarize": Strategy(summary=0.22, recent=0.1, requests=0.3, notes=0.5, digest=0),
    "extract": Strategy(summary=0.15, recent=0.35, requests=0.4, notes=0.5, digest=0, ledger=0),
    "sliding-window": Strategy(
        summary=0.04, recent=0.6, summarizes=False, requests=0, notes=0, digest=0, ledger=0
    ),
}


def register_policy(name: str, strategy: Strategy) -> None:
    if not isinstance(name, str) or not name or not isinstance(strategy, Strategy):
        raise ConfigurationError("register_policy takes a name and a Strategy")
    if strategy.summary + strategy.recent > _MOST_KEPT:
        raise ConfigurationError(f"summary and recent of policy {name!r} add up to more than {_MOST_KEPT}")
    _STRATEGIES[name] = strategy


def strategy_named(name: str) -> Strategy:
    if name not in _STRATEGIES:
        raise ConfigurationError(f"unknown policy {name!r}; choose from {', '.join(_STRATEGIES)}")
    return _STRATEGIES[name]


def policy_names() -> list[str]:
    return list(_STRATEGIES)
