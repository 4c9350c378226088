"""A worker's side of a job: a plugin that keeps a Runtime, and the tasks that use it."""

import asyncio
import threading
import time
from dataclasses import dataclass
from typing import Any

from distributed import Reschedule, SchedulerPlugin, WorkerPlugin, get_worker

from ringfold import _core
from ringfold._errors import Error
from ringfold.cluster._order import Order
from ringfold.cluster._share import Share

_RETRY_SECONDS = 0.25
# The client gives a worker that has just joined its share well within this time.
_NEWCOMER_SECONDS = 30.0


@dataclass(frozen=True)
class Delivery:
    """It has neither a report nor a fault if the worker was not ready for the hand."""

    address: str
    report: _core.Report | None = None
    # A scan's own failure is in the report. This is one of the device or of the process.
    fault: str | None = None


def describe(error: BaseException) -> str:
    return str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"


class Station(WorkerPlugin):  # type: ignore[misc]
    """Keeps the device, the plan and the threads from task to task, until the job ends."""

    def __init__(self, name: str, order: Order) -> None:
        self.name = name
        self._order = order
        self._share: Share | None = None
        self._runner: _core.HandRunner | None = None
        self._has_stopped = False

    def setup(self, worker: Any) -> None:
        self._joined_at = time.monotonic()
        # One hand fills the worker's cores, however many threads dask has there.
        self._turn = threading.Lock()

    def teardown(self, worker: Any) -> None:
        """A hand that is under way saves its rows and returns."""
        self._has_stopped = True

    def _make_runner(self, share: Share) -> _core.HandRunner:
        """This host may be late in seeing the calibration."""
        request = self._order.request(device=share.device, simd=share.simd, threads=share.threads)
        deadline = time.monotonic() + self._order.file_timeout_seconds
        while True:
            try:
                return _core.HandRunner(request)
            except FileNotFoundError:
                if time.monotonic() >= deadline or self._has_stopped:
                    raise
            time.sleep(_RETRY_SECONDS)

    def open(self) -> _core.HandRunner:
        """Raises if the device cannot be used."""
        assert self._share
        self._runner = self._runner or self._make_runner(self._share)
        return self._runner

    def take_share(self, share: Share) -> None:
        with self._turn:
            self._share, self._runner = share, None
            self.open()

    def integrate(self, hand: _core.Hand) -> _core.Report:
        worker = get_worker()
        key = worker.get_current_task()

        def should_stop(finished_rows: int) -> bool:
            if not self._has_stopped:
                worker.log_event(self.name, [key, finished_rows])
            return self._has_stopped

        order = self._order
        return self.open().run(hand, order.file_timeout_seconds, order.command, should_stop)

    def merge(self, output: str, parts: int) -> _core.Report:
        return _core.merge_pieces(output, parts, self._order.file_timeout_seconds)

    def carry(self, hand: _core.Hand, address: str) -> Delivery:
        if self._share is None and time.monotonic() - self._joined_at < _NEWCOMER_SECONDS:
            # dask has moved the task here from a lost worker. It keeps its count of such losses.
            time.sleep(_RETRY_SECONDS)
            raise Reschedule
        with self._turn:
            if self._runner is None or self._has_stopped:
                return Delivery(address)
            try:
                if hand.parts:
                    return Delivery(address, self.merge(hand.outputs[0], hand.parts))
                return Delivery(address, self.integrate(hand))
            except Exception as error:
                self._runner = None
                return Delivery(address, fault=describe(error))


def open_station(job: str, share: Share) -> None:
    get_worker().plugins[job].take_share(share)


def carry(job: str, hand: _core.Hand) -> Delivery:
    worker = get_worker()
    station: Station | None = worker.plugins.get(job)
    return station.carry(hand, worker.address) if station else Delivery(worker.address)


class Lease(SchedulerPlugin):  # type: ignore[misc]
    """Ends a job's stations when its client goes, even if that was killed."""

    def __init__(self, name: str, client: str) -> None:
        self.name = name
        self._client = client

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self._client:
            self._ending = asyncio.create_task(self._end(scheduler))

    async def _end(self, scheduler: Any) -> None:
        try:
            await scheduler.unregister_worker_plugin(None, self.name)
        finally:
            scheduler.remove_plugin(self.name)
