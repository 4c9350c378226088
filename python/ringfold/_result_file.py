"""Reads a stored result. docs/usage.md has its layout."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from ringfold import _core
from ringfold._errors import warn
from ringfold._keywords import text
from ringfold._options import PathLike
from ringfold._patterns import DONE
from ringfold._result import Result


def _as_map(flat: Result, shape: list[int], axes: list[str], **fields: Any) -> Result:
    """Unless it has another order, the map is a view of the rows, here as in the file."""
    for name in ("frame_status", "intensity", "sigma"):
        rows = getattr(flat, name)
        if name not in fields and rows is not None:
            fields[name] = rows.reshape(*shape, *rows.shape[1:])
    motors = tuple(name if name in flat.counters else None for name in axes)
    return dataclasses.replace(flat, **fields, _motors=motors, _rows=flat)


def _as_result(fields: dict[str, Any], path: Path | None) -> Result:
    map_fields = fields.pop("map")
    flat = Result(**fields, path=path)
    return dataclasses.replace(flat, map=_as_map(flat, **map_fields)) if map_fields else flat


def load_result(name: str, path: Path | None) -> Result:
    stored, first = _core.read_result(name)
    outputs = {output: _as_result(fields, path) for output, fields in stored.items()}
    if "" in outputs:
        return outputs[""]
    return dataclasses.replace(outputs.get(first, next(iter(outputs.values()))), outputs=outputs)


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
