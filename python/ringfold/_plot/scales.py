"""How intensities become heights and colours."""

import math
from typing import Any

import numpy as np
from matplotlib.colors import LogNorm, Normalize, SymLogNorm
from numpy.typing import NDArray

# A few hot or dead pixels must not take the whole range of colours.
_COLOUR_PERCENTILES = 0.5, 99.9


def linear_threshold(values: NDArray[Any], sigma: NDArray[Any] | None = None) -> float | None:
    """Where a logarithmic scale must turn linear, lest zeros and negative values look absent."""
    present = values[~np.isnan(values)]
    if present.size and present.min() > 0:
        return None
    sizes = np.abs(present[present != 0])
    if not sizes.size:
        return 1.0
    exponent = math.floor(math.log10(np.percentile(sizes, 1)))
    # The noise about zero of a subtracted curve would otherwise fill decades on either side.
    if sigma is not None and (errors := sigma[(values < 0) & (sigma > 0)]).size:
        exponent = max(exponent, round(math.log10(np.median(errors))))
    return float(f"1e{exponent}")


def colour_scale(values: NDArray[Any], log: bool) -> tuple[Normalize, str]:
    """With the ends at which values lie beyond it, as a colour bar's `extend` names them."""
    present = values[~np.isnan(values)]
    if present.size == 0:
        return Normalize(0, 1), "neither"
    least, most = float(present.min()), float(present.max())
    low = float(np.percentile(present, _COLOUR_PERCENTILES[0], method="lower"))
    high = float(np.percentile(present, _COLOUR_PERCENTILES[1], method="higher"))
    if low == high:
        low, high = least, most
    beyond = [["neither", "max"], ["min", "both"]][least < low][most > high]
    if low == high:
        margin = abs(low) / 2 or 1
        low, high = low - margin, high + margin
    if not log:
        return Normalize(low, high), beyond
    threshold = linear_threshold(present)
    if threshold is None:
        return LogNorm(low, high), beyond
    if low >= threshold:
        # Few values are not positive, and they take the lowest colour.
        return SymLogNorm(low, vmin=low, vmax=high), beyond
    return SymLogNorm(threshold, linscale=0.3, vmin=low, vmax=high), beyond
