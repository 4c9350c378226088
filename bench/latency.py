"""How soon --follow shows a frame's curve, and how soon Ctrl-C ends a job in Python."""

import contextlib
import os
import signal
import subprocess
import threading
import time
from statistics import median

import h5py
import hdf5plugin
import ringfold

from bench.measurements import Row
from bench.program import DATA, Ringfold, Stack

FRAMES = 50
# They fall on different moments of the follower's round.
PAUSES_SECONDS = (0.013, 0.037, 0.071, 0.103)
# From the making of the plan into the frames.
INTERRUPT_AFTER_SECONDS = (0.05, 0.15, 0.3, 0.6, 1.2)


def following(program: Ringfold, stack: Stack, device: str) -> Row:
    """From a SWMR writer's flush until another process reads the frame's status as done."""
    path, output = stack.path.with_name("live.h5"), program.results / "live.h5"
    command = [str(program.program), "integrate", str(path), "--poni", str(stack.poni)]
    command += [*stack.workload.flags(), "--device", device, "-o", str(output), "--quiet"]
    command += ["--follow", "--idle-timeout", "inf", "--overwrite"]
    delays = []
    with h5py.File(stack.path) as stored, h5py.File(path, "w", libver=("v110", "v110")) as file:
        source = stored[DATA]
        frame = source.shape[1:]
        shapes = {"shape": (0, *frame), "maxshape": (None, *frame), "chunks": (1, *frame)}
        frames = file.create_dataset(
            "data", dtype=source.dtype, **shapes, **hdf5plugin.Bitshuffle()
        )
        file.swmr_mode = True
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            try:
                for index in range(FRAMES + 1):
                    chunk = source.id.read_direct_chunk((index % stack.frames, 0, 0))[1]
                    frames.resize(index + 1, 0)
                    frames.id.write_direct_chunk((index, 0, 0), chunk)
                    frames.flush()
                    delays.append(_seconds_until_done(f"{output}.partial", index, process))
                    time.sleep(PAUSES_SECONDS[index % len(PAUSES_SECONDS)])
            finally:
                process.terminate()
    output.with_name("live.h5.partial").unlink()
    return {
        "device": device,
        "first frame s, with set-up": delays[0],
        "median s": median(delays[1:]),
        "longest s": max(delays[1:]),
    }


def _seconds_until_done(partial: str, row: int, process: subprocess.Popen[bytes]) -> float:
    start = time.perf_counter()
    while process.poll() is None:
        with contextlib.suppress(FileNotFoundError), h5py.File(partial, locking=False) as file:
            if file["/entry/data/frame_status"][row] == 1:
                return time.perf_counter() - start
        time.sleep(0.002)
    raise RuntimeError(f"ringfold --follow ended with {process.returncode}")


def interrupting(stack: Stack, device: str) -> Row:
    delays = []
    for seconds in INTERRUPT_AFTER_SECONDS:
        threading.Timer(seconds, os.kill, (os.getpid(), signal.SIGINT)).start()
        due = time.perf_counter() + seconds
        with contextlib.suppress(KeyboardInterrupt):
            ringfold.integrate([stack.path] * 200, poni=stack.poni, device=device, quiet=True)
        delays.append(time.perf_counter() - due)
    return {"device": device, "median s": median(delays), "longest s": max(delays)}
