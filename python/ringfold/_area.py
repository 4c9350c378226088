"""The integral of each curve over a range, with an error that knows of shared pixels."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ringfold._absent import find_absent
from ringfold._errors import UsageError
from ringfold._gpu_arrays import to_host
from ringfold._keywords import number
from ringfold._patterns import DONE, Patterns

# A result may exceed the memory, so it is read in blocks of so many values.
_BLOCK_VALUES = 1 << 21


class Area(NamedTuple):
    """Both have the shape of the frames. There is no `sigma` without an error model."""

    value: NDArray[np.float64]
    sigma: NDArray[np.float64] | None


def _widths_within(result: Patterns, low: float, high: float) -> NDArray[np.float64]:
    edges = result.radial_edges
    # An end that was typed as the axis prints may lie a rounding error beyond it.
    slack = 1e-3 * np.diff(edges)[[0, -1]]
    if not low < high:
        raise UsageError(f"the range is {low:g} to {high:g}, but must ascend")
    if low < edges[0] - slack[0] or high > edges[-1] + slack[1]:
        raise UsageError(
            f"{result._name}: has bins from {edges[0]:.7g} to {edges[-1]:.7g} {result.unit}, "
            f"which do not cover {low:g} to {high:g}"
        )
    widths = np.diff(np.clip(edges, low, high))
    return np.where(widths > 1e-9 * widths.max(), widths, 0.0)


def _correlation_of(result: Patterns) -> NDArray[np.float64]:
    if result.correlation is not None:
        return result.correlation
    if result.sigma is None or result._record.get("splits_pixels") is False:
        return np.zeros((result.radial.size, 0))
    raise UsageError(
        f"{result._name}: does not hold the correlation of its bins, without which the error would "
        "be too small. A cake, given weights, far more bins than pixels and an earlier release "
        'have none; integrate curves again, or with split="no"'
    )


def integrate_range(result: Patterns, low: Any, high: Any) -> Area:
    widths = _widths_within(result, number("lo", low), number("hi", high))
    first, last = np.flatnonzero(widths)[[0, -1]]
    bins = slice(first, last + 1)
    widths, correlation = widths[bins], _correlation_of(result)[bins]
    shape = tuple(result.intensity.shape[:-1])
    status = result.frame_status
    done = np.broadcast_to(status.reshape(status.shape + (1,) * (len(shape) - status.ndim)), shape)
    done = done.reshape(-1, 1) == DONE
    intensity, errors = (
        None if array is None else to_host(array).reshape(-1, result.radial.size)[:, bins]
        for array in (result.intensity, result.sigma)
    )
    assert intensity is not None
    value, variance = np.empty(len(done)), np.empty(len(done))
    step = max(_BLOCK_VALUES // widths.size, 1)
    for start in range(0, len(done), step):
        rows = slice(start, start + step)
        sigma = None if errors is None else errors[rows]
        absent = find_absent(intensity[rows], sigma, done[rows], result.empty)
        value[rows] = np.where(absent, np.nan, intensity[rows]) @ widths
        if sigma is None:
            continue
        parts = np.where(absent, np.nan, sigma) * widths
        variance[rows] = np.square(parts).sum(axis=1)
        for lag in range(1, min(correlation.shape[1] + 1, widths.size)):
            variance[rows] += 2 * (parts[:, :-lag] * parts[:, lag:]) @ correlation[:-lag, lag - 1]
    return Area(value.reshape(shape), None if errors is None else np.sqrt(variance).reshape(shape))
