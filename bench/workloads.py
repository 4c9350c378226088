"""The job that goes with each stack of `ringfold simulate`."""

from dataclasses import dataclass

UNIT = "q_nm^-1"


@dataclass(frozen=True)
class Workload:
    name: str
    bins: int = 1000
    split: str = "full"
    poisson: bool = False
    polarization: float | None = None
    # Later frames repeat these, each in a chunk of its own.
    distinct_frames: int = 16
    # Frames in the stack, relative to the others, so that all are far larger than any cache.
    length_factor: int = 1

    @property
    def tolerance(self) -> float:
        """The largest relative difference from pyFAI that docs/numerics.md allows."""
        return 5e-5 if self.split == "full" else 1e-5

    def flags(self) -> list[str]:
        flags = ["--unit", UNIT, "--npt", str(self.bins), "--split", self.split]
        if self.poisson:
            flags += ["--error-model", "poisson"]
        if self.polarization is not None:
            flags += ["--polarization", str(self.polarization)]
        return flags


WORKLOADS = {
    workload.name: workload
    for workload in (
        Workload("liquid", distinct_frames=500),
        Workload("powder", poisson=True),
        Workload("sparse", split="bbox", length_factor=4),
        Workload("xrdct", bins=2500, poisson=True, polarization=1.0),
        Workload("real", distinct_frames=1),
    )
}
