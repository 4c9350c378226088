"""Hands a result that is in memory to the native writers."""

from pathlib import Path
from typing import Any

import numpy as np

from ringfold import _core
from ringfold._errors import UsageError, warn
from ringfold._gpu_arrays import to_host
from ringfold._keywords import flag, selection, text
from ringfold._patterns import Patterns


def native_fields(result: Patterns) -> dict[str, Any]:
    """The native side trusts these shapes, and a caller may have replaced any array."""
    rows = result._rows or result
    bins = rows.radial.size * (1 if rows.azimuthal is None else rows.azimuthal.size)
    record: dict[str, Any] = {"norm": np.ones(bins), "rows": 0} | rows._record
    if not rows.unit:
        raise UsageError("the sums of given weights have no axis, so no other program takes them")
    shape = rows.frame_status.shape
    size = rows.frame_status.size
    fields = {
        **record,
        "frame_status": np.ascontiguousarray(rows.frame_status, np.uint8),
        "counters": {
            name: np.ascontiguousarray(values, np.float64) for name, values in rows.counters.items()
        },
    }
    for name in ("intensity", "sigma"):
        array = getattr(rows, name)
        fields[name] = None if array is None else np.ascontiguousarray(to_host(array), np.float32)
    for name in ("radial", "radial_edges", "azimuthal", "azimuthal_edges"):
        array = getattr(rows, name)
        fields[name] = None if array is None else np.ascontiguousarray(array, np.float64)
    fields |= {
        name: getattr(rows, name) for name in ("unit", "unit_azim", "empty", "_counter_units")
    }
    if len(shape) > 1:
        fields["shape"] = list(shape)

    arrays = [fields[name] for name in ("intensity", "sigma") if fields[name] is not None]
    if (
        bins != record["norm"].size
        or rows.radial_edges.size != rows.radial.size + 1
        or any(array.size != size * bins for array in arrays)
        or any(values.size != size for values in fields["counters"].values())
        or (record["rows"] or size) != size
    ):
        raise UsageError(
            f"{result._name}: is unfinished, or its arrays have other shapes than it was made with"
        )
    return fields


def export(
    result: Patterns,
    output: Any,
    file_format: Any,
    unit: Any,
    frames: Any,
    mean: Any,
    overwrite: Any,
) -> list[Path]:
    if result.path is not None and result.path.suffix == ".partial":
        raise UsageError(f"{result.path}: is unfinished; its job completes it with resume=True")
    files, warnings, faults = _core.export_result(
        "result" if result.path is None else str(result.path),
        native_fields(result),
        text("output", output),
        None if file_format is None else text("format", file_format),
        None if unit is None else text("unit", unit),
        None if frames is None else selection(frames),
        flag("mean", mean),
        flag("overwrite", overwrite),
    )
    for warning in warnings:
        warn(warning)
    if faults:
        warn(f"{result._name}: left out what was lost in the integration: " + "; ".join(faults))
    return [Path(file) for file in files]
