"""The geometry that an integrator holds, and the attributes that change it."""

import copy
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from ringfold._errors import UsageError
from ringfold._keywords import integer, is_path, text
from ringfold._pyfai_geometry import GeometrySnapshot, Placement, detector_state, is_pyfai_detector
from ringfold.compat._arguments import finite_number, positive_number
from ringfold.compat._calibrations import read_calibration
from ringfold.compat._detector import GENERIC, Detector
from ringfold.compat._fit2d import Fit2dGeometry, fit2d_of, placement_numbers
from ringfold.compat._poni_file import append_poni

# h·c/e, which the SI fixes.
_KEV_TIMES_M = 6.62607015e-34 * 299792458 / 1.602176634e-19 / 1000


def _placement_attribute(name: str, check: Any = finite_number) -> Any:
    def read(geometry: "Geometry") -> Any:
        return getattr(geometry._placement, name)

    def write(geometry: "Geometry", value: Any) -> None:
        geometry._placement = geometry._placement._replace(**{name: check(name, value)})

    return property(read, write)


def _detector_attribute(name: str) -> Any:
    return property(
        lambda geometry: getattr(geometry.detector, name),
        lambda geometry, value: setattr(geometry.detector, name, value),
    )


def _wavelength(name: str, value: Any) -> float | None:
    return None if value is None else positive_number(name, value)


def _read_detector(value: Any) -> Any:
    if isinstance(value, Detector) or is_pyfai_detector(value):
        return value
    if value is None:
        return Detector()
    if not is_path(value):
        raise TypeError(f"detector must be a name, a path or a detector, not {value!r:.60}")
    name = text("detector", value)
    if Path(name).is_file():
        return Detector("NexusDetector", {"filename": os.fspath(Path(name).absolute())})
    return Detector(GENERIC if name.lower() == GENERIC.lower() else name)


class Geometry:
    """Lengths are in metres and angles in radians. Setting an unknown attribute raises."""

    __slots__ = ("__weakref__", "_cut_at_pi", "_detector", "_placement")

    dist = _placement_attribute("dist", positive_number)
    poni1 = _placement_attribute("poni1")
    poni2 = _placement_attribute("poni2")
    rot1 = _placement_attribute("rot1")
    rot2 = _placement_attribute("rot2")
    rot3 = _placement_attribute("rot3")
    wavelength = _placement_attribute("wavelength", _wavelength)

    pixel1 = _detector_attribute("pixel1")
    pixel2 = _detector_attribute("pixel2")
    splinefile = _detector_attribute("splinefile")
    mask = _detector_attribute("mask")
    flatfield = _detector_attribute("flatfield")
    darkcurrent = _detector_attribute("darkcurrent")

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
        self._placement = Placement()
        self._cut_at_pi = True
        self.dist, self.poni1, self.poni2 = dist, poni1, poni2
        self.rot1, self.rot2, self.rot3 = rot1, rot2, rot3
        self.wavelength = wavelength
        self.detector = detector
        if splinefile:
            self.splinefile = os.fspath(splinefile)
        self._set_pixel_sizes(pixel1, pixel2)
        if orientation := integer("orientation", orientation):
            self._set_orientation(orientation)

    def _set_pixel_sizes(self, pixel1: float | None, pixel2: float | None) -> None:
        given = {"pixel1": pixel1, "pixel2": pixel2}
        sizes_m = {name: size for name, size in given.items() if size is not None}
        if not isinstance(self.detector, Detector):
            for name, size_m in sizes_m.items():
                setattr(self.detector, name, positive_number(name, size_m))
        elif sizes_m:
            # Together, since both sizes choose a CCD's readout.
            self.detector._set_pixel_sizes(**sizes_m)

    def _set_orientation(self, orientation: int) -> None:
        if not 1 <= orientation <= 4:
            raise UsageError(f"orientation is {orientation}, but must be from 0 to 4")
        if isinstance(self.detector, Detector):
            self.detector._configure(orientation=orientation)
        else:
            self.detector._orientation = type(self.detector.orientation)(orientation)

    def __repr__(self) -> str:
        numbers = ", ".join(f"{name}={value}" for name, value in self._placement._asdict().items())
        return f"<{type(self).__name__} for a {self.detector.name}: {numbers}>"

    @property
    def detector(self) -> Any:
        """Can be set to a model's name, a NeXus file, or one of pyFAI's detectors."""
        return self._detector

    @detector.setter
    def detector(self, value: Any) -> None:
        self._detector = _read_detector(value)

    @property
    def energy(self) -> float | None:
        """In keV."""
        return float(_KEV_TIMES_M / self.wavelength) if self.wavelength else None

    @energy.setter
    def energy(self, energy_kev: float) -> None:
        self.wavelength = _KEV_TIMES_M / positive_number("energy", energy_kev)

    @property
    def parallax(self) -> bool | None:
        """True or None, since scripts compare pyFAI's with None."""
        return self._placement.parallax or None

    def enable_parallax(
        self,
        activate: bool = True,
        sensor_material: str | None = None,
        sensor_thickness: float | None = None,
    ) -> None:
        """Corrects for the depth at which photons are absorbed, by default in the known sensor."""
        if sensor_material is None and sensor_thickness is not None:
            raise UsageError("sensor_thickness needs a sensor_material")
        if sensor_material is not None:
            thickness_m = sensor_thickness and positive_number("sensor_thickness", sensor_thickness)
            sensor = {"material": sensor_material, "thickness": thickness_m or None}
            if isinstance(self.detector, Detector):
                self.detector._configure(sensor=sensor)
            else:
                self.detector.sensor = sensor
        placement = self._placement._replace(parallax=bool(activate))
        if activate:
            # Refuses now what cannot be corrected.
            GeometrySnapshot(placement, detector_state(self.detector)).load()
        self._placement = placement

    @property
    def chiDiscAtPi(self) -> bool:
        return self._cut_at_pi

    def setChiDiscAtZero(self) -> None:
        """Azimuthal axes then run from 0 to 360 degrees."""
        self._cut_at_pi = False

    def setChiDiscAtPi(self) -> None:
        """Azimuthal axes then run from -180 to 180 degrees, as they do at first."""
        self._cut_at_pi = True

    def load(self, filename: Any) -> Self:
        """Takes the geometry of a PONI or JSON file, a dictionary or another integrator."""
        placement, self._detector = read_calibration(filename)
        self._placement = placement._replace(wavelength=placement.wavelength or self.wavelength)
        return self

    @classmethod
    def sload(cls, filename: Any) -> Self:
        """Makes an integrator from what `load` takes."""
        return cls().load(filename)

    def save(self, filename: Any) -> None:
        """Writes a PONI file, or adds to one."""
        append_poni(filename, self.get_config())

    write = save

    def getFit2D(self) -> Fit2dGeometry:
        return fit2d_of(self._placement, self.detector)

    def setFit2D(
        self,
        directDist: float,
        centerX: float,
        centerY: float,
        tilt: float = 0.0,
        tiltPlanRotation: float = 0.0,
        pixelX: float | None = None,
        pixelY: float | None = None,
        splinefile: str | os.PathLike[str] | None = None,
        detector: Any = None,
        wavelength: float | None = None,
    ) -> Self:
        """In millimetres, pixels, degrees, micrometres and ångströms."""
        path_m = 1e-3 * positive_number("directDist", directDist)
        beam = finite_number("centerY", centerY), finite_number("centerX", centerX)
        tilt_rad = math.radians(finite_number("tilt", tilt))
        plane_rad = math.radians(finite_number("tiltPlanRotation", tiltPlanRotation))
        wavelength_m = _wavelength("wavelength", 1e-10 * wavelength if wavelength else None)
        sizes_m = [size and 1e-6 * size for size in (pixelY, pixelX)]
        # A refusal must leave this geometry as it was.
        trial = Geometry(detector=self.detector if detector is None else detector)
        if trial.pixel1 is None:
            trial.detector = copy.copy(trial.detector)
            if splinefile:
                trial.splinefile = os.fspath(splinefile)
            else:
                trial._set_pixel_sizes(*sizes_m)
        for size_m, own_m in zip(sizes_m, (trial.pixel1, trial.pixel2), strict=True):
            # pyFAI would keep the detector's sizes in silence.
            if not own_m or not math.isclose(size_m or own_m, own_m, rel_tol=1e-5):
                raise UsageError(f"pixelX and pixelY must be the detector's: {trial.detector!r}")
        self.detector = trial.detector
        beam_m = beam[0] * self.pixel1, beam[1] * self.pixel2
        self.set_param(list(placement_numbers(path_m, beam_m, tilt_rad, plane_rad).values()))
        self.wavelength = wavelength_m or self.wavelength
        return self

    def set_param(self, param: Sequence[float]) -> None:
        """`dist`, `poni1`, `poni2`, `rot1`, `rot2`, `rot3`, and perhaps the wavelength."""
        if len(param) not in (6, 7):
            raise UsageError(f"param has {len(param)} numbers, but must have 6 or 7")
        for name, value in zip(Placement._fields, param, strict=False):
            setattr(self, name, value)

    def set_config(self, config: dict[str, Any]) -> Self:
        return self.load(config)

    def get_config(self) -> dict[str, Any]:
        """The geometry as a dictionary, which `set_config` takes, here and in pyFAI."""
        detector = self.detector
        own = isinstance(detector, Detector)
        numbers = self._placement._asdict() | {"parallax": self.parallax}
        return {
            "poni_version": 3 if self.parallax else 2.1,
            **{name: value for name, value in numbers.items() if value is not None},
            "detector": detector._described.model if own else type(detector).__name__,
            "detector_config": detector.get_config(),
        }


# pyFAI's older scripts call get_dist() and set_dist(), and so on.
for _name in (
    *Placement._fields[:7],
    "energy",
    "pixel1",
    "pixel2",
    "mask",
    "flatfield",
    "darkcurrent",
):
    setattr(Geometry, f"get_{_name}", vars(Geometry)[_name].fget)
    setattr(Geometry, f"set_{_name}", vars(Geometry)[_name].fset)
