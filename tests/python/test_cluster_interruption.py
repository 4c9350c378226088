"""Ctrl-C in a batch cluster's client, which has imported dask-jobqueue."""

import subprocess
import sys

from harness import counts

PROGRAM = """
import signal, sys
from ringfold.cluster import _command
_command._open_fleet = lambda *_: signal.raise_signal(signal.SIGINT)
sys.exit(_command.main())
"""


def test_ctrl_c_never_passes_for_a_finished_job(job):
    words = job.arguments(job.stack(counts(2)), "--scheduler", "slurm", "--workers", 1)[1:]
    run = subprocess.run(
        [sys.executable, "-c", PROGRAM, *words], capture_output=True, text=True, cwd=job.folder
    )
    assert run.returncode == 130, run.stderr
    assert "interrupted" in run.stderr
