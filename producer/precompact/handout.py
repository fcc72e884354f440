"""Copies of messages for a caller, who may change them, and a quick way to tell whether it has."""

from collections.abc import Sequence
from gc import get_referents
from typing import Any


class Handout:
    """Comparing each copy with its original would be the largest cost of a turn that grows with the context.

    The collector lists what all the containers hold in one call, which takes under half as long.
    """

    def __init__(self) -> None:
        self.messages: list[Any] = []
        self._containers: list[Any] = []
        self._contents: list[Any] = []

    def is_untouched(self) -> bool:
        return get_referents(*self._containers) == self._contents

    def extend(self, messages: Sequence[Any]) -> None:
        known = len(self._containers)
        self.messages += map(self._copy, messages)
        self._contents += get_referents(*self._containers[known:])

    def _copy(self, value: Any) -> Any:
        copy: Any
        if type(value) is dict:
            # The collector lists a dict's keys only once it has held one that is not text.
            copy = {None: None}
            for key, item in value.items():
                copy[key] = item if type(item) is str else self._copy(item)
            del copy[None]
        elif type(value) is list:
            copy = list(map(self._copy, value))
        else:
            return value
        self._containers.append(copy)
        return copy
