"""Finds the pixels that pyFAI and ringfold would treat differently."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ringfold._accelerate._call import Call, Fallback
from ringfold.compat._sums import COUNT, SIGNAL, Sums

_INVALID_PIXELS = "invalid pixels in a median"
_EQUAL_PIXELS = "a percentile among equal pixels of unequal weights"


def _is_dummy(call: Call, image: NDArray[Any]) -> NDArray[np.bool_]:
    if "dummy" not in call.options:
        return np.zeros(image.shape, bool)
    offsets = image.astype(np.float32, copy=False) - np.float32(call.options["dummy"])
    is_near: NDArray[np.bool_] = np.abs(offsets) <= np.float32(call.options["delta_dummy"])
    return is_near


def _any_unmasked(call: Call, flags: NDArray[np.bool_]) -> bool:
    if not flags.any():
        return False
    return "mask" not in call.images or not call.images["mask"][flags].all()


def check_frame(call: Call) -> None:
    """Looks at what changes with each call, so the usual calls look at nothing."""
    frame, variance = call.frame, call.variance
    has_floats = frame.dtype.kind == "f"
    drops_infinities = call.method.algo_lower in ("csr", "lut")
    if has_floats and not drops_infinities and _any_unmasked(call, np.isinf(frame)):
        raise Fallback("infinite pixels that the method keeps")
    # Without a dummy, pyFAI drops the pixels whose flat is not seen to differ from `empty`.
    if "flat" in call.images and "dummy" not in call.options and not call.ai.empty <= 0:
        raise Fallback("a flat with an empty value above 0 or NaN")
    if call.method.algo_lower == "csc" and _is_dummy(call, np.ones(1)).all():
        raise Fallback("a dummy of 1, which CSC takes for the flat")
    if variance is not None and not (variance.min() >= 0 and variance.max() < np.inf):
        odd = ~(np.isfinite(variance) & (variance >= 0))
        if _any_unmasked(call, odd & np.isfinite(frame) & ~_is_dummy(call, frame)):
            raise Fallback("a variance that is negative or not finite")
    if call.kind == "medfilt1d_ng":
        _check_sorting(call)


def _check_sorting(call: Call) -> None:
    """pyFAI sorts invalid pixels with the others, and equal ones in an order of its own."""
    frame = call.frame
    may_have_invalid = frame.dtype.kind == "f" or "dummy" in call.options
    if may_have_invalid and _any_unmasked(call, _is_dummy(call, frame) | ~np.isfinite(frame)):
        raise Fallback(_INVALID_PIXELS)
    is_split = call.method.split_lower != "no"
    if not call.solid_angle_order and (is_split or call.variance is not None):
        raise Fallback(_EQUAL_PIXELS)
    if len(set(call.options["percentile"])) > 1:
        # pyFAI's count is that of the pixels kept, which their shares do not tell.
        if is_split:
            raise Fallback("a trimmed mean of split pixels")
        if _any_unmasked(call, frame == call.images.get("dark", 0)):
            raise Fallback(_EQUAL_PIXELS)


def check_sums(call: Call, sums: Sums) -> None:
    """Corrections part all equal pixels but those without signal."""
    if call.kind == "medfilt1d_ng" and np.any(sums.values[COUNT][sums.values[SIGNAL] == 0]):
        raise Fallback(_EQUAL_PIXELS)


def dropped_by_images(call: Call) -> NDArray[np.bool_]:
    """The pixels whose dark, flat or absorption takes them out of the sums, but not of the axis."""
    images = call.images
    if "mask" in images:
        mask = images["mask"]
        with np.errstate(invalid="ignore"):
            if mask.itemsize > 1 and np.any((mask != 0) != (mask.astype(np.int8) != 0)):
                raise Fallback("a mask with values that are lost in int8")
    dropped = np.zeros(call.frame.shape, bool)
    for name in sorted(images.keys() - {"mask"}):
        image = images[name]
        if _any_unmasked(call, np.isinf(image)):
            raise Fallback(f"an infinite {name}")
        dropped |= np.isnan(image)
        if name == "flat":
            dropped |= _is_dummy(call, image)
        if name != "dark":
            if _any_unmasked(call, (image < 0) & ~dropped):
                raise Fallback(f"a negative {name}")
            dropped |= image == 0
    if call.kind == "medfilt1d_ng" and _any_unmasked(call, dropped):
        raise Fallback(_INVALID_PIXELS)
    if "mask" in images:
        dropped &= images["mask"] == 0
    return dropped
