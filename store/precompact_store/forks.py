"""A forked child has its parent's locks, sockets and buffers, and none of its threads."""

import os
from collections.abc import Callable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

T = TypeVar("T")

_resets: WeakKeyDictionary[Any, Callable[[Any], object]] = WeakKeyDictionary()


def after_fork(owner: T, reset: Callable[[T], object]) -> None:
    """Calls `reset(owner)` in each forked child while `owner` lives. `reset` must not refer to `owner`.

    It runs whether or not the child goes on to use `owner`, so it should start no thread.
    """
    _resets[owner] = reset


def _reset_all() -> None:
    for owner, reset in list(_resets.items()):
        reset(owner)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_all)
