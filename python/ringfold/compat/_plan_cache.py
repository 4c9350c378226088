"""Keeps the last few plans, and tells by their content whether their inputs have changed."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np

from ringfold import _core
from ringfold._forks import ProcessLock
from ringfold._host_arrays import address_of

# A plan can take hundreds of megabytes, but a script may well go through eight sectors a frame.
MOST_PLANS = 8

Kept = TypeVar("Kept")


def _same_content(given: Any, kept: Any) -> bool:
    if not (isinstance(given, np.ndarray) and isinstance(kept, np.ndarray)):
        return not (isinstance(given, np.ndarray) or isinstance(kept, np.ndarray)) and given == kept
    if given.shape != kept.shape or given.dtype != kept.dtype:
        return False
    if not (given.strides == kept.strides and given.flags.forc):
        given, kept = np.ascontiguousarray(given), np.ascontiguousarray(kept)
    return _core.same_bytes(address_of(given), address_of(kept), kept.nbytes)


class Snapshot(dict[str, Any]):
    """Values as they were at one moment, with copies of the arrays among them."""

    def __init__(self, values: dict[str, Any]) -> None:
        arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
        super().__init__(values | {name: array.copy(order="K") for name, array in arrays.items()})
        # The arrays come last, since they take the longest to compare.
        self._order = sorted(values, key=arrays.__contains__)

    def matches(self, values: dict[str, Any]) -> bool:
        return values.keys() == self.keys() and all(
            _same_content(values[name], self[name]) for name in self._order
        )


class PlanCache(Generic[Kept]):
    def __init__(self) -> None:
        # The one that was used last comes first. The tuple is replaced and never changed.
        self._entries: tuple[tuple[Snapshot, Kept], ...] = ()
        self._lock = ProcessLock()

    def __reduce__(self) -> tuple[Any, ...]:
        return PlanCache, ()

    def __len__(self) -> int:
        return len(self._entries)

    def clear(self) -> None:
        with self._lock:
            self._entries = ()

    def job_for(self, inputs: dict[str, Any], make: Callable[[dict[str, Any]], Kept]) -> Kept:
        """`inputs` are all that the job depends on. `make` gets them with copies of the arrays."""
        # Threads compare their arrays side by side, and look again before they add a plan.
        searched = self._entries
        found = next((entry for entry in searched if entry[0].matches(inputs)), None)
        with self._lock:
            if found is None and self._entries is not searched:
                found = next((entry for entry in self._entries if entry[0].matches(inputs)), None)
            if found is None:
                copies = Snapshot(inputs)
                found = copies, make(copies)
            others = [entry for entry in self._entries if entry is not found]
            self._entries = (found, *others[: MOST_PLANS - 1])
        return found[1]
