"""Makes a call's plan, in one of two ways.

ringfold's own geometry is the quicker to set up, and serves where it is known to agree with
pyFAI's. Everywhere else the plan is made of pyFAI's own matrix and per-pixel arrays, and so has
its ranges, units and detectors, with all their quirks.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyFAI
from numpy.typing import NDArray
from pyFAI import units
from pyFAI.utils import crc32
from scipy.sparse import csr_matrix

from ringfold._accelerate._call import Binning, Call, Fallback
from ringfold._accelerate._pixel_checks import dropped_by_images
from ringfold._array_job import SUM_KINDS
from ringfold._pyfai_geometry import AS_STORED, DetectorState, GeometrySnapshot, capture_placement
from ringfold._weights import Weights
from ringfold.compat._arguments import Options, polarization_options
from ringfold.compat._folding import spans_masked_pixels
from ringfold.compat._job import Job, checked_options
from ringfold.compat._methods import read_method
from ringfold.compat._sums import Sums

# Versions differ in the azimuth of flipped detectors, for one.
_CHECKED_VERSION = "2026.9."
_OWN_UNITS = [units.RADIAL_UNITS[name] for name in ("q_nm^-1", "q_A^-1", "2th_deg", "2th_rad")]
_OWN_UNITS += [units.RADIAL_UNITS[name] for name in ("r_mm", "r_m")]


@dataclass(eq=False)
class Plan:
    job: Job
    mask: NDArray[Any] | None
    # With pyFAI's matrix, the centres of its bins, radial first. Otherwise the job knows them.
    centres: list[NDArray[np.float64]] | None = None
    # That matrix, until the integrator takes it over.
    matrix: Any = None

    def fold(self, call: Call) -> Sums:
        folded = self.job.run(call.frame, call.variance)
        values, centres = folded.sums, [axis.centres for axis in reversed(folded.axes)]
        if self.centres is not None:
            values, centres = values.reshape(SUM_KINDS, *call.binning.bins), self.centres
            values = values.swapaxes(1, -1)
        azimuthal = centres[1].copy() if call.binning.is_cake else None
        return Sums(values, call.normalization_factor, centres[0].copy(), azimuthal)


def build_matrix(ai: Any, binning: Binning, mask: NDArray[Any] | None, algorithm: str) -> Any:
    """As pyFAI would for the same call."""
    mask = None if mask is None else np.ascontiguousarray(mask)
    return ai.setup_sparse_integrator(
        binning.shape,
        binning.bins if binning.is_cake else binning.bins[0],
        mask,
        binning.radial_range,
        binning.azimuth_range,
        mask_checksum=None if mask is None else crc32(mask),
        unit=binning.units if binning.is_cake else binning.units[0],
        split=binning.method.split_lower,
        algo=algorithm,
        empty=ai.empty,
        scale=False,
    )


def _has_own_unit(binning: Binning) -> bool:
    return any(binning.units[0] is unit for unit in _OWN_UNITS)


def own_geometry_fits(call: Call, detector: DetectorState | None) -> bool:
    """`detector` is None unless it is a regular grid."""
    ai, binning = call.ai, call.binning
    if detector is None or not pyFAI.version.startswith(_CHECKED_VERSION):
        return False
    has_shape = ai.detector.shape is not None
    return (
        # A subclass may place its pixels as it likes.
        type(ai).__module__.startswith("pyFAI.")
        and (tuple(ai.detector.shape) == binning.shape if has_shape else True)
        # Where pyFAI puts a flipped detector's pixels depends on what its past calls have cached.
        and detector.config["orientation"] == AS_STORED
        and ai.chiDiscAtPi
        and ai.parallax is None
        and ai.dist > 0
        and (binning.radial_range, binning.azimuth_range) == (None, None)
        and _has_own_unit(binning)
        and (not binning.is_cake or binning.units[1] is units.CHI_DEG)
        and not (binning.is_cake and binning.method.split_lower == "full")
        and call.solid_angle_order in (0, 3)
        and (call.polarization is None or abs(call.polarization[0]) <= 1)
    )


def check_matrix_fits(call: Call) -> None:
    """A method's sums need not be those of the CSR matrix with the same splitting."""
    binning = call.binning
    split, algorithm = binning.method.split_lower, binning.method.algo_lower
    # pyFAI's matrix for them points outside the frame.
    if split == "full" and call.ai.detector.CORNERS != 4:
        raise Fallback("full splitting of hexagonal pixels")
    if algorithm != "csr" and binning.is_cake and split == "full":
        raise Fallback("a cake with full splitting, without CSR")
    has_range = binning.radial_range is not None or binning.azimuth_range is not None
    has_csr_bins = split == "full" or (split == "bbox" and not has_range)
    is_plain_curve = not binning.is_cake and _has_own_unit(binning)
    if algorithm == "histogram" and not (has_csr_bins and is_plain_curve):
        raise Fallback("a histogram with a range or a special geometry")


def _make_job(call: Call, options: Options) -> Job:
    options = options | call.options | {"device": "cpu", "negatives": "signal"}
    spans = spans_masked_pixels(read_method(call.method), call.binning.is_cake)
    return Job(checked_options(options), spans, is_literal=True)


def _plan_of_geometry(call: Call, detector: DetectorState) -> Plan:
    binning, images = call.binning, dict(call.images)
    mask = images.pop("mask", None)
    detector = replace(
        detector,
        config=detector.config | {"max_shape": list(binning.shape)},
        mask=None if mask is None else (mask != 0).view(np.uint8),
        marker_models=(),
        implied_options={},
    )
    options = images | polarization_options(call.polarization)
    options |= {
        "poni": GeometrySnapshot(capture_placement(call.ai), detector),
        "npt": binning.bins[0],
        "unit": binning.units[0].name,
        "split": binning.method.split_lower,
        "no_solid_angle": not call.solid_angle_order,
    }
    if binning.is_cake:
        options["npt_azim"] = binning.bins[1]
    return Plan(_make_job(call, options), mask)


def _response(call: Call) -> NDArray[np.float32]:
    ai, shape = call.ai, call.binning.shape
    factors = [call.images[name] for name in ("flat", "absorption") if name in call.images]
    if call.solid_angle_order:
        factors.append(ai.solidAngleArray(shape, call.solid_angle_order))
    if call.polarization is not None:
        factors.append(ai.polarization(shape, call.polarization))
    response = np.ones(shape, np.float32)
    for factor in factors:
        response *= factor
    return response


def _plan_of_matrix(call: Call, dropped: NDArray[np.bool_]) -> Plan:
    binning, mask = call.binning, call.images.get("mask")
    response = _response(call)
    response[dropped if mask is None else dropped | (mask != 0)] = 0
    if not response.min() >= 0:
        raise Fallback("a solid angle or a polarization that is negative")
    if not response.any():
        raise Fallback("masks or ranges that leave no pixel")
    matrix = build_matrix(call.ai, binning, mask, "csr")
    shares = csr_matrix(tuple(matrix.lut), shape=(np.prod(binning.bins), response.size))
    shares.check_format(full_check=True)
    if not np.isfinite(shares.data).all():
        raise Fallback("a matrix of pyFAI's that is not finite")
    # Such weights cancel, so that the sums would show our rounding.
    allows_beam_pixel = binning.method.split_lower == "full" and not call.rejects_outliers
    if shares.data.min(initial=0) < (-1 if allows_beam_pixel else 0):
        raise Fallback("pixels with negative weights")
    options = {"poni": Weights.of(shares), "flat": response, "npt": 1, "unit": "2th_deg"}
    if "dark" in call.images:
        options["dark"] = call.images["dark"]
    names = ("bin_centers0", "bin_centers1") if binning.is_cake else ("bin_centers",)
    centres = [
        getattr(matrix, name) * unit.scale for name, unit in zip(names, binning.units, strict=True)
    ]
    is_the_methods = binning.method.algo_lower == "csr"
    return Plan(_make_job(call, options), mask, centres, matrix if is_the_methods else None)


def make_plan(call: Call, detector: DetectorState | None) -> Plan:
    """The call's images must not change any more. Without `detector`, pyFAI's matrix is used."""
    dropped = dropped_by_images(call)
    if detector is not None and not dropped.any():
        return _plan_of_geometry(call, detector)
    check_matrix_fits(call)
    return _plan_of_matrix(call, dropped)
