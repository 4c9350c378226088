"""Workers that are jobs of SLURM or OAR."""

import asyncio
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from ringfold._errors import Error
from ringfold.cluster._fleet import Fleet, KeptFleet, last_line_of
from ringfold.cluster._janitor import Janitor
from ringfold.cluster._job_script import BatchOptions, make_job
from ringfold.cluster._scheduler import address_of, own_scheduler

# These commands submit, list and cancel jobs.
_COMMANDS = {"slurm": ("sbatch", "squeue", "scancel"), "oar": ("oarsub", "oarstat", "oardel")}
_QUERY_SECONDS = 30
# A batch system's controller serves everyone, so it is asked less and less often.
_FIRST_INTERVAL_SECONDS = 1.0
_LONGEST_INTERVAL_SECONDS = 30.0


def _list_live_jobs(system: str, jobs: Collection[str]) -> dict[str, str] | None:
    """Returns the state of each queued or running job, or None if the system is silent."""
    if system == "slurm":
        command = ["squeue", "--noheader", "--all", f"--user={os.getuid()}", "--format=%i: %T (%r)"]
    else:
        command = ["oarstat", "-s", *(word for job in jobs for word in ("-j", job))]
    # These would hide jobs.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("SQUEUE_")}
    try:
        listing = subprocess.run(
            command,
            capture_output=True,
            text=True,
            errors="replace",
            env=environment,
            timeout=_QUERY_SECONDS,
            check=True,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return None
    states = re.findall(r"^(\d+): (.*?)(?: \(None\))?$", listing, re.M)
    return {job: state for job, state in states if state not in ("Terminated", "Error")}


class _Jobs:
    is_local = False

    def __init__(self, options: BatchOptions, scheduler: str, keys: Path, janitor: Janitor) -> None:
        self._options = options
        self._scheduler = scheduler
        self._keys = keys
        self._janitor = janitor
        self._jobs: dict[str, Any] = {}
        self._states: dict[str, str] = {}
        self._asked_at = time.monotonic()
        self._interval_seconds = _FIRST_INTERVAL_SECONDS

    def start(self, name: str, avoided_hosts: Collection[str]) -> None:
        job = make_job(self._options, self._scheduler, name, self._keys, avoided_hosts)
        try:
            asyncio.run(job.start())
        except (OSError, RuntimeError, ValueError) as error:
            # dask-jobqueue puts the command before its output.
            output = str(error).partition("\nstdout:\n")[2].replace("\nstderr:\n", " ")
            cause = " ".join((output or str(error)).split())
            raise Error(f"{job.submit_command} refused a worker's job: {cause}") from None
        self._janitor.watch(job.job_id)
        self._jobs[name] = job
        self._interval_seconds = _FIRST_INTERVAL_SECONDS

    def stop(self, name: str) -> None:
        job = self._jobs.pop(name)
        asyncio.run(job.close())
        self._janitor.forget(job.job_id)

    def describe(self, name: str) -> str:
        job = self._jobs[name].job_id
        return f"job {job} is {self._states[job]}" if job in self._states else f"job {job}"

    def find_ended(self, names: Collection[str]) -> list[str]:
        if not names or time.monotonic() - self._asked_at < self._interval_seconds:
            return []
        jobs = {name: self._jobs[name].job_id for name in names}
        states = _list_live_jobs(self._options.system, jobs.values())
        self._asked_at = time.monotonic()
        self._interval_seconds = min(1.5 * self._interval_seconds, _LONGEST_INTERVAL_SECONDS)
        if states is None:
            return []
        self._states = states
        return [name for name, job in jobs.items() if job not in states]

    def explain_end(self, name: str) -> str:
        log = self._options.log_of(self._jobs[name].job_id)
        line = last_line_of(log)
        return f"; {log} ends with: {line}" if line else f"; {log} is empty or absent"


@contextmanager
def batch_fleet(options: BatchOptions, workers: int) -> Iterator[Fleet]:
    commands = _COMMANDS[options.system]
    for command in commands:
        if not shutil.which(command):
            raise Error(f"--scheduler {options.system} needs {command}, which is not in PATH")
    interface = options.interface or options.configured("interface")
    host = address_of(interface) if interface else None
    options.logs.mkdir(parents=True, exist_ok=True)
    keys = Path(tempfile.mkdtemp(prefix=".keys-", dir=options.logs))
    with closing(Janitor(keys, commands[-1])) as janitor, own_scheduler(host, keys) as client:
        jobs = _Jobs(options, client.scheduler.address, keys, janitor)
        yield KeptFleet(client, jobs, workers)
