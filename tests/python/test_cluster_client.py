"""`ringfold.cluster.integrate_scans` and `--scheduler ADDRESS`, on a LocalCluster."""

import os
import re
import signal
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pyFAI
import pytest
import ringfold
from cluster_runs import LOOPBACK, LongJob, cluster, finish, started
from distributed import Client, LocalCluster
from distributed.worker import DEFAULT_METRICS
from experiment import (
    assert_like_single_jobs,
    assert_same_result,
    wait_until,
    write_bliss_scan,
    write_corrected_job,
    write_experiment,
)
from harness import SHAPE, SLOW_OPTIONS, counts, write_stack
from ringfold.cluster import integrate_scans

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("dask")]


@contextmanager
def local_client(workers):
    with (
        LocalCluster(
            n_workers=workers,
            threads_per_worker=3,
            host=LOOPBACK,
            dashboard_address=f"{LOOPBACK}:0",
            worker_dashboard_address=f"{LOOPBACK}:0",
        ) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def shared_client():
    with local_client(2) as client:
        yield client


@pytest.fixture
def client(shared_client):
    """Every test must leave it with two workers that hold nothing."""
    shared_client.wait_for_workers(2, timeout=120)
    yield shared_client
    wait_until(lambda: not shared_client.cluster.scheduler.tasks)

    def is_clean(dask_worker):
        return not dask_worker.data and not dask_worker.metrics.keys() - DEFAULT_METRICS.keys()

    shared_client.wait_for_workers(2, timeout=120)
    wait_until(lambda: all(shared_client.run(is_clean).values()))


def options_of(job, **more):
    return {"poni": job.poni, "npt": 40, "device": "cpu", "quiet": True, **more}


@contextmanager
def faulty(client, workers, method, effect):
    """On these workers, `effect` is called before a station's method, with its arguments."""

    def install():
        from ringfold.cluster._station import Station

        original = getattr(Station, method)

        def replacement(*arguments):
            effect(*arguments)
            return original(*arguments)

        replacement.original = original
        setattr(Station, method, replacement)

    def remove():
        from ringfold.cluster._station import Station

        setattr(Station, method, getattr(Station, method).original)

    client.run(install, workers=workers)
    try:
        yield
    finally:
        client.run(remove, workers=workers)


def test_relative_names_hold_on_workers_in_another_folder(job, client, device, monkeypatch):
    scans = write_experiment(job.folder / "raw")
    mask = job.image("mask", counts(1)[0] > 100)
    monkeypatch.chdir(job.folder)
    options = options_of(job, poni=job.poni.name, mask=mask.name, device=device)
    summary = integrate_scans("raw", output="processed", client=client, **options)
    assert (summary.path, summary.integrated) == (job.folder / "processed/master.h5", 72)
    assert [scan.state for scan in summary.scans] == ["done"] * 5
    assert_like_single_jobs(job, summary.path.parent, scans, "--mask", mask, "--device", device)

    write_stack(job.folder / "raw/new.h5", counts(3))
    summary = integrate_scans("raw", output="processed", client=client, resume=True, **options)
    assert summary.integrated == 3
    summary = integrate_scans("raw", output="processed", client=client, overwrite=True, **options)
    assert summary.integrated == 75


@pytest.mark.parametrize(
    ("frames", "options", "flags"),
    [
        (
            120,
            {"map": (10, 12), "zigzag": True, "monitor": "i0"},
            "--map 10 12 --zigzag --monitor i0",
        ),
        (2100, {"stack_stats": True}, "--stack-stats"),
    ],
)
def test_one_long_scan_is_spread(job, client, frames, options, flags):
    scan = write_bliss_scan(job.folder / "raw/set.h5", 1, counts(frames), frames_a_file=50)
    output, merged = job.folder / "shared.h5", job.folder / "merged"

    def note_parts(station, output, count):
        merged.write_text(str(count))

    with faulty(client, None, "merge", note_parts):
        summary = integrate_scans(scan, output=output, client=client, **options_of(job, **options))
    assert [(own.state, own.frames) for own in summary.scans] == [("done", frames)]
    assert int(merged.read_text()) > 1
    job.run(scan, *flags.split())
    assert_same_result(output, job.output)


def test_a_killed_worker_costs_no_frame(job, client):
    long = LongJob(job)
    options = options_of(job, output=long.output, **SLOW_OPTIONS)
    processes = client.run(os.getpid).values()

    def kill_workers():
        wait_until(long.finished_parts)
        for process in processes:
            os.kill(process, signal.SIGKILL)

    with ThreadPoolExecutor() as pool:
        killing = pool.submit(kill_workers)
        with pytest.warns(ringfold.DataWarning, match="was lost"):
            integrate_scans(long.inputs, client=client, **options)
        killing.result()
    long.assert_like_one_process()


@pytest.mark.parametrize("fails_at_once", [True, False])
def test_a_worker_with_a_broken_device_fails_no_scan(job, client, fails_at_once):
    raw, out, broke = job.folder / "raw", job.folder / "processed", job.folder / "broke"
    scans = write_experiment(raw)
    good, bad = client.nthreads()

    def break_device(station):
        if fails_at_once or station._runner:
            with broke.open("a") as file:
                file.write("x")
            raise ringfold.Error("the GPU has fallen off the bus")

    def await_retirement(station):
        while not broke.exists() or broke.stat().st_size < (1 if fails_at_once else 2):
            time.sleep(0.01)

    with (
        faulty(client, [bad], "open", break_device),
        faulty(client, [good], "open", await_retirement),
        pytest.warns(ringfold.DataWarning, match="fallen off the bus") as caught,
    ):
        integrate_scans(raw, output=out, client=client, **options_of(job))
    assert "is retired: the GPU has fallen" in str(caught[-1].message)
    assert_like_single_jobs(job, out, scans)
    assert set(client.nthreads()) == {good, bad}


def test_a_worker_waits_for_a_file_that_it_sees_late(job, client):
    scan, hidden = job.stack(counts(3)), job.folder / "hidden"

    def hide_for_a_while(station):
        if station._runner:
            scan.rename(hidden)
            threading.Timer(2, hidden.rename, [scan]).start()

    output = job.folder / "shared.h5"
    with faulty(client, None, "open", hide_for_a_while), warnings.catch_warnings(action="ignore"):
        integrate_scans(scan, output=output, client=client, **options_of(job))
    job.run(scan)
    assert_same_result(output, job.output)


def test_a_scan_that_fails_on_a_worker_is_named_with_the_place(job, client):
    raw, out = job.folder / "raw", job.folder / "processed"
    scans = write_experiment(raw)
    write_stack(raw / "c/blocked.h5", counts(4))
    out.mkdir()
    (out / "c").symlink_to("nowhere")
    with pytest.warns(ringfold.DataWarning, match=r"blocked.h5: .* \(on \S+, process \d+\)"):
        summary = integrate_scans(raw, output=out, client=client, **options_of(job))
    assert [scan.output.name for scan in summary.scans if scan.state == "failed"] == ["blocked.h5"]
    assert_like_single_jobs(job, out, scans)


def test_a_killed_client_frees_the_workers_at_an_address(job, client):
    long = LongJob(job)
    arguments = [*long.arguments, "--scheduler", client.scheduler.address]
    with started(job, *arguments) as process:
        wait_until(long.finished_parts, process)
        process.kill()
        finish(process, -signal.SIGKILL)
    wait_until(lambda: not client.cluster.scheduler.tasks)
    message = cluster(job, *arguments, "--resume", "--workers", 1)
    assert int(re.search(r"^(\d+) frames? in .* on 1 x cpu", message, re.M)[1]) < 400
    long.assert_like_one_process()


def test_what_cannot_cross_the_network_is_refused(job, client):
    scan = job.stack(counts(3))
    for name, value in (("mask", np.zeros(SHAPE)), ("poni", pyFAI.load(str(job.poni)))):
        with pytest.raises(TypeError, match=f"{name} must be a file that the workers can read"):
            integrate_scans(
                scan, output=job.output, client=client, **options_of(job, **{name: value})
            )
    with pytest.raises(TypeError, match="takes the names of files"):
        integrate_scans(counts(3), output=job.output, client=client, **options_of(job))
    with pytest.raises(TypeError, match="must be a dask Client"):
        integrate_scans(scan, output=job.output, client=client.cluster, **options_of(job))


def test_a_cluster_without_workers_ends_with_a_message(job):
    options = options_of(job, output=job.output, worker_timeout=1)
    with local_client(0) as client, pytest.raises(ringfold.Error, match="no worker came within 1"):
        integrate_scans(job.stack(counts(3)), client=client, **options)


def test_a_scheduler_that_goes_away_ends_the_job(job):
    scan = job.stack(counts(3))
    with local_client(0) as client:
        address, scheduler = client.scheduler.address, client.cluster.scheduler
        patience = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "5s"}
        with started(job, scan, "--scheduler", address, **patience) as process:
            wait_until(lambda: scheduler.tasks, process)
            client.cluster.close()
            assert "the connection to the scheduler was lost" in finish(process, 1)


def test_counters_may_be_arrays_and_a_background_a_stored_result(job, client):
    stack, options = write_corrected_job(job)
    options |= {"poni": job.poni, "npt": 40, "device": "cpu", "thickness": np.arange(1.0, 38)}
    options["background"] = ringfold.read_result(options["background"])
    due = ringfold.integrate(stack, **options)
    integrate_scans(stack, client=client, output=job.output, **options)
    found = ringfold.read_result(job.output)
    np.testing.assert_array_equal(found.map.intensity, due.map.intensity)
    np.testing.assert_array_equal(found.sigma, due.sigma)
