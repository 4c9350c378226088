"""pyFAI's units, by name or as its objects."""

import math
from typing import Any

from ringfold import _core
from ringfold._errors import UsageError

_UNITS = _core.units()


class Unit(str):
    """A unit's name, which also has the attributes that scripts read from pyFAI's units."""

    __slots__ = ()

    @property
    def name(self) -> str:
        return str(self)

    @property
    def short_name(self) -> str:
        return _UNITS[self][0]

    @property
    def unit_symbol(self) -> str:
        return _UNITS[self][1]

    @property
    def scale(self) -> float:
        return _UNITS[self][2]

    @property
    def label(self) -> str:
        return f"{self.short_name} ({self.unit_symbol})" if self.unit_symbol else self.short_name


CHI_DEG = Unit("chi_deg")


def is_azimuth(unit: str) -> bool:
    return unit.startswith("chi_")


def is_grazing(unit: str) -> bool:
    return unit.startswith(("qip_", "qoop_"))


def is_component(unit: str) -> bool:
    """Whether it changes when the detector turns about the beam."""
    return is_grazing(unit) or unit.startswith(("qx_", "qy_"))


def read_unit(unit: Any) -> Unit:
    name = getattr(unit, "name", unit)
    if not isinstance(name, str):
        raise TypeError(f"a unit must be a name or one of pyFAI's units, not {unit!r:.60}")
    if name not in _UNITS:
        raise UsageError(f"the unit '{name}' is not supported; these are: {', '.join(_UNITS)}")
    return Unit(name)


def unit_pair(unit: Any) -> tuple[Any, Any]:
    """The radial unit and the azimuthal one, still as they were given."""
    if isinstance(unit, tuple | list) and len(unit) == 2:
        return unit[0], unit[1]
    return unit, CHI_DEG


def incidence_options(*units: Any) -> dict[str, Any]:
    """pyFAI's grazing-incidence units carry the sample's angles with them."""
    incidences = {
        (
            math.degrees(getattr(unit, "incident_angle", 0)),
            math.degrees(getattr(unit, "tilt_angle", 0)),
            getattr(unit, "sample_orientation", 1),
        )
        for unit in units
        if is_grazing(read_unit(unit))
    }
    if len(incidences) > 1:
        raise UsageError("the two units differ in their incident angle, tilt or sample orientation")
    names = "incident_angle", "tilt_angle", "sample_orientation"
    return dict(zip(names, incidences.pop(), strict=True)) if incidences else {}
