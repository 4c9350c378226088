"""dask as the Dealer's carrier: each hand is a task, which dask places and, if need be, reruns."""

import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from distributed import KilledWorker

from ringfold import _core
from ringfold.cluster._fleet import Fleet
from ringfold.cluster._observer import Observer
from ringfold.cluster._order import Facts, Order
from ringfold.cluster._roster import FETCH_SECONDS, Roster, StrandedError
from ringfold.cluster._station import Delivery, Lease, Station, carry, describe

_ROLL_CALL_SECONDS = 0.5
_STOPPING_SECONDS = 20.0


@dataclass
class _Task:
    hand: _core.Hand
    future: Any
    # If this is set, dask may give the task only to the workers at these addresses.
    workers: set[str] | None
    finished_rows: int = 0


def _try_briefly(call: Callable[..., object], *arguments: object) -> None:
    """A call that goes to every worker fails or hangs if one is broken, but reaches the others."""

    def attempt() -> None:
        with suppress(Exception):
            call(*arguments)

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(2 * FETCH_SECONDS)


class Dispatch:
    def __init__(
        self, fleet: Fleet, order: Order, job: Facts, dealer: _core.Dealer, observer: Observer
    ) -> None:
        self._fleet = fleet
        self._client = fleet.client
        self._order = order
        self._dealer = dealer
        self._observer = observer
        self._name = f"ringfold-{uuid.uuid4().hex}"
        self._roster = Roster(fleet, self._name, job, observer, self._submit)
        self._tasks: dict[str, _Task] = {}
        self._task_ended = threading.Event()
        self._lure: Any = None
        self._has_stations = False

    def run(self, worker_timeout_seconds: float) -> None:
        self._client.register_plugin(Lease(self._name, self._client.id))
        self._client.subscribe_topic(self._name, self._note_progress)
        self._has_stations = True
        # A worker that cannot load it fails its first task, and is retired with the reason.
        with suppress(Exception):
            self._client.register_plugin(Station(self._name, self._order))
        called_at = -_ROLL_CALL_SECONDS
        while self._dealer.has_work():
            if time.monotonic() - called_at >= _ROLL_CALL_SECONDS:
                self._call_roll()
                self._roster.tend_fleet()
                self._roster.check_manned(worker_timeout_seconds)
                self._show_progress()
                called_at = time.monotonic()
            self._roster.prepare()
            self._deal()
            self._collect()

    def stop(self) -> None:
        """Lets the workers save their rows and close their files, and hears how far they came."""
        self._dealer.stop()
        self._end_stations()
        deadline = time.monotonic() + _STOPPING_SECONDS
        with suppress(StrandedError):
            while self._tasks and self._roster.members and time.monotonic() < deadline:
                self._collect()
                self._call_roll()

    def close(self) -> None:
        """Leaves the cluster as it was found."""
        self._end_stations()
        self._roster.close()
        for future in (self._lure, *(task.future for task in self._tasks.values())):
            if future is not None:
                future.release()
        if self._client.status == "running":
            _try_briefly(self._client.unsubscribe_topic, self._name)
            _try_briefly(self._client.unregister_scheduler_plugin, self._name)

    def _end_stations(self) -> None:
        if self._has_stations and self._client.status == "running":
            _try_briefly(self._client.unregister_worker_plugin, self._name)
        self._has_stations = False

    def _submit(self, work: Callable[..., object], *arguments: object, **options: Any) -> Any:
        key = f"ringfold-{work.__name__}-{uuid.uuid4().hex}"
        future = self._client.submit(work, *arguments, key=key, **options)
        future.add_done_callback(lambda _: self._task_ended.set())
        return future

    def _note_progress(self, event: tuple[float, tuple[str, int]]) -> None:
        _, (key, finished_rows) = event
        if task := self._tasks.get(key):
            task.finished_rows = finished_rows

    def _show_progress(self) -> None:
        finished, frames = self._dealer.progress()
        running = sum(task.finished_rows for task in self._tasks.values())
        if self._roster.has_begun:
            self._observer.progress(min(finished + running, frames), frames)

    def _call_roll(self) -> None:
        roster = self._roster
        for member in roster.call_roll():
            self._dealer.dismiss(str(member))
        usable = {member.address for member in roster.usable()}
        # dask would wait for ever for the workers to which a task is bound.
        for task in list(self._tasks.values()):
            if task.workers and not task.workers & usable and task.future.status != "finished":
                losses = [roster.losses[own] for own in task.workers & roster.losses.keys()]
                self._dealer.take_back(self._end(task), "".join(losses[:1]), len(losses[:1]), True)
        if usable and self._lure is not None:
            self._lure.release()
            self._lure = None
        elif not usable and self._lure is None:
            # An adaptive cluster starts a worker only for a task that waits.
            self._lure = self._submit(int)

    def _deal(self) -> None:
        """Keeps as many tasks under way as there are workers, since each task fills one."""
        roster = self._roster
        ready = roster.ready()
        while len(self._tasks) < len(ready):
            hand = self._dealer.deal(self._fleet.count_due(len(roster.usable())))
            if hand is None:
                return
            others = [own for own in ready if own.site and own.site.host != hand.avoided_host]
            fit = {own.address for own in others or ready}
            workers = None if len(fit) == roster.present_count else fit
            future = self._submit(carry, self._name, hand, workers=workers)
            self._tasks[future.key] = _Task(hand, future, workers)
            roster.has_begun = True

    def _end(self, task: _Task) -> _core.Hand:
        del self._tasks[task.future.key]
        task.future.release()
        return task.hand

    def _collect(self) -> None:
        self._task_ended.wait(_ROLL_CALL_SECONDS / 2)
        self._task_ended.clear()
        for task in list(self._tasks.values()):
            # A future that is `lost` counts as done, though dask means to compute it again.
            status = task.future.status
            if task.future.key not in self._tasks or status in ("pending", "lost"):
                continue
            try:
                delivery = task.future.result(timeout=FETCH_SECONDS)
            except KilledWorker as error:
                self._note_killing(self._end(task), error)
            except Exception as error:
                if status != "finished" and self._client.status == "running":
                    self._dealer.take_back(self._end(task), describe(error), 1, False)
            else:
                self._settle(self._end(task), delivery)
        self._observer.warn_of_all(self._dealer.take_warnings())

    def _note_killing(self, hand: _core.Hand, error: Any) -> None:
        self._call_roll()
        address = error.last_worker.address
        cause = self._roster.losses.get(address, f"the worker at {address} was lost")
        if len(hand.outputs) > 1:
            # The pieces now go alone, and those that are harmless will need workers.
            self._fleet.forgive_losses()
        self._dealer.take_back(hand, cause, error.allowed_failures + 1, True)

    def _settle(self, hand: _core.Hand, delivery: Delivery) -> None:
        member = self._roster.members.get(delivery.address)
        if delivery.report is not None:
            host = member.site.host if member and member.site else delivery.address
            has_others = self._roster.has_other_hosts(host)
            name = str(member or delivery.address)
            self._dealer.settle(hand, delivery.report, name, host, has_others)
            if member and not delivery.report.interrupted:
                member.faults_in_a_row, member.has_succeeded = 0, True
                self._fleet.note_success(member.name)
        elif member and delivery.fault:
            cause = self._roster.note_fault(member, delivery.fault)
            self._dealer.dismiss(str(member))
            # A worker that has never succeeded says nothing about the hand. Other work goes first,
            # to tell a bad worker from a bad piece.
            self._dealer.take_back(hand, cause, int(member.has_succeeded), False)
        else:
            self._dealer.take_back(hand, "", 0, True)
