"""The interpreter survives files that bring HDF5 down, and forks at any moment."""

import subprocess
import sys

import pytest
from harmful_files import install_crashing_filter, write_harmful
from harness import Result, counts

pytestmark = pytest.mark.slow


def run_python(job, script):
    command = [sys.executable, "-W", "ignore", "-c", script]
    done = subprocess.run(command, cwd=job.folder, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@pytest.mark.parametrize("fault", ["crash", "hang"])
@pytest.mark.parametrize(
    "call",
    [
        "ringfold.integrate('raw/bad.h5', poni=PONI)",
        "ringfold.integrate('raw/good.h5', poni=PONI, dark='raw/bad.h5')",
        "ringfold.open('raw/bad.h5')[1]",
        "ringfold.Integrator(PONI, dark='raw/bad.h5')",
    ],
)
def test_a_harmful_file_raises_and_the_rest_still_works(job, monkeypatch, call, fault):
    install_crashing_filter(job.folder, monkeypatch)
    job.stack(frames := counts(2), "raw/good.h5")
    write_harmful(job.folder / "raw/bad.h5", fault)
    script = f"""
import ringfold
PONI = "geometry.poni"
try:
    {call}
except ringfold.Error as error:
    print(error)
print(*(scan.state for scan in ringfold.integrate_scans("raw", poni=PONI, output="done").scans))
"""
    message, states = run_python(job, script)
    assert f"bad.h5: is damaged, and makes the HDF5 library {fault}" in message
    assert states == "failed done"
    Result.read(job.folder / "done/good.h5").assert_like_pyfai(job.poni, frames)


def test_forks_while_other_threads_read_and_integrate_and_from_within_a_job(job):
    job.stack(counts(50))
    script = """
import os, signal, threading, ringfold
def fold(frames):
    return ringfold.integrate(frames, poni="geometry.poni", npt=9, device="cpu", quiet=True)
def repeat(work):
    while True: work()
stack = ringfold.open("scan.h5")
for work in (lambda: ringfold.open("scan.h5")[0], lambda: stack[3], lambda: fold(["scan.h5"] * 50)):
    threading.Thread(target=repeat, args=[work], daemon=True).start()
def fork():
    if not (child := os.fork()):
        signal.alarm(60)
        os._exit(int(stack[7].sum() != ringfold.open("scan.h5")[7].sum()))
    return os.waitpid(child, 0)[1]
def frames():
    for index in range(40):
        print(fork(), flush=True)
        yield stack[index]
fold(frames())
os._exit(0)
"""
    assert run_python(job, script) == ["0"] * 40


@pytest.mark.parametrize("moment", ["before", "after_in_parent", "after_in_child"])
def test_a_stack_may_be_collected_in_the_midst_of_a_fork(job, moment):
    job.stack(frames := counts(2))
    script = f"""
import gc, os, signal, psutil
def collect():
    signal.alarm(60)
    gc.collect()
gc.disable()
os.register_at_fork({moment}=collect)
import ringfold
def is_open():
    return any(file.path.endswith("scan.h5") for file in psutil.Process().open_files())
cycle = [ringfold.open("scan.h5")]
cycle.append(cycle)
print(cycle[0][0].sum(), is_open(), flush=True)
del cycle
if not (child := os.fork()):
    print(ringfold.open("scan.h5")[1].sum(), flush=True)
    os._exit(0)
gc.collect()
print(os.waitpid(child, 0)[1], is_open())
"""
    assert run_python(job, script) == [f"{frames[0].sum()} True", f"{frames[1].sum()}", "0 False"]
