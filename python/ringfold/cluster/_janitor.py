"""A process that outlives the client, even a killed one, to cancel its jobs and remove its keys.

It is run by its path, and so imports nothing of ringfold's.
"""

import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

_CANCELLING_SECONDS = 120


class Janitor:
    def __init__(self, folder: Path, cancel_command: str = "") -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", __file__, folder, cancel_command],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )

    def watch(self, job: str) -> None:
        self._tell(f"+{job}\n")

    def forget(self, job: str) -> None:
        self._tell(f"-{job}\n")

    def close(self) -> None:
        self._process.communicate()

    def _tell(self, line: str) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.write(line.encode())


def _clean_up_at_end_of_input(folder: str, cancel_command: str) -> None:
    # A batch system sends this to every process of a client that is itself a job.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    jobs: set[str] = set()
    for line in sys.stdin:
        (jobs.add if line.startswith("+") else jobs.discard)(line[1:].strip())
    shutil.rmtree(folder, ignore_errors=True)
    if jobs:
        command = [cancel_command, *sorted(jobs)]
        try:
            # It also fails for a job that has just ended by itself.
            subprocess.run(command, capture_output=True, timeout=_CANCELLING_SECONDS)
        except (OSError, subprocess.TimeoutExpired) as error:
            sys.exit(f"ringfold: warning: jobs may be left in the queue: {error}")


if __name__ == "__main__":
    _clean_up_at_end_of_input(*sys.argv[1:])
