"""The cores and GPUs that a worker takes on a host that it may not have to itself."""

import os
import socket
from dataclasses import dataclass

from ringfold import _core
from ringfold.cluster._order import Facts


@dataclass(frozen=True)
class Site:
    """What a worker sees around it."""

    host: str
    # The batch system's, or empty.
    job: str
    process: int
    version: str
    cpus: frozenset[int]
    threads: int
    gpus: int
    visible_gpus: str | None
    # The best first.
    instruction_sets: tuple[str, ...] = ()
    # "cuda", or "opencl" with a model. It is empty if `auto` would take the CPU.
    gpu_kind: str = ""
    # Why `auto` passes over a GPU that is there.
    gpu_warning: str | None = None

    def __str__(self) -> str:
        return f"{self.host}, " + (f"job {self.job}" if self.job else f"process {self.process}")

    def shares_cpus_with(self, other: "Site") -> bool:
        return (self.host, self.cpus) == (other.host, other.cpus)

    def shares_gpus_with(self, other: "Site") -> bool:
        return (self.host, self.visible_gpus) == (other.host, other.visible_gpus)


@dataclass(frozen=True)
class Rank:
    """One of `count` workers that share something."""

    index: int
    count: int


@dataclass(frozen=True)
class Share:
    threads: int
    device: str
    simd: str = "auto"


def may_use_cuda(device: str, simd: str) -> bool:
    return device.startswith(("auto", "cuda")) and simd == "auto"


def look_around(device: str, simd: str) -> Site:
    """The arguments are the job's."""
    gpus = _core.count_gpus() if may_use_cuda(device, simd) else 0
    kind, warning = "cuda" if gpus else "", None
    if not gpus and (device, simd) == ("auto", "auto"):
        kind, warning = _core.try_auto_device()
    return Site(
        host=os.environ.get("SLURMD_NODENAME") or socket.gethostname(),
        job=os.environ.get("SLURM_JOB_ID") or os.environ.get("OAR_JOB_ID", ""),
        process=os.getpid(),
        version=_core.version,
        cpus=frozenset(os.sched_getaffinity(0)),
        threads=_core.count_threads(),
        gpus=gpus,
        visible_gpus=os.environ.get("CUDA_VISIBLE_DEVICES"),
        instruction_sets=tuple(_core.instruction_sets()),
        gpu_kind="" if kind.startswith("cpu") else kind,
        gpu_warning=warning,
    )


def share_of(job: Facts, site: Site, for_cpus: Rank, for_gpus: Rank) -> Share:
    """`job` is the campaign's description, with the device that all workers are to use."""
    threads = job["threads"] or max(len(range(for_cpus.index, site.threads, for_cpus.count)), 1)
    device: str = job["device"]
    if device.startswith("cuda:"):
        named = device.removeprefix("cuda:").split(",")
        dealt = named[for_gpus.index :: for_gpus.count] or [named[for_gpus.index % len(named)]]
        return Share(threads, f"cuda:{','.join(dealt)}")
    if device != "cuda" or site.gpus < 2 or for_gpus.count == 1:
        return Share(threads, device, job["simd"])
    return Share(threads, f"cuda:{for_gpus.index % site.gpus}")
