"""The detector of a PONI file, or of the integrator's arguments."""

import json
import math
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ringfold import _core
from ringfold._errors import UsageError
from ringfold._forks import ProcessLock
from ringfold._geometry import linked_digest
from ringfold._host_arrays import as_pixels
from ringfold._pyfai_geometry import AS_STORED, DetectorState, Placement, poni_text
from ringfold.compat._arguments import positive_number

GENERIC = "Detector"
_NAME = "the detector"
# A spline file gives pixel sizes with few digits.
_PIXEL_TOLERANCE = 1e-5
_mask_lock = ProcessLock()


def _image(name: str, value: Any) -> NDArray[Any] | None:
    """The caller's own array where possible, so that changes to it count, as in pyFAI."""
    if value is None:
        return None
    if (pixels := as_pixels(value, name)).ndim != 2:
        raise UsageError(f"the {name} must be one image, but its shape is {pixels.shape}")
    return value if type(value) is np.ndarray else pixels


class Detector:
    """The part of pyFAI's `Detector` that matters for integration."""

    __slots__ = ("_dark", "_described", "_facts", "_flat", "_gaps", "_mask", "_replaces_gaps")

    def __init__(self, model: str = GENERIC, config: dict[str, Any] | None = None) -> None:
        """`model` and `config` are as in a PONI file, with the keys in lower case."""
        self._flat: NDArray[Any] | None = None
        self._dark: NDArray[Any] | None = None
        self._mask: NDArray[Any] | None = None
        # Until the mask is read or set, the gaps apply without an array to check at each call.
        self._replaces_gaps = False
        # What the mask held when it was made from the gaps.
        self._gaps: NDArray[np.int8] | None = None
        self._describe(model, config or {})

    def _describe(self, model: str, config: dict[str, Any], **due_sizes_m: float) -> None:
        """Changes nothing if it fails."""
        sized = "splinefile" in config or config.keys() >= {"pixel1", "pixel2"}
        if model == GENERIC and not sized:
            facts = {"detector": model, "orientation": AS_STORED, "binning": (1, 1), **config}
            digest = b""
        else:
            geometry = _core.Geometry.parse(poni_text(model, config, Placement()), _NAME)
            facts, digest = geometry.describe(), linked_digest(geometry)
        for name, size_m in due_sizes_m.items():
            if not math.isclose(facts[name], size_m, rel_tol=_PIXEL_TOLERANCE):
                raise UsageError(f"{name} is {size_m}, but this detector's must be {facts[name]}")
        self._described, self._facts = DetectorState(model, config, digest), facts
        self._follow_gaps()

    def _read_gaps(self) -> NDArray[np.int8] | None:
        if not (self.shape and self._facts.get("has_gaps")):
            return None
        text = poni_text(self._described.model, self._described.config, Placement())
        return _core.Geometry.parse(text, _NAME).gaps(self.shape).view(np.int8)

    def _follow_gaps(self) -> None:
        """A mask that has only been read, and not edited, goes with the detector's binning."""
        if self._gaps is None or self._mask is None or not np.array_equal(self._mask, self._gaps):
            return
        gaps = self._read_gaps()
        if gaps is None or not np.array_equal(gaps, self._gaps):
            self._mask, self._gaps, self._replaces_gaps = None, None, False

    def _configure(self, **changes: Any) -> None:
        config = self._described.config | changes
        kept = {key: value for key, value in config.items() if value is not None}
        self._describe(self._described.model, kept)

    def _set_pixel_sizes(self, **sizes_m: Any) -> None:
        sizes_m = {name: positive_number(name, size) for name, size in sizes_m.items()}
        config = dict(self._described.config)
        if not self._facts.get("linked_files"):
            # A configuration has the sizes from before its binning.
            factors = np.broadcast_to(config.get("binning", 1), 2)
            for name, size_m in sizes_m.items():
                config[name] = size_m / float(factors[0 if name == "pixel1" else 1])
        self._describe(self._described.model, config, **sizes_m)

    def _state(self) -> DetectorState:
        state = self._described
        if not (self.pixel1 and self.pixel2):
            raise UsageError("the detector has no pixel sizes: set pixel1 and pixel2, or load()")
        images = {"flat": self._flat, "dark": self._dark}
        implied = {name: image.copy() for name, image in images.items() if image is not None}
        if not self._replaces_gaps:
            return replace(state, implied_options=implied)
        mask = None if self._mask is None else (self._mask != 0).view(np.uint8)
        if mask is not None and self.shape is None:
            full_shape = np.multiply(mask.shape, self.binning).tolist()
            state = replace(state, config=state.config | {"max_shape": full_shape})
        return replace(state, replaces_gaps=True, mask=mask, implied_options=implied)

    def _contents(self) -> dict[str, Any]:
        """All that `_state` depends on, without copies."""
        described = self._described
        return {
            "description": (described.model, described.config, described.linked_digest),
            "replaces_gaps": self._replaces_gaps,
            "mask": self._mask,
            "flat": self._flat,
            "dark": self._dark,
        }

    def _has_mask(self) -> bool:
        return self._mask is not None if self._replaces_gaps else bool(self._facts.get("has_gaps"))

    def __repr__(self) -> str:
        return f"<Detector {self.name}, pixels of {self.pixel1} by {self.pixel2} m>"

    def get_config(self) -> dict[str, Any]:
        """The `Detector_config` of a PONI file."""
        config = json.loads(json.dumps(self._described.config))
        names = {"splinefile": "splineFile"}
        own = {names.get(key, key): value for key, value in config.items()}
        return own | {"orientation": self.orientation}

    @property
    def name(self) -> str:
        return str(self._facts["detector"])

    @property
    def shape(self) -> tuple[int, int] | None:
        return self._facts.get("shape")

    @property
    def max_shape(self) -> tuple[int, int] | None:
        return self._facts.get("max_shape")

    @property
    def orientation(self) -> int:
        return int(self._facts["orientation"])

    @property
    def pixel1(self) -> float | None:
        return self._facts.get("pixel1")

    @pixel1.setter
    def pixel1(self, size_m: float) -> None:
        self._set_pixel_sizes(pixel1=size_m)

    @property
    def pixel2(self) -> float | None:
        return self._facts.get("pixel2")

    @pixel2.setter
    def pixel2(self, size_m: float) -> None:
        self._set_pixel_sizes(pixel2=size_m)

    @property
    def binning(self) -> tuple[int, int]:
        rows, columns = self._facts["binning"]
        return rows, columns

    @binning.setter
    def binning(self, factors: int | tuple[int, int]) -> None:
        self._configure(binning=np.broadcast_to(factors, 2).tolist())

    @property
    def splinefile(self) -> str | None:
        return self._described.config.get("splinefile")

    @splinefile.setter
    def splinefile(self, path: str | os.PathLike[str] | None) -> None:
        if path is None and self.splinefile:
            sizes_m = {"pixel1": self.pixel1, "pixel2": self.pixel2}
            self._configure(splinefile=None, binning=None, max_shape=self.shape, **sizes_m)
        elif path is not None:
            grid = dict.fromkeys(["pixel1", "pixel2", "max_shape", "binning"])
            self._configure(splinefile=os.fspath(Path(path).absolute()), **grid)

    @property
    def mask(self) -> NDArray[Any] | None:
        """The gaps, until another is set. Non-zero excludes a pixel."""
        with _mask_lock:
            if not self._replaces_gaps and (gaps := self._read_gaps()) is not None:
                self._mask, self._gaps, self._replaces_gaps = gaps.copy(), gaps, True
            return self._mask

    @mask.setter
    def mask(self, mask: Any) -> None:
        with _mask_lock:
            self._mask, self._gaps, self._replaces_gaps = _image("mask", mask), None, True

    @property
    def flatfield(self) -> NDArray[Any] | None:
        return self._flat

    @flatfield.setter
    def flatfield(self, flat: Any) -> None:
        self._flat = _image("flat", flat)

    @property
    def darkcurrent(self) -> NDArray[Any] | None:
        return self._dark

    @darkcurrent.setter
    def darkcurrent(self, dark: Any) -> None:
        self._dark = _image("dark", dark)
