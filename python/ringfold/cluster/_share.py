"""The cores and GPUs that a worker takes on a host that it may not have to itself."""

import os
import socket
from dataclasses import dataclass

from ringfold import _core
from ringfold.cluster._order import Facts


@dataclass(frozen=True)
class Site:
    """Describes what a worker sees around it."""

    host: str
    # This is the batch system's job, or empty.
    job: str
    process: int
    version: str
    cpus: frozenset[int]
    threads: int
    gpus: int
    visible_gpus: str | None
    # The best comes first.
    instruction_sets: tuple[str, ...] = ()
    # This is "cuda" or "opencl", or empty if `auto` would take the CPU.
    gpu_kind: str = ""
    # OpenCL's devices round alike only if they have the same model.
    gpu_model: str = ""
    # This says why `auto` passes over a GPU that is there.
    gpu_warning: str | None = None

    def __str__(self) -> str:
        return f"{self.host}, " + (f"job {self.job}" if self.job else f"process {self.process}")

    @property
    def gpu(self) -> str:
        return f"{self.gpu_kind} ({self.gpu_model})" if self.gpu_model else self.gpu_kind

    def shares_cpus_with(self, other: "Site") -> bool:
        return (self.host, self.cpus) == (other.host, other.cpus)

    def shares_gpus_with(self, other: "Site") -> bool:
        return (self.host, self.visible_gpus) == (other.host, other.visible_gpus)


@dataclass(frozen=True)
class Rank:
    """Numbers one of `count` workers that share something."""

    index: int
    count: int


@dataclass(frozen=True)
class Share:
    threads: int
    device: str
    simd: str = "auto"


def look_around(device: str, simd: str) -> Site:
    """The arguments are the job's."""
    asked, _ = _core.parse_device(device, simd)
    gpus = _core.count_gpus() if asked in ("auto", "cuda") else 0
    kind, model, warning = "cuda" if gpus else "cpu", "", None
    if not gpus and asked == "auto":
        kind, model, warning = _core.try_auto_device()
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
        gpu_kind="" if kind == "cpu" else kind,
        gpu_model="" if kind == "cpu" else model,
        gpu_warning=warning,
    )


def share_of(job: Facts, site: Site, for_cpus: Rank, for_gpus: Rank) -> Share:
    """`job` is the Dealer's description, with the device that all workers are to use."""
    threads = job["threads"] or max(len(range(for_cpus.index, site.threads, for_cpus.count)), 1)
    device: str = job["device"]
    if named := [str(gpu) for gpu in _core.parse_device(device, "auto")[1]]:
        dealt = named[for_gpus.index :: for_gpus.count] or [named[for_gpus.index % len(named)]]
        return Share(threads, f"cuda:{','.join(dealt)}")
    if device != "cuda" or site.gpus < 2 or for_gpus.count == 1:
        return Share(threads, device, job["simd"])
    return Share(threads, f"cuda:{for_gpus.index % site.gpus}")
