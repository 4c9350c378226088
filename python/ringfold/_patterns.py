"""The numbers of a Result, for the modules that Result itself draws and converts with."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

PENDING, DONE = 0, 1


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Patterns:
    """Result explains the fields."""

    intensity: Any
    sigma: Any
    frame_status: NDArray[np.uint8]
    radial: NDArray[np.float64]
    radial_edges: NDArray[np.float64]
    unit: str
    azimuthal: NDArray[np.float64] | None = None
    azimuthal_edges: NDArray[np.float64] | None = None
    unit_azim: str | None = None
    empty: float = 0.0
    correlation: NDArray[np.float64] | None = None
    counters: dict[str, NDArray[np.float64]] = field(default_factory=dict)
    map: Self | None = None
    stack_stats: dict[str, NDArray[Any]] = field(default_factory=dict)
    outputs: dict[str, Self] = field(default_factory=dict)
    path: Path | None = None
    _counter_units: dict[str, str] = field(default_factory=dict)
    # Each axis of a map has the name of the counter that is its motor, or None.
    _motors: tuple[str | None, ...] = ()
    # bindings/result_record.cpp writes and reads this.
    _record: dict[str, Any] = field(default_factory=dict)
    # A map has the same frames here, in the order in which they were recorded.
    _rows: Self | None = None

    @property
    def _name(self) -> str:
        """For messages."""
        return "the result" if self.path is None else str(self.path)
