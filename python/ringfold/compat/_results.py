"""Results that are tuples and have attributes, as pyFAI's do."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ringfold.compat._error_models import ErrorModel
from ringfold.compat._methods import Method
from ringfold.compat._sums import COUNT, NORMALIZATION, NORMALIZATION2, SIGNAL, VARIANCE, Sums
from ringfold.compat._units import Unit


@dataclass(kw_only=True, eq=False, repr=False)
class Provenance:
    """How a result came about, by the names of pyFAI's attributes."""

    method: Method
    method_called: str
    error_model: ErrorModel
    # What an empty bin holds.
    dummy: float
    # The six numbers and the wavelength, or a list of them for several geometries.
    poni: Any
    has_mask_applied: str | bool
    has_dark_correction: str | bool
    has_flat_correction: str | bool
    has_solidangle_correction: bool
    polarization_factor: Any
    normalization_factor: Any
    metadata: Any = None
    percentile: Any = None


class IntegrateResult(tuple[NDArray[Any], ...], Provenance):
    """Without an error model, `sigma`, `sem`, `std` and `sum_variance` are None."""

    _sums: Sums
    weighted_average = True

    def __init__(self, arrays: object) -> None:
        """The tuple has taken the arrays, and `_with` adds the rest."""

    def _with(self, sums: Sums, provenance: Provenance) -> Self:
        vars(self).update(vars(provenance), _sums=sums)
        return self

    @property
    def compute_engine(self) -> str:
        return f"ringfold on {self.method.device}"

    @property
    def sigma(self) -> NDArray[np.float32] | None:
        """The standard error of each bin's mean."""
        return self[-1] if self.error_model else None

    sem = sigma

    @cached_property
    def std(self) -> NDArray[np.float32] | None:
        """The scatter of a bin's single pixels."""
        return self._sums.std(self.dummy) if self.error_model else None

    @cached_property
    def sum_signal(self) -> NDArray[np.float64]:
        return self._sums.of(SIGNAL)

    @property
    def sum(self) -> NDArray[np.float64]:
        return self.sum_signal

    @cached_property
    def sum_variance(self) -> NDArray[np.float64] | None:
        return self._sums.of(VARIANCE) if self.error_model else None

    @cached_property
    def sum_normalization(self) -> NDArray[np.float64]:
        return self._sums.of(NORMALIZATION)

    @cached_property
    def sum_normalization2(self) -> NDArray[np.float64]:
        return self._sums.of(NORMALIZATION2)

    @cached_property
    def count(self) -> NDArray[np.float64]:  # type: ignore[override]
        """The number of pixels in each bin, where a split one counts with its share."""
        return self._sums.of(COUNT)


def _errors(sums: Sums, provenance: Provenance) -> list[NDArray[np.float32]]:
    return [sums.sem(provenance.dummy)] if provenance.error_model else []


class Integrate1dResult(IntegrateResult):
    """Unpacks as `radial, intensity`, and `sigma` if there is an error model."""

    unit: Unit

    @classmethod
    def _of(cls, sums: Sums, unit: Unit, provenance: Provenance) -> Self:
        result = cls([sums.radial, sums.mean(provenance.dummy), *_errors(sums, provenance)])
        result.unit = unit
        return result._with(sums, provenance)

    @property
    def radial(self) -> NDArray[np.float64]:
        return self[0]

    @property
    def intensity(self) -> NDArray[np.float32]:
        return self[1]


class Integrate2dResult(IntegrateResult):
    """Unpacks as `intensity, radial, azimuthal`, and `sigma` if there is an error model."""

    unit: tuple[Unit, Unit]

    @classmethod
    def _of(cls, sums: Sums, units: tuple[Unit, Unit], provenance: Provenance) -> Self:
        arrays = [sums.mean(provenance.dummy), sums.radial, sums.azimuthal]
        result = cls([*arrays, *_errors(sums, provenance)])
        result.unit = units
        return result._with(sums, provenance)

    @property
    def intensity(self) -> NDArray[np.float32]:
        """[azimuthal, radial]"""
        return self[0]

    @property
    def radial(self) -> NDArray[np.float64]:
        return self[1]

    @property
    def azimuthal(self) -> NDArray[np.float64]:
        return self[2]

    @property
    def radial_unit(self) -> Unit:
        return self.unit[0]

    @property
    def azimuthal_unit(self) -> Unit:
        return self.unit[1]
