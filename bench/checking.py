"""Checks every row of a result against pyFAI's."""

from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

from bench.program import Stack
from bench.rival import Curve, RivalRun

AXIS_TOLERANCE = 1e-7
# Where pixels are rejected, float32 may put one on the other side of a limit. Then a
# few bins may differ, by no more than this.
REJECTION_SHARE = 0.02
REJECTION_TOLERANCE = 0.01
BLOCK_VALUES = 1 << 22


def frames_to_check(stack: Stack, count: int) -> list[int]:
    """`count` frames, from which the curves of all the others follow."""
    distinct = min(stack.workload.distinct_frames, stack.frames)
    if stack.workload.name == "liquid":
        return [round(i * (distinct - 1) / (count - 1)) for i in range(count)]
    return [i % stack.frames for i in range(max(count, distinct))]


def relative_difference(found: NDArray[np.floating], due: NDArray[np.floating]) -> float:
    """NaN if either holds one."""
    return float(np.max(np.abs(found - due) / np.where(due == 0, 1, np.abs(due))))


def _expected_curves(stack: Stack, curves: dict[int, Curve]) -> NDArray[np.float64]:
    """Those of the frames that differ, as [frame, intensity or error, bin]."""
    distinct = min(stack.workload.distinct_frames, stack.frames)
    expected = np.empty((distinct, *curves[0].shape))
    if stack.workload.name == "liquid":
        # Frame i is frame 0 plus i, and integration is linear.
        expected[:] = np.linspace(curves[0], curves[distinct - 1], distinct, dtype=np.float64)
    for index in range(distinct):
        if index in curves or stack.workload.name != "liquid":
            expected[index] = curves[index]
    return expected


def _rows_of(dataset: h5py.Dataset) -> Iterator[NDArray[np.float32]]:
    block_rows = max(BLOCK_VALUES * len(dataset) // dataset.size, 1)
    for first in range(0, len(dataset), block_rows):
        yield from dataset[first : first + block_rows]


def _check_rows(rows: h5py.Dataset, stack: Stack, expected: NDArray[np.float64]) -> float:
    workload = stack.workload
    worst = 0.0
    # A row whose frame has come before has the same bits, which is quicker to see.
    checked: dict[int, bytes] = {}
    for row, found in enumerate(_rows_of(rows)):
        frame = row % stack.frames % len(expected)
        if checked.get(frame) == found.tobytes():
            continue
        checked[frame], due = found.tobytes(), expected[frame]
        difference = relative_difference(found, due)
        acceptable = difference <= workload.tolerance
        if workload.rejection and difference <= REJECTION_TOLERANCE:
            close = np.isclose(found, due, rtol=workload.tolerance, atol=0)
            acceptable = bool(np.mean(~close) <= REJECTION_SHARE)
        if not acceptable:
            raise ValueError(f"{workload.name}: {rows.name} is {difference:.1e} from pyFAI's")
        worst = max(worst, difference)
    return worst


def check_result(result: Path, stack: Stack, rival: RivalRun) -> float:
    """Returns the largest relative difference in any bin, or raises if that is too large."""
    expected = _expected_curves(stack, rival.curves)
    with h5py.File(result) as file:
        data = file["/entry/data"]
        if not relative_difference(data["radial_axis"][:], rival.radial) <= AXIS_TOLERANCE:
            raise ValueError(f"{stack.workload.name}: the axis differs from pyFAI's")
        names = ["I", "I_errors"][: expected.shape[1]]
        return max(_check_rows(data[name], stack, expected[:, i]) for i, name in enumerate(names))


def rival_difference(stack: Stack, on_gpu: RivalRun, on_cpu: RivalRun) -> float:
    """How far pyFAI's intensities on the GPU are from its own on the CPU."""
    expected = _expected_curves(stack, on_cpu.curves)
    return float(
        np.max(
            [
                relative_difference(curve[0], expected[i % len(expected), 0])
                for i, curve in on_gpu.curves.items()
            ]
        )
    )
