"""A worker's side of a job."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from distributed import get_worker

from ringfold import _core
from ringfold._errors import Error
from ringfold.cluster._order import Facts, Order
from ringfold.cluster._share import Share

_RETRY_SECONDS = 0.25


@contextmanager
def _in_heartbeats(worker: Any, name: str, read: Callable[[], int]) -> Iterator[None]:
    # The table is replaced and not changed, because another thread goes through it.
    worker.metrics = {**worker.metrics, name: lambda _: read()}
    try:
        yield
    finally:
        worker.metrics = {key: value for key, value in worker.metrics.items() if key != name}


def _is_wanted(worker: Any, key: str) -> bool:
    """Not once the client or the scheduler has gone."""
    task = worker.state.tasks.get(key)
    closing = worker.status.name in ("closing", "closed", "failed")
    return not closing and task is not None and task.state != "cancelled"


class Station:
    """Keeps the device, the plan and the threads from task to task. Any other would do as well.

    It is a task's result, so dask drops it when the client lets go of it or dies.
    """

    def __init__(self, order: Order, share: Share) -> None:
        self._order = order
        self._share = share
        self._runner: _core.PieceRunner | None = None
        self.stopped = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Station, (self._order, self._share)

    def _make_runner(self) -> _core.PieceRunner:
        """This host may be late in seeing the calibration."""
        worker = get_worker()
        share = self._share
        request = self._order.request(device=share.device, simd=share.simd, threads=share.threads)
        deadline = time.monotonic() + self._order.file_timeout_seconds
        while True:
            try:
                return _core.PieceRunner(request)
            except FileNotFoundError:
                if time.monotonic() >= deadline or not _is_wanted(
                    worker, worker.get_current_task()
                ):
                    raise
            time.sleep(_RETRY_SECONDS)

    def open(self) -> _core.PieceRunner:
        """Raises if the device cannot be used."""
        if self._runner is None:
            runner = self._make_runner()
            runner.device()
            self._runner = runner
        return self._runner

    def integrate(self, pieces: list[Facts]) -> Facts:
        worker = get_worker()
        key = worker.get_current_task()
        finished_rows = 0

        def should_stop(rows: int) -> bool:
            nonlocal finished_rows
            finished_rows = rows
            return self.stopped or not _is_wanted(worker, key)

        order = self._order
        try:
            with _in_heartbeats(worker, key, lambda: finished_rows):
                report = self.open().run(
                    pieces, order.file_timeout_seconds, order.command, should_stop
                )
        except BaseException:
            self._runner = None
            raise
        return report

    def merge(self, output: str, count: int) -> Facts:
        """Reports as `integrate` does, so that a bad part is not taken for a bad worker."""
        try:
            scan = _core.merge_parts(output, count, self._order.file_timeout_seconds)
        except Error as error:
            scan = {"state": "failed", "error": str(error), "warnings": []}
        return {"scans": [scan], "warnings": scan["warnings"]}


def open_station(order: Order, share: Share) -> Station:
    station = Station(order, share)
    station.open()
    return station


def stop_stations(keys: list[str], dask_worker: Any) -> None:
    for key in keys:
        if key in dask_worker.data:
            dask_worker.data[key].stopped = True
