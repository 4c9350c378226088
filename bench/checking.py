"""Checks every row of a result against pyFAI's."""

from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

from bench.program import Stack
from bench.rival import Curve, RivalRun

AXIS_TOLERANCE = 1e-7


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


def check_result(result: Path, stack: Stack, rival: RivalRun) -> float:
    """Returns the largest relative difference in any bin, or raises if that is too large."""
    expected = _expected_curves(stack, rival.curves)
    with h5py.File(result) as file:
        data = file["/entry/data"]
        due = expected[np.arange(len(data["I"])) % stack.frames % len(expected)]
        differences = [relative_difference(data["I"][:], due[:, 0])]
        if stack.workload.poisson:
            differences.append(relative_difference(data["I_errors"][:], due[:, 1]))
        axis_difference = relative_difference(data["radial_axis"][:], rival.radial)
    worst = float(np.max(differences))
    if not (worst <= stack.workload.tolerance and axis_difference <= AXIS_TOLERANCE):
        raise ValueError(
            f"{stack.workload.name}: the curves differ from pyFAI's by {worst:.1e}, "
            f"the axis by {axis_difference:.1e}"
        )
    return worst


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
