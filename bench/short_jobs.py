"""A job so short that its start matters, with `auto` and on each named device."""

import time
from collections.abc import Sequence
from statistics import median

from bench import page_cache
from bench.checking import check_result
from bench.measurements import Row, StackBench

JOB_FRAMES = 100
# The devices take turns, so that a drift in the machine's speed hits them all.
ROUNDS = 7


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
