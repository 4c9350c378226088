"""Finds the results that the page was pointed at, and reads each again when it has changed."""

import errno
import os
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from ringfold import _core
from ringfold._errors import Error
from ringfold._patterns import DONE
from ringfold._plot.labels import printable
from ringfold._result import Result
from ringfold._result_file import load_result

_PARTIAL = ".partial"
_SEARCH_SECONDS = 0.2
_RATE_SECONDS = 3
# A network file system may hide a change for so long.
_STALE_SECONDS = 2


class Pace:
    """Spaces work out, so that it takes at most a share of the time.

    By default its cost is the processor's time: having had to wait for a core is no reason to rest.
    """

    def __init__(
        self, least_seconds: float, share: float, clock: Callable[[], float] = time.thread_time
    ) -> None:
        self._least_seconds, self._share, self._clock = least_seconds, share, clock
        self._start = self._spent_seconds = self._next = 0.0

    def is_due(self) -> bool:
        return time.monotonic() >= self._next

    def make_due(self) -> None:
        self._next = 0.0

    def __enter__(self) -> None:
        self._start, self._spent_seconds = time.monotonic(), self._clock()

    def __exit__(self, *exception: object) -> None:
        seconds = self._clock() - self._spent_seconds
        self._next = self._start + max(self._least_seconds, seconds / self._share)


def _latest_file(path: Path) -> tuple[Path, os.stat_result] | None:
    """A job that replaces a result has a partial file beside it."""
    found = []
    for own in (path, Path(f"{path}{_PARTIAL}")):
        try:
            found.append((own, own.stat()))
        except OSError:
            continue
    return max(found, key=lambda pair: pair[1].st_mtime_ns, default=None)


class Watched:
    """One result, under its final name."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.result: Result | None = None
        # If the latest reading has failed, this says why.
        self.trouble = ""
        self.is_partial = False
        # This goes up with each reading.
        self.version = 0
        self._stamp: tuple[int, ...] = ()
        self._read_at = 0.0
        self._pace = Pace(0, 1 / 2)
        self._progress: deque[tuple[float, int]] = deque()

    def refresh(self) -> None:
        if not self._pace.is_due() or (found := _latest_file(self.path)) is None:
            return
        file, status = found
        stamp, is_partial = (status.st_ino, status.st_size, status.st_mtime_ns), file != self.path
        is_stale = is_partial and time.monotonic() - self._read_at > _STALE_SECONDS
        if (stamp, is_partial) == (self._stamp, self.is_partial) and not is_stale:
            return
        self._stamp, self.is_partial, self._read_at = stamp, is_partial, time.monotonic()
        self.version += 1
        try:
            with self._pace:
                self.result = load_result(os.fspath(file), file)
        except (Error, OSError) as error:
            # A partial file gets its final name at any moment.
            self.trouble = printable(str(error)) if file.exists() else ""
            return
        self.trouble = ""
        done = int(np.count_nonzero(self.result.frame_status == DONE))
        self._progress.append((self._read_at, done))
        while len(self._progress) > 2 and self._read_at - self._progress[1][0] > _RATE_SECONDS:
            self._progress.popleft()

    def rows_per_second(self) -> float | None:
        """It is taken over the last few seconds."""
        if not self.is_partial or len(self._progress) < 2:
            return None
        (start, before), (end, after) = self._progress[0], self._progress[-1]
        return max(after - before, 0) / (end - start)


class Shelf:
    def __init__(self, path: Path) -> None:
        if path.name == "master.h5" and path.is_file() and not _core.is_result_file(str(path)):
            path = path.parent
        self._is_folder = path.is_dir()
        self._path = path if self._is_folder else Path(str(path).removesuffix(_PARTIAL))
        # A search is work for the file server too.
        self._pace = Pace(_SEARCH_SECONDS, 1 / 10, time.monotonic)
        self._is_result: dict[tuple[str, int], bool] = {}
        # These are the final paths, by the names that the page shows, with the newest last.
        self._results: dict[str, Path] = {}
        if self._is_folder:
            return
        if (found := _latest_file(self._path)) is None:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
        load_result(os.fspath(found[0]), None)
        self._results = {printable(self._path.name): self._path}

    def results(self) -> dict[str, Path]:
        if self._is_folder and self._pace.is_due():
            with self._pace:
                self._search()
        return self._results

    def _search(self) -> None:
        """It follows no link, since that could lead out of the folder."""
        known, self._is_result = self._is_result, {}
        written: dict[str, int] = {}
        folders = [os.fspath(self._path)]
        while folders:
            entries = []
            with suppress(OSError):
                entries = list(os.scandir(folders.pop()))
            for entry in entries:
                # A file may have been renamed since it was listed.
                with suppress(OSError):
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
                    elif entry.is_file(follow_symlinks=False) and self._holds_result(entry, known):
                        final = entry.path.removesuffix(_PARTIAL)
                        written[final] = max(written.get(final, 0), entry.stat().st_mtime_ns)
        paths = map(Path, sorted(written, key=written.__getitem__))
        self._results = {printable(str(path.relative_to(self._path))): path for path in paths}

    def _holds_result(self, entry: os.DirEntry[str], known: dict[tuple[str, int], bool]) -> bool:
        if entry.name.endswith(f"{_PARTIAL}.new") or entry.name.startswith("."):
            return False
        key = entry.path, entry.inode()
        if key not in known:
            known[key] = _core.is_result_file(entry.path)
        self._is_result[key] = known[key]
        return known[key]
