"""A worker's batch job. dask-jobqueue quotes nothing, so that is done here."""

import re
import shlex
import sys
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dask
from dask_jobqueue.oar import OARJob
from dask_jobqueue.slurm import SLURMJob

from ringfold._errors import UsageError

_CONNECTING_SECONDS = 120


@dataclass(frozen=True, kw_only=True)
class BatchOptions:
    """Holds the command's batch options. What is None is left to dask's jobqueue.yaml."""

    system: str
    logs: Path
    queue: str | None
    account: str | None
    walltime: str | None
    cores: int | None
    memory: str | None
    gpus: int | None
    directive: list[str] | None
    prologue: list[str] | None
    interface: str | None

    def configured(self, key: str) -> Any:
        return dask.config.get(f"jobqueue.{self.system}.{key}", None)

    def log_of(self, job: str) -> Path:
        return self.logs / f"ringfold-{job}.log"

    def __post_init__(self) -> None:
        texts = [("--queue", self.queue), ("--account", self.account), ("--logs", str(self.logs))]
        texts += [("--interface", self.interface), ("Python's path", sys.executable)]
        for what, text in [*texts, *(("--directive", line) for line in self.directive or ())]:
            # dask-jobqueue drops OAR's marker from wherever it stands in a directive.
            if found := re.search(r"[\x00-\x1f\x7f]|#OAR ", text or ""):
                raise UsageError(f"{what} holds {found[0]!r}, which a job script cannot carry")
        if self.walltime is not None and not re.fullmatch(r"(\d+-)?\d+(:\d+){0,2}", self.walltime):
            raise UsageError(f"--walltime is {self.walltime!r}, but must be like 02:30:00")
        if self.memory is not None and not re.fullmatch(r"\d+[KMGT]", self.memory):
            raise UsageError(f"--memory is {self.memory!r}, but must be like 500M or 16G")
        if self.system == "slurm":
            if "\\" in str(self.logs):
                raise UsageError("--logs holds a backslash, which SLURM drops from a file's name")
            if self.gpus and not self.cores:
                raise UsageError("--gpus needs --cores: they read the frames for the GPU")
        elif self.memory:
            raise UsageError("OAR has no standard way to ask for --memory; use --directive")
        elif self.gpus and self.cores:
            raise UsageError("OAR gives a GPU its own cores, so --cores does not go with --gpus")


def _for_sbatch(text: str | None) -> str | None:
    """sbatch expands nothing, and takes a backslash as an escape even between quotes."""
    return text and '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'


def _slurm_job(options: BatchOptions, avoided_hosts: Collection[str], **shared: Any) -> Any:
    log = _for_sbatch(f"{str(options.logs).replace('%', '%%')}/ringfold-%j.log")
    own = [f"--output={log}"]
    if options.gpus:
        own.append(f"--gres=gpu:{options.gpus}")
    if not options.cores:
        own.append("--exclusive")
    given = shared.pop("job_extra_directives")
    # Of two lists of excluded nodes, sbatch would keep only one.
    if avoided_hosts and not any(re.search(r"(^|\s)(-x|--exclude)", line) for line in given):
        own.append(f"--exclude={_for_sbatch(','.join(sorted(avoided_hosts)))}")
    skipped = [] if options.cores else ["#SBATCH --cpus-per-task="]
    if options.cores and not options.memory:
        skipped.append("#SBATCH --mem=")
    return SLURMJob(
        queue=_for_sbatch(options.queue),
        account=_for_sbatch(options.account),
        job_cpu=options.cores,
        job_mem=options.memory or "0",
        job_extra_directives=[*own, *given],
        job_directives_skip=[*skipped, *(options.configured("job-directives-skip") or ())],
        **shared,
    )


def _oar_job(options: BatchOptions, **shared: Any) -> Any:
    resources = "/nodes=1"
    if options.gpus or options.cores:
        resources += f"/gpu={options.gpus}" if options.gpus else f"/core={options.cores}"
    # The shell opens the log, because only its rules for quoting are certain.
    log = f'exec >>{shlex.quote(str(options.logs))}/"ringfold-$OAR_JOB_ID.log" 2>&1'
    shared["job_script_prologue"].insert(0, log)
    shared["job_extra_directives"][:0] = ["-O /dev/null", "-E /dev/null"]
    return OARJob(
        queue=options.queue and shlex.quote(options.queue),
        project=options.account and shlex.quote(options.account),
        resource_spec=resources,
        memory_per_core_property_name="not_applicable",
        **shared,
    )


def make_job(
    options: BatchOptions, scheduler: str, name: str, keys: Path, avoided_hosts: Collection[str]
) -> Any:
    shared = {
        "scheduler": shlex.quote(scheduler),
        "name": name,
        "job_name": "ringfold",
        "walltime": options.walltime,
        # dask-jobqueue insists on these three, which the worker does not use.
        "cores": 1,
        "processes": 1,
        "memory": "1GiB",
        "python": f"exec {shlex.quote(sys.executable)} -P",
        "worker_command": "ringfold.cluster._worker",
        "worker_extra_args": ["--keys", shlex.quote(str(keys))],
        "interface": options.interface and shlex.quote(options.interface),
        "death_timeout": _CONNECTING_SECONDS,
        "job_extra_directives": [
            *(options.configured("job-extra-directives") or ()),
            *(options.directive or ()),
        ],
        "job_script_prologue": [
            *(options.configured("job-script-prologue") or ()),
            *(options.prologue or ()),
        ],
    }
    with dask.config.set({f"jobqueue.{options.system}.log-directory": None}):
        if options.system == "slurm":
            return _slurm_job(options, avoided_hosts, **shared)
        return _oar_job(options, **shared)


def sample_script(options: BatchOptions) -> str:
    job = make_job(options, "tls://HOST:PORT", "ringfold-1", options.logs / ".keys-RANDOM", ())
    return str(job.job_script())
