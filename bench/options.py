"""What a frame costs with each option and in each storage format, against the plain `powder`."""

import json
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import Any

import h5py
import numpy as np
import pyFAI
from numpy.typing import NDArray
from pyFAI.multi_geometry import MultiGeometry

from bench import page_cache, storage
from bench.checking import relative_difference
from bench.measurements import Row
from bench.program import DATA, Ringfold, Stack
from bench.workloads import UNIT, WORKLOADS, Workload

PLAIN = replace(WORKLOADS["powder"], distinct_frames=4)
# The smallest of these stacks takes 0.15 GB, and the largest 1.1 GB.
STACK_FRAMES = 64
# The plain job reads so many for each core, or on a GPU.
FRAMES_A_CORE = 384
GPU_FRAMES = 12_000


@dataclass(frozen=True)
class Job:
    workload: Workload = PLAIN
    flags: tuple[str, ...] = ()
    summed: int = 1
    geometries: int = 1
    # It reads so many times the plain job's frames. What it pays once must weigh little.
    length: float = 1
    # Where that would take too long, a run of a single pass is subtracted.
    pays_once: bool = False


JOBS = {
    "azimuthal": Job(replace(PLAIN, error_model="azimuthal")),
    "clipping": Job(replace(PLAIN, split="no", rejection="clipping")),
    "median": Job(replace(PLAIN, rejection="median"), length=1 / 2),
    "cake": Job(replace(PLAIN, split="bbox", sectors=360, error_model=None), length=1 / 6),
    "sum": Job(flags=("--sum", "8"), summed=8),
    "geometries": Job(geometries=2),
    "stack-stats": Job(flags=("--stack-stats",), length=2, pays_once=True),
    **{name: Job(length=1 / 2) for name in storage.FORMATS},
}


@dataclass(frozen=True)
class Setting:
    """Where the jobs run. Under `auto`, ringfold chooses the device for each."""

    name: str
    device: str
    cpus: Sequence[int]

    @property
    def plain_frames(self) -> int:
        return FRAMES_A_CORE * len(self.cpus) if self.device == "cpu" else GPU_FRAMES


def _due_intensities(stack: Stack, job: Job) -> NDArray[np.floating] | None:
    """Gives pyFAI's first row. The jobs that have none here are checked under `rates`."""
    if job.workload.rejection or job.workload.sectors:
        return None
    with h5py.File(stack.path) as file:
        frames = file[DATA][: job.summed]
    is_gap = (frames == storage.GAP).any(axis=0)
    frame = np.where(is_gap, 0, frames.sum(axis=0))
    integrator = pyFAI.load(str(stack.poni))
    method = (job.workload.split, "csr", "cython")
    if job.geometries == 1:
        due = integrator.integrate1d(frame, job.workload.bins, unit=UNIT, method=method)
    else:
        several = MultiGeometry([integrator], unit=UNIT, threadpoolsize=0)
        due = several.integrate1d([frame], job.workload.bins, method=method)
    return np.asarray(due.intensity)


def _check(name: str, result: Path, due: NDArray[np.floating] | None, period: int) -> None:
    with h5py.File(result) as file:
        rows = file["/entry/data/I"]
        first = rows[0]
        repeats = rows[::period] if due is not None else rows[:: 16 * period]
    if not all(np.array_equal(row, first, equal_nan=True) for row in repeats):
        raise ValueError(f"{name}: equal frames have given different rows")
    if due is None:
        return
    # With several geometries, pyFAI's end bins take in what lies beyond them.
    difference = relative_difference(first[2:-2], due[2:-2])
    if not difference <= PLAIN.tolerance:
        raise ValueError(f"{name}: is {difference:.1e} from pyFAI's")


@dataclass(frozen=True)
class OptionsBench:
    ringfold: Ringfold
    stack: Stack
    repeats: int

    def _report(self, job: Job, inputs: list[Path], setting: Setting) -> dict[str, Any]:
        result = self.ringfold.results / "result.h5"
        report, job_file = result.with_suffix(".json"), result.with_suffix(".toml")
        result.unlink(missing_ok=True)
        flags = [*job.workload.flags(), *job.flags, "-o", str(result), "--report", str(report)]
        # A long list of inputs would not fit on a command line.
        own = f"inputs = {json.dumps([str(path) for path in inputs])}\n"
        own += f"poni = {json.dumps(str(self.stack.poni))}\n"
        job_file.write_text(
            f"[[geometries]]\n{own}" * job.geometries if job.geometries > 1 else own
        )
        self.ringfold.run(["--job", str(job_file), *flags], setting.device, setting.cpus)
        facts: dict[str, Any] = json.loads(report.read_text())
        return facts

    def _run(self, job: Job, paths: list[Path], setting: Setting) -> dict[str, Any]:
        passes = max(round(setting.plain_frames * job.length / job.geometries / STACK_FRAMES), 1)
        facts = self._report(job, paths * passes, setting)
        seconds = facts["seconds"]
        if job.pays_once:
            device = "cpu" if facts["device"].startswith("cpu") else "cuda"
            seconds -= self._report(job, paths, replace(setting, device=device))["seconds"]
            passes -= 1
        frames_read = passes * STACK_FRAMES * job.geometries
        return {"device": facts["device"], "ms": 1e3 * seconds / frames_read}

    def _ms_in_separate_processes(self, job: Job, paths: list[Path], cpus: Sequence[int]) -> float:
        """Gives each core a job of its own, all at once, to show how well the machine scales."""

        def frames_a_ms(cpu: int) -> float:
            with tempfile.TemporaryDirectory(dir=self.ringfold.results) as folder:
                own = replace(self, ringfold=replace(self.ringfold, results=Path(folder)))
                return 1 / float(own._run(job, paths, Setting("", "cpu", [cpu]))["ms"])

        with ThreadPoolExecutor(len(cpus)) as pool:
            return 1 / sum(pool.map(frames_a_ms, cpus))

    def _measure(self, name: str, paths: list[Path], settings: Sequence[Setting]) -> list[Row]:
        job = JOBS[name]
        due = _due_intensities(self.stack, job)
        for path in [self.stack.path, *paths]:
            page_cache.read_through(path, 1)
        rows = []
        for setting in settings:
            # The two take turns, so that a drift in the machine's speed hits both.
            pairs = [
                (self._run(Job(), [self.stack.path], setting), self._run(job, paths, setting))
                for _ in range(self.repeats)
            ]
            _check(name, self.ringfold.results / "result.h5", due, PLAIN.distinct_frames)
            rows.append(
                {
                    "job": name,
                    "on": setting.name,
                    "device": pairs[0][1]["device"],
                    "plain ms": median(plain["ms"] for plain, _ in pairs),
                    "ms": median(own["ms"] for _, own in pairs),
                    "multiple": median(own["ms"] / plain["ms"] for plain, own in pairs),
                }
            )
            if setting.device == "cpu" and len(setting.cpus) > len(settings[0].cpus) == 1:
                rows[-1]["times one core"] = rows[0]["ms"] / rows[-1]["ms"]
                rows[-1]["and plain"] = rows[0]["plain ms"] / rows[-1]["plain ms"]
                separate_ms = self._ms_in_separate_processes(job, paths, setting.cpus)
                rows[-1]["and separate processes"] = rows[0]["ms"] / separate_ms
        return rows

    def measure(self, name: str, settings: Sequence[Setting]) -> list[Row]:
        if name not in storage.FORMATS:
            return self._measure(name, [self.stack.path], settings)
        with tempfile.TemporaryDirectory(dir=self.stack.path.parent) as folder:
            stored = storage.store(self.stack, name, Path(folder))
            rows = self._measure(name, stored.paths, settings)
        for row, setting in zip(rows, settings, strict=True):
            if len(setting.cpus) == 1 and setting.device == "cpu":
                row["decoder alone"] = 1e3 * stored.decoder_seconds / row["plain ms"]
        return rows
