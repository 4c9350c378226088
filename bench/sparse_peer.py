"""bslz4_to_sparse on one core, at the best of its settings, with its chunks already in memory."""

import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median
from typing import Any

import bslz4_to_sparse
import h5py
import numpy as np
import pyFAI

from bench.measurements import FRAMES_A_CORE, Row, StackBench
from bench.program import DATA
from bench.workloads import UNIT

BATCH_FRAMES = (1, 4, 16, 64)
TRIAL_FRAMES = 64
PAIRS = 5
# Weights of 16 bits are good to about this share of a bin's sum.
TOLERANCE = 1e-3


def _matrices(engine: Any, active: Any, pixel_type: Any) -> Iterator[tuple[str, Any, float]]:
    """Gives each form of the matrix, and what its sums are to be divided by."""
    yield "float", engine, 1
    for bits in (32, 16):
        fixed = bslz4_to_sparse.fixed_point_matrix(engine, active, pixel_type, wbits=bits)
        yield f"{bits}-bit", fixed, fixed.scale


def _rate(peer: Any, chunks: Sequence[bytes], batch: int, cut: int) -> float:
    start = time.monotonic()
    for first in range(0, len(chunks), batch):
        peer.multi(chunks[first : first + batch], cut)
    return len(chunks) / (time.monotonic() - start)


def compare(bench: StackBench, cpu: int) -> Row:
    """The peer gives the sums of the signal alone: it has no errors and writes no result."""
    stack, workload = bench.stack, bench.stack.workload
    count = int(FRAMES_A_CORE * workload.job_factor)
    with h5py.File(stack.path) as file:
        frame = file[DATA][0]
        chunks = [file[DATA].id.read_direct_chunk((i, 0, 0))[1] for i in range(stack.frames)]
    integrator = pyFAI.load(str(stack.poni))
    due = integrator.integrate1d(
        frame, workload.bins, unit=UNIT, method=(workload.split, "csc", "cython")
    )
    engine = integrator.engines[due.method].engine
    active = (integrator.detector.mask == 0).astype(np.uint8)
    # With this, it spends nothing on listing pixels.
    cut = int(np.iinfo(frame.dtype).max)

    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {cpu})
    try:
        trials = []
        for name, matrix, scale in _matrices(engine, active, frame.dtype):
            peer = bslz4_to_sparse.chunk2sparseCSC(active, matrix, frame.dtype)
            sums = peer(chunks[0], cut)[2] / scale
            if not np.abs(sums - due.sum_signal).max() <= TOLERANCE * due.sum_signal.max():
                raise ValueError(f"{workload.name}: the peer's sums are not pyFAI's")
            for batch in BATCH_FRAMES:
                rate = max(_rate(peer, chunks[:TRIAL_FRAMES], batch, cut) for _ in range(2))
                trials.append((rate, name, batch, peer))
        best_rate, name, batch, peer = max(trials, key=lambda trial: trial[0])
        timed = chunks[: max(int(2 * best_rate), TRIAL_FRAMES)]
        # The two take turns, so that a drift in the machine's speed hits both.
        once = replace(bench, repeats=1)
        once.rival_curves([cpu])
        pairs = [
            (
                once.median_run("cpu", [cpu], -(-count // stack.frames))[0]["frames_per_second"],
                _rate(peer, timed, batch, cut),
            )
            for _ in range(PAIRS)
        ]
    finally:
        os.sched_setaffinity(0, allowed)
    return {
        "stack": workload.name,
        "frames/s": median(ours for ours, _ in pairs),
        "peer": median(theirs for _, theirs in pairs),
        "its settings": f"{name} weights, batches of {batch}",
        "ratio": median(ours / theirs for ours, theirs in pairs),
    }
