"""A live pyFAI integrator as plain numbers and arrays. pyFAI itself is never imported."""

import json
import math
import os
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ringfold import _core
from ringfold._errors import UsageError
from ringfold._geometry import PoniText, linked_digest
from ringfold._host_arrays import frames_of

AS_STORED = 3
_FLIPPED_AXES = {1: (0, 1), 2: (0,), AS_STORED: (), 4: (1,)}
# pyFAI keeps positions in float32, and adds up a few of them.
_ROUNDING = 8 * float(np.finfo(np.float32).eps)
# A dummy value and its delta that mean -3 to -1 in any pixel type, and a model that has them.
MARKER_WINDOW = -2, 1.5
_MODEL_WITH_WINDOW = "Jungfrau1M"


class Placement(NamedTuple):
    """Where the detector stands, by pyFAI's names, in metres and radians."""

    dist: float = 1.0
    poni1: float = 0.0
    poni2: float = 0.0
    rot1: float = 0.0
    rot2: float = 0.0
    rot3: float = 0.0
    wavelength: float | None = None
    parallax: bool = False


@dataclass(frozen=True, eq=False)
class DetectorState:
    """`model` and `config` are as in a PONI file. The rest is what such a file cannot say."""

    model: str
    config: dict[str, Any]
    linked_digest: bytes
    corners: NDArray[np.float32] | None = None
    replaces_gaps: bool = False
    mask: NDArray[Any] | None = None
    # The first of these that is known gives the markers of bad pixels.
    marker_models: tuple[str, ...] = ()
    implied_options: dict[str, Any] = field(default_factory=dict)


def poni_text(model: str, config: dict[str, Any], placement: Placement) -> str:
    lines = {"poni_version": 3, "Detector": model, "Detector_config": json.dumps(config)}
    return "".join(f"{key}: {value}\n" for key, value in (lines | placement._asdict()).items())


@dataclass(frozen=True, eq=False)
class GeometrySnapshot:
    """An integrator's geometry as it was at one moment."""

    placement: Placement
    detector: DetectorState

    name = "the integrator's geometry"

    @property
    def implied_options(self) -> dict[str, Any]:
        return self.detector.implied_options

    def load(self) -> _core.Geometry:
        detector = self.detector
        text = poni_text(detector.model, detector.config, self.placement)
        geometry = PoniText(self.name, text, detector.linked_digest).load()
        if detector.corners is not None:
            geometry.set_corners(frames_of(detector.corners.reshape(len(detector.corners), -1)))
        if detector.replaces_gaps:
            geometry.set_mask(None if detector.mask is None else frames_of(detector.mask))
        if detector.marker_models:
            geometry.set_model(detector.marker_models)
        return geometry


def is_pyfai_detector(value: object) -> bool:
    return hasattr(value, "calc_cartesian_positions") and hasattr(value, "get_pixel_corners")


def is_integrator(value: object) -> bool:
    """pyFAI's, or that of `ringfold.compat`."""
    return hasattr(value, "detector") and hasattr(value, "chiDiscAtPi")


def _refusal(detector: Any, fault: str) -> UsageError:
    return UsageError(f"the detector {type(detector).__name__} {fault}")


def _scratch_copy(detector: Any) -> Any:
    """Asking pyFAI for corners changes a detector's later answers, and its own copy loses some."""
    copy = object.__new__(type(detector))
    vars(copy).update(vars(detector))
    return copy


def _without_cached_corners(detector: Any) -> Any:
    """A copy that keeps its table of corners only if that says more than its other settings."""
    kept, table = _scratch_copy(detector), detector._pixel_corners
    if table is None or not (detector.uniform_pixel or detector.spline):
        return kept
    fresh = _scratch_copy(detector)
    fresh._pixel_corners = None
    # With another shape, the table dates from before the detector was binned.
    if table.shape[:2] != tuple(detector.shape):
        return fresh
    return fresh if np.array_equal(table, _scratch_copy(fresh).get_pixel_corners()) else kept


def _centres_m(detector: Any) -> list[Any]:
    """Height, slow and fast, in the order of a corner's numbers."""
    indices = np.indices(detector.shape, np.float32)
    slow, fast, height = _scratch_copy(detector).calc_cartesian_positions(*indices)
    return [0.0 if height is None else height, slow, fast]


def _largest(values: Any) -> float:
    return float(np.max(np.abs(values), where=np.isfinite(values), initial=0))


def _is_regular(detector: Any, orientation: int) -> bool:
    """The flags alone cannot be trusted: a Jungfrau8M has larger pixels, and says it has not."""
    if not (detector.uniform_pixel and detector.IS_FLAT) or detector._pixel_corners is not None:
        return False
    if detector.shape is None:
        return True
    rows, columns = (np.arange(length) + 0.5 for length in detector.shape)
    grid = [np.zeros((1, 1)), rows[:, None] * detector.pixel1, columns[None, :] * detector.pixel2]
    return all(
        np.abs(found - np.flip(due, _FLIPPED_AXES[orientation])).max() <= _ROUNDING * due.max()
        for found, due in zip(_centres_m(detector), grid, strict=True)
    )


def _checked_corners(detector: Any, orientation: int) -> tuple[NDArray[np.float32], int]:
    """The corners, and the orientation that puts them around pyFAI's centres."""
    centres = _centres_m(detector)
    corners = np.array(_scratch_copy(detector).get_pixel_corners(), np.float32, order="C")
    if corners.shape != (*detector.shape, 4, 3):
        raise _refusal(detector, f"has {detector.shape} pixels, but corners of {corners.shape}")
    means = sum(corners[:, :, corner] for corner in range(4)) / np.float32(4)

    # Some models flip their table themselves, some its look-up, and some ignore the orientation.
    def offsets_m(number: int) -> NDArray[np.float32]:
        flipped = [np.flip(centres[0], _FLIPPED_AXES[number]) if np.ndim(centres[0]) else 0.0]
        flipped += [np.flip(centre, _FLIPPED_AXES[number]) for centre in centres[1:]]
        stacked = np.stack(np.broadcast_arrays(*flipped), axis=-1, dtype=np.float32)
        return np.subtract(stacked, means, out=stacked)

    candidates = ((offsets_m(number), number) for number in {orientation, AS_STORED})
    offsets, orientation = min(candidates, key=lambda candidate: _largest(candidate[0]))
    if _largest(offsets) > max(detector.pixel1, detector.pixel2):
        raise _refusal(detector, "has pixel centres that lie outside their corners")
    # A Pilatus's offset files move the centres, but not the corners with them.
    if _largest(offsets) > _ROUNDING * _largest(means):
        corners += offsets[:, :, None]
    return corners, orientation


def _corner_table(detector: Any, orientation: int) -> tuple[NDArray[np.float32], int]:
    if detector.shape is None:
        raise _refusal(detector, "is not a regular grid, and has no shape")
    shape, (down, across) = tuple(detector.shape), detector.binning
    own = detector._pixel_corners
    if (down, across) == (1, 1) or (own is not None and own.shape[:2] == shape):
        return _checked_corners(detector, orientation)

    # pyFAI's irregular models fail when they are binned, or give the unbinned pixels' centres.
    unbinned = _scratch_copy(detector)
    unbinned.binning = 1, 1
    if tuple(unbinned.shape) != (shape[0] * down, shape[1] * across):
        raise _refusal(detector, f"has {unbinned.shape} pixels, which its binning does not divide")
    corners, orientation = _checked_corners(unbinned, orientation)
    firsts = (0, 0), (down - 1, 0), (down - 1, across - 1), (0, across - 1)
    joined = [corners[row::down, column::across, k] for k, (row, column) in enumerate(firsts)]
    return np.stack(joined, axis=2), orientation


def _spline_config(detector: Any) -> dict[str, Any]:
    """The spline is read from its file, which must therefore still describe the detector."""
    if detector._pixel_corners is not None:
        raise _refusal(detector, "has both a spline and pixel corners of its own")
    if not detector.splinefile:
        raise _refusal(detector, "has a spline that is in no file; save it, and set splinefile")
    down, across = map(int, detector.binning)
    stored = type(detector.spline)(detector.splinefile)
    stored.bin((across, down))
    rows, columns = (np.linspace(0, length, 33) for length in detector.shape)

    def traits(spline: Any) -> list[Any]:
        return [spline.splineFuncX(columns, rows), spline.splineFuncY(columns, rows)]

    same_shifts = np.allclose(traits(stored), traits(detector.spline), rtol=0, atol=1e-4)
    sizes_m = detector.pixel2, detector.pixel1
    if not (same_shifts and np.allclose(stored.getPixelSize(), sizes_m, rtol=_ROUNDING, atol=0)):
        raise _refusal(detector, f"has a spline or pixel sizes unlike {detector.splinefile}")
    return {"splineFile": os.fspath(detector.splinefile), "binning": [down, across]}


def _implied_options(detector: Any) -> dict[str, Any]:
    images = {"flat": detector.flatfield, "dark": detector.darkcurrent}
    options = {name: np.array(image) for name, image in images.items() if image is not None}
    dummy, delta = detector.dummy, detector.delta_dummy
    # Zero is a count, although pyFAI's Lambda, and the files saved from it, take it for a dummy.
    by_default = type(detector).DUMMY == 0 or type(detector).__name__ == "NexusDetector"
    if dummy is None or (dummy, delta) == MARKER_WINDOW or (by_default and not (dummy or delta)):
        return options
    return options | {"dummy": float(dummy)} | ({"delta_dummy": float(delta)} if delta else {})


def _marker_models(detector: Any) -> tuple[str, ...]:
    own, *bases = (kind.__name__ for kind in type(detector).__mro__)
    if (detector.dummy, detector.delta_dummy) != MARKER_WINDOW:
        return own, *bases
    models = [name for name in (own, *bases) if name.startswith(("Eiger", "Pilatus"))]
    return *models, _MODEL_WITH_WINDOW


def capture_detector(live: Any) -> DetectorState:
    if not (live.pixel1 and live.pixel2):
        raise _refusal(live, "has no pixel sizes")
    if live.CORNERS != 4:
        raise _refusal(live, f"has pixels with {live.CORNERS} corners; only 4 are supported")
    mask = None if live.mask is None else np.asarray(live.mask) != 0
    detector = _without_cached_corners(live)
    orientation, corners = int(detector.orientation) or AS_STORED, None
    if detector.spline is not None:
        config = _spline_config(detector)
    else:
        if not _is_regular(detector, orientation):
            corners, orientation = _corner_table(detector, orientation)
        config = {"pixel1": float(detector.pixel1), "pixel2": float(detector.pixel2)}
        if shape := detector.shape or (None if mask is None else mask.shape):
            config["max_shape"] = [int(length) for length in shape]
    config["orientation"] = orientation
    if sensor := detector.sensor:
        thickness_m = float(sensor.thickness) if sensor.thickness else None
        config["sensor"] = {"material": sensor.material.name, "thickness": thickness_m}
    text = poni_text("Detector", config, Placement())
    return DetectorState(
        "Detector",
        config,
        linked_digest(_core.Geometry.parse(text, GeometrySnapshot.name)),
        corners=corners,
        replaces_gaps=True,
        mask=None if mask is None else mask.view(np.uint8),
        marker_models=_marker_models(detector),
        implied_options=_implied_options(detector),
    )


def _check_parallax(integrator: Any) -> None:
    """Ours follows from the sensor and the wavelength, while pyFAI's is an object of its own."""
    sensor, used = integrator.detector.sensor, integrator.parallax.sensor
    if not (
        sensor
        and integrator.wavelength
        and integrator.parallax.beam is None
        and (sensor.thickness or None) == getattr(used, "thickness", None)
        and math.isclose(sensor.material.mu(energy=integrator.energy, unit="m"), used.mu)
    ):
        raise UsageError(
            "the integrator's parallax correction is not that of its detector's sensor at its "
            "wavelength; call enable_parallax() on it"
        )


def capture_placement(integrator: Any) -> Placement:
    if not getattr(integrator, "correct_SA_spline", True) and integrator.detector.spline:
        raise UsageError("correct_SA_spline is False, but a spline's stretch always counts")
    if hasattr(integrator.parallax, "sensor"):
        _check_parallax(integrator)
    dist, poni1, poni2, rot1, rot2, rot3 = (
        float(getattr(integrator, name)) for name in Placement._fields[:6]
    )
    wavelength = float(integrator.wavelength) if integrator.wavelength else None
    return Placement(dist, poni1, poni2, rot1, rot2, rot3, wavelength, bool(integrator.parallax))


def detector_state(detector: Any) -> DetectorState:
    """Of pyFAI's detector, or that of `ringfold.compat`."""
    return capture_detector(detector) if is_pyfai_detector(detector) else detector._state()


def capture_integrator(integrator: Any) -> GeometrySnapshot:
    if not integrator.chiDiscAtPi:
        raise UsageError(
            "the integrator's azimuth is cut at 0; call setChiDiscAtPi() on it, and give "
            "azimuth_range=(0, 360) instead"
        )
    return GeometrySnapshot(capture_placement(integrator), detector_state(integrator.detector))
