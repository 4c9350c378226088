"""Which bins of a result hold no measurement."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def find_absent(
    intensity: NDArray[Any], sigma: NDArray[Any] | None, done: NDArray[Any], empty: float
) -> NDArray[np.bool_]:
    """`done` broadcasts against the others. The rule is that of `ringfold export`."""

    def marks_empty(values: NDArray[Any]) -> Any:
        return (values == 0) & np.signbit(values) if empty == 0 else values == np.float32(empty)

    is_empty = marks_empty(intensity)
    if sigma is not None:
        is_empty &= marks_empty(sigma)
    return np.asarray(is_empty | ~done | ~np.isfinite(intensity))
