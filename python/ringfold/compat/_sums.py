"""The sums of each bin, from which everything in a result follows."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

SIGNAL, NORMALIZATION, VARIANCE, COUNT, NORMALIZATION2 = range(5)


class Sums(NamedTuple):
    """The engine's array, which is only scaled where it is read, since a cake's is large."""

    # [kind, bins...]
    values: NDArray[Any]
    normalization_factor: float
    radial: NDArray[np.float64]
    azimuthal: NDArray[np.float64] | None

    def of(self, kind: int) -> NDArray[np.float64]:
        power = {NORMALIZATION: 1, NORMALIZATION2: 2}.get(kind, 0)
        scaled = np.array(self.values[kind], np.float64)
        scaled *= self.normalization_factor**power
        return scaled

    def _ratio(self, above: Any, below: Any, empty: float) -> NDArray[np.float32]:
        ratio = np.full(above.shape, empty, np.float32)
        filled = self.values[NORMALIZATION] != 0
        np.divide(above, below, out=ratio, where=filled)
        return ratio

    def mean(self, empty: float) -> NDArray[np.float32]:
        return self._ratio(self.values[SIGNAL], self.of(NORMALIZATION), empty)

    def sem(self, empty: float) -> NDArray[np.float32]:
        return self._ratio(np.sqrt(self.values[VARIANCE]), self.of(NORMALIZATION), empty)

    def std(self, empty: float) -> NDArray[np.float32]:
        return self._ratio(np.sqrt(self.values[VARIANCE]), np.sqrt(self.of(NORMALIZATION2)), empty)


def _scatter_about(sums: Sums, other: NDArray[np.float64]) -> NDArray[np.float64]:
    """What the azimuthal variance gains when it is taken about another mean."""
    normalization = sums.of(NORMALIZATION)
    own = np.divide(sums.of(SIGNAL), normalization, out=other.copy(), where=normalization != 0)
    return sums.of(NORMALIZATION2) * (own - other) ** 2


def add_sums(parts: Iterable[Sums], azimuthal_errors: bool) -> Sums:
    """Only the azimuthal model holds all parts at once."""
    kept = []
    total: Sums | None = None
    for part in parts:
        if total is None:
            total = Sums(np.zeros(part.values.shape), 1.0, part.radial, part.azimuthal)
        for kind, values in enumerate(total.values):
            values += part.of(kind)
        if azimuthal_errors:
            kept.append(part)
    assert total is not None
    if kept:
        signal, normalization = total.values[SIGNAL], total.values[NORMALIZATION]
        mean = np.divide(signal, normalization, out=np.zeros_like(signal), where=normalization != 0)
        for part in kept:
            total.values[VARIANCE] += _scatter_about(part, mean)
    return total
