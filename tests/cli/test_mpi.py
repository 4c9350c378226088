"""ringfold-mpi under Open MPI, on this machine's loopback interface."""

import json
import os
import shlex
import shutil
import signal
import subprocess

import psutil
import pytest
from experiment import (
    assert_like_single_jobs,
    assert_same_result,
    flags_of,
    wait_until,
    write_bliss_scan,
    write_corrected_job,
    write_experiment,
)
from harness import PROGRAM, SLOW_FLAGS, SLOW_OPTIONS, counts, write_stack
from mock_gpus import large_stack

MPI_PROGRAM = PROGRAM.with_name("ringfold-mpi")
MPIRUN = ["mpirun", "--oversubscribe", "--host", "localhost:8"]
ENVIRONMENT = {
    **os.environ,
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,tcp",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_plm": "isolated",
    "NCCL_SOCKET_IFNAME": "lo",
    "NCCL_IB_DISABLE": "1",
}

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (shutil.which("mpirun") and MPI_PROGRAM.exists()), reason="there is no MPI"
    ),
]


def command(job, *arguments, ranks=3, each=""):
    """`each` is shell code that runs before the program, with its rank in $RANK."""
    script = f'RANK=$OMPI_COMM_WORLD_RANK; {each}\nexec "$@"'
    own = job.arguments(*arguments)[1:]
    return [*MPIRUN, "-n", str(ranks), "sh", "-c", script, "sh", MPI_PROGRAM, *own]


def mpirun(job, *arguments, code=0, **options):
    run = subprocess.run(
        command(job, *arguments, **options),
        capture_output=True,
        text=True,
        env=ENVIRONMENT,
        timeout=200,
    )
    assert run.returncode == code, run.stderr
    return run


@pytest.mark.parametrize(
    ("frames", "flags"),
    [
        (40, "--map 5 8 --zigzag --monitor i0 --error-model poisson"),
        (40, "--stack-stats"),
        (2, "--stack-stats"),
    ],
)
def test_three_ranks_give_the_bits_of_one_process(job, device, frames, flags):
    scan = write_bliss_scan(job.folder / "raw/set.h5", 1, counts(frames))
    flags = [scan, "--device", device, *flags.split()]
    message = mpirun(job, *flags, "-o", job.folder / "mpi.h5").stderr
    assert f"3 x {device}" in message or frames < 3
    assert ("reduced by MPI" in message) == ("--stack-stats" in flags)
    job.run(*flags)
    assert_same_result(job.folder / "mpi.h5", job.output)
    assert [path.name for path in job.folder.glob("mpi.h5*")] == ["mpi.h5"]
    assert "already complete" in mpirun(job, *flags, "-o", job.folder / "mpi.h5", "--resume").stderr
    assert (
        f"{frames} frames in"
        in mpirun(job, *flags, "-o", job.folder / "mpi.h5", "--overwrite").stderr
    )
    assert_same_result(job.folder / "mpi.h5", job.output)


@pytest.mark.parametrize("ranks", [2, 3])
def test_cuda_ranks_reduce_by_nccl(job, devices, ranks):
    if not devices["cuda"]["devices"]:
        pytest.skip(devices["cuda"]["unavailable"])
    raw, out = job.folder / "raw", job.folder / "processed"
    scans, flags = write_experiment(raw), ["--device", "cuda", "--stack-stats"]
    # NCCL then takes the ranks for different hosts, and lets them share a GPU.
    run = mpirun(job, raw, "-o", out, *flags, ranks=ranks, each="export NCCL_HOSTID=rank$RANK")
    if "was not found" in run.stderr:
        pytest.skip("there is no NCCL")
    assert "reduced by NCCL" in run.stderr
    assert_like_single_jobs(job, out, scans, *flags)


@pytest.mark.parametrize("flags", [[], ["--stack-stats"]])
def test_a_folder_with_a_bad_scan(job, flags):
    raw, out = job.folder / "raw", job.folder / "processed"
    scans = write_experiment(raw)
    (raw / "broken.h5").write_text("no")
    assert "5 scans to do" in mpirun(job, raw, "-o", out, "--dry-run", code=3).stdout
    assert not out.exists()
    message = mpirun(job, raw, "-o", out, *flags, code=3).stderr
    assert "broken.h5: is not an HDF5 file" in message
    assert_like_single_jobs(job, out, scans, *flags)


def test_a_lone_rank_gets_the_cores_that_one_process_would(job):
    scan, path = job.stack(counts(40)), job.folder / "report.json"
    job.run(scan, "--report", path)
    due = json.loads(path.read_text())["threads"]
    mpirun(job, scan, "--report", path, "--overwrite", ranks=1)
    assert json.loads(path.read_text())["threads"] == due


def test_auto_does_not_mix_the_devices_of_unlike_ranks(job, small_gpu):
    flags = [large_stack(job, counts(4, (300, 400)), 2**24), "--percentile", 50]
    disguise = " ".join(f"{name}={shlex.quote(str(value))}" for name, value in small_gpu.items())
    each = f"export CUDA_VISIBLE_DEVICES=; [ $RANK = 1 ] && export {disguise}"
    output = job.folder / "mpi.h5"
    run = mpirun(job, *flags, "--device", "auto", "-o", output, ranks=2, each=each, code=3)
    assert "which round differently, so all run on cpu" in run.stderr
    job.run(*flags, code=3)
    assert_same_result(output, job.output)


def test_a_mistake_in_the_command_is_told_once(job):
    scan = job.stack(counts(3))
    assert mpirun(job, scan, "--npt", 0, code=2).stderr.count("--npt is 0") == 1
    assert (
        mpirun(job, scan, "--follow", code=2).stderr.count("--follow needs a single process") == 1
    )
    assert mpirun(job, "--help").stdout.count("--error-model") == 1


def test_a_failing_rank_ends_the_job_with_its_message(job):
    scan = job.stack(counts(9))
    each = '[ $RANK = 2 ] && set -- "$@" --mask absent.npy'
    message = mpirun(job, scan, "--stack-stats", each=each, code=1).stderr
    assert "ringfold: rank 2 on " in message
    assert "absent.npy: cannot open" in message
    each = '[ $RANK = 1 ] && set -- "$@" --simd none'
    assert "ringfold: rank 1 on " in mpirun(job, scan, "--overwrite", each=each, code=1).stderr
    assert not job.output.exists()


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
def test_a_job_whose_rank_was_killed_resumes_to_the_same_bits(job, stop):
    inputs = [write_stack(job.folder / "scan.h5", counts(20, (300, 300)))] * 75
    flags = [*inputs, *SLOW_FLAGS]
    output = job.folder / "mpi.h5"
    with subprocess.Popen(
        command(job, *flags, "-o", output), stderr=subprocess.PIPE, env=ENVIRONMENT
    ) as process:
        wait_until(lambda: len(list(job.folder.glob("mpi.h5.parts/*"))) == 3, process)
        psutil.Process(process.pid).children()[1].send_signal(stop)
        process.communicate(timeout=200)
    assert process.returncode != 0
    assert not output.exists()
    assert "holds unfinished work" in mpirun(job, *flags, "-o", output, code=1).stderr
    other = [9 if word == SLOW_OPTIONS["npt"] else word for word in flags]
    assert "--npt was 400" in mpirun(job, *other, "-o", output, "--resume", code=1).stderr
    mpirun(job, *flags, "-o", output, "--resume", ranks=2)
    job.run(*flags)
    assert_same_result(output, job.output)


def test_the_report_has_the_ranks_energy_or_says_why_not(job):
    path = job.folder / "report.json"
    mpirun(job, job.stack(counts(6)), "--report", path, ranks=2)
    energy = json.loads(path.read_text())["energy"]
    assert energy["gpu"] is None
    assert energy["cpu"]["joules"] or energy["cpu"]["note"].startswith("not measured: ")


def test_ranks_on_opencl_reduce_the_stack_by_mpi(job, devices):
    if not devices["opencl"]["devices"]:
        pytest.skip(devices["opencl"]["unavailable"])
    flags = [job.stack(counts(40)), "--device", "opencl", "--stack-stats"]
    job.run(*flags)
    message = mpirun(job, *flags, "-o", job.folder / "mpi.h5", ranks=2).stderr
    assert " x opencl:" in message
    assert "reduced by MPI" in message
    assert_same_result(job.folder / "mpi.h5", job.output)


def test_the_sample_is_corrected_and_its_map_found_as_in_one_process(job):
    stack, options = write_corrected_job(job)
    job.run(stack, *flags_of(options))
    mpirun(job, stack, *flags_of(options), "-o", job.folder / "shared.h5")
    assert_same_result(job.folder / "shared.h5", job.output)
