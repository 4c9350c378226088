"""Workers that are processes of this machine."""

import signal
import subprocess
import sys
import tempfile
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from ringfold._errors import Error
from ringfold.cluster._fleet import Fleet, KeptFleet, last_line_of
from ringfold.cluster._janitor import Janitor
from ringfold.cluster._scheduler import LOOPBACK, own_scheduler


class _Processes:
    is_local = True

    def __init__(self, scheduler: str, folder: Path) -> None:
        self._scheduler = scheduler
        self._folder = folder
        self._processes: dict[str, subprocess.Popen[bytes]] = {}

    def start(self, name: str, avoided_hosts: Collection[str]) -> None:
        command = [sys.executable, "-P", "-m", "ringfold.cluster._worker", self._scheduler]
        command += ["--name", name, "--keys", str(self._folder), "--ends-with-input"]
        command += ["--local-directory", str(self._folder)]
        try:
            with (self._folder / f"{name}.log").open("wb") as log:
                # In a session of its own, it leaves Ctrl-C to the client.
                self._processes[name] = subprocess.Popen(
                    command, stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True
                )
        except OSError as error:
            raise Error(f"cannot start a worker: {error}") from None

    def stop(self, name: str) -> None:
        with self._processes.pop(name) as process:
            process.kill()

    def describe(self, name: str) -> str:
        return f"process {self._processes[name].pid}"

    def find_ended(self, names: Collection[str]) -> list[str]:
        return [name for name in names if self._processes[name].poll() is not None]

    def explain_end(self, name: str) -> str:
        process = self._processes[name]
        with suppress(subprocess.TimeoutExpired):
            process.wait(1)
        if process.returncode is not None and process.returncode < 0:
            return (
                f": it got signal {-process.returncode} ({signal.strsignal(-process.returncode)})"
            )
        line = last_line_of(self._folder / f"{name}.log")
        return line and f": {line}"

    def close(self) -> None:
        for process in self._processes.values():
            process.kill()
        for name in list(self._processes):
            self.stop(name)


@contextmanager
def local_fleet(workers: int) -> Iterator[Fleet]:
    folder = Path(tempfile.mkdtemp(prefix="ringfold-"))
    with (
        closing(Janitor(folder)),
        own_scheduler(LOOPBACK, folder) as client,
        closing(_Processes(client.scheduler.address, folder)) as processes,
    ):
        yield KeptFleet(client, processes, workers)
