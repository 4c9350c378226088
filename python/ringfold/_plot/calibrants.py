"""The spacings of a calibrant's lattice planes, and where their lines fall on a result's axis."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ringfold import _core
from ringfold._errors import Error, UsageError
from ringfold._keywords import text
from ringfold._patterns import Patterns
from ringfold._plot.labels import short_name
from ringfold._plot.pictures import Axis, Lines

Indices = NDArray[np.int64]
_HIGHEST_INDEX = 16
_SILVER_BEHENATE_ANGSTROM = 58.38


def _primitive(h: Indices, _k: Indices, _m: Indices) -> Any:
    return np.ones(h.shape, bool)


def _face_centred(h: Indices, k: Indices, m: Indices) -> Any:
    return (h % 2 == k % 2) & (k % 2 == m % 2)


def _diamond(h: Indices, k: Indices, m: Indices) -> Any:
    return _face_centred(h, k, m) & ((h + k + m) % 4 != 2)


def _corundum(h: Indices, k: Indices, m: Indices) -> Any:
    lies_in_glide = (h == 0) | (k == 0) | (h == -k)
    return ((k + m - h) % 3 == 0) & ~(lies_in_glide & (m % 2 == 1))


def _wurtzite(h: Indices, k: Indices, m: Indices) -> Any:
    return ((h - k) % 3 != 0) | (m % 2 == 0)


def _rutile(h: Indices, k: Indices, m: Indices) -> Any:
    return ((h != 0) & (k != 0)) | ((h + k + m) % 2 == 0)


class _Crystal(NamedTuple):
    # This tells which planes reflect, from Miller's three indices.
    reflects: Callable[[Indices, Indices, Indices], Any]
    a_angstrom: float
    c_angstrom: float | None = None
    is_hexagonal: bool = False

    def spacings_angstrom(self) -> NDArray[np.float64]:
        h, k, m = np.indices((2 * _HIGHEST_INDEX + 1,) * 3).reshape(3, -1) - _HIGHEST_INDEX
        in_plane = 4 / 3 * (h**2 + h * k + k**2) if self.is_hexagonal else h**2 + k**2
        c_angstrom = self.c_angstrom or self.a_angstrom
        inverse = np.sqrt(in_plane / self.a_angstrom**2 + m**2 / c_angstrom**2)
        # Beyond this, some lines would lack their indices.
        is_whole = inverse <= _HIGHEST_INDEX / max(self.a_angstrom, c_angstrom)
        lines = np.unique(inverse[self.reflects(h, k, m) & is_whole & (inverse > 0)].round(10))
        return np.asarray(1 / lines)


# These are the cells at room temperature.
_CRYSTALS = {
    "Al": _Crystal(_face_centred, 4.0495),
    "Al2O3": _Crystal(_corundum, 4.759355, 12.99231, True),
    "Au": _Crystal(_face_centred, 4.0782),
    "CeO2": _Crystal(_face_centred, 5.411651),
    "Cr2O3": _Crystal(_corundum, 4.958979, 13.59592, True),
    "diamond": _Crystal(_diamond, 3.5668),
    "LaB6": _Crystal(_primitive, 4.156826),
    "NaCl": _Crystal(_face_centred, 5.6401),
    "Ni": _Crystal(_face_centred, 3.5239),
    "Pt": _Crystal(_face_centred, 3.9231),
    "Si": _Crystal(_diamond, 5.431179),
    "TiO2": _Crystal(_rutile, 4.593927, 2.958875),
    "ZnO": _Crystal(_wurtzite, 3.249897, 5.20653, True),
}
NAMES = "AgBh", *_CRYSTALS


def _read_spacings(path: str) -> NDArray[np.float64]:
    """Takes the first number of each line, as in pyFAI's .D files."""
    spacings = []
    for number, line in enumerate(_core.read_lines(path, "a list of d-spacings"), 1):
        words = line.partition("#")[0].split()
        try:
            spacings += [float(word) for word in words[:1]]
        except ValueError:
            raise Error(
                f"{path}, line {number}: '{words[0]:.60}' is not a d-spacing in ångströms"
            ) from None
    if not spacings or not all(0 < spacing < np.inf for spacing in spacings):
        raise Error(f"{path}: must hold a d-spacing above 0 on each line")
    return np.array(spacings)


def spacings_angstrom(calibrant: str) -> NDArray[np.float64]:
    # The batches of a standard differ by less than a picture can show.
    name = re.sub(r"^alpha_|_srm\d+[a-z]?(_\d+)?$", "", calibrant.lower())
    if name in ("agbh", "agbeh"):
        return _SILVER_BEHENATE_ANGSTROM / np.arange(1.0, 50)
    for known, crystal in _CRYSTALS.items():
        if known.lower() == name:
            return crystal.spacings_angstrom()
    if Path(calibrant).exists():
        return _read_spacings(calibrant)
    hint = _core.suggestion(calibrant, NAMES) or "."
    raise UsageError(
        f"the calibrant '{calibrant:.60}' is unknown{hint} It may be a file of d-spacings, or one "
        f"of {', '.join(NAMES)}"
    )


def lines_of(calibrant: Any, result: Patterns, axis: Axis) -> Lines:
    """Returns those that fall within the axis."""
    name = text("calibrant", calibrant)
    spacings = spacings_angstrom(name)
    positions = _core.place_spacings(spacings, result.unit, result._record)
    if positions is None:
        raise Error(
            f"{result._name}: a calibrant's lines have no place on its axis in {result.unit}; they "
            "need a wavelength, and an axis such as 2th_deg or q_nm^-1"
        )
    within = positions[(positions >= axis.edges.min()) & (positions <= axis.edges.max())]
    return Lines(short_name(name), np.sort(within))
