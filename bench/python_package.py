"""The Python package: its job beside the command line's, one frame beside pyFAI, and GPU arrays."""

import multiprocessing
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, TypeVar

import numpy as np
import pyFAI
import ringfold
from numpy.typing import NDArray

from bench import page_cache
from bench.checking import relative_difference
from bench.measurements import FRAMES_A_CORE, GPU_FRAMES, Row
from bench.program import Ringfold, Stack
from bench.workloads import UNIT

T = TypeVar("T")

# The two programs alternate, so that a drift in the machine's speed hits both.
PAIRS = 5
SINGLE_CALLS = 21
CHANGING_MASKS = 20
SINGLE_CHUNKS = 101
# Far more than the GPU's cache holds.
RESIDENT_FRAMES = 256
RESIDENT_CALLS = 100


def _in_new_process(cpus: Sequence[int], work: Callable[[], T]) -> T:
    """OpenMP looks at its cores when pyFAI is imported, so the process is born with them."""
    own_cpus = os.sched_getaffinity(0)
    os.environ["OMP_NUM_THREADS"] = str(len(cpus))
    os.sched_setaffinity(0, cpus)
    try:
        with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
            return pool.submit(work).result()
    finally:
        os.sched_setaffinity(0, own_cpus)


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _options(stack: Stack) -> dict[str, Any]:
    return {"poni": stack.poni, "unit": UNIT, "npt": stack.workload.bins}


def _check(what: str, difference: float, stack: Stack) -> float:
    if not difference <= stack.workload.tolerance:
        raise ValueError(f"{stack.workload.name}: {what} is {difference:.1e} from pyFAI's")
    return difference


def _check_curve(what: str, curve: NDArray[Any], frame: NDArray[Any], stack: Stack) -> float:
    due = pyFAI.load(str(stack.poni)).integrate1d(
        frame, stack.workload.bins, unit=UNIT, method=("full", "csr", "cython")
    )
    return _check(what, relative_difference(curve, due.intensity), stack)


def _job_seconds(stack: Stack, device: str, passes: int, output: Path) -> float:
    options = {**_options(stack), "device": device, "output": output, "quiet": True}
    return _seconds(lambda: ringfold.integrate([stack.path] * passes, **options))


def whole_job(program: Ringfold, stack: Stack, device: str, cpus: Sequence[int]) -> Row:
    """From the call to its return, set-up included."""
    frames = GPU_FRAMES if device == "cuda" else FRAMES_A_CORE * len(cpus)
    passes = -(-frames // stack.frames)
    output = program.results / "python.h5"
    command, call = [], []
    for _ in range(PAIRS):
        page_cache.read_through(stack.path, len(cpus))
        command.append(_seconds(lambda: program.integrate(stack, device, cpus, passes)))
        output.unlink(missing_ok=True)
        call.append(_in_new_process(cpus, partial(_job_seconds, stack, device, passes, output)))
    results = [ringfold.read_result(path) for path in (output, program.results / "result.h5")]
    if results[0].intensity.tobytes() != results[1].intensity.tobytes():
        raise ValueError("ringfold.integrate and the command line differ")
    return {
        "device": device,
        "cores": len(cpus),
        "frames": passes * stack.frames,
        "command s": median(command),
        "ringfold.integrate s": median(call),
        "cost %": 100 * (median(call) / median(command) - 1),
    }


def _single_frame(stack: Stack) -> Row:
    frame = ringfold.open(stack.path)[0]
    row: Row = {"stack": stack.workload.name, "cores": len(os.sched_getaffinity(0))}

    def measure(name: str, load: Callable[[str], Any]) -> Any:
        call = partial(load(str(stack.poni)).integrate1d, frame, stack.workload.bins)
        row[f"{name} first s"] = _seconds(call)
        row[f"{name} ms"] = 1e3 * median(_seconds(call) for _ in range(SINGLE_CALLS))
        return call().intensity

    # ringfold comes first, because OpenMP's threads spin for a while after their work.
    curves = {"compat": measure("compat", ringfold.compat.load)}
    with ringfold.accelerate() as handle:
        curves["accelerate"] = measure("accelerate", pyFAI.load)
    if handle.fallbacks:
        raise ValueError(f"accelerate() left calls to pyFAI: {handle}")
    due = measure("pyFAI", pyFAI.load)
    for name, curve in curves.items():
        row[f"{name} ratio"] = row["pyFAI ms"] / row[f"{name} ms"]
        row[f"{name} difference"] = _check(name, relative_difference(curve, due), stack)
    return row


def _changing_masks(stack: Stack) -> Row:
    frame = ringfold.open(stack.path)[0]
    random = np.random.default_rng(0)
    masks = [random.random(frame.shape) < 0.01 for _ in range(CHANGING_MASKS)]

    def loop() -> None:
        integrator = pyFAI.load(str(stack.poni))
        for mask in masks:
            integrator.integrate1d(frame, stack.workload.bins, mask=mask)

    plain, accelerated = [], []
    for _ in range(3):
        plain.append(_seconds(loop))
        with ringfold.accelerate():
            accelerated.append(_seconds(loop))
    return {"frames": len(masks), "pyFAI s": median(plain), "accelerate s": median(accelerated)}


def changing_masks(stack: Stack, cpus: Sequence[int]) -> Row:
    """A client with a new mask for each frame, which no plan can help."""
    return _in_new_process(cpus, partial(_changing_masks, stack))


def single_frame(stack: Stack, cpus: Sequence[int]) -> Row:
    """`integrate1d` with its defaults, on a frame in memory."""
    return _in_new_process(cpus, partial(_single_frame, stack))


def chunk_to_curve(stack: Stack, device: str) -> Row:
    """From a chunk in the page cache to a curve in host memory, with the plan ready."""
    integrator = ringfold.Integrator(**_options(stack))
    seconds = []
    with ringfold.open(stack.path) as opened:
        # The first call makes the plan.
        for call in range(SINGLE_CHUNKS + 1):
            index = call % stack.frames
            start = time.perf_counter()
            intensity = integrator(opened.read(index, device=device)).intensity
            curve = intensity if device == "cpu" else intensity.to_numpy()
            seconds.append(time.perf_counter() - start)
        _check_curve("one frame", curve, opened[index], stack)
    return {
        "device": device,
        "median ms": 1e3 * median(seconds[1:]),
        "longest ms": 1e3 * max(seconds[1:]),
    }


def _resident_frames(stack: Stack) -> Row:
    opened = ringfold.open(stack.path)
    chosen = [index % stack.frames for index in range(RESIDENT_FRAMES)]
    frames = opened.read(chosen, device="cuda")
    reading = median(_seconds(lambda: opened.read(chosen, device="cuda")) for _ in range(PAIRS))
    integrator = ringfold.Integrator(**_options(stack))
    curve = integrator(frames).intensity.to_numpy()[-1]
    difference = _check_curve("the GPU's curve", curve, opened[chosen[-1]], stack)

    def rate(array: ringfold.DeviceArray, calls: int) -> float:
        def work() -> None:
            for _ in range(calls):
                result = integrator(array)
            result.intensity.to_numpy()

        return calls * len(array) / median(_seconds(work) for _ in range(PAIRS))

    return {
        "read frames/s": RESIDENT_FRAMES / reading,
        f"frames/s, {RESIDENT_FRAMES} a call": rate(frames, RESIDENT_CALLS),
        "frames/s, 1 a call": rate(opened.read([0], device="cuda"), 10 * RESIDENT_CALLS),
        "difference": difference,
    }


def resident_frames(stack: Stack, cpus: Sequence[int]) -> Row:
    return _in_new_process(cpus, partial(_resident_frames, stack))
