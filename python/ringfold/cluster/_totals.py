"""The workers' rates and stage times as those of one job."""

import time
from collections import Counter, defaultdict

from ringfold.cluster._order import Facts


class Totals:
    def __init__(self) -> None:
        self._started_at = time.monotonic()
        # When the first frame was read. All before it is set-up, a wait in a queue included.
        self._begun_at: float | None = None
        self.integrated = 0
        self._stage_seconds: defaultdict[str, float] = defaultdict(float)
        self._device_and_threads: dict[str, tuple[str, int]] = {}
        # At its largest, so that a worker and its replacement count once.
        self._crew: list[tuple[str, int]] = []

    def add(self, worker: str, report: Facts, submitted_at: float) -> None:
        self.integrated += report["integrated"]
        for stage, seconds in report["stage_seconds"].items():
            self._stage_seconds[stage] += seconds
        if report["seconds"] > 0:
            self._device_and_threads[worker] = report["device"], report["threads"]
            if len(self._device_and_threads) >= len(self._crew):
                self._crew = list(self._device_and_threads.values())
            begun_at = submitted_at + report["setup_seconds"]
            self._begun_at = min(begun_at, self._begun_at or begun_at)

    def note_loss(self, worker: str) -> None:
        self._device_and_threads.pop(worker, None)

    def report(self) -> Facts:
        now = time.monotonic()
        begun_at = self._begun_at or now
        devices = Counter(device for device, _ in self._crew)
        stages = self._stage_seconds
        return {
            "integrated": self.integrated,
            "device": ", ".join(f"{count} x {name}" for name, count in sorted(devices.items())),
            "threads": sum(threads for _, threads in self._crew),
            "setup_seconds": begun_at - self._started_at,
            "seconds": now - begun_at,
            "stage_seconds": dict(stages),
            "limit": max(stages, key=stages.__getitem__, default=""),
        }
