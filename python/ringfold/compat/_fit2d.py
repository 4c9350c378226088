"""Fit2D's way to place a detector: by where the beam meets it, and by its tilt."""

import math
from typing import Any

from ringfold._errors import UsageError
from ringfold._pyfai_geometry import Placement


class Fit2dGeometry(dict[str, Any]):
    """In millimetres, pixels, degrees, micrometres and ångströms. Keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


def fit2d_of(placement: Placement, detector: Any) -> Fit2dGeometry:
    """Fit2D has no turn about the beam, so `rot3` is lost."""
    if not (detector.pixel1 and detector.pixel2):
        raise UsageError("the detector has no pixel sizes: set pixel1 and pixel2, or load()")
    # The beam's direction, along the detector's columns, rows and normal.
    down = math.sin(placement.rot2)
    across = -math.cos(placement.rot2) * math.sin(placement.rot1)
    ahead = math.cos(placement.rot2) * math.cos(placement.rot1)
    path_m = placement.dist / ahead
    slant = math.hypot(down, across)
    return Fit2dGeometry(
        directDist=1e3 * path_m,
        centerX=(placement.poni2 + path_m * across) / detector.pixel2,
        centerY=(placement.poni1 + path_m * down) / detector.pixel1,
        tilt=math.degrees(math.atan2(slant, ahead)),
        tiltPlanRotation=math.degrees(math.atan2(down, across)) if slant else 0.0,
        pixelX=1e6 * detector.pixel2,
        pixelY=1e6 * detector.pixel1,
        splinefile=detector.splinefile,
        detector=detector,
        wavelength=placement.wavelength and 1e10 * placement.wavelength,
    )


def placement_numbers(
    path_m: float, beam_m: tuple[float, float], tilt_rad: float, plane_rad: float
) -> dict[str, float]:
    """`beam_m` is where the beam meets the detector, in the order of `poni1` and `poni2`."""
    down = math.sin(tilt_rad) * math.sin(plane_rad)
    across = math.sin(tilt_rad) * math.cos(plane_rad)
    ahead = math.cos(tilt_rad)
    if ahead <= 0:
        raise UsageError(f"tilt is {math.degrees(tilt_rad):g}, but must be within 90 degrees")
    twist = (ahead - 1) * math.cos(plane_rad) * math.sin(plane_rad)
    return {
        "dist": path_m * ahead,
        "poni1": beam_m[0] - path_m * down,
        "poni2": beam_m[1] - path_m * across,
        "rot1": math.atan2(-across, ahead),
        "rot2": math.asin(down),
        "rot3": math.asin(twist / math.hypot(across, ahead)),
    }
