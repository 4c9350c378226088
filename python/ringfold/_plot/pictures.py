"""What is to be drawn. NaN stands for whatever is absent."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Axis:
    label: str
    centres: NDArray[np.float64]
    # They ascend or descend, as the centres do.
    edges: NDArray[np.float64]
    # It numbers things, such as frames, so nothing lies between its centres.
    is_index: bool = False
    # If it has these, its ticks show them in the place of the indices.
    shown_values: NDArray[np.float64] | None = None

    @classmethod
    def around(cls, label: str, positions: NDArray[Any], is_index: bool = False) -> Self:
        """With edges half-way between the positions."""
        centres = positions.astype(np.float64)
        halves = np.diff(centres) / 2 if centres.size > 1 else np.array([0.5])
        outer = centres[0] - halves[0], centres[-1] + halves[-1]
        return cls(label, centres, np.r_[outer[0], centres[:-1] + halves, outer[1]], is_index)

    def thinned(self, step: int) -> Self:
        """Each bin that is kept also covers those that follow it."""
        edges = np.r_[self.edges[:-1:step], self.edges[-1]]
        return type(self)(self.label, self.centres[::step], edges, self.is_index)

    @property
    def is_even(self) -> bool:
        return _evenly_spaced(self.edges)

    @property
    def is_logarithmic(self) -> bool:
        return not self.is_even and self.edges.min() > 0 and _evenly_spaced(np.log(self.edges))


def _evenly_spaced(edges: NDArray[np.float64]) -> bool:
    even, width = np.linspace(edges[0], edges[-1], edges.size, retstep=True)
    return bool(np.abs(edges - even).max() <= 1e-3 * abs(width))


@dataclass(frozen=True)
class Lines:
    """Upright lines, at these places on the horizontal axis."""

    name: str
    positions: NDArray[np.float64]


@dataclass(frozen=True, kw_only=True)
class Curves:
    x: Axis
    # [curves, x]
    values: NDArray[Any]
    sigma: NDArray[Any] | None = None
    names: list[str]
    quantity: str
    title: str
    notes: list[str]
    lines: Lines | None = None


@dataclass(frozen=True, kw_only=True)
class Image:
    x: Axis
    y: Axis
    # [y, x]
    values: NDArray[Any]
    quantity: str
    title: str
    notes: list[str]
    lines: Lines | None = None
    # What NaN means here.
    absent: str = "no data"
    to_scale: bool = False
