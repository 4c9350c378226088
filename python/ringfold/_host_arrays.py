"""NumPy arrays as the native module takes them: by address, so the caller keeps them alive."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ringfold import _core
from ringfold._errors import UsageError


def address_of(array: NDArray[Any] | None) -> int:
    return 0 if array is None else int(array.__array_interface__["data"][0])


def as_pixels(value: ArrayLike, role: str) -> NDArray[Any]:
    """No copy, unless the engines lack the type."""
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        raise UsageError(f"{role} is a masked array, whose mask would be lost; fill it with NaN")
    array = np.asarray(value)
    if array.dtype.kind == "b":
        return array.view(np.uint8)
    if array.dtype.kind == "f" and array.itemsize < 4:
        return array.astype(np.float32)
    if array.dtype.kind not in "iuf":
        raise TypeError(f"{role} must hold real numbers, not {array.dtype}")
    return array


def frames_of(array: NDArray[Any]) -> _core.Frames:
    return _core.Frames(
        address_of(array), array.dtype.name, not array.dtype.isnative, array.shape, array.strides
    )
