"""Nothing of the user's is replaced, and no two jobs or scans share an output."""

import os
import resource
import signal
import subprocess

import h5py
import numpy as np
import pytest
from experiment import results_in, wait_until
from harness import PROGRAM, Result, counts, level_frames, preloading, ringfold, write_stack

LEVEL = ["--no-solid-angle", "--npt", 1]
WITHOUT_LOCKS = """
int fcntl(int descriptor, int command, ...) {
  va_list rest;
  va_start(rest, command);
  if (command == F_OFD_SETLK) return errno = ENOLCK, -1;
  int (*real)(int, int, ...) = dlsym(RTLD_NEXT, "fcntl");
  return real(descriptor, command, va_arg(rest, void*));
}
"""


def start_long_job(job, **options):
    stack = job.stack(counts(60, (400, 500), "u4"))
    flags = [*[stack] * 300, "--percentile", 50, "--threads", 1]
    process = subprocess.Popen(
        [PROGRAM, *job.arguments(*flags)], stderr=subprocess.PIPE, text=True, **options
    )
    wait_until(job.partial.exists, process)
    return process, flags


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
@pytest.mark.parametrize("name", ["out.h5", "out.h5.partial"])
def test_overwrite_spares_a_raw_file_that_is_no_input(job, link, name):
    raw = job.stack(counts(2), "other.h5")
    (link or os.rename)(raw, job.folder / name)
    message = job.harmless_refusal(job.stack(counts(2)), "--overwrite")
    assert name in message
    assert "does not replace it" in message


def test_what_a_killed_job_left_is_not_written_through(job):
    raw = job.stack(counts(2), "other.h5")
    before = raw.read_bytes()
    os.link(raw, job.folder / "out.h5.partial.new")
    job.integrate(job.stack(counts(2)))
    assert raw.read_bytes() == before


@pytest.mark.parametrize("output", ["raw/scan.h5", "raw/sub", "raw"])
def test_overwrite_spares_the_raw_files_of_the_input_folder(job, output):
    raws = [job.stack(counts(2), f"raw/{name}.h5") for name in ("a", "scan", "sub/a")]
    before = [path.read_bytes() for path in raws]
    job.run(job.folder / "raw", "-o", job.folder / output, "--overwrite", code=1)
    assert [path.read_bytes() for path in raws] == before


def test_every_command_replaces_only_its_own_kind(job):
    stack, packed = job.stack(counts(2)), job.folder / "packed.h5"
    raw = job.stack(counts(2), "powder.h5")
    notes = job.folder / "notes.json"
    notes.write_text("{}")
    before = raw.read_bytes()
    job.run(stack, "--shard", "0/1")
    for _ in range(2):
        ringfold("compress", stack, "-o", packed, "--overwrite")
    ringfold("compress", stack, "-o", raw, "--overwrite", code=1)
    ringfold("merge", job.output, "-o", raw, "--overwrite", code=1)
    ringfold("simulate", "powder", "--frames", 1, "-o", job.folder, "--overwrite", code=1)
    job.harmless_refusal(stack, "-o", packed, "--overwrite")
    job.harmless_refusal(stack, "--report", notes, "--overwrite")
    assert raw.read_bytes() == before


def test_a_result_is_not_named_as_another_format(job):
    assert ".h5" in job.refusal(job.stack(counts(1)), "-o", job.folder / "cake.tif", code=2)


@pytest.mark.parametrize("flags", [["--resume"], ["--resume", "--overwrite"]])
def test_a_name_stays_with_its_scan(job, flags):
    done = job.folder / "done"
    for level, name in enumerate(["a.nxs", "a.h5", "a_2.h5"], 1):
        job.stack(level_frames([level]), f"raw/{name}")
        job.run(job.folder / "raw", "-o", done, *LEVEL, *flags)
    names = ["a.h5", "a_2.h5", "a_2_2.h5"]
    assert results_in(done) == {*names, "master.h5"}
    assert [round(Result.read(done / name).intensity.item()) for name in names] == [1, 2, 3]


def test_an_input_that_is_rewritten_fails_its_scan(job):
    process, flags = start_long_job(job)
    with h5py.File(flags[0], "r+") as file:
        file["entry/data/data"][0] = 1
    process.send_signal(signal.SIGTERM)
    assert "has changed while it was being read" in process.communicate()[1]
    assert not job.output.exists()
    assert not job.partial.exists()


def test_an_output_is_protected_where_the_file_system_has_no_locks(job):
    environment = preloading(job.folder, WITHOUT_LOCKS)
    process, flags = start_long_job(job, env=environment)
    try:
        assert "another job" in job.run(*flags, "--resume", code=1, env=environment).stderr
    finally:
        process.kill()
        process.communicate()
    assert (job.folder / ".out.h5.lock").exists()
    job.run(flags[0], "--overwrite", env=environment)
    assert not (job.folder / ".out.h5.lock").exists()


def test_shards_that_end_together_all_reach_the_master(job):
    for number in range(8):
        write_stack(job.folder / f"raw/{'abcdefgh'[number]}.h5", counts(1))
    flags = job.folder / "raw", "-o", f"{job.folder}/done/", "--quiet", "--shard"
    shards = [subprocess.Popen([PROGRAM, *job.arguments(*flags, f"{i}/8")]) for i in range(8)]
    assert [shard.wait() for shard in shards] == [0] * 8
    with h5py.File(job.folder / "done/master.h5") as master:
        assert list(master) == list("abcdefgh")


def export(job, *flags, **options):
    return ringfold(
        "export", job.output, "--format", "xy", "-o", job.folder / "a/b", *flags, **options
    )


def test_export_replaces_only_exports(job):
    job.integrate(job.stack(counts(2)))
    export(job)
    export(job, "--overwrite")
    own = job.folder / "a/b/out_00001.xy"
    np.savetxt(own, np.loadtxt(own), "%.8e")
    before = own.read_bytes()
    assert "out_00001.xy" in export(job, "--overwrite", code=1).stderr
    assert own.read_bytes() == before


@pytest.mark.parametrize(
    ("source", "code"),
    [
        ("int fdatasync(int descriptor) { return errno = ENOSPC, -1; }", 1),
        ("int fdatasync(int descriptor) { return raise(SIGKILL); }", -signal.SIGKILL),
        (
            """int close(int descriptor) {
              if ((fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_WRONLY) return errno = EDQUOT, -1;
              return ((int (*)(int))dlsym(RTLD_NEXT, "close"))(descriptor);
            }""",
            1,
        ),
    ],
    ids=["fsync fails", "killed", "close fails"],
)
def test_an_export_that_does_not_succeed_leaves_nothing(job, source, code):
    job.integrate(job.stack(counts(3)))
    environment = preloading(job.folder, source)
    before = set(job.folder.iterdir())
    export(job, code=code, env=environment)
    assert set(job.folder.iterdir()) == before


def test_an_export_of_more_files_than_can_be_open(job):
    job.integrate(job.stack(counts(100)))
    export(job, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40)))
    assert results_in(job.folder / "a") == {f"b/out_{row:05}.xy" for row in range(100)} | {
        "b/out.index.tsv"
    }
    assert not list(job.folder.glob(".*"))


def test_pending_rows_of_a_large_result_hold_nan(job):
    stack = job.stack(counts(60, (400, 500), "u4"))
    flags = [*[stack] * 50, "--npt", 6000, "--percentile", 50, "--threads", 1]
    with subprocess.Popen([PROGRAM, *job.arguments(*flags)]) as process:
        wait_until(job.partial.exists, process)
        process.kill()
    with h5py.File(job.partial) as file:
        assert file["entry/data/I"].size > 2**24
        assert np.isnan(file["entry/data/I"][-100:]).all()
