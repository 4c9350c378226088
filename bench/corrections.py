"""What all corrections cost together."""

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
PAIRS = 7
POLARIZATION = 0.99
# This is 450 µm of silicon at 1 Å, in attenuation lengths.
SENSOR_DEPTH = 4206.45 * 450e-6
MONITORS, TRANSMISSION, THICKNESS_MM, BACKGROUND_SCALE = (2.0, 1.5), 0.5, 2.0, 0.25


def pyfai_curve(stack: Stack, images: dict[str, np.ndarray]) -> np.ndarray:
    """The first frame's, with the sensor and the plate corrected for pixel by pixel."""
    with h5py.File(stack.path) as file:
        frame = file[DATA][0]
    geometry = pyFAI.load(str(stack.poni))
    cosine = geometry.solidAngleArray(frame.shape) ** (1 / 3)
    efficiency = np.expm1(-SENSOR_DEPTH / cosine) / np.expm1(-SENSOR_DEPTH)
    depth = -np.log(TRANSMISSION) * (1 / np.cos(geometry.center_array(frame.shape, "2th_rad")) - 1)
    sample, background = (
        geometry.integrate1d(
            frame,
            stack.workload.bins,
            unit=UNIT,
            method=(stack.workload.split, "csr", "cython"),
            polarization_factor=POLARIZATION,
            dark=images["dark"],
            flat=images["flat"] * efficiency * factor,
        ).intensity
        for factor in (np.prod(MONITORS) * TRANSMISSION * -np.expm1(-depth) / depth, 1)
    )
    return np.asarray((sample - BACKGROUND_SCALE * background) / (THICKNESS_MM / 10))


def cost(ringfold: Ringfold, stack: Stack, device: str, cpus: Sequence[int]) -> Row:
    with h5py.File(stack.path) as file:
        shape = file[DATA].shape[1:]
    random = np.random.default_rng(0)
    images = {
        "dark": random.uniform(0, 0.5, shape).astype(np.float32),
        "flat": random.uniform(0.9, 1.1, shape).astype(np.float32),
    }
    flags = ["--polarization", str(POLARIZATION), "--sensor", "Si", "450"]
    for name, image in images.items():
        np.save(stack.path.with_name(f"{name}.npy"), image)
        flags += [f"--{name}", str(stack.path.with_name(f"{name}.npy"))]
    background, log = stack.path.with_name("background.h5"), stack.path.with_name("log.csv")
    first_frame = ["--frames", "0", "--overwrite", "-o", str(background)]
    ringfold.run_job([stack.path], stack, device, cpus, [*flags, *first_frame])

    passes = -(-GPU_FRAMES // 2 // stack.frames) if device == "cuda" else 1
    row = ",".join(map(str, [*MONITORS, TRANSMISSION, THICKNESS_MM, BACKGROUND_SCALE]))
    log.write_text("a,b,t,d,k\n" + f"{row}\n" * (passes * stack.frames))
    flags += ["--background", str(background)]
    counters = "monitor", "monitor", "transmission", "thickness", "background-scale"
    for option, column in zip(counters, "abtdk", strict=True):
        flags += [f"--{option}", f"{log}::{column}"]

    plain, corrected = [], []
    for _ in range(PAIRS):
        page_cache.read_through(stack.path, len(cpus))
        plain.append(ringfold.integrate(stack, device, cpus, passes).report["frames_per_second"])
        run = ringfold.integrate(stack, device, cpus, passes, flags)
        corrected.append(run.report["frames_per_second"])
    with h5py.File(run.result) as file:
        difference = relative_difference(file["/entry/data/I"][0], pyfai_curve(stack, images))
    if not difference <= stack.workload.tolerance:
        raise ValueError(f"{stack.workload.name}: with corrections, {difference:.1e} from pyFAI")
    return {
        "stack": stack.workload.name,
        "device": run.report["device"],
        "cores": len(cpus),
        "frames/s without": median(plain),
        "frames/s with": median(corrected),
        "cost %": 100 * (median(plain) / median(corrected) - 1),
        "difference": difference,
    }
