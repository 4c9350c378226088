"""pyFAI's `AzimuthalIntegrator`."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ringfold._array_job import ArrayJob
from ringfold._errors import UsageError
from ringfold._options import PathLike
from ringfold.compat import _arguments
from ringfold.compat._detector_contents import image_origins
from ringfold.compat._error_models import ErrorModel, read_error_model
from ringfold.compat._folding import Request, Setup, fold
from ringfold.compat._methods import read_method
from ringfold.compat._pixel_arrays import PixelArrays
from ringfold.compat._plan_cache import PlanCache
from ringfold.compat._results import Integrate1dResult, Integrate2dResult, Provenance
from ringfold.compat._sums import Sums
from ringfold.compat._text_file import text_file_path, write_text_file
from ringfold.compat._units import CHI_DEG, is_azimuth, read_unit, unit_pair

Range = Sequence[float]


class AzimuthalIntegrator(PixelArrays):
    """Folds single frames, with pyFAI's arguments. It can be pickled and shared between threads.

    The last few plans are kept. Each call checks the geometry and the content of the mask, flat,
    dark and absorption, whatever `safe` says, so any of them may be changed in place.
    """

    __module__ = "ringfold.compat"
    __slots__ = ("_empty", "_plans")

    def __init__(
        self,
        dist: float = 1,
        poni1: float = 0,
        poni2: float = 0,
        rot1: float = 0,
        rot2: float = 0,
        rot3: float = 0,
        pixel1: float | None = None,
        pixel2: float | None = None,
        splinefile: str | os.PathLike[str] | None = None,
        detector: Any = None,
        wavelength: float | None = None,
        orientation: int = 0,
    ) -> None:
        placement = dist, poni1, poni2, rot1, rot2, rot3
        super().__init__(*placement, pixel1, pixel2, splinefile, detector, wavelength, orientation)
        self._empty = 0.0
        self._plans: PlanCache[ArrayJob] = PlanCache()

    @property
    def empty(self) -> float:
        """What a bin without pixels holds."""
        return self._empty

    @empty.setter
    def empty(self, value: float | None) -> None:
        self._empty = 0.0 if value is None else _arguments.number("empty", value)

    def reset(self, collect_garbage: bool | None = None) -> None:
        """Frees the plans' memory at once, so there is no garbage. Results never depend on it."""
        self._plans.clear()

    reset_engines = reset

    def _fold(
        self,
        called: str,
        data: Any,
        options: _arguments.Options,
        method: Any,
        *,
        correctSolidAngle: Any,
        polarization_factor: Any,
        dummy: Any,
        delta_dummy: Any,
        normalization_factor: Any,
        variance: Any = None,
        error_model: Any = None,
        metadata: Any = None,
        **images: Any,
    ) -> tuple[Sums, Provenance]:
        solid_angle = _arguments.read_solid_angle(correctSolidAngle)
        request = Request(
            options={
                **options,
                **_arguments.polarization_options(polarization_factor),
                **_arguments.dummy_options(dummy, delta_dummy),
                "no_solid_angle": not solid_angle,
            },
            method=read_method(method),
            error_model=read_error_model(error_model, variance is not None),
            frame=_arguments.read_frame(data),
            variance=variance,
            images=images,
            normalization_factor=_arguments.read_normalization(normalization_factor),
        )
        setup = Setup(self._placement, self.detector, not self.chiDiscAtPi, self._plans)
        return fold(setup, request), Provenance(
            method=request.method,
            method_called=called,
            error_model=request.error_model,
            dummy=self.empty,
            poni=setup.placement,
            has_solidangle_correction=solid_angle,
            polarization_factor=polarization_factor,
            normalization_factor=normalization_factor,
            metadata=metadata,
            **image_origins(setup.detector, images),
        )

    def integrate1d(
        self,
        data: ArrayLike,
        npt: int,
        *,
        filename: PathLike | None = None,
        correctSolidAngle: bool = True,
        variance: ArrayLike | None = None,
        error_model: Any = None,
        radial_range: Range | None = None,
        azimuth_range: Range | None = None,
        mask: ArrayLike | None = None,
        dummy: float | None = None,
        delta_dummy: float | None = None,
        polarization_factor: Any = None,
        dark: ArrayLike | None = None,
        flat: ArrayLike | None = None,
        absorption: ArrayLike | None = None,
        method: Any = ("bbox", "csr", "cython"),
        unit: Any = "q_nm^-1",
        safe: bool = True,
        normalization_factor: float = 1.0,
        metadata: Any = None,
    ) -> Integrate1dResult:
        """The mean intensity of `npt` rings. `filename` also writes it, as columns of text.

        `radial_range` is in the unit, and `azimuth_range` in degrees.
        """
        path = None if filename is None else text_file_path(filename)
        sums, provenance = self._fold(
            "integrate1d_ng",
            data,
            _arguments.curve_options(npt, unit, radial_range, azimuth_range),
            method,
            correctSolidAngle=correctSolidAngle,
            polarization_factor=polarization_factor,
            dummy=dummy,
            delta_dummy=delta_dummy,
            mask=mask,
            dark=dark,
            flat=flat,
            normalization_factor=normalization_factor,
            variance=variance,
            error_model=error_model,
            metadata=metadata,
            absorption=absorption,
        )
        result = Integrate1dResult._of(sums, read_unit(unit), provenance)
        if path:
            write_text_file(path, result, self.get_config())
        return result

    def integrate2d(
        self,
        data: ArrayLike,
        npt_rad: int,
        npt_azim: int = 360,
        *,
        filename: None = None,
        correctSolidAngle: bool = True,
        variance: ArrayLike | None = None,
        error_model: Any = None,
        radial_range: Range | None = None,
        azimuth_range: Range | None = None,
        mask: ArrayLike | None = None,
        dummy: float | None = None,
        delta_dummy: float | None = None,
        polarization_factor: Any = None,
        dark: ArrayLike | None = None,
        flat: ArrayLike | None = None,
        method: Any = ("bbox", "csr", "cython"),
        unit: Any = "q_nm^-1",
        safe: bool = True,
        normalization_factor: float = 1.0,
        metadata: Any = None,
    ) -> Integrate2dResult:
        """A cake of `npt_azim` sectors by `npt_rad` rings. `unit` may name both axes' units."""
        if filename is not None:
            raise UsageError("integrate2d() writes no file; save the result's arrays instead")
        units = unit_pair(unit)
        options = _arguments.cake_options(npt_rad, npt_azim, units, radial_range, azimuth_range)
        sums, provenance = self._fold(
            "integrate2d",
            data,
            options,
            method,
            correctSolidAngle=correctSolidAngle,
            polarization_factor=polarization_factor,
            dummy=dummy,
            delta_dummy=delta_dummy,
            mask=mask,
            dark=dark,
            flat=flat,
            normalization_factor=normalization_factor,
            variance=variance,
            error_model=error_model,
            metadata=metadata,
        )
        return Integrate2dResult._of(sums, (options["unit"], options["unit_azim"]), provenance)

    def integrate_radial(
        self,
        data: ArrayLike,
        npt: int,
        npt_rad: int = 100,
        *,
        correctSolidAngle: bool = True,
        radial_range: Range | None = None,
        azimuth_range: Range | None = None,
        mask: ArrayLike | None = None,
        dummy: float | None = None,
        delta_dummy: float | None = None,
        polarization_factor: Any = None,
        dark: ArrayLike | None = None,
        flat: ArrayLike | None = None,
        method: Any = ("bbox", "csr", "cython"),
        unit: Any = "chi_deg",
        radial_unit: Any = "q_nm^-1",
        normalization_factor: float = 1.0,
    ) -> Integrate1dResult:
        """The mean intensity of `npt` sectors: a cake of `npt_rad` rings, added up along them.

        `radial_range` is in `radial_unit`, and `azimuth_range` in degrees.
        """
        if not is_azimuth(axis_unit := read_unit(unit)):
            raise UsageError(f"unit is {axis_unit}, but must be chi_deg or chi_rad")
        units = radial_unit, CHI_DEG
        cake, provenance = self._fold(
            "integrate_radial",
            data,
            _arguments.cake_options(npt_rad, npt, units, radial_range, azimuth_range),
            method,
            correctSolidAngle=correctSolidAngle,
            polarization_factor=polarization_factor,
            dummy=dummy,
            delta_dummy=delta_dummy,
            mask=mask,
            dark=dark,
            flat=flat,
            normalization_factor=normalization_factor,
        )
        assert cake.azimuthal is not None
        sums = cake._replace(
            values=cake.values.sum(axis=-1, dtype=np.float64),
            radial=cake.azimuthal * (axis_unit.scale / CHI_DEG.scale),
            azimuthal=None,
        )
        return Integrate1dResult._of(sums, axis_unit, provenance)

    def sigma_clip(
        self,
        data: ArrayLike,
        npt: int = 1024,
        *,
        correctSolidAngle: bool = True,
        polarization_factor: Any = None,
        variance: ArrayLike | None = None,
        error_model: Any = ErrorModel.NO,
        radial_range: Range | None = None,
        azimuth_range: Range | None = None,
        dark: ArrayLike | None = None,
        flat: ArrayLike | None = None,
        absorption: ArrayLike | None = None,
        method: Any = ("no", "csr", "cython"),
        unit: Any = "q_nm^-1",
        thres: float = 5.0,
        max_iter: int = 5,
        dummy: float | None = None,
        delta_dummy: float | None = None,
        mask: ArrayLike | None = None,
        normalization_factor: float = 1.0,
        metadata: Any = None,
        safe: bool = True,
    ) -> Integrate1dResult:
        """As `integrate1d`, without the pixels that lie over `thres` deviations from the mean.

        Without an error model, the azimuthal one is used.
        """
        error_model = read_error_model(error_model, variance is not None) or ErrorModel.AZIMUTHAL
        options = _arguments.curve_options(npt, unit, radial_range, azimuth_range)
        sums, provenance = self._fold(
            "sigma_clip_ng",
            data,
            options | _arguments.clipping_options(thres, max_iter),
            method,
            correctSolidAngle=correctSolidAngle,
            polarization_factor=polarization_factor,
            dummy=dummy,
            delta_dummy=delta_dummy,
            mask=mask,
            dark=dark,
            flat=flat,
            normalization_factor=normalization_factor,
            variance=variance,
            error_model=error_model,
            metadata=metadata,
            absorption=absorption,
        )
        provenance.percentile = thres
        return Integrate1dResult._of(sums, options["unit"], provenance)

    def medfilt1d_ng(
        self,
        data: ArrayLike,
        npt: int = 1024,
        *,
        correctSolidAngle: bool = True,
        polarization_factor: Any = None,
        variance: ArrayLike | None = None,
        error_model: Any = ErrorModel.NO,
        radial_range: Range | None = None,
        azimuth_range: Range | None = None,
        dark: ArrayLike | None = None,
        flat: ArrayLike | None = None,
        absorption: ArrayLike | None = None,
        method: Any = ("full", "csr", "cython"),
        unit: Any = "q_nm^-1",
        percentile: float | Range = 50,
        dummy: float | None = None,
        delta_dummy: float | None = None,
        mask: ArrayLike | None = None,
        normalization_factor: float = 1.0,
        metadata: Any = None,
        safe: bool = True,
    ) -> Integrate1dResult:
        """Each ring's median or other percentile, or its mean between two percentiles."""
        options = _arguments.curve_options(npt, unit, radial_range, azimuth_range)
        sums, provenance = self._fold(
            "medfilt1d_ng",
            data,
            options | _arguments.percentile_options(percentile),
            method,
            correctSolidAngle=correctSolidAngle,
            polarization_factor=polarization_factor,
            dummy=dummy,
            delta_dummy=delta_dummy,
            mask=mask,
            dark=dark,
            flat=flat,
            normalization_factor=normalization_factor,
            variance=variance,
            error_model=error_model,
            metadata=metadata,
            absorption=absorption,
        )
        provenance.percentile = percentile
        return Integrate1dResult._of(sums, options["unit"], provenance)

    integrate1d_ng = integrate1d
    integrate2d_ng = integrate2d
    sigma_clip_ng = sigma_clip


def load(filename: Any, type_: str = "AzimuthalIntegrator") -> AzimuthalIntegrator:
    """The integrator of a PONI or JSON file, a dictionary, or a pyFAI integrator."""
    if type_ != "AzimuthalIntegrator":
        raise UsageError(f"type_ is {type_!r}, but only 'AzimuthalIntegrator' is supported")
    return AzimuthalIntegrator.sload(filename)
