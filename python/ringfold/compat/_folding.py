"""Folds one frame in one geometry, with a cached plan."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ringfold._array_job import ArrayJob
from ringfold._errors import Error, NoPixelsError, UsageError
from ringfold._forks import open_gpu
from ringfold._gpu_arrays import device_for_arrays
from ringfold._pyfai_geometry import MARKER_WINDOW, GeometrySnapshot, Placement, detector_state
from ringfold._request import capture_geometries
from ringfold.compat._arguments import Options, read_image
from ringfold.compat._detector_contents import detector_contents
from ringfold.compat._error_models import ErrorModel
from ringfold.compat._job import Job, checked_options
from ringfold.compat._methods import Method
from ringfold.compat._plan_cache import PlanCache
from ringfold.compat._sums import Sums
from ringfold.compat._units import Unit, is_azimuth, is_component

# Of one plan. The default cake of several geometries has more, and is made in two strips.
_MOST_BINS = 1 << 22


@dataclass(frozen=True)
class Setup:
    """An integrator at the moment of a call. The detector is pyFAI's or ours."""

    placement: Placement
    detector: Any
    azimuth_cut_at_zero: bool
    plans: PlanCache[ArrayJob]


@dataclass(frozen=True)
class Request:
    options: Options
    method: Method
    error_model: ErrorModel
    frame: NDArray[Any]
    variance: Any
    # By the names of the options, with None for those that were not given.
    images: dict[str, Any]
    normalization_factor: float


def _check_gpu(device: str) -> None:
    try:
        open_gpu(device_for_arrays(device, "auto")[1])
    except Error as error:
        raise Error(
            f"an OpenCL method runs on CUDA, which cannot be used ({error}); "
            "a 'cython' method runs on the CPU"
        ) from None


def _make_job(setup: Setup, options: Options, pixel_type: np.dtype[Any], spans: bool) -> ArrayJob:
    if options["device"] != "cpu":
        _check_gpu(options["device"])
    detector = detector_state(setup.detector)
    implied = detector.implied_options
    if implied.get("dummy", 0) < 0 and pixel_type.kind == "u":
        # A detector's dummy is meant in the frame's type.
        wrapped = implied["dummy"] + 2.0 ** (8 * pixel_type.itemsize)
        detector = replace(detector, implied_options=implied | {"dummy": wrapped})
    if "mask" in options:
        # As in pyFAI, a call's mask takes the place of the detector's.
        detector = replace(detector, replaces_gaps=True, mask=None)
        # Inverted, it spares a region of interest the warning about a mask of most pixels.
        options = options | {"mask": options["mask"] == 0, "invert_mask": True}
    geometry = GeometrySnapshot(setup.placement, detector)
    checked = checked_options(options | {"poni": geometry})
    capture_geometries(checked)
    return Job(checked, spans)


def spans_masked_pixels(method: Method, is_cake: bool) -> bool:
    """Whether pyFAI's default ranges for this method take no notice of the mask."""
    if method.algo != "histogram" or method.impl == "opencl":
        return False
    if is_cake:
        return method.split == "full" or (method.split, method.impl) == ("no", "python")
    return method.split == "no"


def _job_for(setup: Setup, request: Request) -> ArrayJob:
    frame = request.frame
    options = request.options | {
        "split": request.method.split,
        "device": request.method.device,
        "error_model": request.error_model.as_str() if request.error_model else "none",
    }
    for name, image in request.images.items():
        if image is not None:
            options[name] = read_image(name, image, frame.shape)
    spans = spans_masked_pixels(request.method, "npt_azim" in options)
    inputs = options | {"placement": setup.placement, "shape": frame.shape, "spans": spans}
    inputs |= {f"detector {k}": value for k, value in detector_contents(setup.detector).items()}
    dummy = getattr(setup.detector, "dummy", None) or 0
    if dummy < 0 and (dummy, setup.detector.delta_dummy) != MARKER_WINDOW:
        inputs["pixel type"] = frame.dtype

    def make(copies: dict[str, Any]) -> ArrayJob:
        return _make_job(setup, {name: copies[name] for name in options}, frame.dtype, spans)

    return setup.plans.job_for(inputs, make)


def _turned(setup: Setup) -> Setup:
    """Half a turn about the beam takes the azimuth's cut from 180 degrees to 0."""
    placement = setup.placement._replace(rot3=setup.placement.rot3 + math.pi)
    return replace(setup, placement=placement)


def _fold_at_once(setup: Setup, request: Request) -> Sums:
    options = request.options
    # The unit of the first axis, which is a cake's azimuthal one.
    first_unit: Unit = options.get("unit_azim") or options["unit"]
    shifts_azimuth = setup.azimuth_cut_at_zero and is_azimuth(first_unit)
    turns = shifts_azimuth and options["azimuth_range"] is None
    if turns and is_component(options["unit"]):
        raise UsageError(f"with the azimuth cut at 0, {options['unit']} needs an azimuth_range")
    job = _job_for(_turned(setup) if turns else setup, request)
    variance = request.variance
    if variance is not None:
        variance = read_image("variance", variance, request.frame.shape)
    folded = job.run(request.frame, variance)

    centres = [axis.centres.copy() for axis in folded.axes]
    if turns:
        centres[0] += math.pi * first_unit.scale
    elif shifts_azimuth and folded.axes[0].edges[0] < 0:
        centres[0] += math.tau * first_unit.scale
    azimuthal = centres[0] if len(centres) == 2 else None
    return Sums(folded.sums, request.normalization_factor, centres[-1], azimuthal)


def _strip_edges(options: Options) -> list[NDArray[np.float64]]:
    """Empty unless a cake is too large for one plan, and fits two."""
    rings, sectors, span = options["npt"], options.get("npt_azim", 0), options.get("radial_range")
    if span is None or not (rings + 1) // 2 * sectors <= _MOST_BINS < rings * sectors:
        return []
    low, high = span
    # As the native plan stretches the upper edge of a range.
    stretch = 1 + float(np.finfo(np.float32).eps)
    edges = np.linspace(low, high * stretch if high > 0 else high / stretch, rings + 1)
    return [edges[: rings // 2 + 1], edges[rings // 2 :]]


def _fold_strips(setup: Setup, request: Request, strips: list[NDArray[np.float64]]) -> Sums:
    radial = np.concatenate([(edges[:-1] + edges[1:]) / 2 for edges in strips])
    whole: Sums | None = None
    first = 0
    for edges in strips:
        options = request.options | {"npt": None, "radial_range": None, "edges": edges}
        try:
            part = _fold_at_once(setup, replace(request, options=options))
        except NoPixelsError:
            if whole is None and edges is strips[-1]:
                raise
        else:
            if whole is None:
                values = np.zeros((*part.values.shape[:-1], radial.size), np.float32)
                whole = part._replace(values=values, radial=radial)
            whole.values[..., first : first + part.radial.size] = part.values
        first += edges.size - 1
    assert whole is not None
    return whole


def fold(setup: Setup, request: Request) -> Sums:
    """Raises `NoPixelsError` if the masks and the ranges leave none."""
    strips = _strip_edges(request.options)
    return _fold_strips(setup, request, strips) if strips else _fold_at_once(setup, request)


def centre_span(setup: Setup, shape: tuple[int, int], unit: Unit) -> tuple[float, float]:
    """The least and the greatest coordinate of the pixels' centres, masked or not."""
    turns = setup.azimuth_cut_at_zero and is_azimuth(unit)
    placement = (_turned(setup) if turns else setup).placement
    geometry = GeometrySnapshot(placement, detector_state(setup.detector)).load()
    low, high = geometry.centre_span(shape, str(unit))
    shift = math.pi * unit.scale if turns else 0
    return low + shift, high + shift
