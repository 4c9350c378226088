"""What is left to do, and what has become of each scan."""

from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, field

from ringfold import _core
from ringfold._errors import Error
from ringfold.cluster._order import Facts
from ringfold.cluster._sizes import MOST_PIECES_A_TASK, count_pieces, task_rows

MOST_ATTEMPTS = 4


@dataclass(eq=False)
class Chore:
    """A piece of a scan or, without one, the merging of the scan's parts."""

    scan: int
    piece: Facts | None
    report: Facts | None = None
    # The worker of each attempt that gave no report.
    lost_on: list[str] = field(default_factory=list)
    # The host that reported a failure, which may be that host's alone.
    failed_on: str | None = None

    @property
    def rows(self) -> int:
        return self.piece["rows"] if self.piece else 0

    @property
    def goes_alone(self) -> bool:
        """What may have killed a worker must not take other scans with it again."""
        return self.piece is None or bool(self.lost_on)

    @property
    def is_done(self) -> bool:
        return self.report is not None and self.report["state"] in ("done", "done_earlier")


def has_work(scan: Facts) -> bool:
    return scan["state"] in ("waiting", "unfinished")


class Backlog:
    def __init__(self, campaign: _core.Campaign, scans: list[Facts]) -> None:
        """`scans` are as surveyed, and are kept up to date."""
        self.scans = scans
        self._campaign = campaign
        self._stack_stats: bool = campaign.describe()["stack_stats"]
        self._open = {number for number, scan in enumerate(scans) if has_work(scan)}
        # A scan is cut only when its turn comes, and the number of workers is known.
        self._uncut = deque(sorted(self._open))
        self._uncut_rows = self._job_rows = sum(scans[number]["frames"] for number in self._open)
        self._queue: deque[Chore] = deque()
        self._pieces: dict[int, list[Chore]] = {}
        self.rows = sum(scan["frames"] for scan in scans)
        self.finished_rows = self.rows - self._job_rows

    @property
    def is_empty(self) -> bool:
        return not self._open

    def count_parts(self, scan: int) -> int:
        return len(self._pieces[scan])

    def take(
        self, workers: int, rows_per_second: float, host: str, has_other_hosts: bool
    ) -> list[Chore]:
        """The chores of a worker's next task, if there are any for it."""
        room = task_rows(self._rows_left(), workers, rows_per_second)
        taken: list[Chore] = []
        passed: list[Chore] = []
        while len(taken) < MOST_PIECES_A_TASK and self._fill_queue(workers):
            chore = self._queue[0]
            if chore.failed_on == host and has_other_hosts:
                passed.append(self._queue.popleft())
                continue
            if taken and (taken[0].goes_alone or chore.goes_alone or chore.rows > room):
                break
            taken.append(self._queue.popleft())
            room -= chore.rows
        self._queue.extendleft(reversed(passed))
        return taken

    def record(self, chore: Chore, report: Facts) -> None:
        """Takes the report of a chore that was done, or stopped part-way."""
        chore.report = report
        if chore.scan not in self._open or not chore.is_done:
            return
        self.finished_rows += chore.rows
        if not all(piece.is_done for piece in self._pieces[chore.scan]):
            return
        if chore.piece and chore.piece["shard"]:
            self._queue.appendleft(Chore(chore.scan, None))
            return
        self._close(chore.scan, "done", "")
        if chore.piece is None:
            _core.remove_parts(self.scans[chore.scan]["output"])

    def put_back(self, chore: Chore, first: bool) -> None:
        if chore.scan in self._open:
            self._queue.insert(0 if first else len(self._queue), chore)

    def fail(self, scan: int, error: str) -> None:
        if scan in self._open:
            self._close(scan, "failed", error)
            self._queue = deque(chore for chore in self._queue if chore.scan != scan)
            self.finished_rows += self.scans[scan]["frames"]
            self.finished_rows -= sum(c.rows for c in self._pieces.get(scan, ()) if c.is_done)

    def give_up(self, error: str) -> None:
        for scan in sorted(self._open):
            self._close(scan, "failed", error)

    def interrupt(self) -> None:
        for scan in self._open & self._pieces.keys():
            self._close(scan, "unfinished", "")

    def _close(self, number: int, state: str, error: str) -> None:
        self._open.remove(number)
        scan = self.scans[number]
        if reports := [chore.report for chore in self._pieces.get(number, ()) if chore.report]:
            scan = _core.add_up_pieces(reports, scan)
        if state == "failed":
            scan.update(done=0, missing=0, damaged=0)
        self.scans[number] = {**scan, "state": state, "error": error}

    def _rows_left(self) -> int:
        return self._uncut_rows + sum(chore.rows for chore in self._queue)

    def _fill_queue(self, workers: int) -> bool:
        while not self._queue and self._uncut:
            number = self._uncut.popleft()
            rows = self.scans[number]["frames"]
            count = count_pieces(rows, self._uncut_rows, self._job_rows, workers, self._stack_stats)
            self._uncut_rows -= rows
            try:
                # Parts could not use the rows of a scan that was begun whole.
                pieces = self._campaign.cut(number, 1 if self.scans[number]["done"] else count)
            except Error as error:
                self.fail(number, str(error))
                continue
            self._pieces[number] = [Chore(number, piece) for piece in pieces]
            self._queue += self._pieces[number]
        return bool(self._queue)


def count_attempts(chore: Chore, faulty_workers: Collection[str]) -> int:
    """An attempt on a worker that proved unable to do anything says nothing about the chore."""
    return sum(worker not in faulty_workers for worker in chore.lost_on)
