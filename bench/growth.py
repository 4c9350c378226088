"""How time and memory grow with the number of frames, and with their size."""

from collections.abc import Sequence
from dataclasses import replace

import h5py
import numpy as np
import pyFAI

from bench.layouts import create_stack
from bench.measurements import Row, StackBench
from bench.program import DATA, Stack

LARGE_DETECTOR = "Eiger16M"
LARGE_DISTINCT_FRAMES = 2
MORE_FRAMES = 10


def _write_large(stack: Stack) -> Stack:
    """As many bytes on a detector of four times the size, which covers the same angles."""
    large = replace(
        stack,
        workload=replace(stack.workload, distinct_frames=LARGE_DISTINCT_FRAMES),
        path=stack.path.with_name("large.h5"),
        frames=max(stack.frames // 4, LARGE_DISTINCT_FRAMES),
    )
    geometry = pyFAI.load(str(stack.poni))
    geometry.detector = pyFAI.detector_factory(LARGE_DETECTOR)
    geometry.dist, geometry.poni1, geometry.poni2 = (
        2 * length_m for length_m in (geometry.dist, geometry.poni1, geometry.poni2)
    )
    geometry.save(str(large.poni))
    shape = geometry.detector.shape
    with h5py.File(stack.path) as small, h5py.File(large.path, "w") as file:
        source = small[DATA]
        frames = create_stack(file, DATA, (large.frames, *shape), source.dtype)
        rows, columns = source.shape[1:]
        for index in range(LARGE_DISTINCT_FRAMES):
            quarter = source[index % stack.frames]
            frame = np.full(shape, np.iinfo(source.dtype).max, source.dtype)
            frame[:rows, :columns] = frame[:rows, -columns:] = quarter
            frame[-rows:] = frame[:rows]
            frames[index] = frame
        for index in range(LARGE_DISTINCT_FRAMES, large.frames):
            _, chunk = frames.id.read_direct_chunk((index % LARGE_DISTINCT_FRAMES, 0, 0))
            frames.id.write_direct_chunk((index, 0, 0), chunk)
    return large


def _row(bench: StackBench, device: str, cpus: Sequence[int], passes: int) -> Row:
    run, _ = bench.median_run(device, cpus, passes)
    return {
        "device": run["device"],
        "cores": len(cpus),
        "detector": pyFAI.load(str(bench.stack.poni)).detector.name,
        "frames": run["frames"],
        "ms a frame": 1e3 * run["seconds"] / run["frames"],
        "set-up s": run["setup_seconds"],
        "peak MB": run["peak_memory_bytes"] / 1e6,
    }


def frames_and_pixels(bench: StackBench, devices: Sequence[str], cpus: Sequence[int]) -> list[Row]:
    large = StackBench(bench.ringfold, _write_large(bench.stack), bench.repeats)
    jobs = [(bench, 1), (bench, MORE_FRAMES), (large, 4)]
    return [_row(each, device, cpus, passes) for device in devices for each, passes in jobs]
