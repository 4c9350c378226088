"""pyFAI's `MultiGeometry`."""

import math
import numbers
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ringfold._errors import NoPixelsError, UsageError
from ringfold._forks import ProcessLock
from ringfold._pyfai_geometry import capture_placement, is_integrator
from ringfold.compat import _arguments
from ringfold.compat._azimuthal_integrator import AzimuthalIntegrator, Range
from ringfold.compat._detector_contents import image_origins
from ringfold.compat._error_models import ErrorModel, read_error_model
from ringfold.compat._folding import Request, Setup, centre_span, fold
from ringfold.compat._methods import read_method
from ringfold.compat._plan_cache import PlanCache
from ringfold.compat._results import Integrate1dResult, Integrate2dResult, Provenance
from ringfold.compat._sums import Sums, add_sums
from ringfold.compat._units import Unit, incidence_options, is_azimuth, read_unit, unit_pair

# Keeps the lowest pixel centre within a range that has been converted to a unit and back.
_RANGE_MARGIN = 1e-12
_ranges_lock = ProcessLock()


def _fold_each(setups: list[Setup], requests: list[Request], per_steradian: bool) -> Iterator[Sums]:
    """Leaves out the geometries that have no pixel within the ranges, unless all are such."""
    without_pixels = 0
    for setup, request in zip(setups, requests, strict=True):
        try:
            sums = fold(setup, request)
        except NoPixelsError:
            without_pixels += 1
            if without_pixels == len(setups):
                raise
            continue
        pixel_sr = setup.detector.pixel1 * setup.detector.pixel2 / setup.placement.dist**2
        factor = sums.normalization_factor * (pixel_sr if per_steradian else 1)
        yield sums._replace(normalization_factor=factor)


class MultiGeometry:
    """Folds one frame from each of several geometries into one result.

    `ais` holds integrators, ours or pyFAI's, or what `load` takes. They are given the `wavelength`,
    `empty` and `chi_disc`. A range that is None is set at the first call that needs it, to span
    the pixels' centres. `threadpoolsize` changes nothing: each frame in turn gets all cores.
    """

    __module__ = "ringfold.compat"
    __slots__ = (
        "__weakref__",
        "_empty",
        "_plans",
        "_units",
        "_wavelength",
        "ais",
        "azimuth_range",
        "radial_range",
    )

    def __init__(
        self,
        ais: Iterable[Any],
        unit: Any = "2th_deg",
        radial_range: Range | None = None,
        azimuth_range: Range | None = None,
        wavelength: float | None = None,
        empty: float = 0.0,
        chi_disc: float = 180,
        threadpoolsize: int | None = None,
    ) -> None:
        if chi_disc not in (0, 180):
            raise UsageError(f"chi_disc is {chi_disc!r}, but must be 0 or 180")
        self.ais = [ai if is_integrator(ai) else AzimuthalIntegrator.sload(ai) for ai in ais]
        if not self.ais:
            raise UsageError("MultiGeometry needs at least one geometry")
        self.unit = unit
        self.radial_range, self.azimuth_range = radial_range, azimuth_range
        self._plans: dict[int, PlanCache[Any]] = {}
        self._wavelength: float | None = None
        if wavelength is not None:
            self.wavelength = wavelength
        self.empty = empty
        for ai in self.ais:
            (ai.setChiDiscAtPi if chi_disc else ai.setChiDiscAtZero)()

    def __repr__(self) -> str:
        return f"<MultiGeometry of {self.nb_geometry} geometries, in {self.radial_unit}>"

    @property
    def nb_geometry(self) -> int:
        return len(self.ais)

    @property
    def unit(self) -> tuple[Unit, Unit]:
        return self.radial_unit, self.azimuth_unit

    @unit.setter
    def unit(self, unit: Any) -> None:
        units = unit_pair(unit)
        incidence_options(*units)
        self._units = units

    @property
    def radial_unit(self) -> Unit:
        return read_unit(self._units[0])

    @property
    def azimuth_unit(self) -> Unit:
        return read_unit(self._units[1])

    @property
    def wavelength(self) -> float | None:
        return self._wavelength

    @wavelength.setter
    def wavelength(self, wavelength_m: float) -> None:
        self._wavelength = _arguments.positive_number("wavelength", wavelength_m)
        for ai in self.ais:
            ai.wavelength = self._wavelength

    def set_wavelength(self, value: float) -> None:
        self.wavelength = value

    @property
    def empty(self) -> float:
        """What a bin without pixels holds."""
        return self._empty

    @empty.setter
    def empty(self, value: float | None) -> None:
        self._empty = 0.0 if value is None else _arguments.number("empty", value)
        for ai in self.ais:
            ai.empty = self._empty

    def reset(self, collect_garbage: bool = True) -> None:
        """Frees the plans' memory at once, so there is no garbage. The ranges stay."""
        self._plans = {}

    def _setups(self) -> list[Setup]:
        return [
            Setup(
                capture_placement(ai),
                ai.detector,
                not ai.chiDiscAtPi,
                self._plans.setdefault(index, PlanCache()),
            )
            for index, ai in enumerate(self.ais)
        ]

    def _one_each(self, name: str, values: Any, shared: bool = False) -> list[Any]:
        if values is None or shared:
            return [values] * self.nb_geometry
        if len(listed := list(values)) != self.nb_geometry:
            raise UsageError(
                f"{name} has {len(listed)} entries, but there are {self.nb_geometry} geometries"
            )
        return listed

    def _images(self, name: str, values: Any) -> list[Any]:
        """One array serves all geometries."""
        return self._one_each(name, values, isinstance(values, np.ndarray) and values.ndim < 3)

    def _frames(self, lst_data: Any) -> list[NDArray[Any]]:
        if lst_data is None:
            raise TypeError("lst_data must hold a frame for each geometry, not None")
        return [_arguments.read_frame(data) for data in self._one_each("lst_data", lst_data)]

    def _settled_range(self, name: str, given_unit: Any, frames: list[NDArray[Any]]) -> Any:
        with _ranges_lock:
            if getattr(self, name) is None:
                setattr(self, name, self._span(name, given_unit, frames))
            return getattr(self, name)

    def _span(self, name: str, given_unit: Any, frames: list[NDArray[Any]]) -> tuple[float, float]:
        if list(incidence_options(given_unit).values()) not in ([], [0, 0, 1]):
            raise UsageError(f"a unit with an incident angle, tilt or orientation needs a {name}")
        unit = read_unit(given_unit)
        spans = [
            centre_span(setup, (frame.shape[0], frame.shape[1]), unit)
            for setup, frame in zip(self._setups(), frames, strict=True)
        ]
        low, high = min(low for low, _ in spans), max(high for _, high in spans)
        # An azimuth on the cut must not pass it.
        cut = 0 if not self.ais[0].chiDiscAtPi else -math.pi * unit.scale
        widened = low - _RANGE_MARGIN * abs(low)
        return max(widened, cut) if is_azimuth(unit) else widened, high

    def _fold(
        self,
        called: str,
        frames: list[NDArray[Any]],
        options: _arguments.Options,
        correctSolidAngle: Any,
        lst_variance: Any,
        error_model: Any,
        polarization_factor: Any,
        normalization_factor: Any,
        lst_mask: Any,
        lst_flat: Any,
        method: Any,
    ) -> tuple[Sums, Provenance]:
        if options["azimuth_range"] is None and "npt_azim" in options:
            raise UsageError("the geometries need one azimuth_range, which must be finite")
        if options.get("radial_range", options["azimuth_range"]) is None:
            raise UsageError("the geometries need one radial_range, which must be finite")
        solid_angle = _arguments.read_solid_angle(correctSolidAngle)
        options |= _arguments.polarization_options(polarization_factor)
        options["no_solid_angle"] = not solid_angle
        variances = self._one_each("lst_variance", lst_variance)
        if len({variance is None for variance in variances}) > 1:
            raise UsageError("lst_variance must have a variance for every geometry, or for none")
        model = read_error_model(error_model, variances[0] is not None)
        chosen = read_method(method)
        given = 1.0 if normalization_factor is None else normalization_factor
        monitors = self._one_each("normalization_factor", given, isinstance(given, numbers.Number))
        masks, flats = self._images("lst_mask", lst_mask), self._images("lst_flat", lst_flat)
        images = [{"mask": mask, "flat": flat} for mask, flat in zip(masks, flats, strict=True)]
        setups = self._setups()

        requests = [
            Request(options, chosen, model, frame, variance, own, _arguments.read_normalization(by))
            for frame, variance, own, by in zip(frames, variances, images, monitors, strict=True)
        ]
        parts = _fold_each(setups, requests, solid_angle)
        return add_sums(parts, model == ErrorModel.AZIMUTHAL), Provenance(
            method=chosen,
            method_called=called,
            error_model=model,
            dummy=self.empty,
            poni=[setup.placement for setup in setups],
            has_solidangle_correction=solid_angle,
            polarization_factor=polarization_factor,
            normalization_factor=given,
            **image_origins(setups[0].detector, images[0]),
        )

    def integrate1d(
        self,
        lst_data: Iterable[ArrayLike],
        npt: int = 1800,
        correctSolidAngle: bool = True,
        lst_variance: Sequence[ArrayLike] | None = None,
        error_model: Any = None,
        polarization_factor: Any = None,
        normalization_factor: float | Sequence[float] | None = None,
        lst_mask: Any = None,
        lst_flat: Any = None,
        method: Any = ("full", "histogram", "cython"),
    ) -> Integrate1dResult:
        """One curve from all frames; per steradian if `correctSolidAngle` is set."""
        frames, unit = self._frames(lst_data), self._units[0]
        radial_range = self._settled_range("radial_range", unit, frames)
        sector = self.azimuth_range
        if sector is not None and self.azimuth_unit != "chi_deg":
            raise UsageError(f"a curve takes no azimuth_range in {self.azimuth_unit}")
        sums, provenance = self._fold(
            "integrate1d_ng",
            frames,
            _arguments.curve_options(npt, unit, radial_range, sector),
            correctSolidAngle,
            lst_variance,
            error_model,
            polarization_factor,
            normalization_factor,
            lst_mask,
            lst_flat,
            method,
        )
        return Integrate1dResult._of(sums, self.radial_unit, provenance)

    def integrate2d(
        self,
        lst_data: Iterable[ArrayLike],
        npt_rad: int = 1800,
        npt_azim: int = 3600,
        correctSolidAngle: bool = True,
        lst_variance: Sequence[ArrayLike] | None = None,
        error_model: Any = None,
        polarization_factor: Any = None,
        normalization_factor: float | Sequence[float] | None = None,
        lst_mask: Any = None,
        lst_flat: Any = None,
        method: Any = ("full", "histogram", "cython"),
    ) -> Integrate2dResult:
        """One cake from all frames; per steradian if `correctSolidAngle` is set."""
        frames, units = self._frames(lst_data), self._units
        radial_range = self._settled_range("radial_range", units[0], frames)
        azimuth_range = self._settled_range("azimuth_range", units[1], frames)
        sums, provenance = self._fold(
            "integrate2d",
            frames,
            _arguments.cake_options(npt_rad, npt_azim, units, radial_range, azimuth_range),
            correctSolidAngle,
            lst_variance,
            error_model,
            polarization_factor,
            normalization_factor,
            lst_mask,
            lst_flat,
            method,
        )
        return Integrate2dResult._of(sums, self.unit, provenance)
