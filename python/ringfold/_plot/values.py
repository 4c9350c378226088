"""Reads parts of a result's arrays, with NaN for empty bins and for frames that are not done."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ringfold._absent import find_absent
from ringfold._gpu_arrays import to_host
from ringfold._patterns import DONE, Patterns

# Each is a transfer of its own. For more, one transfer of everything is faster.
_MOST_FRAMES_FETCHED_SINGLY = 1000


class FrameReader:
    """For reading about `frame_count` frames in all."""

    def __init__(self, result: Patterns, frame_count: int) -> None:
        self._result = result
        few = frame_count <= _MOST_FRAMES_FETCHED_SINGLY and frame_count < result.frame_status.size
        self._arrays = [
            array if array is None or (few and hasattr(array, "__getitem__")) else to_host(array)
            for array in (result.intensity, result.sigma)
        ]

    def read(
        self, places: NDArray[np.intp], bins: slice, with_sigma: bool = False
    ) -> tuple[NDArray[Any], NDArray[Any] | None]:
        """`places` has a row of indices for each frame. `bins` cuts the radial axis."""
        result = self._result
        intensity = _take(self._arrays[0], places, bins)
        sigma = None
        if result.sigma is not None and (with_sigma or result.empty != 0):
            sigma = _take(self._arrays[1], places, bins)
        done = np.reshape(
            result.frame_status[tuple(places.T)] == DONE, (-1,) + (1,) * (intensity.ndim - 1)
        )
        absent = find_absent(intensity, sigma, done, result.empty)
        intensity[absent] = np.nan
        if sigma is None or not with_sigma:
            return intensity, None
        sigma[absent] = np.nan
        return intensity, sigma


def _take(array: Any, places: NDArray[np.intp], bins: slice) -> NDArray[Any]:
    """Always a copy."""
    if isinstance(array, np.ndarray) and places.shape[1] > 0:
        return np.asarray(array[..., bins][tuple(places.T)])
    return np.stack([to_host(array[tuple(place)])[..., bins] for place in places.tolist()])
