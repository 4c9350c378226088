"""pyFAI's arguments as ringfold's options."""

import math
import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ringfold._errors import UsageError
from ringfold._host_arrays import as_pixels
from ringfold._keywords import integer
from ringfold.compat._units import incidence_options, is_azimuth, read_unit

Options = dict[str, Any]


def number(name: str, value: Any) -> float:
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r:.60}")
    return float(value)


def finite_number(name: str, value: Any) -> float:
    if not math.isfinite(checked := number(name, value)):
        raise UsageError(f"{name} is {checked}, but must be finite")
    return checked


def positive_number(name: str, value: Any) -> float:
    if (checked := finite_number(name, value)) <= 0:
        raise UsageError(f"{name} is {checked}, but must be above 0")
    return checked


def read_normalization(value: Any) -> float:
    if (factor := finite_number("normalization_factor", value)) == 0:
        raise UsageError("normalization_factor must not be 0")
    return factor


def read_frame(data: Any) -> NDArray[Any]:
    frame = as_pixels(data, "data")
    if frame.ndim != 2:
        raise UsageError(
            f"data must be one frame, but its shape is {frame.shape}; "
            "a ringfold.Integrator takes stacks"
        )
    return frame


def read_image(name: str, value: Any, shape: tuple[int, ...]) -> NDArray[Any]:
    """No copy. pyFAI also takes an image that has been flattened."""
    image = as_pixels(value, name)
    if image.shape not in (shape, (math.prod(shape),)):
        raise UsageError(f"the {name} is {image.shape}, but the frame is {shape}")
    return image.reshape(shape)


def _range(name: str, value: Any) -> tuple[float, float] | None:
    if value is None:
        return None
    if not isinstance(value, tuple | list | np.ndarray) or len(value) != 2:
        raise TypeError(f"{name} must be a pair of numbers, not {value!r:.60}")
    low, high = number(name, value[0]), number(name, value[1])
    if (low, high) == (-math.inf, math.inf):
        return None
    return finite_number(name, low), finite_number(name, high)


def _ascending_range(name: str, value: Any) -> tuple[float, float] | None:
    ends = _range(name, value)
    return ends and (min(ends), max(ends))


def _azimuth_range_deg(name: str, value: Any, unit: str) -> tuple[float, float] | None:
    ends = _range(name, value)
    return (math.degrees(ends[0]), math.degrees(ends[1])) if ends and unit == "chi_rad" else ends


def curve_options(npt: Any, unit: Any, radial_range: Any, azimuth_range: Any) -> Options:
    name = read_unit(unit)
    options = {"npt": integer("npt", npt), "unit": name, **incidence_options(unit)}
    sector = _range("azimuth_range", azimuth_range)
    if not is_azimuth(name):
        ring = _ascending_range("radial_range", radial_range)
        return options | {"radial_range": ring, "azimuth_range": sector}
    # pyFAI's radial range is that of the axis, whatever its unit.
    axis_range = _azimuth_range_deg("radial_range", radial_range, name)
    if axis_range and sector:
        raise UsageError(f"with the unit {name}, give radial_range or azimuth_range, not both")
    return options | {"azimuth_range": axis_range or sector}


def cake_options(
    npt_rad: Any, npt_azim: Any, units: tuple[Any, Any], radial_range: Any, azimuth_range: Any
) -> Options:
    radial, azimuthal = map(read_unit, units)
    return {
        "npt": integer("npt_rad", npt_rad),
        "npt_azim": integer("npt_azim", npt_azim),
        "unit": radial,
        "unit_azim": azimuthal,
        "radial_range": _ascending_range("radial_range", radial_range),
        "azimuth_range": _azimuth_range_deg("azimuth_range", azimuth_range, azimuthal),
        **incidence_options(*units),
    }


def read_solid_angle(value: Any) -> bool:
    """pyFAI takes a number for the power of the cosine, so that 1 is not True."""
    if value is None or isinstance(value, bool | np.bool_) or value in (0, 3):
        return bool(value)
    raise UsageError(
        f"correctSolidAngle is {value!r:.60}, but must be True or False: "
        "the cosine's power is always 3"
    )


def polarization_options(value: Any) -> Options:
    """A pair is the factor and the offset in radians."""
    if value is None:
        return {}
    paired = isinstance(value, tuple | list) and len(value) == 2
    factor, offset_rad = value if paired else (value, 0)
    return {
        "polarization": finite_number("polarization_factor", factor),
        "polarization_offset": math.degrees(finite_number("the polarization's offset", offset_rad)),
    }


def dummy_options(dummy: Any, delta_dummy: Any) -> Options:
    if dummy is None and delta_dummy is not None:
        raise UsageError("delta_dummy needs a dummy")
    # NaN is dropped in any case.
    if dummy is None or not math.isfinite(number("dummy", dummy)):
        return {}
    delta = 0.0 if delta_dummy is None else finite_number("delta_dummy", delta_dummy)
    return {"dummy": number("dummy", dummy), "delta_dummy": delta}


def clipping_options(thres: Any, max_iter: Any) -> Options:
    options = {
        "sigma_clip": finite_number("thres", thres),
        "max_iter": integer("max_iter", max_iter),
    }
    return options if options["max_iter"] else {}


def percentile_options(percentile: Any) -> Options:
    values = percentile if np.ndim(percentile) else [percentile]
    if len(values) not in (1, 2):
        raise UsageError(f"percentile must be one number or two, not {percentile!r:.60}")
    return {"percentile": sorted(finite_number("percentile", value) for value in values)}
