"""The built-in strategies, and the registry for users' own."""

from dataclasses import dataclass

from precompact_policies.errors import ConfigurationError


@dataclass(frozen=True, kw_only=True)
class Strategy:
    """Shares are fractions of the trigger, the transcript size at which a swap is due."""

    summary: float  # All that stands for the evicted messages.
    recent: float  # Turns kept verbatim, past the policy's `recent_turns`.
    summarizes: bool = True  # Whether workers call the summarizer.


_STRATEGIES = {
    "tiered": Strategy(summary=0.3, recent=0.08),
    "summarize": Strategy(summary=0.2, recent=0.1),
    "extract": Strategy(summary=0.15, recent=0.35),
    "sliding-window": Strategy(summary=0.04, recent=0.5, summarizes=False),
}


def register_policy(name: str, strategy: Strategy) -> None:
    _STRATEGIES[name] = strategy


def strategy_named(name: str) -> Strategy:
    if name not in _STRATEGIES:
        raise ConfigurationError(f"unknown policy {name!r}; choose from {', '.join(_STRATEGIES)}")
    return _STRATEGIES[name]
