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
from ringfold._progress import LINE_INTERVAL_SECONDS, Progress
from ringfold.cluster._arguments import BATCH_OPTIONS, BATCH_SYSTEMS, read_arguments
from ringfold.cluster._extra import require
from ringfold.cluster._fleet import Fleet
from ringfold.cluster._job import Outcome, SharedJob
from ringfold.cluster._observer import Observer
from ringfold.cluster._order import Facts, make_order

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
    kind, named_gpus = _core.parse_device(job["device"], job["simd"])
    if kind == "cpu":
        raise UsageError("--gpus does not go with --device cpu or --simd")
    if kind == "opencl":
        if batch.gpus > 1:
            raise UsageError("--device opencl uses one GPU a worker, so --gpus must be 1")
    elif not named_gpus:
        job["device"] = "cuda:" + ",".join(map(str, range(batch.gpus)))


def _count_local_workers(job: Facts) -> int:
    kind, named_gpus = _core.parse_device(job["device"], job["simd"])
    return len(named_gpus) or (max(_core.count_gpus(), 1) if kind in ("auto", "cuda") else 1)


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


def _observer(progress: Progress, quiet: bool) -> Observer:
    def tell(text: str) -> None:
        progress.clear()
        say(text)

    def warn(text: str) -> None:
        tell(f"warning: {text}")

    return Observer(warn, (lambda _: None) if quiet else tell, progress.update)


def _print_outcome(outcome: Outcome, dry_run: bool, quiet: bool) -> int:
    listing, messages, exit_code = outcome.report.outcome(dry_run, quiet)
    print(listing, end="")
    for message in messages:
        print(message, file=sys.stderr)
    return exit_code_of(outcome.interruption) if outcome.interruption else exit_code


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
    # A log would otherwise get ten bars a second.
    with Progress(given.quiet, 0.2 if sys.stderr.isatty() else LINE_INTERVAL_SECONDS) as progress:
        job = SharedJob(order, _observer(progress, given.quiet))
        if batch:
            _use_allocation(job.facts, batch)
        outcome = job.run(lambda: _open_fleet(given, job.facts, batch), given.worker_timeout)
        if outcome.interruption or outcome.report.problems:
            progress.leave_unfinished()
    return _print_outcome(outcome, job.facts["dry_run"], given.quiet)


def main(words: Sequence[str] | None = None) -> int:
    """Returns the exit code."""
    return run_program(
        lambda: _run(sys.argv[1:] if words is None else words),
        failure="the cluster failed",
        interruption="interrupted; --resume goes on from there",
    )
