"""`ringfold cluster` with local workers beside one process on the same cores."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Any

import h5py

from bench import page_cache
from bench.measurements import Row
from bench.program import Ringfold, Stack

# Of one process. The workers' start-ups differ by a moment, which a short job would magnify.
JOB_SECONDS = 15.0


def _run(
    program: Ringfold, words: Sequence[object], cpus: Sequence[int], output: Path
) -> dict[str, Any]:
    """The results are left in the folder `output`."""
    shutil.rmtree(output, ignore_errors=True)
    output.mkdir()
    report = program.results / "cluster-report.json"
    command = ["taskset", "--cpu-list", ",".join(map(str, cpus)), program.program, *words]
    subprocess.run([*map(str, command), "--quiet", "--report", str(report)], check=True)
    facts: dict[str, Any] = json.loads(report.read_text())
    return facts


def _check_same_bits(folder: Path, due_folder: Path) -> None:
    for due_path in due_folder.glob("*.h5"):
        if due_path.name == "master.h5":
            continue
        with h5py.File(due_path) as due, h5py.File(folder / due_path.name) as found:
            if found["entry/data/I"][()].tobytes() != due["entry/data/I"][()].tobytes():
                raise ValueError(f"{due_path.name}: dask's workers and one process differ")


def against_one_process(
    program: Ringfold,
    stack: Stack,
    device: str,
    cpus: Sequence[int],
    worker_counts: Sequence[int],
    repeats: int,
    job_seconds: float = JOB_SECONDS,
) -> list[Row]:
    """The stack many times over: as one long scan, and as a folder of hard links to it.

    Each rate is from the first frame to the last result, the merging of parts included.
    """
    flags = ["--poni", stack.poni, *stack.workload.flags(), "--device", device]
    page_cache.read_through(stack.path, len(cpus))
    trial = program.integrate(stack, device, cpus, passes=4).report
    passes = max(round(job_seconds * trial["frames_per_second"] / stack.frames), 2)
    commands: dict[int, list[object]] = {0: ["integrate"]}
    commands |= {workers: ["cluster", "--workers", workers] for workers in worker_counts}
    rows: list[Row] = []
    with (
        tempfile.TemporaryDirectory(dir=stack.path.parent) as links,
        tempfile.TemporaryDirectory(dir=program.results) as results,
    ):
        for number in range(passes):
            os.link(stack.path, f"{links}/scan_{number}.h5")
        for layout, inputs, name in (
            ("one scan", [str(stack.path)] * passes, "result.h5"),
            (f"{passes} scans", [links], ""),
        ):
            reports: dict[int, list[dict[str, Any]]] = {workers: [] for workers in commands}
            # The programs alternate, so that a drift in the machine's speed hits them all.
            for _ in range(repeats):
                for workers, command in commands.items():
                    output = Path(results, "dask" if workers else "alone")
                    words = [*command, *inputs, *flags, "-o", output / name]
                    reports[workers].append(_run(program, words, cpus, output))
                    if workers:
                        _check_same_bits(output, Path(results, "alone"))
            alone = median(report["frames_per_second"] for report in reports.pop(0))
            for workers, own in reports.items():
                rate = median(report["frames_per_second"] for report in own)
                rows.append(
                    {
                        "device": device,
                        "cores": len(cpus),
                        "input": layout,
                        "frames": passes * stack.frames,
                        "workers": workers,
                        "one process frames/s": alone,
                        "dask frames/s": rate,
                        "cost %": 100 * (1 - rate / alone),
                        "dask start-up s": median(report["setup_seconds"] for report in own),
                    }
                )
    return rows
