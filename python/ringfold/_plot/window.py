"""A range of the radial axis."""

import math
import numbers
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ringfold._errors import Error, UsageError


def read_limits(window: Any) -> tuple[float, float] | None:
    if window is None:
        return None
    ends: list[Any] = list(window) if isinstance(window, list | tuple | np.ndarray) else []
    if len(ends) != 2 or not all(isinstance(end, numbers.Real) for end in ends):
        raise TypeError(f"window must be a pair of numbers, not {window!r:.60}")
    low, high = map(float, ends)
    if not low < high:
        raise UsageError(f"window is {low:g} to {high:g}, but must ascend")
    return low, high


@dataclass(frozen=True)
class Window:
    # The bins that it touches.
    bins: slice
    # Their edges, with the outer two moved in to its limits.
    edges: NDArray[np.float64]

    @classmethod
    def of(
        cls, limits: tuple[float, float] | None, edges: NDArray[np.float64], unit: str, name: str
    ) -> Self:
        low, high = limits or (-math.inf, math.inf)
        clipped = np.clip(edges, low, high)
        touched = np.flatnonzero(np.diff(clipped) > 0)
        if touched.size == 0:
            raise Error(
                f"{name}: the window {low:g} to {high:g} lies outside the bins, which span "
                f"{edges[0]:.6g} to {edges[-1]:.6g} {unit}".rstrip()
            )
        first, stop = int(touched[0]), int(touched[-1]) + 1
        return cls(slice(first, stop), clipped[first : stop + 1])

    def mean(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """Of each frame's bins that are not NaN, weighted by their widths within the window."""
        values = values.reshape(len(values), -1, values.shape[-1])
        widths = np.diff(self.edges)
        present = ~np.isnan(values)
        total = np.einsum("fsb,b->f", np.where(present, values, 0), widths)
        with np.errstate(invalid="ignore"):
            return np.asarray(total / np.einsum("fsb,b->f", present, widths))
