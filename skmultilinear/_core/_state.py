"""How an estimator's fitted state changes: all at once, or not at all.

The state is the estimator's ``__dict__``. A method that changes it works on a draft, which then
takes its place in one assignment. A method that reads it keeps the one that it started with.
"""

from collections.abc import Callable
from functools import wraps
from threading import Lock, RLock
from typing import Any, TypeVar, cast
from weakref import WeakValueDictionary

from skmultilinear._backend import filters_kept

Method = TypeVar("Method", bound=Callable[..., Any])

# A lock cannot be pickled, so it is kept outside its estimator, for as long as a call holds it.
_LOCKS: WeakValueDictionary[int, RLock] = WeakValueDictionary()
_FINDING_A_LOCK = Lock()


def atomic(method: Method) -> Method:
    """For a method that changes the estimator, and returns it. Such calls take turns.

    The method must replace attributes, and never change them in place.
    """

    @wraps(method)
    def guarded(self: Any, *args: Any, **kwargs: Any) -> Any:
        with _FINDING_A_LOCK:
            lock = _LOCKS.setdefault(id(self), RLock())
        with lock, filters_kept():
            draft = _with_state(self, dict(vars(self)))
            method(draft, *args, **kwargs)
            self.__dict__ = vars(draft)
        return self

    return cast(Method, guarded)


def on_snapshot(method: Method) -> Method:
    """For a method that only reads: another thread's ``fit`` or ``enroll`` cannot disturb it."""

    @wraps(method)
    def guarded(self: Any, *args: Any, **kwargs: Any) -> Any:
        with filters_kept():
            return method(_with_state(self, vars(self)), *args, **kwargs)

    return cast(Method, guarded)


def _with_state(estimator: Any, state: dict[str, Any]) -> Any:
    twin = object.__new__(type(estimator))
    twin.__dict__ = state
    return twin
