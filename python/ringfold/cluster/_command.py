"""`ringfold cluster`."""

import argparse
import shlex
import signal
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from ringfold import _core
from ringfold._arguments import NATIVE_OPTIONS
from ringfold._errors import UsageError
from ringfold._keywords import read_keywords
from ringfold._program import exit_code_of, run_program, say
from ringfold._progress import ProgressDisplay
from ringfold.cluster._arguments import BATCH_OPTIONS, BATCH_SYSTEMS, read_arguments
from ringfold.cluster._extra import require
from ringfold.cluster._fleet import Fleet
from ringfold.cluster._job import Outcome, SharedJob
from ringfold.cluster._observer import Observer
from ringfold.cluster._order import Facts, make_order
from ringfold.cluster._share import may_use_cuda

if TYPE_CHECKING:
    from ringfold.cluster._job_script import BatchOptions


def _batch_options(given: argparse.Namespace) -> "BatchOptions":
    # Importing it makes Ctrl-C exit with 0, which would pass for a finished job.
    on_ctrl_c = signal.getsignal(signal.SIGINT)
    require("dask_jobqueue")
    signal.signal(signal.SIGINT, on_ctrl_c)
    from ringfold.cluster._job_script import BatchOptions

    values = {name: getattr(given, name) for name in BATCH_OPTIONS}
    values["logs"] = Path(given.logs or "ringfold-logs").absolute()
    return BatchOptions(system=given.scheduler, **values)


def _use_allocation(job: Facts, batch: "BatchOptions") -> None:
    """Not every site confines a job to the cores that it asked for."""
    job["threads"] = job["threads"] or batch.cores
    if not batch.gpus:
        return
    if job["device"].startswith("opencl"):
        if batch.gpus > 1:
            raise UsageError("--device opencl uses one GPU a worker, so --gpus must be 1")
        return
    if not may_use_cuda(job["device"], job["simd"]):
        raise UsageError("--gpus does not go with --device cpu or --simd")
    if not job["device"].startswith("cuda:"):
        job["device"] = "cuda:" + ",".join(map(str, range(batch.gpus)))


def _count_local_workers(job: Facts) -> int:
    if job["device"].startswith("cuda:"):
        return len(job["device"].split(","))
    return max(_core.count_gpus(), 1) if may_use_cuda(job["device"], job["simd"]) else 1


def _open_fleet(
    given: argparse.Namespace, job: Facts, batch: "BatchOptions | None"
) -> AbstractContextManager[Fleet]:
    from ringfold.cluster._scheduler import fleet_at

    if batch is None and given.scheduler != "local":
        return fleet_at(given.scheduler, given.workers)
    require("cryptography")
    if batch is None:
        from ringfold.cluster._local import local_fleet

        return local_fleet(given.workers or _count_local_workers(job))
    from ringfold.cluster._batch import batch_fleet

    return batch_fleet(batch, given.workers)


def _observer(display: ProgressDisplay, quiet: bool) -> Observer:
    def tell(text: str) -> None:
        display.clear()
        say(text)

    def warn(text: str) -> None:
        tell(f"warning: {text}")

    if quiet:
        return Observer(warn, lambda _: None, lambda *_: None)
    return Observer(warn, tell, display.update)


def _print_outcome(outcome: Outcome, dry_run: bool, quiet: bool) -> int:
    report = outcome.report
    if dry_run:
        print(report["work"])
    # A resume tries lost frames again, but a failed scan needs the user.
    if report["problems"] and (not outcome.interruption or report["scans"]):
        say(report["problems"])
    if outcome.interruption:
        say(report["interruption"])
        return exit_code_of(outcome.interruption)
    if report["failed"]:
        return 1
    if not quiet and not dry_run:
        print(report["closing_line"], file=sys.stderr)
    return 3 if report["problems"] else 0


def _run(words: Sequence[str]) -> int:
    given = read_arguments(words)
    if not given.dry_run:
        require("distributed")
    batch = _batch_options(given) if given.scheduler in BATCH_SYSTEMS else None
    if batch and given.print_script:
        from ringfold.cluster._job_script import sample_script

        print(sample_script(batch), end="")
        return 0
    values = {name: getattr(given, name) for name in NATIVE_OPTIONS}
    options = read_keywords(values, NATIVE_OPTIONS, "cluster")
    command = shlex.join(["ringfold", "cluster", *words])
    order = make_order(given.inputs, options, command, given.file_timeout)
    display = ProgressDisplay()
    job = SharedJob(order, _observer(display, given.quiet))
    if batch:
        _use_allocation(job.facts, batch)
    try:
        outcome = job.run(lambda: _open_fleet(given, job.facts, batch), given.worker_timeout)
    finally:
        display.clear()
    return _print_outcome(outcome, job.facts["dry_run"], given.quiet)


def main(words: Sequence[str] | None = None) -> int:
    """Returns the exit code."""
    return run_program(
        lambda: _run(sys.argv[1:] if words is None else words),
        failure="the cluster failed",
        interruption="interrupted; --resume goes on from there",
    )
