"""Reads a call's arguments as pyFAI does, and turns away those whose numbers would differ."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pyFAI import units
from pyFAI.containers import ErrorModel, PolarizationDescription

from ringfold.compat._arguments import (
    Options,
    clipping_options,
    dummy_options,
    percentile_options,
    read_image,
)

Range = tuple[float, float] | None
# pyFAI multiplies by the normalization in float32, and squares it.
_LEAST_NORMALIZATION, _MOST_NORMALIZATION = 1e-15, 1e15

_UNIT_TRAITS = ["name", "scale", "formula", "_equation_np", "positive", "period"]
_UNIT_TRAITS += ["incident_angle", "tilt_angle", "sample_orientation"]


class Fallback(Exception):
    """The call has to run in pyFAI. The message is the reason, as the handle counts it."""


class Binning(NamedTuple):
    """With the geometry and the mask, all that decides a pixel's shares of the bins."""

    shape: tuple[int, ...]
    # A cake has two of both, the radial one first.
    bins: tuple[int, ...]
    units: tuple[Any, ...]
    # Fibre units are never equal to each other, and their angles can be changed in place.
    unit_states: tuple[Any, ...]
    # These two are without the units' scale.
    radial_range: Range
    azimuth_range: Range
    method: Any

    @property
    def is_cake(self) -> bool:
        return len(self.bins) == 2


@dataclass(frozen=True)
class Call:
    kind: str
    arguments: dict[str, Any]
    ai: Any
    frame: NDArray[Any]
    binning: Binning
    # The mask, dark, flat and absorption that apply, be they the call's or the detector's.
    images: dict[str, NDArray[Any]]
    # The power of the cosine, or 0.
    solid_angle_order: float
    polarization: Any
    # The dummy, the error model and the rejection, as ringfold's options.
    options: Options
    error_model: Any
    variance: NDArray[Any] | None
    normalization_factor: float

    @property
    def method(self) -> Any:
        return self.binning.method

    @property
    def rejects_outliers(self) -> bool:
        return self.kind in ("sigma_clip", "medfilt1d_ng")


def _check_method(kind: str, method: Any) -> None:
    if method.impl_lower != "cython":
        raise Fallback(f"a method that names {method.impl_lower}")
    if not method.weighted_average:
        raise Fallback("an unweighted average")
    if method.split_lower == "pseudo":
        raise Fallback("pseudo splitting")
    if kind in ("sigma_clip", "medfilt1d_ng") and method.algo_lower != "csr":
        raise Fallback("outlier rejection without CSR")
    if kind == "sigma_clip" and method.split_lower != "no":
        raise Fallback("clipping with split pixels")


def _cake_range(ai: Any, ends: Any, unit: Any, is_radial: bool) -> Range:
    if ends is None:
        return None
    low, high = map(float, ends)
    if not (math.isfinite(low) and math.isfinite(high)):
        raise Fallback("a cake's range with an open end")
    if not unit.period:
        return low / unit.scale, high / unit.scale
    if is_radial or unit.name != "chi_deg":
        raise Fallback("a cake's range in a periodic unit other than chi_deg")
    wrapped: Range = ai._normalize_azimuth_range((low, high))
    return wrapped


def _read_binning(ai: Any, arguments: dict[str, Any], shape: tuple[int, ...]) -> Binning:
    unit, radial, azimuthal = (arguments[k] for k in ("unit", "radial_range", "azimuth_range"))
    if "npt" in arguments:
        bins, axes = [arguments["npt"]], [units.to_unit(unit)]
        ranges = (
            ai._normalize_range(radial, axes[0]) or None,
            ai._normalize_azimuth_range(azimuthal),
        )
    else:
        pair = unit if isinstance(unit, tuple | list) and len(unit) == 2 else (unit, units.CHI_DEG)
        bins = [arguments["npt_rad"], arguments["npt_azim"]]
        axes = list(map(units.to_unit, pair, (units.RADIAL_UNITS, units.AZIMUTHAL_UNITS)))
        ranges = _cake_range(ai, radial, axes[0], True), _cake_range(ai, azimuthal, axes[1], False)
    if not all(isinstance(count, int | np.integer) and count > 0 for count in bins):
        raise Fallback("a number of bins that is no whole number above 0")
    states = tuple(getattr(axis, trait, None) for axis in axes for trait in _UNIT_TRAITS)
    return Binning(shape, tuple(map(int, bins)), tuple(axes), states, *ranges, arguments["method"])


def _read_images(ai: Any, arguments: dict[str, Any], shape: tuple[int, ...]) -> dict[str, Any]:
    detector = ai.detector
    own = {"mask": detector.mask, "dark": detector.darkcurrent, "flat": detector.flatfield}
    images = {}
    for name in ("mask", "dark", "flat", "absorption"):
        image = own.get(name) if arguments.get(name) is None else arguments[name]
        if image is None:
            continue
        if not isinstance(image, np.ndarray) or image.shape != shape:
            raise Fallback(f"a {name} that is no array of the frame's shape")
        images[name] = read_image(name, image, shape)
    return images


def _read_polarization(factor: Any) -> Any:
    if factor is True:
        raise Fallback("polarization_factor=True")
    if factor is None or isinstance(factor, PolarizationDescription):
        return factor
    pair = factor if isinstance(factor, list) else (float(factor), 0.0)
    return PolarizationDescription(*pair)


def _read_error_model(kind: str, arguments: dict[str, Any], has_dark: bool) -> Any:
    if arguments["variance"] is not None:
        return ErrorModel.VARIANCE
    model, method = ErrorModel.parse(arguments["error_model"]), arguments["method"]
    is_plain = kind.startswith("integrate")
    if model == ErrorModel.VARIANCE:
        raise Fallback("the error model 'variance' without a variance")
    # pyFAI's running estimate of the scatter depends on the order of the pixels.
    if model == ErrorModel.AZIMUTHAL:
        raise Fallback("azimuthal errors")
    if model == ErrorModel.HYBRID and not (is_plain and method.algo_lower == "csr"):
        raise Fallback("hybrid errors")
    if kind == "sigma_clip" and model == ErrorModel.NO:
        raise Fallback("clipping without an error model")
    # These methods have pyFAI make a variance, to which it adds the dark.
    if is_plain and model.poissonian and not method.manage_variance:
        return ErrorModel.VARIANCE if has_dark or kind == "integrate1d" else model
    return model


def _read_options(kind: str, arguments: dict[str, Any], frame: NDArray[Any]) -> Options:
    dummy, delta = arguments["dummy"], arguments["delta_dummy"]
    # Clipping and medians take no notice of the detector's dummy.
    if dummy is not None or kind.startswith("integrate"):
        dummy, delta = arguments["self"]._normalize_dummies(dummy, delta, frame)
    if dummy is not None and not math.isfinite(dummy):
        raise Fallback("a dummy that is not finite")
    options = {} if dummy is None else dummy_options(dummy, delta)
    if kind == "sigma_clip":
        options |= clipping_options(arguments["thres"], arguments["max_iter"])
    if kind == "medfilt1d_ng":
        options |= percentile_options(arguments["percentile"])
    return options


def read_call(kind: str, arguments: dict[str, Any]) -> Call:
    """The method among the arguments has been resolved."""
    ai, frame, method = arguments["self"], arguments["data"], arguments["method"]
    if arguments.get("kwargs"):
        raise Fallback("keywords that pyFAI only logs")
    if type(frame) not in (np.ndarray, np.memmap) or frame.ndim != 2 or min(frame.shape) < 2:
        raise Fallback("a frame that is no plain image")
    _check_method(kind, method)
    factor = float(arguments["normalization_factor"])
    if not _LEAST_NORMALIZATION < abs(factor) < _MOST_NORMALIZATION:
        raise Fallback("a normalization at the limits of float32")
    if factor < 0 and not kind.startswith("integrate"):
        raise Fallback("outlier rejection with a negative normalization")

    images = _read_images(ai, arguments, frame.shape)
    model = _read_error_model(kind, arguments, "dark" in images)
    variance = arguments["variance"]
    if variance is None and model == ErrorModel.VARIANCE and "dark" in images:
        _, variance = ai._normalize_error_model_variance(frame, method, images["dark"], "poisson")
    if variance is not None and not isinstance(variance, np.ndarray):
        raise Fallback("a variance that is no array")
    own_model = "variance" if variance is not None else "poisson" if model else "none"
    order = arguments["correctSolidAngle"]
    return Call(
        kind=kind,
        arguments=arguments,
        ai=ai,
        frame=frame,
        binning=_read_binning(ai, arguments, frame.shape),
        images=images,
        solid_angle_order=3.0 if order is True else float(order or 0),
        polarization=_read_polarization(arguments["polarization_factor"]),
        options=_read_options(kind, arguments, frame) | {"error_model": own_model},
        error_model=model,
        variance=None if variance is None else read_image("variance", variance, frame.shape),
        normalization_factor=factor,
    )
