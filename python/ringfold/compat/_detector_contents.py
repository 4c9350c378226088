"""What a detector holds at the moment of a call, be it ours or pyFAI's."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ringfold.compat._detector import Detector

# Attributes of pyFAI's detectors that say nothing about them, or nothing more.
_NOT_CONTENTS = frozenset({"_sem", "_splineCache", "_mask"})


def leaves(name: str, value: Any, opens_objects: bool) -> Iterator[tuple[str, Any]]:
    """The arrays and plain values within a value, which a cache can keep and compare."""
    if isinstance(value, tuple | list):
        for index, item in enumerate(value):
            yield from leaves(f"{name}[{index}]", item, opens_objects)
    elif isinstance(value, float | np.floating) and math.isnan(value):
        yield name, "NaN"
    elif opens_objects and hasattr(value, "__dict__") and not isinstance(value, int | np.ndarray):
        # A spline or a sensor.
        for key, item in vars(value).items():
            yield from leaves(f"{name}.{key}", item, False)
    else:
        yield name, value


def detector_contents(detector: Any) -> dict[str, Any]:
    """All that a plan depends on, without copies."""
    if isinstance(detector, Detector):
        return detector._contents()
    # pyFAI makes the mask when it is first read.
    contents = {"mask": detector.mask, "class": type(detector)}
    for name, value in vars(detector).copy().items():
        if name not in _NOT_CONTENTS:
            contents.update(leaves(name, value, True))
    return contents


def image_origins(detector: Any, images: dict[str, Any]) -> dict[str, Any]:
    """pyFAI's words for where the mask, the dark and the flat came from."""
    own = isinstance(detector, Detector)
    has_mask = detector._has_mask() if own else detector.mask is not None

    def origin(name: str, given: str, in_detector: bool) -> str | bool:
        return given if images.get(name) is not None else in_detector and "from detector"

    return {
        "has_mask_applied": origin("mask", "user provided", has_mask),
        "has_dark_correction": origin("dark", "provided", detector.darkcurrent is not None),
        "has_flat_correction": origin("flat", "provided", detector.flatfield is not None),
    }
