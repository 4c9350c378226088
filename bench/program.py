"""Runs ringfold."""

import json
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.workloads import Workload

# Where a simulated stack has its frames.
DATA = "/entry/data/data"


@dataclass(frozen=True)
class Stack:
    workload: Workload
    path: Path
    frames: int

    @property
    def poni(self) -> Path:
        return self.path.with_suffix(".poni")


@dataclass(frozen=True)
class Run:
    report: dict[str, Any]
    result: Path
    # Of the timed part, by time.monotonic.
    end: float


@dataclass(frozen=True)
class Ringfold:
    program: Path
    # The folder that it writes to.
    results: Path

    def devices(self) -> dict[str, Any]:
        devices: dict[str, Any] = json.loads(
            subprocess.check_output([self.program, "devices", "--json"])
        )
        return devices

    def simulate(self, workload: Workload, frames: int, folder: Path, recording: Path) -> Stack:
        command = [str(self.program), "simulate", workload.stack, "-o", str(folder)]
        command += ["--frames", str(frames), "--distinct", str(workload.distinct_frames)]
        if workload.name == "real":
            command += ["--from", str(recording)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return Stack(workload, folder / f"{workload.stack}.h5", frames)

    def integrate(
        self,
        stack: Stack,
        device: str,
        cpus: Sequence[int],
        passes: int = 1,
        flags: Sequence[str] = (),
    ) -> Run:
        """Goes over the stack `passes` times in one job, reading and decoding it anew each time."""
        result = self.results / "result.h5"
        report = stack.path.with_name("report.json")
        result.unlink(missing_ok=True)
        files = ["-o", str(result), "--report", str(report)]
        self.run_job([stack.path] * passes, stack, device, cpus, [*flags, *files])
        # The report is written as soon as the timed part ends, and long before the process does.
        end = time.monotonic() - (time.time() - report.stat().st_mtime)
        return Run(json.loads(report.read_text()), result, end)

    def run_job(
        self,
        inputs: Sequence[Path],
        stack: Stack,
        device: str,
        cpus: Sequence[int],
        flags: Sequence[str],
    ) -> None:
        """With the geometry and the workload of `stack`."""
        own = ["--poni", str(stack.poni), *stack.workload.flags()]
        self.run([*map(str, inputs), *own, *flags], device, cpus)

    def run(self, arguments: Sequence[str], device: str, cpus: Sequence[int]) -> None:
        command = [str(self.program), "integrate", *arguments, "--device", device, "--quiet"]
        subprocess.run(["taskset", "--cpu-list", ",".join(map(str, cpus)), *command], check=True)
