"""A worker as the client knows it."""

import time
import uuid
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from ringfold.cluster._backlog import Chore
from ringfold.cluster._share import Rank, Share, Site


@dataclass(eq=False)
class Member:
    """It looks around, opens a station, and then does chores. It has one task at a time."""

    address: str
    name: str
    site: Site | None = None
    # Among those that see the same GPUs. It stays when others come and go.
    gpu_index: int = 0
    share: Share | None = None
    # Futures.
    station: Any = None
    task: Any = None
    submitted_at: float = 0.0
    chores: list[Chore] = field(default_factory=list)
    running_rows: int = 0
    rows_per_second: float = 0.0
    faults_in_a_row: int = 0
    has_succeeded: bool = False
    paused_at: float | None = None
    is_retired: bool = False
    # Why it cannot open the GPU that `auto` chose. It then waits to see whether the others can.
    gpu_trouble: str | None = None

    def __str__(self) -> str:
        return str(self.site or self.address)

    def submit(self, client: Any, kind: str, work: Callable[..., object], *arguments: Any) -> None:
        """Left to itself, dask would give a worker of many threads many tasks at once."""
        key = f"ringfold-{kind}-{uuid.uuid4().hex}"
        self.submitted_at = time.monotonic()
        self.task = client.submit(work, *arguments, key=key, workers=[self.address], retries=0)

    def end_task(self) -> list[Chore]:
        if self.task is not None and self.task is not self.station:
            self.task.release()
        chores, self.chores, self.task, self.running_rows = self.chores, [], None, 0
        return chores

    def close_station(self) -> None:
        if self.station is not None:
            self.station.release()
        self.station = self.share = None

    def settle(self, site: Site, members: Collection["Member"]) -> None:
        taken = {own.gpu_index for own in members if own.site and own.site.shares_gpus_with(site)}
        self.gpu_index = min(set(range(len(taken) + 1)) - taken)
        self.site = site

    def ranks_among(self, members: Collection["Member"]) -> tuple[Rank, Rank]:
        """For the cores and for the GPUs. One that is retired keeps its GPU from the others."""
        assert self.site
        sites = [(own, own.site) for own in members if own.site]
        cpus = [
            own for own, site in sites if site.shares_cpus_with(self.site) and not own.is_retired
        ]
        gpus = [own.gpu_index for own, site in sites if site.shares_gpus_with(self.site)]
        return Rank(cpus.index(self), len(cpus)), Rank(self.gpu_index, max(gpus) + 1)
