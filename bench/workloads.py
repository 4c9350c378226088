"""The jobs that are measured, and the stack of `ringfold simulate` that each runs on."""

from dataclasses import dataclass
from typing import Literal

UNIT = "q_nm^-1"
# pyFAI's defaults.
CLIPPING_THRESHOLD = 5.0
CLIPPING_ROUNDS = 5


@dataclass(frozen=True)
class Workload:
    name: str
    stack: str
    bins: int = 1000
    sectors: int | None = None
    split: str = "full"
    error_model: Literal["poisson", "azimuthal"] | None = None
    polarization: float | None = None
    rejection: Literal["clipping", "median"] | None = None
    # Later frames repeat these, each in a chunk of its own.
    distinct_frames: int = 16
    # Frames in the stack, relative to the others, so that all are far larger than any cache.
    length_factor: int = 1
    # Frames in a timed job, relative to the others, so that slow jobs take no longer.
    job_factor: float = 1

    @property
    def tolerance(self) -> float:
        """The largest relative difference from pyFAI that docs/numerics.md allows."""
        return 5e-5 if self.split == "full" else 1e-5

    def flags(self) -> list[str]:
        flags = ["--unit", UNIT, "--npt", str(self.bins), "--split", self.split]
        if self.sectors:
            flags += ["--npt-azim", str(self.sectors)]
        if self.error_model:
            flags += ["--error-model", self.error_model]
        if self.polarization is not None:
            flags += ["--polarization", str(self.polarization)]
        if self.rejection == "clipping":
            flags += ["--sigma-clip", str(CLIPPING_THRESHOLD), "--max-iter", str(CLIPPING_ROUNDS)]
        if self.rejection == "median":
            flags += ["--percentile", "50"]
        return flags


WORKLOADS = {
    workload.name: workload
    for workload in (
        Workload("liquid", "liquid", distinct_frames=500),
        Workload("powder", "powder", error_model="poisson"),
        Workload("sparse", "sparse", split="bbox", length_factor=4, job_factor=4),
        Workload("faint", "faint", split="bbox", length_factor=16, job_factor=8),
        Workload("xrdct", "xrdct", bins=2500, error_model="poisson", polarization=1.0),
        Workload("real", "real", distinct_frames=1),
        Workload("cake", "powder", sectors=360, split="bbox", job_factor=0.25),
        Workload(
            "clipping",
            "powder",
            split="no",
            error_model="azimuthal",
            rejection="clipping",
            distinct_frames=4,
            job_factor=0.25,
        ),
        Workload("median", "powder", rejection="median", distinct_frames=4, job_factor=0.125),
    )
}
