"""What an integration gives."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

PENDING, DONE = 0, 1


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result:
    """Curves or cakes, with their axes. Only ringfold makes them.

    Attributes:
        intensity: float32, with the frames' axes first, then the azimuth if there is one, then the
            radial axis. It is on the GPU if the frames were.
        sigma: Its standard errors, or None without an error model.
        frame_status: For each frame: 0 pending, 1 done, 2 missing, 3 damaged. Only frames that are
            done have numbers; the others hold NaN.
        radial, radial_edges, unit: The bins' centres and edges, and pyFAI's name of their unit.
        azimuthal, azimuthal_edges, unit_azim: The same for a cake's second axis, or None.
        empty: What a bin without pixels holds. If that is 0, it holds -0.
        counters: Copied motors and counters by name, with a value for each frame.
        map: The same frames in the scan's shape, or None. Among its counters, the motor of an axis
            has a value for each step of that axis.
        stack_stats: The images `sum`, `max`, `variance` and `count`, if they were asked for.
        outputs: A job file's named outputs. This result is the first of them.
        path: The file that holds it, or None.
    """

    __module__ = "ringfold"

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
    counters: dict[str, NDArray[np.float64]] = field(default_factory=dict)
    map: "Result | None" = None
    stack_stats: dict[str, NDArray[Any]] = field(default_factory=dict)
    outputs: dict[str, "Result"] = field(default_factory=dict)
    path: Path | None = None
    _counter_units: dict[str, str] = field(default_factory=dict)
    # For each axis of a map, the counter that is its motor.
    _motors: tuple[str | None, ...] = ()

    def __repr__(self) -> str:
        words = [f"<Result {tuple(self.intensity.shape)}"]
        if self.unit:
            words.append(f"{self.radial[0]:.4g} to {self.radial[-1]:.4g} {self.unit}")
        if self.sigma is not None:
            words.append("with errors")
        if lost := np.count_nonzero(self.frame_status != DONE):
            words.append(f"{lost} of {self.frame_status.size} frames not done")
        return ", ".join(words) + ">"
