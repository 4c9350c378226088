"""`ringfold cluster` with workers on this machine."""

import json
import re
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
from cluster_runs import LOOPBACK, LongJob, cluster, finish, has_ended, started, workers_of
from experiment import (
    assert_like_single_jobs,
    assert_same_result,
    flags_of,
    wait_until,
    write_bliss_scan,
    write_corrected_job,
    write_experiment,
)
from harness import counts, ringfold, write_stack
from ringfold.cluster._command import main

pytestmark = pytest.mark.slow


def test_a_folder_with_a_bad_scan(job, device):
    raw, out, report = job.folder / "raw", job.folder / "processed", job.folder / "report.json"
    scans = write_experiment(raw)
    (raw / "broken.h5").write_text("no")
    flags = ["--device", device, "--error-model", "poisson", "--radial-range", "1e0", 12]
    arguments = ["raw", "-o", "processed", "--workers", 2, *flags]
    listing = cluster(job, *arguments, "--dry-run", code=3)
    assert job.run(raw, "-o", out, *flags, "--dry-run", code=3).stdout in listing
    assert not out.exists()

    message = cluster(job, *arguments, "--report", report, code=3)
    assert "broken.h5: is not an HDF5 file" in message
    assert re.search(rf"^72 frames of 5 scans in .* on [12] x {device}.*limited by", message, re.M)
    assert_like_single_jobs(job, out, scans, *flags)
    states = [scan["state"] for scan in json.loads(report.read_text())["scans"]]
    assert sorted(states) == ["done"] * 5 + ["failed"]

    assert "exists already" in cluster(job, *arguments, code=1)
    (raw / "broken.h5").unlink()
    assert "is already complete" in cluster(job, *arguments, "--resume")


def test_a_killed_worker_is_replaced_and_all_listen_on_loopback_alone(job):
    long = LongJob(job)
    with started(job, *long.arguments, "--workers", 2) as process:
        wait_until(long.finished_parts, process)
        workers = workers_of(process)
        for worker in workers:
            worker.suspend()
        listening = {
            connection.laddr.ip
            for own in (psutil.Process(process.pid), *workers)
            for connection in own.net_connections()
            if connection.status == psutil.CONN_LISTEN
        }
        for worker in workers:
            worker.kill()
        message = finish(process)
    assert listening == {LOOPBACK}
    assert re.search(r"warning: the worker on \S+, process \d+ was lost: it got signal 9", message)
    long.assert_like_one_process()


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_stopped_client_leaves_nothing_running_and_resumes(job, stop):
    long = LongJob(job)
    temporary = job.folder / "temporary"
    temporary.mkdir()
    with started(job, *long.arguments, "--workers", 2, TMPDIR=str(temporary)) as process:
        wait_until(long.finished_parts, process)
        children = psutil.Process(process.pid).children()
        process.send_signal(stop)
        message = finish(process, -stop if stop == signal.SIGKILL else 128 + stop)
    if stop != signal.SIGKILL:
        assert re.search(r"interrupted with \d+ of 400 frames in \S+parts; --resume", message)
    wait_until(lambda: all(map(has_ended, children)))
    assert not list(temporary.rglob("*.pem"))
    assert not long.output.exists()

    assert "holds unfinished work" in cluster(job, *long.arguments, code=1)
    message = cluster(job, *long.arguments, "--resume")
    assert 0 < int(re.search(r"^(\d+) frames? in", message, re.M)[1]) < 400
    long.assert_like_one_process()


def test_a_scan_that_kills_every_worker_does_not_stop_the_others(job):
    raw, out = job.folder / "raw", job.folder / "processed"
    scans = {name: write_stack(raw / name, counts(5)) for name in ("a.h5", "c.h5")}
    write_stack(raw / "b.h5", counts(3000))
    # Its result is too large for the limit, and Python is what ignores that signal.
    (job.folder / "sitecustomize.py").write_text(
        "import resource, signal, sys\n"
        "if 'ringfold.cluster._worker' in sys.orig_argv:\n"
        "    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)\n"
        "    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        "    resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))\n"
    )
    message = cluster(job, raw, "-o", out, code=3, PYTHONPATH=str(job.folder))
    assert re.search(r"b.h5\S+ given up after 4 attempts; .* process \d+ .*File size", message), (
        message
    )
    assert "on 1 x cpu" in message
    for left in out.glob("b.h5.partial*"):
        left.unlink()
    assert_like_single_jobs(job, out, scans)


def test_workers_without_their_gpu_end_the_job_with_the_reason(job):
    message = cluster(job, job.stack(counts(3)), "--device", "cuda:99", code=1)
    assert re.search(r"ringfold: no worker is left; .* is retired: --device cuda.* cannot", message)
    assert not job.output.exists()


def test_late_source_files_are_waited_for(job):
    frames, master = counts(7), job.folder / "raw/set.h5"
    scan = write_bliss_scan(master, 1, frames)
    (job.folder / "raw/scan0001").rename(job.folder / "hidden")
    with started(job, scan, "-o", "shared.h5") as process:
        assert "waiting up to 120 s for late files" in process.stderr.readline()
        (job.folder / "hidden").rename(job.folder / "raw/scan0001")
        finish(process)
    job.run(scan)
    assert_same_result(job.folder / "shared.h5", job.output)


def test_files_that_never_come_are_lost_frames(job):
    scan = write_bliss_scan(job.folder / "raw/set.h5", 1, counts(40))
    (job.folder / "raw/scan0001/eiger_0001.h5").unlink()
    message = cluster(job, scan, "-o", "shared.h5", "--workers", 2, "--file-timeout", 0, code=3)
    assert "3 of 40 frames could not be read (3 missing, 0 damaged)" in message
    job.run(scan, code=3)
    assert_same_result(job.folder / "shared.h5", job.output)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--npt 0", "--npt is 0"),
        ("--follow", "--follow needs a single process"),
        ("--shard 0/2", "--shard is for job arrays"),
        ("--device tpu", "--device 'tpu' is not supported"),
        ("--percentile 10 20 30", "--percentile"),
        ("--workers 0", "--workers is 0"),
        ("--workers 1 --workers 2", "--workers is given twice"),
        ("--worker-timeout -1", "must be 0 or more seconds"),
        ("--scheduler pbs", "must be local, slurm, oar, or an address"),
        ("--queue short", "--queue needs --scheduler slurm or oar"),
        ("--scheduler slurm", "needs --workers"),
        ("--scheduler slurm --workers 1 --gpus 1", "--gpus needs --cores"),
        ("--scheduler slurm --workers 1 --gpus 1 --cores 4", "does not go with --device cpu"),
        ("--scheduler slurm --workers 1 --memory 16", "must be like 500M or 16G"),
        ("--scheduler oar --workers 1 --memory 16G", "use --directive"),
    ],
)
def test_wrong_usage(job, capsys, flags, cause):
    assert main(job.arguments(job.stack(counts(3)), *flags.split())[1:]) == 2
    assert cause in capsys.readouterr().err


def test_the_help_has_every_option_that_integrate_can_share(capsys):
    with suppress(SystemExit):
        main(["--help"])
    flags = re.compile(r"--[a-z-]+")
    due = set(flags.findall(ringfold("integrate", "--help").stdout))
    absent = due - set(flags.findall(capsys.readouterr().out))
    assert absent == {"--shard", "--follow", "--idle-timeout"}


def test_dask_is_needed_only_to_run_a_job(job):
    script = (
        "import sys, ringfold\n"
        "assert ringfold.cluster.integrate_scans and 'dask' not in sys.modules\n"
        "sys.modules['distributed'] = None\n"
        "from ringfold.cluster._command import main\n"
        "assert main([*sys.argv[1:], '--dry-run']) == 0\n"
        "sys.exit(main())"
    )
    words = job.arguments(job.stack(counts(3)))[1:]
    run = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, text=True)
    assert run.returncode == 1
    assert "1 scan to do" in run.stdout
    assert "pip install 'ringfold[cluster]'" in run.stderr


def test_the_sample_is_corrected_and_its_map_found_as_in_one_process(job):
    stack, options = write_corrected_job(job)
    job.run(stack, *flags_of(options))
    cluster(job, *flags_of(options), stack, "--workers", 2, "-o", job.folder / "shared.h5")
    assert_same_result(job.folder / "shared.h5", job.output)
