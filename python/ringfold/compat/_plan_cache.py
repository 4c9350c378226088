"""Keeps the last few plans, and tells by their content whether their inputs have changed."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ringfold import _core
from ringfold._array_job import ArrayJob
from ringfold._forks import ProcessLock
from ringfold._host_arrays import address_of

# A plan can take hundreds of megabytes, but a script may well go through eight sectors a frame.
MOST_PLANS = 8


class _Entry(NamedTuple):
    settings: dict[str, Any]
    arrays: dict[str, NDArray[Any]]
    job: ArrayJob


def _same_content(given: NDArray[Any], kept: NDArray[Any]) -> bool:
    if given.shape != kept.shape or given.dtype != kept.dtype:
        return False
    if not (given.strides == kept.strides and given.flags.forc):
        given, kept = np.ascontiguousarray(given), np.ascontiguousarray(kept)
    return _core.same_bytes(address_of(given), address_of(kept), kept.nbytes)


class PlanCache:
    def __init__(self) -> None:
        # The one that was used last comes first. The tuple is replaced and never changed.
        self._entries: tuple[_Entry, ...] = ()
        self._lock = ProcessLock()

    def __reduce__(self) -> tuple[Any, ...]:
        return PlanCache, ()

    def __len__(self) -> int:
        return len(self._entries)

    def clear(self) -> None:
        with self._lock:
            self._entries = ()

    def job_for(
        self, inputs: dict[str, Any], make: Callable[[dict[str, Any]], ArrayJob]
    ) -> ArrayJob:
        """`inputs` are all that the job depends on. `make` gets them with copies of the arrays."""
        arrays = {name: value for name, value in inputs.items() if isinstance(value, np.ndarray)}
        settings = {name: value for name, value in inputs.items() if name not in arrays}

        def find(entries: tuple[_Entry, ...]) -> _Entry | None:
            for entry in entries:
                if (entry.settings, entry.arrays.keys()) == (settings, arrays.keys()) and all(
                    _same_content(array, entry.arrays[name]) for name, array in arrays.items()
                ):
                    return entry
            return None

        # Threads compare their arrays side by side, and look again before they add a plan.
        searched = self._entries
        found = find(searched)
        with self._lock:
            if found is None and self._entries is not searched:
                found = find(self._entries)
            if found is None:
                copies = {name: array.copy(order="K") for name, array in arrays.items()}
                found = _Entry(settings, copies, make(settings | copies))
            others = [entry for entry in self._entries if entry is not found]
            self._entries = (found, *others[: MOST_PLANS - 1])
        return found.job
