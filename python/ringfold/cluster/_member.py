"""A worker as the client knows it."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from ringfold.cluster._share import Rank, Share, Site


@dataclass(eq=False)
class Member:
    """It looks around and opens its station. After that it is ready for hands."""

    address: str
    name: str
    site: Site | None = None
    # It keeps this place among those that see the same GPUs, while others come and go.
    gpu_index: int = 0
    share: Share | None = None
    # This is the future of its looking around or of its opening, while that is under way.
    preparation: Any = None
    is_open: bool = False
    is_paused: bool = False
    is_retired: bool = False
    faults_in_a_row: int = 0
    has_succeeded: bool = False
    # If it cannot open the GPU that `auto` chose, it waits to see whether the others can.
    gpu_trouble: str | None = None

    def __str__(self) -> str:
        return str(self.site or self.address)

    def settle(self, site: Site, members: Collection["Member"]) -> None:
        taken = {own.gpu_index for own in members if own.site and own.site.shares_gpus_with(site)}
        self.gpu_index = min(set(range(len(taken) + 1)) - taken)
        self.site = site

    def ranks_among(self, members: Collection["Member"]) -> tuple[Rank, Rank]:
        """Returns its rank for the cores and for the GPUs. A retired one keeps its GPU."""
        assert self.site
        sites = [(own, own.site) for own in members if own.site]
        cpus = [
            own for own, site in sites if site.shares_cpus_with(self.site) and not own.is_retired
        ]
        gpus = [own.gpu_index for own, site in sites if site.shares_gpus_with(self.site)]
        return Rank(cpus.index(self), len(cpus)), Rank(self.gpu_index, max(gpus) + 1)
