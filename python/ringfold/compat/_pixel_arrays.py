"""A geometry's arrays with a value for each pixel. Each call works its array out anew."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ringfold import _core
from ringfold._errors import UsageError
from ringfold._pyfai_geometry import GeometrySnapshot, detector_state
from ringfold.compat._arguments import finite_number, read_solid_angle
from ringfold.compat._geometry import Geometry
from ringfold.compat._units import incidence_options, is_azimuth, read_unit

Shape = tuple[int, int] | None


class PixelArrays(Geometry):
    __slots__ = ()

    def _native(self, shape: Shape) -> tuple[_core.Geometry, tuple[int, int]]:
        if shape is None and (shape := self.detector.shape) is None:
            raise UsageError("the detector has no shape; give that of the frames")
        rows, columns = map(int, shape)
        snapshot = GeometrySnapshot(self._placement, detector_state(self.detector))
        return snapshot.load(), (rows, columns)

    def center_array(
        self, shape: Shape = None, unit: Any = "2th_deg", scale: bool = True
    ) -> NDArray[np.float64]:
        """The coordinate of each pixel's centre."""
        name = read_unit(unit)
        if incidence_options(unit):
            raise UsageError(f"there is no array in the grazing-incidence unit {name}")
        geometry, shape = self._native(shape)
        centres: NDArray[np.float64] = geometry.centres(shape, str(name))
        if is_azimuth(name) and not self.chiDiscAtPi:
            centres %= math.tau
        return centres * name.scale if scale else centres

    def array_from_unit(
        self, shape: Shape = None, typ: str = "center", unit: Any = "2th_deg", scale: bool = True
    ) -> NDArray[np.float64]:
        if typ != "center":
            raise UsageError(f"typ is {typ!r:.60}, but only 'center' is supported")
        return self.center_array(shape, unit, scale)

    def twoThetaArray(self, shape: Shape = None) -> NDArray[np.float64]:
        return self.center_array(shape, "2th_rad")

    def chiArray(self, shape: Shape = None) -> NDArray[np.float64]:
        return self.center_array(shape, "chi_rad")

    def qArray(self, shape: Shape = None) -> NDArray[np.float64]:
        return self.center_array(shape, "q_nm^-1")

    def rArray(self, shape: Shape = None) -> NDArray[np.float64]:
        return self.center_array(shape, "r_m")

    def solidAngleArray(
        self, shape: Shape = None, order: Any = 3, absolute: bool = False
    ) -> NDArray[np.float64]:
        """Relative to a pixel at the PONI, or in steradians."""
        if not read_solid_angle(order):
            raise UsageError(f"order is {order}, but the cosine's power is always 3")
        geometry, shape = self._native(shape)
        relative: NDArray[np.float64] = geometry.solid_angles(shape)
        return relative * float(self.pixel1 * self.pixel2 / self.dist**2 if absolute else 1)

    def polarization(
        self, shape: Shape = None, factor: float | None = None, axis_offset: float = 0
    ) -> NDArray[np.float32]:
        """The offset is in radians. Without a factor, there is no correction."""
        geometry, shape = self._native(shape)
        if factor is None:
            return np.ones(shape, np.float32)
        numbers = finite_number("factor", factor), finite_number("axis_offset", axis_offset)
        return np.asarray(geometry.polarizations(shape, *numbers), np.float32)
