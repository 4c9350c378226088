"""Work so small that its start matters: a short job on each device, and a single frame."""

import time
from collections.abc import Sequence
from statistics import median

import pyFAI
import ringfold

from bench import page_cache
from bench.checking import check_result, relative_difference
from bench.measurements import Row, StackBench
from bench.program import Stack
from bench.workloads import UNIT

JOB_FRAMES = 100
# The devices take turns, so that a drift in the machine's speed hits them all.
ROUNDS = 7
SINGLE_FRAMES = 101


def on_each_device(bench: StackBench, devices: Sequence[str], cpus: Sequence[int]) -> list[Row]:
    """From the start of the process to its end."""
    stack, rival = bench.stack, bench.rival_curves(cpus)
    flags = ["--frames", f":{min(JOB_FRAMES, stack.frames)}"]
    page_cache.read_through(stack.path, len(cpus))
    seconds: dict[str, list[float]] = {device: [] for device in ("auto", *devices)}
    rows = {}
    for _ in range(ROUNDS):
        for device, times in seconds.items():
            start = time.perf_counter()
            run = bench.ringfold.integrate(stack, device, cpus, flags=flags)
            times.append(time.perf_counter() - start)
            check_result(run.result, stack, rival)
            rows[device] = {
                "asked for": device,
                "device": run.report["device"],
                "cores": len(cpus),
                "frames": run.report["frames"],
                "seconds": median(times),
            }
    return list(rows.values())


def chunk_to_curve(stack: Stack, device: str) -> Row:
    """From a chunk in the page cache to a curve in host memory, with the plan ready."""
    integrator = ringfold.Integrator(poni=stack.poni, unit=UNIT, npt=stack.workload.bins)
    seconds = []
    with ringfold.open(stack.path) as opened:
        # The first call makes the plan.
        for call in range(SINGLE_FRAMES + 1):
            index = call % stack.frames
            start = time.perf_counter()
            intensity = integrator(opened.read(index, device=device)).intensity
            curve = intensity if device == "cpu" else intensity.to_numpy()
            seconds.append(time.perf_counter() - start)
        due = pyFAI.load(str(stack.poni)).integrate1d(
            opened[index], stack.workload.bins, unit=UNIT, method=("full", "csr", "cython")
        )
    difference = relative_difference(curve, due.intensity)
    if not difference <= stack.workload.tolerance:
        raise ValueError(f"{stack.workload.name}: one frame is {difference:.1e} from pyFAI's")
    return {
        "device": device,
        "median ms": 1e3 * median(seconds[1:]),
        "longest ms": 1e3 * max(seconds[1:]),
    }
