"""Policies: which tiers a swap keeps, and how much room each one gets."""

from dataclasses import dataclass

from precompact_policies.errors import ConfigurationError


@dataclass(frozen=True, slots=True)
class Policy:
    """A strategy's name and its settings.

    `recent_turns` stay verbatim where they fit. `refresh_every` folds every so many turns in place
    of every segment. A tool result over `payload_cutoff` tokens becomes a pointer and an excerpt at
    the next swap; the default is a tenth of the trigger, and 500 at least.
    """

    name: str = "tiered"
    recent_turns: int = 3
    refresh_every: int | None = None
    payload_cutoff: int | None = None

    def __post_init__(self) -> None:
        for setting in ("recent_turns", "refresh_every", "payload_cutoff"):
            value = getattr(self, setting)
            if (value is not None or setting == "recent_turns") and (type(value) is not int or value < 1):
                raise ConfigurationError(f"{setting} must be a whole number, 1 or more, not {value!r}")
