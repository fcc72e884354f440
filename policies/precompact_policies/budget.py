"""How many tokens a conversation may use, and when it should swap."""

from dataclasses import dataclass

from precompact_policies.errors import InvalidBudget

MIN_LIMIT = 256


@dataclass(frozen=True, slots=True, init=False)
class Budget:
    """`window` and `reply` are in tokens; `reply` defaults to an eighth of the window.

    The working budget is the window less the reply, the system prompt, the tools and the pins.
    A swap is due when the transcript passes `trigger` of it.
    """

    window: int
    reply: int
    trigger: float

    def __init__(self, window: int, reply: int | None = None, trigger: float = 0.7) -> None:
        if type(window) is not int or window <= 0:
            raise InvalidBudget(f"window must be a positive whole number of tokens, not {window!r}")
        if reply is None:
            reply = window // 8
        if type(reply) is not int or reply < 0:
            raise InvalidBudget(f"reply must be a whole number of tokens, 0 or more, not {reply!r}")
        if window - reply < MIN_LIMIT:
            raise InvalidBudget(
                f"a window of {window} less a reply of {reply} leaves {window - reply} tokens "
                f"for the prompt; at least {MIN_LIMIT} are needed"
            )
        if type(trigger) not in (int, float) or not 0 < trigger <= 1:
            raise InvalidBudget(f"trigger must be above 0 and at most 1, not {trigger!r}")
        object.__setattr__(self, "window", window)
        object.__setattr__(self, "reply", reply)
        object.__setattr__(self, "trigger", float(trigger))

    @property
    def limit(self) -> int:
        """The most that a prompt may hold."""
        return self.window - self.reply
