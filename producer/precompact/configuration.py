"""A view's settings. They are checked at once and stored with its next event, so opening writes nothing."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from precompact.channel import Channel
from precompact_policies.budget import MIN_LIMIT, Budget
from precompact_policies.errors import ConfigurationError, InvalidBudget
from precompact_policies.events import Instructions, Setup, Tools
from precompact_policies.formats import DEFAULT_FORMAT, format_named
from precompact_policies.formats.base import Format
from precompact_policies.planning import CALIBRATION_MARGIN
from precompact_policies.policy import Policy
from precompact_policies.strategies import strategy_named
from precompact_policies.turns import Draft
from precompact_policies.values import plain
from precompact_worker.logs import logger

_RESERVED_DRIFT = 0.03  # Of the working budget. Workers size their folds by the last figure stored.
_SCALE_RISE, _SCALE_FALL = 1.01, 0.95
_MIN_SCALE, _MAX_SCALE = 0.5, 3.0
# In a small prompt the provider's fixed overhead would pass for a ratio.
_SMALL_PROMPT, _SMALL_PROMPT_SCALE = 1_000, 1.6


class Configuration:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._setup: dict[str, Any] = {}
        self._tools: list[Any] | None = None
        self._system: Any = None
        self._unstored: set[str] = set()  # The settings given since the last event.

    @property
    def format(self) -> Format:
        named = "format" in self._unstored or self._channel.view.standing.setup is None
        if named and "format" in self._setup:
            return format_named(self._setup["format"])
        return self._channel.view.standing.format

    @property
    def has_changes(self) -> bool:
        return bool(self._unstored)

    def change(
        self,
        budget: Budget | None = None,
        policy: Policy | str | None = None,
        format: str | None = None,
        tools: Sequence[Any] | None = None,
        system: Any = None,
    ) -> None:
        view = self._channel.view
        if not isinstance(budget, Budget | None):
            raise InvalidBudget(
                f"budget must be a Budget, such as Budget(window=128_000), not {type(budget).__name__}"
            )
        policy = Policy(policy) if isinstance(policy, str) else policy
        if not isinstance(policy, Policy | None):
            raise ConfigurationError(f"policy must be a name or a Policy, not {type(policy).__name__}")
        if policy:
            strategy_named(policy.name)
        reader = self.format if format is None else format_named(format)
        if reader is not view.standing.format and (
            view.swap.number or view.standing.prompt_messages() or view.own_messages()
        ):
            raise ConfigurationError(f"this agent's messages are in the format {view.standing.format.name!r}")
        if not isinstance(tools, list | tuple | None):
            raise ConfigurationError(f"tools must be a list, not {type(tools).__name__}")
        if tools is not None and tools != self._tools:
            tools = plain(tools, "the list of tools")
        elif tools is not None:
            tools = self._tools
        if system is not None:
            system = self._system if system == self._system else plain(system, "the system prompt")
            reader.instructions(system)
        given = {"budget": budget, "policy": policy, "format": format}
        self._set({name: value for name, value in given.items() if value is not None})
        if tools is not None:
            self._tools = list(tools)
            self._unstored.add("tools")
        if system is not None:
            self._system = system
            self._unstored.add("system")

    def discard(self) -> None:
        """Forgets what was given, stored or not, so that the log alone says what the settings are."""
        self._setup, self._tools, self._system, self._unstored = {}, None, None, set()

    def calibrate(self, reported: int, counted: int, *, at_least: bool = False) -> None:
        setup = self._channel.view.standing.setup
        scale, current = reported / counted, setup.scale if setup else 1.0
        if counted < _SMALL_PROMPT and not at_least:
            scale = min(scale, _SMALL_PROMPT_SCALE)
        # Most likely a figure without the cached tokens, or one that sums several calls.
        if scale < _MIN_SCALE or (scale > _MAX_SCALE and not at_least):
            logger.warning(
                "usage_ignored", conversation=self._channel.conversation, reported=reported, counted=counted
            )
            return
        if setup and setup.budget:
            # There must be room for a context, since only the usage of one can correct a wrong figure.
            least = (self._channel.view.standing.tokens + MIN_LIMIT) * CALIBRATION_MARGIN
            scale = min(scale, setup.budget.limit / least)
        if scale > current * _SCALE_RISE or (scale < current * _SCALE_FALL and not at_least):
            self._set({"scale": round(scale, 3)})

    def drafts(self, *, in_step: bool = False) -> list[Draft]:
        """The events that the log lacks. Call `stored` once they are published."""
        channel = self._channel
        if not self._unstored and channel.view.standing.setup:
            return []
        if self._unstored and channel.loaded and not in_step:
            channel.publish()  # Another process may have changed the settings.
        standing = channel.view.standing
        unstored = self._unstored if standing.setup else {*self._setup, "tools", "system"}
        drafts: list[Draft] = []
        if (fields := unstored & self._setup.keys()) or not standing.setup:
            known = standing.setup or Setup(channel.stamp(), DEFAULT_FORMAT, None, Policy())
            wanted = replace(known, **{name: self._setup[name] for name in fields})
            if wanted != standing.setup:
                drafts.append((replace(wanted, stamp=channel.stamp()), None))
        if "tools" in unstored and self._tools is not None and self._tools != standing.tools:
            drafts.append((Tools(channel.stamp(), self._tools), None))
        if "system" in unstored and self._system is not None and self._system != standing.instructions:
            drafts.append((Instructions(channel.stamp(), self._system), None))
        return drafts

    def stored(self) -> None:
        if self._unstored:
            self._unstored.clear()
            self._setup.pop("scale", None)
        channel = self._channel
        setup, reserved = channel.view.standing.setup, channel.view.standing.tokens
        if setup and setup.budget and setup.reserved != reserved:
            room = setup.budget.limit - reserved
            if abs(setup.reserved - reserved) > _RESERVED_DRIFT * room:
                channel.publish([(replace(setup, stamp=channel.stamp(), reserved=reserved), None)])

    def _set(self, fields: Mapping[str, Any]) -> None:
        self._setup.update(fields)
        self._unstored.update(fields)


def prompt_tokens_of(usage: Any) -> int:
    """All the prompt tokens in a provider's usage report, the cached ones included."""
    fields = usage.model_dump() if hasattr(usage, "model_dump") else 0 if usage is None else usage
    if isinstance(fields, Mapping):
        # Anthropic alone reports cached tokens beside the input, and not within it.
        parts = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        fields = fields.get("prompt_tokens") or sum(fields.get(part) or 0 for part in parts)
    if type(fields) is not int or fields < 0:
        raise ConfigurationError("usage must be a number of prompt tokens, or the provider's usage object")
    return fields
