"""What a dark, a flat and the polarization correction cost together."""

from collections.abc import Sequence
from statistics import median

import h5py
import numpy as np
import pyFAI

from bench import page_cache
from bench.checking import relative_difference
from bench.measurements import GPU_FRAMES, Row
from bench.program import DATA, Ringfold, Stack
from bench.workloads import UNIT

# Runs with and without alternate, so that a drift in the machine's speed hits both.
PAIRS = 5
POLARIZATION = 0.99


def cost(ringfold: Ringfold, stack: Stack, device: str, cpus: Sequence[int]) -> Row:
    workload = stack.workload
    with h5py.File(stack.path) as file:
        frame = file[DATA][0]
    random = np.random.default_rng(0)
    images = {
        "dark": random.uniform(0, 0.5, frame.shape).astype(np.float32),
        "flat": random.uniform(0.9, 1.1, frame.shape).astype(np.float32),
    }
    flags = ["--polarization", str(POLARIZATION)]
    for name, image in images.items():
        np.save(stack.path.with_name(f"{name}.npy"), image)
        flags += [f"--{name}", str(stack.path.with_name(f"{name}.npy"))]
    due = pyFAI.load(str(stack.poni)).integrate1d(
        frame,
        workload.bins,
        unit=UNIT,
        method=(workload.split, "csr", "cython"),
        polarization_factor=POLARIZATION,
        **images,
    )

    passes = -(-GPU_FRAMES // 2 // stack.frames) if device == "cuda" else 1
    plain, corrected = [], []
    for _ in range(PAIRS):
        page_cache.read_through(stack.path, len(cpus))
        plain.append(ringfold.integrate(stack, device, cpus, passes).report["frames_per_second"])
        run = ringfold.integrate(stack, device, cpus, passes, flags)
        corrected.append(run.report["frames_per_second"])
    with h5py.File(run.result) as file:
        difference = relative_difference(file["/entry/data/I"][0], due.intensity)
    if not difference <= workload.tolerance:
        raise ValueError(f"{workload.name}: with corrections, {difference:.1e} from pyFAI")
    return {
        "stack": workload.name,
        "device": run.report["device"],
        "cores": len(cpus),
        "frames/s without": median(plain),
        "frames/s with": median(corrected),
        "cost %": 100 * (median(plain) / median(corrected) - 1),
        "difference": difference,
    }
