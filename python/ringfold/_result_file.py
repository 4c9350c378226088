"""Reads a stored result. docs/usage.md has its layout."""

import dataclasses
import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ringfold import _core
from ringfold._errors import Error, warn
from ringfold._keywords import text
from ringfold._options import PathLike
from ringfold._result import DONE, PENDING, Result

_STACK_TYPES = {"sum": "float64", "max": "float64", "variance": "float64", "count": "uint32"}
# Earlier releases left 0 in large partial files, and writing NaN to a mapped array takes memory.
_MOST_FILLED_BYTES = 1 << 30


def _unfilled(status: NDArray[np.uint8], rows: NDArray[Any]) -> NDArray[np.bool_]:
    """The pending rows that do not hold NaN. Rows are written from their first bin on."""
    pending: NDArray[np.bool_] = status == PENDING
    first_bins = rows[..., 0] if rows.ndim == status.ndim + 1 else rows[..., 0, 0]
    pending[pending] = ~np.isnan(first_bins[pending])
    return pending


class _Reader:
    def __init__(self, name: str) -> None:
        self.name = name
        self.file = _core.ResultFile(name)

    def array(self, path: str, type_name: str, shape: tuple[int, ...]) -> NDArray[Any]:
        if tuple(self.file.shape(path)) != shape:
            raise Error(f"{self.name}: {path} has been altered")
        return self.file.array(path, type_name)

    def word(self, path: str, attribute: str) -> str:
        return "".join(self.file.attribute(path, attribute))

    def axis(self, path: str) -> tuple[NDArray[np.float64], NDArray[np.float64], str]:
        centres = self.file.array(path, "float64")
        edges = self.array(f"{path}_edges", "float64", (centres.size + 1,))
        return centres, edges, self.word(path, "unit")

    def rows(self, group: str, bins: tuple[int, ...]) -> dict[str, Any]:
        status = self.file.array(f"{group}/frame_status", "uint8")
        kept = self.rows_to_keep(status, self.array(f"{group}/I", "float32", status.shape + bins))
        rows: dict[str, Any] = {"frame_status": status[kept], "sigma": None}
        for field, member in (("intensity", "I"), ("sigma", "I_errors")):
            if member in self.file.members(group):
                rows[field] = self.array(f"{group}/{member}", "float32", status.shape + bins)[kept]
                rows[field][_unfilled(status[kept], rows[field])] = np.nan
        return rows

    def rows_to_keep(self, status: NDArray[np.uint8], rows: NDArray[Any]) -> slice:
        """Pending rows at the end are left out if they are only room, or too many to fill."""
        pending_bytes = 4 * math.prod(rows.shape[status.ndim :]) * _unfilled(status, rows).sum()
        following = self.file.number_attribute("/", "ringfold_following")
        if status.ndim > 1 or not (following or pending_bytes > _MOST_FILLED_BYTES):
            return slice(None)
        return slice(int(np.flatnonzero(status).max(initial=-1)) + 1)

    def counters(self, group: str, names: list[str]) -> dict[str, Any]:
        return {
            "counters": {name: self.file.array(f"{group}/{name}", "float64") for name in names},
            "_counter_units": {name: self.word(f"{group}/{name}", "units") for name in names},
        }

    def scan_map(self, group: str, flat: Result) -> Result:
        shape = tuple(self.file.shape(f"{group}/frame_status"))
        bins = flat.intensity.shape[1:]
        if np.prod(shape) != flat.frame_status.size:
            raise Error(f"{self.name}: {group} has been altered")
        # Unless the scan is a zigzag, the map is a view of the rows, here as in the file.
        if self.file.array(group.removesuffix("map") + "reduction/input/zigzag", "int8"):
            rows = self.rows(group, bins)
        else:
            rows = {
                "frame_status": flat.frame_status.reshape(shape),
                "intensity": flat.intensity.reshape(shape + bins),
                "sigma": None if flat.sigma is None else flat.sigma.reshape(shape + bins),
            }
        axes = self.file.attribute(group, "axes")[: len(shape)]
        return dataclasses.replace(
            flat,
            **rows,
            **self.counters(group, list(flat.counters)),
            _motors=tuple(name if name in flat.counters else None for name in axes),
        )

    def output(self, entry: str, shared: dict[str, Any]) -> Result:
        data = f"{entry}/data"
        axes: dict[str, Any] = {}
        axes["radial"], axes["radial_edges"], axes["unit"] = self.axis(f"{data}/radial_axis")
        bins: tuple[int, ...] = (axes["radial"].size,)
        if "azimuthal_axis" in self.file.members(data):
            second = self.axis(f"{data}/azimuthal_axis")
            axes["azimuthal"], axes["azimuthal_edges"], axes["unit_azim"] = second
            bins = (second[0].size, *bins)
        empty = self.file.number_attribute(f"{data}/I", "empty") or 0.0
        result = Result(**axes, **self.rows(data, bins), **shared, empty=empty)
        rows = result.frame_status.size
        if rows < self.file.shape(f"{data}/frame_status")[0]:
            counters = {name: values[:rows] for name, values in result.counters.items()}
            return dataclasses.replace(result, counters=counters)
        if "map" not in self.file.members(entry):
            return result
        return dataclasses.replace(result, map=self.scan_map(f"{entry}/map", result))

    def result(self, path: Path | None) -> Result:
        shared = self.counters("/entry/scan", self.file.members("/entry/scan"))
        shared["path"] = path
        # They are written last.
        if "stack" in self.file.members("/entry") and not self.name.endswith(".partial"):
            shared["stack_stats"] = {
                name: self.file.array(f"/entry/stack/{name}", type_name)
                for name, type_name in _STACK_TYPES.items()
            }
        names = self.file.output_names()
        if names == [""]:
            return self.output("/entry", shared)
        outputs = {name: self.output(f"/entry/{name}", shared) for name in names}
        first = outputs.get(self.word("/entry", "default"), outputs[names[0]])
        return dataclasses.replace(first, outputs=outputs)


def load_result(name: str, path: Path | None) -> Result:
    reader = _Reader(name)
    try:
        return reader.result(path)
    finally:
        reader.file.close()


def read_result(path: PathLike) -> Result:
    """Reads a file that ringfold wrote, or the `.partial` file of a job that has not finished.

    Large arrays are mapped, so the result may exceed the memory. Changing them does not change the
    file. Frames that are not done give a `DataWarning`.
    """
    name = text("path", path)
    result = load_result(name, Path(name))
    if lost := np.count_nonzero(result.frame_status != DONE):
        warn(
            f"{name}: {lost} of {result.frame_status.size} frames are pending, missing or "
            "damaged; their rows hold NaN"
        )
    return result
