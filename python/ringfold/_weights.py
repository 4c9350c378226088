"""The user's own weights, in the place of a geometry and its bins."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ringfold import _core
from ringfold._errors import UsageError

# The options that act on pixels, or on the run. The others need a geometry.
WEIGHTS_OPTIONS = frozenset(
    {"error_model", "variance", "flat", "dark", "absorption", "normalization", "mask"}
    | {"invert_mask", "dummy", "delta_dummy", "invalid_below", "invalid_above"}
    | {"negatives", "device", "threads", "simd"}
)

# The native settings need a geometry. None of its numbers is used.
_PLACEHOLDER = """poni_version: 2
Detector: Detector
Detector_config: {"pixel1": 1e-4, "pixel2": 1e-4}
Distance: 1
Poni1: 0
Poni2: 0
Rot1: 0
Rot2: 0
Rot3: 0
"""


@dataclass(frozen=True, eq=False)
class Weights:
    """A matrix with a row for each sum and a column for each pixel, stored by columns."""

    sums: int
    first_entries: NDArray[np.int64]
    entry_rows: NDArray[np.int64]
    values: NDArray[np.float64]

    name = "the weights"

    @classmethod
    def of(cls, matrix: Any) -> "Weights":
        if not hasattr(matrix, "tocsc"):
            raise TypeError(f"weights must be a SciPy sparse matrix, not {type(matrix).__name__}")
        if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
            raise UsageError("the weights must be a matrix of real numbers")
        columns = matrix.astype(np.float64).tocsc(copy=True)
        columns.sum_duplicates()
        indices = columns.indptr.astype(np.int64), columns.indices.astype(np.int64)
        return cls(columns.shape[0], *indices, columns.data)

    @property
    def implied_options(self) -> dict[str, Any]:
        return {}

    def load(self) -> _core.Geometry:
        return _core.Geometry.parse(_PLACEHOLDER, self.name)

    def are_for_spectra(self, shape: tuple[int, ...]) -> bool:
        """Whether the columns are those of the array's last axis alone."""
        return len(shape) == 1 or shape[-1] == self.first_entries.size - 1
