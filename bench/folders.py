"""Folders of scans: a million frames, short files beside a long one, and many small scans."""

import json
import os
import resource
import shutil
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median

import h5py
import numpy as np

from bench import page_cache
from bench.checking import check_result, frames_to_check
from bench.measurements import FRAMES_A_CORE, GPU_FRAMES, Row
from bench.program import DATA, Ringfold, Stack
from bench.rival import run_pyfai

MILLION = 1_000_000
SHORT_FRAMES = 200
SMALL_SCANS = 1000
SMALL_FRAMES = 4
# The layouts alternate, so that a drift in the machine's speed hits them all.
ROUNDS = 3


def _link_into(folder: Path, stack: Stack, frames: int) -> Path:
    """Hard links to one file, each of which is opened, read and decoded as a scan of its own."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for number in range(-(-frames // stack.frames)):
        os.link(stack.path, folder / f"scan_{number:04}.h5")
    return folder


def _run_folder(
    ringfold: Ringfold, stack: Stack, raw: Path, output: str, device: str, cpus: Sequence[int]
) -> Row:
    report = raw.with_name("report.json")
    report.unlink(missing_ok=True)
    start = time.perf_counter()
    ringfold.run_job([raw], stack, device, cpus, ["-o", output, "--report", str(report)])
    return {"wall": time.perf_counter() - start, **json.loads(report.read_text())}


def _check_and_remove(processed: Path, stack: Stack, cpus: Sequence[int]) -> float:
    """The first result against pyFAI, and every other against the first."""
    first, *others = sorted(processed.glob("scan_*.h5"))
    judge = run_pyfai(stack, cpus[:1], frames_to_check(stack, 2), on_gpu=False)
    difference = check_result(first, stack, judge)
    with h5py.File(first) as file:
        due = file["/entry/data/I"][:].tobytes()
    for path in others:
        with h5py.File(path) as file:
            if file["/entry/data/I"][:].tobytes() != due:
                raise ValueError(f"{path.name} differs from {first.name}")
    shutil.rmtree(processed)
    return difference


def million(ringfold: Ringfold, stack: Stack, cpus: Sequence[int]) -> Row:
    raw = _link_into(stack.path.with_name("million"), stack, MILLION)
    processed = ringfold.results / "million"
    page_cache.read_through(stack.path, len(cpus))
    run = _run_folder(ringfold, stack, raw, f"{processed}/", "cuda", cpus)
    return {
        "device": run["device"],
        "scans": len(run["scans"]),
        "frames": run["done"],
        "s, start to end": run["wall"],
        "frames/s": run["frames_per_second"],
        "peak MB": run["peak_memory_bytes"] / 1e6,
        "limit": run["limit"],
        "difference": _check_and_remove(processed, stack, cpus),
    }


def short_files(ringfold: Ringfold, stack: Stack, device: str, cpus: Sequence[int]) -> Row:
    folder = stack.path.with_name("short")
    short = replace(stack, path=folder / stack.path.name, frames=SHORT_FRAMES)
    if not short.path.exists():
        ringfold.simulate(stack.workload, SHORT_FRAMES, folder, Path())
    frames = GPU_FRAMES if device == "cuda" else FRAMES_A_CORE * len(cpus)
    raw = _link_into(folder / "raw", short, frames)
    processed, joined = ringfold.results / "short", ringfold.results / "joined.h5"
    rates: dict[str, list[float]] = {"one long file": [], "joined": [], "a result each": []}
    for _ in range(ROUNDS):
        for own in (stack, short):
            page_cache.read_through(own.path, len(cpus))
        shutil.rmtree(processed, ignore_errors=True)
        joined.unlink(missing_ok=True)
        runs = (
            ringfold.integrate(stack, device, cpus, -(-frames // stack.frames)).report,
            _run_folder(ringfold, short, raw, str(joined), device, cpus),
            _run_folder(ringfold, short, raw, f"{processed}/", device, cpus),
        )
        for values, run in zip(rates.values(), runs, strict=True):
            values.append(run["frames_per_second"])
    return {
        "device": device,
        "cores": len(cpus),
        **{f"{name}, frames/s": median(values) for name, values in rates.items()},
        "set-up s, a result each": runs[2]["setup_seconds"],
        "difference": _check_and_remove(processed, short, cpus),
    }


def small_scans(ringfold: Ringfold, stack: Stack, has_mask: bool, cpus: Sequence[int]) -> Row:
    """With `has_mask`, each file holds a pixel mask that has to be read, as a detector's do."""
    folder = stack.path.with_name("small")
    shutil.rmtree(folder, ignore_errors=True)
    small = ringfold.simulate(stack.workload, SMALL_FRAMES, folder, Path())
    if has_mask:
        with h5py.File(small.path, "r+") as file:
            mask = np.zeros(file[DATA].shape[1:], np.uint32)
            file["/entry/instrument/detector/pixel_mask"] = mask
    raw = _link_into(folder / "raw", small, SMALL_SCANS * SMALL_FRAMES)
    processed = ringfold.results / "small"
    seconds = []
    faults_before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt
    for _ in range(ROUNDS):
        shutil.rmtree(processed, ignore_errors=True)
        run = _run_folder(ringfold, small, raw, f"{processed}/", "cpu", cpus)
        seconds.append(run["wall"])
    faults = resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt - faults_before
    return {
        "stack": stack.workload.name,
        "mask": "yes" if has_mask else "no",
        "s, start to end": median(seconds),
        "page faults a scan": faults / ROUNDS / SMALL_SCANS,
        "peak MB": run["peak_memory_bytes"] / 1e6,
        "difference": _check_and_remove(processed, small, cpus),
    }
