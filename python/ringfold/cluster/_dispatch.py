"""Deals the backlog out to whichever workers there are, until it is empty or they are gone."""

import threading
import time
from contextlib import suppress
from typing import Any

from ringfold import _core
from ringfold._errors import Error
from ringfold.cluster._backlog import MOST_ATTEMPTS, Backlog, Chore, count_attempts
from ringfold.cluster._device_choice import DeviceChoice, choose_cpu, choose_device
from ringfold.cluster._fleet import Fleet
from ringfold.cluster._member import Member
from ringfold.cluster._observer import Observer
from ringfold.cluster._order import Facts, Order
from ringfold.cluster._share import Site, look_around, share_of
from ringfold.cluster._station import Station, open_station, stop_stations
from ringfold.cluster._totals import Totals

_ROLL_CALL_SECONDS = 0.5
# A result is out of reach if its worker has just died. The next roll call shows that.
_FETCH_SECONDS = 2.0
# For workers that join together to look around, so that their host is divided only once.
_SETTLING_SECONDS = 2.0
_STOPPING_SECONDS = 20.0
_LONGEST_PAUSE_SECONDS = 60.0
_FIRST_NOTICE_SECONDS = 10.0
_MOST_FAULTS_IN_A_ROW = 2


class StrandedError(Error):
    """There is work left, and no worker to do it."""


def _describe(error: BaseException) -> str:
    return str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"


class Dispatch:
    def __init__(
        self,
        fleet: Fleet,
        order: Order,
        job: Facts,
        backlog: Backlog,
        totals: Totals,
        observer: Observer,
    ) -> None:
        self._fleet = fleet
        self._client = fleet.client
        self._order = order
        self._job = job
        self._backlog = backlog
        self._totals = totals
        self._observer = observer
        self._members: dict[str, Member] = {}
        self._faulty_workers: set[str] = set()
        self._present = 0
        self._last_trouble = ""
        self._last_launch_trouble = ""
        self._task_ended = threading.Event()
        self._is_stopping = False
        self._unmanned_at = time.monotonic()
        self._notice_seconds = _FIRST_NOTICE_SECONDS
        self._dealt_at: float | None = None
        self._lure: Any = None
        self._choice: DeviceChoice | None = None

    def run(self, worker_timeout_seconds: float) -> None:
        called_at = -_ROLL_CALL_SECONDS
        while not self._backlog.is_empty:
            if time.monotonic() - called_at >= _ROLL_CALL_SECONDS:
                self._call_roll()
                self._check_manned(worker_timeout_seconds)
                self._show_progress()
                called_at = time.monotonic()
            for member in self._usable():
                if member.task is None:
                    self._employ(member)
            self._collect()

    def stop(self) -> None:
        """Lets the workers save their rows and close their files, and hears how far they came."""
        self._is_stopping = True
        deadline = time.monotonic() + _STOPPING_SECONDS
        busy = [member for member in self._members.values() if member.chores and member.task]
        if busy and self._client.status == "running":
            with suppress(OSError):
                self._client.run(
                    stop_stations,
                    [member.station.key for member in busy],
                    workers=[member.address for member in busy],
                    on_error="ignore",
                    callback_timeout=_FETCH_SECONDS * 2,
                )
            with suppress(StrandedError):
                while any(member.chores for member in busy) and time.monotonic() < deadline:
                    self._collect()
                    self._call_roll()

    def close(self) -> None:
        """dask then drops the stations, and a task that still runs sees that it is not wanted."""
        for member in self._members.values():
            member.end_task()
            member.close_station()
        self._drop_lure()

    def _usable(self) -> list[Member]:
        return [member for member in self._members.values() if not member.is_retired]

    def _report_trouble(self, text: str) -> None:
        self._last_trouble = text
        self._observer.warn(text)

    def _check_connection(self) -> None:
        if self._client.status != "running":
            raise StrandedError("the connection to the scheduler was lost")

    def _list_workers(self) -> dict[str, Facts]:
        self._check_connection()
        client = self._client
        try:
            # Some versions of scheduler_info() list only five.
            workers: dict[str, Facts] = client.sync(client.scheduler.identity)["workers"]
        except (OSError, RuntimeError) as error:
            raise StrandedError(f"the connection to the scheduler was lost: {error}") from None
        return workers

    def _call_roll(self) -> None:
        workers = self._list_workers()
        self._present = len(workers)
        for address in self._members.keys() - workers.keys():
            member = self._members.pop(address)
            self._totals.note_loss(address)
            if not member.is_retired and not self._is_stopping:
                cause = self._fleet.explain_loss(member.name)
                self._report_trouble(f"the worker on {member} was lost{cause}")
                self._retry(member, member.end_task(), self._last_trouble, first=True)
            member.end_task()
            member.close_station()
        if self._is_stopping:
            return
        room = (self._fleet.most_workers or len(workers)) - len(self._usable())
        for address, facts in workers.items():
            if address in self._members:
                self._hear(self._members[address], facts)
            elif room > 0 and facts["status"] == "running":
                self._members[address] = Member(address, str(facts["name"]))
                room -= 1
        names = {str(facts["name"]) for facts in workers.values() if facts["status"] == "running"}
        for warning in self._fleet.tend(names | {own.name for own in self._members.values()}):
            self._last_launch_trouble = warning
            self._observer.warn(warning)

    def _hear(self, member: Member, facts: Facts) -> None:
        if member.chores:
            member.running_rows = facts["metrics"].get(member.task.key, member.running_rows)
        if facts["status"] != "paused" or member.is_retired:
            member.paused_at = None
        elif member.paused_at is None:
            member.paused_at = time.monotonic()
        elif time.monotonic() - member.paused_at > _LONGEST_PAUSE_SECONDS:
            self._retire(member, "dask has paused it, because it is near its memory limit")

    def _check_manned(self, timeout_seconds: float) -> None:
        if self._usable():
            self._unmanned_at, self._notice_seconds = time.monotonic(), _FIRST_NOTICE_SECONDS
            self._drop_lure()
            return
        troubles = self._last_trouble, self._last_launch_trouble
        trouble = "".join(f"; {text}" for text in troubles if text)
        is_one_joining = self._present > len(self._members)
        if not is_one_joining and not self._fleet.may_grow(self._present):
            raise StrandedError(f"no worker is left{trouble}")
        waited_seconds = time.monotonic() - self._unmanned_at
        wait = self._fleet.describe_wait()
        if waited_seconds >= timeout_seconds:
            raise StrandedError(f"no worker came within {timeout_seconds:g} s{wait}{trouble}")
        if waited_seconds >= self._notice_seconds:
            self._notice_seconds *= 4
            self._observer.notify(f"waiting for a worker, for up to {timeout_seconds:g} s{wait}")
        if self._lure is None:
            # An adaptive cluster starts a worker only for a task that waits.
            self._lure = self._client.submit(int, pure=False)

    def _drop_lure(self) -> None:
        if self._lure is not None:
            self._lure.release()
        self._lure = None

    def _show_progress(self) -> None:
        if self._dealt_at is None:
            return
        backlog = self._backlog
        running = sum(member.running_rows for member in self._members.values())
        rate = (self._totals.integrated + running) / (time.monotonic() - self._dealt_at)
        self._observer.progress(
            min(backlog.finished_rows + running, backlog.rows), backlog.rows, rate
        )

    def _employ(self, member: Member) -> None:
        if member.site is None:
            member.submit(self._client, "look", look_around, self._job["device"], self._job["simd"])
        elif member.station is None and self._is_settling():
            return
        else:
            choice = self._choose_device()
            if cause := member.gpu_trouble or choice.why_unfit(member.site):
                if member.gpu_trouble is None or self._dealt_at is not None:
                    self._retire(member, cause)
                return
            rank = self._fleet.rank_of(member.name)
            ranks = (rank, rank) if rank else member.ranks_among(self._members.values())
            job = {**self._job, "device": choice.device, "simd": choice.simd_on(member.site)}
            share = share_of(job, member.site, *ranks)
            if share != member.share:
                member.close_station()
                member.submit(self._client, "open", open_station, self._order, share)
                member.share, member.station = share, member.task
            elif not self._deal(member, member.site):
                return
        member.task.add_done_callback(lambda _: self._task_ended.set())

    def _choose_device(self) -> DeviceChoice:
        """The choice stands from the first piece on. Until then, `auto` may turn to the CPU."""
        members = self._usable()
        sites = [member.site for member in members if member.site]
        if self._choice is None:
            self._choice = choose_device(self._job["device"], self._job["simd"], sites)
        elif self._dealt_at is None and all(member.gpu_trouble for member in members):
            cause = members[0].gpu_trouble
            self._choice = choose_cpu(sites, f"the workers use the CPU, because {cause}")
            for member in members:
                member.gpu_trouble = None
        else:
            return self._choice
        if self._choice.warning:
            self._observer.warn(self._choice.warning)
        return self._choice

    def _is_settling(self) -> bool:
        now = time.monotonic()
        return any(
            own.site is None and (own.task is None or now - own.submitted_at < _SETTLING_SECONDS)
            for own in self._usable()
        )

    def _has_other_hosts(self, site: Site) -> bool:
        return any(own.site and own.site.host != site.host for own in self._usable())

    def _deal(self, member: Member, site: Site) -> bool:
        workers = self._fleet.count_due(len(self._usable()))
        chores = self._backlog.take(
            workers, member.rows_per_second, site.host, self._has_other_hosts(site)
        )
        if not chores:
            return False
        member.chores = chores
        if chores[0].piece is None:
            scan = chores[0].scan
            parts = self._backlog.scans[scan]["output"], self._backlog.count_parts(scan)
            member.submit(self._client, "merge", Station.merge, member.station, *parts)
        else:
            pieces = [chore.piece for chore in chores]
            member.submit(self._client, "integrate", Station.integrate, member.station, pieces)
        self._dealt_at = self._dealt_at or member.submitted_at
        return True

    def _collect(self) -> None:
        self._task_ended.wait(_ROLL_CALL_SECONDS / 2)
        self._task_ended.clear()
        self._check_connection()
        for member in self._usable():
            task = member.task
            # A future that is `lost` counts as done, though dask means to compute it again.
            if task is None or task.status in ("pending", "lost"):
                continue
            if task is member.station and task.status == "finished":
                member.end_task()
                continue
            was_finished = task.status == "finished"
            try:
                result = task.result(timeout=_FETCH_SECONDS)
            except Exception as error:
                if not (was_finished and isinstance(error, OSError)):
                    self._note_fault(member, _describe(error))
                continue
            chores = member.end_task()
            if member.site is not None:
                self._record(member, member.site, chores, result)
            elif result.version == _core.version:
                member.settle(result, self._members.values())
            else:
                self._retire(member, f"it has ringfold {result.version}, and not {_core.version}")

    def _record(self, member: Member, site: Site, chores: list[Chore], report: Facts) -> None:
        member.faults_in_a_row, member.has_succeeded = 0, True
        if chores[0].piece is not None:
            self._totals.add(member.address, report, member.submitted_at)
            if report["integrated"]:
                member.rows_per_second = report["integrated"] / report["seconds"]
        for chore, scan in zip(chores, report["scans"], strict=True):
            if scan["state"] != "failed":
                self._backlog.record(chore, scan)
                if chore.is_done:
                    self._fleet.note_success(member.name)
                elif not self._is_stopping:
                    self._retry(member, [chore], f"the worker on {site} was stopped", first=True)
            elif chore.failed_on is None and self._has_other_hosts(site):
                chore.failed_on = site.host
                self._backlog.put_back(chore, first=True)
            else:
                self._backlog.fail(chore.scan, f"{scan['error']} (on {site})")
        for warning in report["warnings"]:
            self._observer.warn(warning)

    def _note_fault(self, member: Member, cause: str) -> None:
        """A scan's own faults come in a report, so this is one of the device or of the process."""
        if member.task is member.station and self._choice and self._choice.gpu_kind:
            member.gpu_trouble = cause
            member.end_task()
            member.close_station()
            return
        member.faults_in_a_row += 1
        if not member.chores or member.faults_in_a_row >= _MOST_FAULTS_IN_A_ROW:
            self._retire(member, cause)
            return
        self._report_trouble(f"a task failed on {member}: {cause}")
        # Other work comes first, to tell a bad worker from a bad piece.
        self._retry(member, member.end_task(), self._last_trouble, first=False)
        member.close_station()

    def _retire(self, member: Member, cause: str) -> None:
        member.is_retired = True
        self._totals.note_loss(member.address)
        if not member.has_succeeded:
            self._faulty_workers.add(member.address)
        self._report_trouble(f"the worker on {member} is retired: {cause}")
        self._retry(member, member.end_task(), self._last_trouble, first=True)
        member.close_station()
        self._fleet.dismiss(member.name, member.site.host if member.site else None)

    def _retry(self, member: Member, chores: list[Chore], cause: str, first: bool) -> None:
        for chore in chores:
            chore.lost_on.append(member.address)
            if count_attempts(chore, self._faulty_workers) < MOST_ATTEMPTS:
                self._backlog.put_back(chore, first)
            else:
                error = f"given up after {MOST_ATTEMPTS} attempts; in the last, {cause}"
                self._backlog.fail(chore.scan, error)
