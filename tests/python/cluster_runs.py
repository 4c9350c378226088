"""Runs `ringfold cluster`, and makes a job that lasts long enough to be disturbed."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
from experiment import assert_same_result
from harness import PROGRAM, SLOW_FLAGS, counts, write_stack

LOOPBACK = "127.0.0.1"


def environment(**more):
    """With the program of this Python's environment, and without the user's settings for dask."""
    path = f"{Path(sys.executable).parent}:{more.pop('PATH', os.environ['PATH'])}"
    return {**os.environ, "PATH": path, "DASK_CONFIG": os.devnull, **more}


@contextmanager
def started(job, *arguments, **variables):
    command = [PROGRAM, "cluster", *job.arguments(*arguments)[1:]]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        cwd=job.folder,
        env=environment(**variables),
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def finish(process, code=0):
    """Returns all that it printed."""
    output, messages = process.communicate(timeout=280)
    assert process.returncode == code, messages
    assert "Traceback" not in messages, messages
    return output + messages


def cluster(job, *arguments, code=0, **variables):
    with started(job, *arguments, **variables) as process:
        return finish(process, code)


def workers_of(process):
    found = []
    for child in psutil.Process(process.pid).children():
        try:
            if "ringfold.cluster._worker" in child.cmdline():
                found.append(child)
        except psutil.NoSuchProcess:
            continue
    return found


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class LongJob:
    """One scan of slow frames."""

    def __init__(self, job, frames=400):
        self.job = job
        scan = write_stack(job.folder / "scan.h5", counts(20, (300, 300)))
        self.inputs = [scan] * (frames // 20)
        self.output = job.folder / "shared.h5"
        self.flags = [*self.inputs, *SLOW_FLAGS]
        self.arguments = [*self.flags, "-o", self.output]

    def finished_parts(self):
        return list(self.job.folder.glob("shared.h5.parts/*.h5"))

    def assert_like_one_process(self):
        assert [path.name for path in self.job.folder.glob("shared.h5*")] == ["shared.h5"]
        self.job.run(*self.flags)
        assert_same_result(self.output, self.job.output)
