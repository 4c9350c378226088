"""The measurements on one stack. Each returns rows of the benchmark's tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any

from bench import page_cache
from bench.checking import check_result, frames_to_check, rival_difference
from bench.program import Ringfold, Stack
from bench.rival import RivalRun, run_pyfai

Row = dict[str, Any]

RIVAL_FRAMES_A_CORE = 32
RIVAL_GPU_FRAMES_A_PROCESS = 200
# ringfold's jobs are made at least this long, so that their start and end weigh little.
FRAMES_A_CORE = 500
GPU_FRAMES = 32_000


@dataclass
class StackBench:
    ringfold: Ringfold
    stack: Stack
    repeats: int
    # pyFAI's latest run on the CPU, which the other runs are checked against.
    judge: RivalRun | None = None

    def rival_curves(self, cpus: Sequence[int]) -> RivalRun:
        if self.judge is None:
            self.judge = run_pyfai(
                self.stack, cpus[:1], frames_to_check(self.stack, 2), on_gpu=False
            )
        return self.judge

    def _checked_run(self, device: str, cpus: Sequence[int], passes: int) -> Row:
        run = self.ringfold.integrate(self.stack, device, cpus, passes)
        difference = check_result(run.result, self.stack, self.rival_curves(cpus))
        return {**run.report, "difference": difference}

    def median_run(self, device: str, cpus: Sequence[int], passes: int) -> tuple[Row, list[Row]]:
        """From the page cache. Also returns all the runs, the slowest first."""
        page_cache.read_through(self.stack.path, len(cpus))
        runs = [self._checked_run(device, cpus, passes) for _ in range(self.repeats)]
        runs.sort(key=lambda run: run["frames_per_second"])
        return runs[(len(runs) - 1) // 2], runs

    def _compare(
        self, device: str, cpus: Sequence[int], frames: int, rival: RivalRun | None
    ) -> Row:
        frames = int(frames * self.stack.workload.job_factor)
        middle, runs = self.median_run(device, cpus, passes=-(-frames // self.stack.frames))
        row = {
            "stack": self.stack.workload.name,
            "device": middle["device"],
            "cores": len(cpus),
            "frames": middle["frames"],
            "frames/s": middle["frames_per_second"],
            "slowest": runs[0]["frames_per_second"],
            "fastest": runs[-1]["frames_per_second"],
            "set-up s": middle["setup_seconds"],
            "limit": middle["limit"],
            "difference": max(run["difference"] for run in runs),
        }
        if rival is not None:
            row["pyFAI frames/s"] = rival.frames_per_second
            row["pyFAI set-up s"] = rival.setup_seconds
            row["ratio"] = middle["frames_per_second"] / rival.frames_per_second
        return row

    def on_cpu(self, cpus: Sequence[int]) -> Row:
        count = int(RIVAL_FRAMES_A_CORE * min(self.stack.workload.job_factor, 1))
        frames = frames_to_check(self.stack, count * len(cpus))
        self.judge = run_pyfai(self.stack, cpus, frames, on_gpu=False)
        return self._compare("cpu", cpus, FRAMES_A_CORE * len(cpus), self.judge)

    def on_gpu(
        self, cpus: Sequence[int], rival_processes: Sequence[int], device: str = "cuda"
    ) -> Row:
        rivals = {}
        each = int(RIVAL_GPU_FRAMES_A_PROCESS * min(2 * self.stack.workload.job_factor, 1))
        for count in sorted({min(count, len(cpus)) for count in rival_processes if count > 0}):
            frames = [i % self.stack.frames for i in range(each * count)]
            rivals[count] = run_pyfai(self.stack, cpus[:count], frames, on_gpu=True)
        best = max(rivals, key=lambda count: rivals[count].frames_per_second, default=0)
        row = self._compare(device, cpus, GPU_FRAMES, rivals.get(best))
        if rivals and self.judge is not None:
            row["pyFAI processes"] = best
            row["pyFAI difference"] = rival_difference(self.stack, rivals[best], self.judge)
        return row

    def plain_write(self) -> Row:
        """How many results a second the storage takes when nothing else is done."""
        row_bytes = 4 * self.stack.workload.bins * (self.stack.workload.sectors or 1)
        seconds = page_cache.write_through(
            self.ringfold.results / "plain.bin", row_bytes, self.stack.frames
        )
        return {
            "stack": self.stack.workload.name,
            "rows/s": self.stack.frames / seconds,
            "GB/s": self.stack.frames * row_bytes / seconds / 1e9,
        }

    def cold_cache(self, device: str, cpus: Sequence[int]) -> Row:
        """The job and a plain read take turns, since storage varies more than anything."""
        size_gb = self.stack.path.stat().st_size / 1e9
        self.rival_curves(cpus)
        plain_seconds, runs = [], []
        for _ in range(self.repeats):
            page_cache.evict(self.stack.path)
            plain_seconds.append(page_cache.read_through(self.stack.path, len(cpus)))
            page_cache.evict(self.stack.path)
            runs.append(self._checked_run(device, cpus, 1))
        seconds = median(run["seconds"] for run in runs)
        return {
            "stack": self.stack.workload.name,
            "device": runs[0]["device"],
            "cores": len(cpus),
            "frames/s": self.stack.frames / seconds,
            "GB/s": size_gb / seconds,
            "plain read GB/s": size_gb / median(plain_seconds),
            "limit": runs[0]["limit"],
        }
