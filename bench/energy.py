"""Joules a frame on the GPU, for ringfold and for pyFAI, from one record of NVML's counter."""

import ctypes
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from bench import page_cache
from bench.checking import check_result, frames_to_check, rival_difference
from bench.measurements import Row
from bench.program import Ringfold, Stack
from bench.rival import run_pyfai

# The counter moves in steps up to 0.1 s apart, so these make runs of 10 s on the fastest GPUs.
RINGFOLD_FRAMES = 128_000
PYFAI_FRAMES = 12_000
SHORTEST_SECONDS = 2.0
IDLE_SECONDS = 3.0
POLL_SECONDS = 0.05


class Nvml:
    def __init__(self, library: str = "libnvidia-ml.so.1") -> None:
        self._library = ctypes.CDLL(library)
        self._library.nvmlErrorString.restype = ctypes.c_char_p
        self._call("nvmlInit_v2")
        count = ctypes.c_uint()
        self._call("nvmlDeviceGetCount_v2", ctypes.byref(count))
        self._gpus = [ctypes.c_void_p() for _ in range(count.value)]
        for index, gpu in enumerate(self._gpus):
            self._call("nvmlDeviceGetHandleByIndex_v2", index, ctypes.byref(gpu))

    def _call(self, name: str, *arguments: object) -> None:
        if status := getattr(self._library, name)(*arguments):
            raise OSError(f"{name}: {self._library.nvmlErrorString(status).decode()}")

    def joules(self) -> list[float]:
        """Each GPU's, since the driver was loaded."""
        counts = [ctypes.c_ulonglong() for _ in self._gpus]
        for gpu, millijoules in zip(self._gpus, counts, strict=True):
            self._call("nvmlDeviceGetTotalEnergyConsumption", gpu, ctypes.byref(millijoules))
        return [millijoules.value / 1e3 for millijoules in counts]


@dataclass
class Record:
    # By time.monotonic, which all processes share.
    times: list[float] = field(default_factory=list)
    joules: list[list[float]] = field(default_factory=list)

    def used_between(self, start: float, end: float) -> list[float]:
        """Each GPU's joules."""
        if not self.times[0] <= start <= end <= self.times[-1]:
            raise RuntimeError("the record of the energy counter does not cover the run")
        if end - start < SHORTEST_SECONDS:
            raise RuntimeError(f"a run of {end - start:.2f} s is too short for the energy counter")
        counters = np.transpose(self.joules)
        return [float(np.ptp(np.interp([start, end], self.times, own))) for own in counters]


@contextmanager
def recording(nvml: Nvml) -> Iterator[Record]:
    record = Record()
    stop = threading.Event()

    def note() -> None:
        record.joules.append(nvml.joules())
        record.times.append(time.monotonic())

    def poll() -> None:
        while not stop.wait(POLL_SECONDS):
            note()

    note()
    with ThreadPoolExecutor(1) as pool:
        polling = pool.submit(poll)
        try:
            yield record
        finally:
            stop.set()
        polling.result()
    note()


def row_for(program: str, frames: int, span: tuple[float, float], record: Record) -> Row:
    """The GPU that used most is the one that did the work."""
    used = record.used_between(*span)
    seconds = span[1] - span[0]
    return {
        "program": program,
        "GPU": int(np.argmax(used)),
        "frames": frames,
        "seconds": seconds,
        "frames/s": frames / seconds,
        "W": max(used) / seconds,
        "J a frame": max(used) / frames,
    }


def on_gpu(
    ringfold: Ringfold,
    stack: Stack,
    devices: Sequence[str],
    cpus: Sequence[int],
    rival_processes: Sequence[int],
) -> list[Row]:
    """A row for each of ringfold's `devices`, and for each number of pyFAI's processes."""
    try:
        nvml = Nvml()
        nvml.joules()
    except OSError as error:
        return [{"J a frame": f"not measured: {error}"}]
    judge = run_pyfai(stack, cpus[:1], frames_to_check(stack, 2), on_gpu=False)
    with recording(nvml) as idle:
        time.sleep(IDLE_SECONDS)
    idle_joules = idle.used_between(idle.times[0], idle.times[-1])

    rows = []
    for device in devices:
        page_cache.read_through(stack.path, len(cpus))
        with recording(nvml) as record:
            run = ringfold.integrate(stack, device, cpus, -(-RINGFOLD_FRAMES // stack.frames))
        span = run.end - run.report["seconds"], run.end
        row = row_for(f"ringfold on {run.report['device']}", run.report["frames"], span, record)
        row["J by --report"] = run.report["energy"]["gpu"]["joules_per_frame"]
        rows.append({**row, "difference": check_result(run.result, stack, judge)})
    frames = [i % stack.frames for i in range(PYFAI_FRAMES)]
    for count in sorted({min(count, len(cpus)) for count in rival_processes if count > 0}):
        with recording(nvml) as record:
            rival = run_pyfai(stack, cpus[:count], frames, on_gpu=True)
        row = row_for(f"pyFAI in {count} processes", len(frames), rival.span, record)
        rows.append({**row, "difference": rival_difference(stack, rival, judge)})

    if len({row["GPU"] for row in rows}) > 1:
        raise RuntimeError(f"the runs were not all on one GPU: {rows}")
    idle_watts = idle_joules[rows[0]["GPU"]] / (idle.times[-1] - idle.times[0])
    return [{"stack": stack.workload.name, **row, "idle W": idle_watts} for row in rows]
