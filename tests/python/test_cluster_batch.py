"""`ringfold cluster` on a real SLURM, and the scripts for it and for OAR."""

import json
import re
import signal
import socket
import ssl
import subprocess
import sys
from pathlib import Path

import pytest
from cluster_runs import LOOPBACK, LongJob, cluster, finish, started
from experiment import assert_like_single_jobs, assert_same_result, wait_until, write_experiment
from harness import counts
from private_slurm import private_slurm
from ringfold.cluster._command import main

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("slurm")]

AWKWARD = """it's a "$HOME" `id` $(touch x) 100%j #1; ü"""
SLURM = ["--scheduler", "slurm", "--interface", "lo", "--cores", 1]


@pytest.fixture(scope="module")
def shared_slurm():
    with private_slurm() as slurm:
        yield slurm


@pytest.fixture
def slurm(shared_slurm):
    """Every test must leave its queue empty."""
    yield shared_slurm
    try:
        wait_until(lambda: not shared_slurm.jobs())
    finally:
        shared_slurm.cancel_all()


def greet_without_key(port):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    connection = socket.create_connection((LOOPBACK, port))
    with context.wrap_socket(connection, suppress_ragged_eofs=False) as secured:
        secured.recv(1)


def test_a_folder_under_awkward_names(job, slurm):
    raw, out, logs = (job.folder / AWKWARD / name for name in ("raw", "processed", "logs"))
    scans = write_experiment(raw)
    flags = ["--workers", 2, "--logs", logs, "--walltime", "0:20:00", "--memory", "1G"]
    flags += ["--queue", "main", "--directive=--comment=mine"]
    flags += ["--prologue", 'echo "said $SLURM_JOB_NAME"']
    message = cluster(job, raw, "-o", out, *SLURM, *flags, **slurm.variables)
    assert re.search(r"72 frames of 5 scans .* (1 x .* 1 thread|2 x .* 2 threads),", message)
    assert_like_single_jobs(job, out, scans)
    assert all(re.fullmatch(r"ringfold-\d+\.log", path.name) for path in logs.iterdir())
    assert any("said ringfold" in path.read_text() for path in logs.iterdir())
    assert not (job.folder / "x").exists()


def test_jobs_cancelled_while_queued_and_while_running_are_replaced(job, slurm):
    # It must outlast scancel's way through two daemons.
    long = LongJob(job, frames=1200)
    arguments = [*long.arguments, *SLURM, "--workers", 1, "--directive=--hold"]
    with started(job, *arguments, **slurm.variables) as process:

        def next_job(earlier):
            return wait_until(lambda: set(slurm.jobs("PENDING")) - {earlier}, process).pop()

        queued = next_job(None)
        slurm.run("scancel", queued)
        running = next_job(queued)
        slurm.run("scontrol", "release", running)
        wait_until(lambda: list(job.folder.glob("shared.h5.partial*")), process)
        slurm.run("scancel", running)
        slurm.run("scontrol", "release", next_job(running))
        message = finish(process)
    assert re.search(rf"job {queued} .*ended before its worker joined", message)
    assert f"the worker on node, job {running} was lost" in message
    long.assert_like_one_process()


def test_a_killed_client_leaves_no_job_and_no_key(job, slurm):
    long, logs = LongJob(job), job.folder / "ringfold-logs"
    # The node has room for two of the three.
    arguments = [*long.arguments, *SLURM[:-1], 2, "--workers", 3]
    with started(job, *arguments, **slurm.variables) as process:
        wait_until(long.finished_parts, process)
        (keys,) = logs.glob(".keys-*")
        assert [path.stat().st_mode & 0o077 for path in (keys, *keys.iterdir())] == [0, 0, 0]
        script = slurm.run("scontrol", "write", "batch_script", slurm.jobs("PENDING")[0], "-")
        assert "PRIVATE" not in script
        with pytest.raises((ssl.SSLError, ConnectionError)):
            greet_without_key(int(re.search(rf"tls://{LOOPBACK}:(\d+)", script)[1]))
        process.kill()
        finish(process, -signal.SIGKILL)
    wait_until(lambda: not slurm.jobs() and not keys.exists())
    message = cluster(job, *long.arguments, *SLURM, "--workers", 1, "--resume", **slurm.variables)
    assert int(re.search(r"^(\d+) frames? in", message, re.M)[1]) < 400
    long.assert_like_one_process()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--queue", "absent"], "sbatch refused a worker's job: .*invalid partition"),
        (
            ["--queue", "closed", "--worker-timeout", 3],
            r"no worker came within 3 s; job \d+",
        ),
        (
            ["--device", "cuda:99"],
            r"no worker is left; the worker on node, job \d+ is retired: --device cuda.*; sbatch",
        ),
        (
            ["--prologue", "echo no such module; exit 1"],
            r"no worker is left; job \d+ .*joined; \S+log ends with: no such module",
        ),
    ],
)
def test_a_job_that_gets_no_worker_says_why(job, slurm, flags, cause):
    scan = job.stack(counts(3))
    message = cluster(job, scan, *SLURM, "--workers", 1, *flags, code=1, **slurm.variables)
    assert re.search(f"^ringfold: {cause}", message, re.M), message
    assert not list(job.folder.glob("ringfold-logs/.keys-*"))


def script_of(capsys, *words):
    assert main([*map(str, words), "--print-script"]) == 0
    return capsys.readouterr().out


def test_the_headers_ask_for_what_was_given(capsys):
    def header(*words):
        return re.findall(r"^#(?:SBATCH|OAR) (.*)", script_of(capsys, *words), re.M)

    whole_node = header("--scheduler", "slurm")
    assert {"--exclusive", "--mem=0"} <= set(whole_node)
    assert not any("cpus" in line for line in whole_node)
    gpu = header("--scheduler", "slurm", "--gpus", 1, "--cores", 12, "--account", "ma 12")
    assert {"--gres=gpu:1", "--cpus-per-task=12", '-A "ma 12"'} <= set(gpu)
    assert not any("--mem" in line or "--exclusive" in line for line in gpu)
    oar = header("--scheduler", "oar", "--gpus", 2, "--walltime", "2:00:00", "--queue", "it's")
    assert {"-l /nodes=1/gpu=2,walltime=2:00:00", "-q 'it'\"'\"'s'"} <= set(oar)
    assert "-t besteffort" in header("--scheduler", "oar", "--directive=-t besteffort")


@pytest.mark.parametrize("system", ["slurm", "oar"])
def test_names_stay_text_when_a_shell_runs_the_script(tmp_path, capsys, monkeypatch, system):
    folder = tmp_path / AWKWARD
    folder.mkdir()
    python = folder / "python"
    python.write_text('#!/bin/sh\nprintf "%s\\n" "$0" "$@" >words\n')
    python.chmod(0o700)
    monkeypatch.setattr(sys, "executable", str(python))
    script = script_of(capsys, "--scheduler", system, "--logs", folder, "--interface", AWKWARD)
    subprocess.run(["bash", "-c", script], cwd=tmp_path, check=True)
    words = (tmp_path / "words").read_text().splitlines()
    assert words[0] == str(python)
    assert Path(words[words.index("--keys") + 1]).parent == folder
    assert words[words.index("--interface") + 1] == AWKWARD
    assert {path.name for path in tmp_path.iterdir()} == {AWKWARD, "words"}


@pytest.mark.parametrize("system", ["slurm", "oar"])
@pytest.mark.parametrize("flag", ["--queue", "--account", "--logs", "--directive", "--walltime"])
def test_a_newline_is_refused(capsys, system, flag):
    assert main(["--scheduler", system, flag, "1\ntouch x", "--print-script"]) == 2
    assert flag in capsys.readouterr().err


def test_what_oarsub_is_given_runs_a_worker(job):
    """These three stand in for OAR's commands, and run the job as a process of this machine."""
    programs = job.folder / "bin"
    programs.mkdir()
    for name, code in {
        "oarsub": "json.dump(sys.argv[1:], open('submitted', 'w'))\n"
        "quiet = {'stdout': subprocess.DEVNULL, 'stderr': subprocess.DEVNULL}\n"
        "subprocess.Popen(['bash', '-c', 'export OAR_JOB_ID=7\\n' + sys.argv[-1]], **quiet)\n"
        "print('[ADMISSION RULE] Set default walltime to 3600.\\nOAR_JOB_ID=7')",
        "oarstat": "print('7: Running')",
        "oardel": "json.dump(sys.argv[1:], open('deleted', 'w'))",
    }.items():
        (programs / name).write_text(f"#!{sys.executable}\nimport json, subprocess, sys\n{code}")
        (programs / name).chmod(0o700)
    scan = job.stack(counts(3))
    flags = ["--scheduler", "oar", "--workers", 1, "--interface", "lo", "--cores", 1]
    flags += ["--logs", AWKWARD, "--account", AWKWARD]
    cluster(job, scan, "-o", "shared.h5", *flags, PATH=f"{programs}:/usr/bin:/bin")
    submitted = json.loads((job.folder / "submitted").read_text())
    assert submitted[submitted.index("--project") + 1] == AWKWARD
    assert submitted[submitted.index("-l") + 1].startswith("/nodes=1/core=1,walltime=")
    assert json.loads((job.folder / "deleted").read_text()) == ["7"]
    assert (job.folder / AWKWARD / "ringfold-7.log").exists()
    job.run(scan)
    assert_same_result(job.folder / "shared.h5", job.output)
