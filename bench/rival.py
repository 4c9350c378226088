"""pyFAI at its best: one process a core, each with its engine built before the clock starts."""

import multiprocessing
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from threading import Barrier
from typing import Any

import h5py
import hdf5plugin  # noqa: F401 (registers the bitshuffle filter)
import numpy as np
import pyFAI
from numpy.typing import NDArray
from pyFAI.containers import ErrorModel

from bench.clipping import clipped_curve
from bench.program import DATA, Stack
from bench.workloads import CLIPPING_ROUNDS, CLIPPING_THRESHOLD, UNIT, Workload

# Intensity and error, as [2, bins], or the intensity alone.
Curve = NDArray[np.float32]


@dataclass(frozen=True)
class RivalRun:
    frames_per_second: float
    setup_seconds: float
    radial: NDArray[np.float64]
    curves: dict[int, Curve]
    # The timed part's start and end, by time.monotonic.
    span: tuple[float, float]


@dataclass(frozen=True)
class _Share:
    setup_seconds: float
    start: float
    end: float
    radial: NDArray[np.float64]
    curves: dict[int, Curve]


def _integrate_first(integrator: Any, frame: NDArray[Any], workload: Workload, on_gpu: bool) -> Any:
    """Has pyFAI build its engine. CSC is its fastest on a CPU, but cannot reject outliers."""
    layout = "csr" if on_gpu or workload.rejection else "csc"
    options = {
        "unit": UNIT,
        "method": (workload.split, layout, "opencl" if on_gpu else "cython"),
        "error_model": workload.error_model,
        "polarization_factor": workload.polarization,
    }
    if workload.sectors:
        return integrator.integrate2d(frame, workload.bins, workload.sectors, **options)
    return integrator.integrate1d(frame, workload.bins, **options)


def _reduction(engine: Any, workload: Workload) -> Callable[..., Any]:
    if workload.rejection == "clipping":
        return partial(engine.sigma_clip, cutoff=CLIPPING_THRESHOLD, cycle=CLIPPING_ROUNDS)
    if workload.rejection == "median":
        return partial(engine.medfilt, quant_min=0.5, quant_max=0.5)
    return partial(engine.integrate_ng)


@dataclass(frozen=True)
class _Engine:
    radial: NDArray[np.float64]
    # From a frame's number to pyFAI's result.
    integrate: Callable[[int], Any]
    # To the curve that is due from ringfold, where its meanings are not pyFAI's.
    due_curve: Callable[[int], NDArray[np.floating]] | None = None


def _prepare(stack: Stack, dataset: h5py.Dataset, on_gpu: bool) -> _Engine:
    workload = stack.workload
    integrator = pyFAI.load(str(stack.poni))
    frame = dataset[0]
    first = _integrate_first(integrator, frame, workload, on_gpu)
    if (first.method.impl_lower == "opencl") != on_gpu:
        raise RuntimeError(f"pyFAI fell back to {first.method}")
    engine = integrator.engines[first.method].engine
    reduce = _reduction(engine, workload)
    dummy, delta_dummy = integrator.detector.get_dummies(frame)
    arguments = {
        "error_model": ErrorModel.parse(workload.error_model),
        "dummy": dummy,
        "delta_dummy": delta_dummy,
        "solidangle": np.ascontiguousarray(integrator.solidAngleArray(frame.shape), np.float32),
    }
    if workload.polarization is not None:
        arguments["polarization"] = integrator.polarization(frame.shape, workload.polarization)

    def read_and_integrate(index: int) -> Any:
        dataset.read_direct(frame, np.s_[index])
        return reduce(frame, **arguments)

    def due_curve(index: int) -> NDArray[np.floating]:
        dataset.read_direct(frame, np.s_[index])
        if workload.rejection == "clipping":
            return clipped_curve(frame, arguments["solidangle"], engine.indices, engine.indptr)
        # pyFAI's Poisson model would count a pixel of 0 as 1.
        variance = np.maximum(frame, 0, dtype=np.float32)
        result = reduce(frame, variance, **arguments | {"error_model": ErrorModel.VARIANCE})
        return np.stack([result.intensity, result.sem])

    if not on_gpu:
        return _Engine(
            first.radial, read_and_integrate, due_curve if workload.error_model else None
        )

    from silx.opencl.codec.bitshuffle_lz4 import BitshuffleLz4

    if engine.device.type != "GPU":
        raise RuntimeError(f"pyFAI chose {engine.device.name}, which is no GPU")
    decoder = BitshuffleLz4(frame.nbytes, frame.size, frame.dtype, ctx=engine.ctx)
    decoder.queue = engine.queue
    # With these, the arrays that are on the GPU already are neither hashed nor sent again.
    for name in ("solidangle", "polarization"):
        arguments[f"{name}_checksum"] = engine.on_device.get(name)

    def send_and_integrate(index: int) -> Any:
        _, chunk = dataset.id.read_direct_chunk((index, 0, 0))
        return reduce(decoder.decompress(chunk), safe=False, **arguments)

    return _Engine(first.radial, send_and_integrate)


def _work(stack: Stack, on_gpu: bool, cpu: int, frames: Sequence[int], ready: Barrier) -> _Share:
    os.sched_setaffinity(0, {cpu})
    began = time.monotonic()
    with h5py.File(stack.path) as file:
        try:
            engine = _prepare(stack, file[DATA], on_gpu)
            engine.integrate(frames[0])
        except BaseException:
            ready.abort()
            raise
        setup_seconds = time.monotonic() - began
        # The set-up is long enough for the system to have dropped cached pages.
        for index in frames:
            file[DATA].id.read_direct_chunk((index, 0, 0))
        ready.wait()
        start = time.monotonic()
        results = (engine.integrate(index) for index in frames)
        rows = [
            np.stack([r.intensity, r.sem] if stack.workload.error_model else [r.intensity])
            for r in results
        ]
        with stack.path.with_name(f"pyfai-{cpu}.npy").open("wb") as output:
            np.save(output, rows)
            output.flush()
            os.fdatasync(output.fileno())
        end = time.monotonic()
        if engine.due_curve:
            rows = [engine.due_curve(index).astype(np.float32) for index in frames]
    return _Share(setup_seconds, start, end, engine.radial, dict(zip(frames, rows, strict=True)))


def run_pyfai(stack: Stack, cpus: Sequence[int], frames: Sequence[int], on_gpu: bool) -> RivalRun:
    """Deals `frames` out to one process on each of `cpus`."""
    os.environ["OMP_NUM_THREADS"] = "1"
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(len(cpus), mp_context=context) as pool:
        ready = manager.Barrier(len(cpus))
        jobs = [
            pool.submit(_work, stack, on_gpu, cpu, frames[i :: len(cpus)], ready)
            for i, cpu in enumerate(cpus)
        ]
        shares = [job.result() for job in jobs]
    start, end = min(share.start for share in shares), max(share.end for share in shares)
    return RivalRun(
        len(frames) / (end - start),
        max(share.setup_seconds for share in shares),
        shares[0].radial,
        {index: curve for share in shares for index, curve in share.curves.items()},
        (start, end),
    )
