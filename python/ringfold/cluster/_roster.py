"""Which of a cluster's workers take part in a job, and with what share of their hosts."""

import time
from collections.abc import Callable
from typing import Any

from ringfold import _core
from ringfold._errors import Error
from ringfold.cluster._device_choice import DeviceChoice, choose_cpu, choose_device
from ringfold.cluster._fleet import Fleet
from ringfold.cluster._member import Member
from ringfold.cluster._observer import Observer
from ringfold.cluster._order import Facts
from ringfold.cluster._share import look_around, share_of
from ringfold.cluster._station import describe, open_station

# A result is out of reach if its worker has just died. The next roll call shows that.
FETCH_SECONDS = 2.0
# Workers that join together get so long to look around, so that their host is divided only once.
_SETTLING_SECONDS = 2.0
_FIRST_NOTICE_SECONDS = 10.0
_MOST_FAULTS_IN_A_ROW = 2


class StrandedError(Error):
    """There is work left, and no worker to do it."""


class Roster:
    def __init__(
        self, fleet: Fleet, name: str, job: Facts, observer: Observer, submit: Callable[..., Any]
    ) -> None:
        """`name` is that of the job's stations. `submit` takes the arguments of the client's."""
        self._fleet = fleet
        self._name = name
        self._job = job
        self._observer = observer
        self._submit = submit
        self.members: dict[str, Member] = {}
        self.present_count = 0
        # These say, by address, how each worker that has gone was lost.
        self.losses: dict[str, str] = {}
        # The choice of device stands from the first hand on.
        self.has_begun = False
        self._choice: DeviceChoice | None = None
        self._shares_are_due = False
        self._joined_at = self._unmanned_at = time.monotonic()
        self._notice_seconds = _FIRST_NOTICE_SECONDS
        self._last_trouble = self._last_launch_trouble = ""

    def usable(self) -> list[Member]:
        return [own for own in self.members.values() if not (own.is_retired or own.is_paused)]

    def ready(self) -> list[Member]:
        return [own for own in self.usable() if own.is_open]

    def has_other_hosts(self, host: str) -> bool:
        return any(own.site and own.site.host != host for own in self.usable())

    def call_roll(self) -> list[Member]:
        """Takes on new workers, and returns those that have gone."""
        client = self._fleet.client
        try:
            if client.status != "running":
                raise OSError(f"the client is {client.status}")
            present = client.nthreads()
            # This list may be incomplete at times, so it is used only for names and states.
            known = client.scheduler_info(n_workers=-1).get("workers", {})
        except (OSError, RuntimeError) as error:
            raise StrandedError(f"the connection to the scheduler was lost: {error}") from None
        self.present_count = len(present)
        gone = [self.members.pop(address) for address in self.members.keys() - present.keys()]
        for member in gone:
            cause = self._fleet.explain_loss(member.name)
            self.losses[member.address] = f"the worker on {member} was lost{cause}"
            if not member.is_retired:
                self._report_trouble(self.losses[member.address])
        room = (self._fleet.most_workers or len(present)) - len(self.usable())
        for address in present.keys() & known.keys():
            if address in self.members:
                self.members[address].is_paused = known[address]["status"] == "paused"
            elif room > 0 and known[address]["status"] == "running":
                self._take_on(Member(address, str(known[address]["name"])))
                room -= 1
        return gone

    def tend_fleet(self) -> None:
        for warning in self._fleet.tend({own.name for own in self.members.values()}):
            self._last_launch_trouble = warning
            self._observer.warn(warning)

    def check_manned(self, timeout_seconds: float) -> None:
        if self.usable():
            self._unmanned_at, self._notice_seconds = time.monotonic(), _FIRST_NOTICE_SECONDS
            return
        troubles = self._last_trouble, self._last_launch_trouble
        trouble = "".join(f"; {text}" for text in troubles if text)
        may_return = self.present_count > sum(own.is_retired for own in self.members.values())
        if not may_return and not self._fleet.may_grow(self.present_count):
            raise StrandedError(f"no worker is left{trouble}")
        waited_seconds = time.monotonic() - self._unmanned_at
        wait = self._fleet.describe_wait()
        if waited_seconds >= timeout_seconds:
            raise StrandedError(f"no worker came within {timeout_seconds:g} s{wait}{trouble}")
        if waited_seconds >= self._notice_seconds:
            self._notice_seconds *= 4
            self._observer.notify(f"waiting for a worker, for up to {timeout_seconds:g} s{wait}")

    def prepare(self) -> None:
        """Brings the members on from looking around to being open."""
        for member in self.usable():
            if member.preparation and member.preparation.status in ("finished", "error"):
                self._hear(member)
        is_settling = time.monotonic() - self._joined_at < _SETTLING_SECONDS and any(
            own.site is None for own in self.usable()
        )
        if self._shares_are_due and not is_settling:
            self._shares_are_due = False
            self._share_out()

    def note_fault(self, member: Member, cause: str) -> str:
        """Has the member open its station again, unless this happens too often. Returns why."""
        member.faults_in_a_row += 1
        member.is_open, member.share, self._shares_are_due = False, None, True
        if member.faults_in_a_row >= _MOST_FAULTS_IN_A_ROW:
            self._retire(member, cause)
        else:
            self._report_trouble(f"a task failed on {member}: {cause}")
        return self._last_trouble

    def close(self) -> None:
        for member in self.members.values():
            if member.preparation:
                member.preparation.release()

    def _report_trouble(self, text: str) -> None:
        self._last_trouble, self._shares_are_due = text, True
        self._observer.warn(text)

    def _retire(self, member: Member, cause: str) -> None:
        member.is_retired = True
        self._report_trouble(f"the worker on {member} is retired: {cause}")
        self._fleet.dismiss(member.name, member.site.host if member.site else None)

    def _start(self, member: Member, work: Callable[..., object], *arguments: object) -> None:
        member.preparation = self._submit(work, *arguments, workers=[member.address], priority=1)

    def _take_on(self, member: Member) -> None:
        self.members[member.address] = member
        self._joined_at = time.monotonic()
        self._start(member, look_around, self._job["device"], self._job["simd"])

    def _hear(self, member: Member) -> None:
        future = member.preparation
        try:
            site = future.result(timeout=FETCH_SECONDS)
        except Exception as error:
            if future.status != "error":
                return
            if member.site and self._choice and self._choice.gpu:
                member.gpu_trouble, member.is_open, member.share = describe(error), False, None
            else:
                self._retire(member, describe(error))
        else:
            if member.site:
                member.is_open = True
            elif site.version == _core.version:
                member.settle(site, self.members.values())
            else:
                self._retire(member, f"it has ringfold {site.version}, and not {_core.version}")
        future.release()
        member.preparation, self._shares_are_due = None, True

    def _choose_device(self, members: list[Member]) -> DeviceChoice:
        """Until the first hand is dealt, `auto` may still turn to the CPU."""
        sites = [member.site for member in members if member.site]
        if self._choice is None:
            self._choice = choose_device(self._job["device"], self._job["simd"], sites)
        elif not self.has_begun and all(member.gpu_trouble for member in members):
            cause = members[0].gpu_trouble
            self._choice = choose_cpu(sites, f"the workers use the CPU, because {cause}")
            for member in members:
                member.gpu_trouble = None
        if self._choice.warning:
            self._observer.warn(self._choice.warning)
        return self._choice

    def _share_out(self) -> None:
        members = [own for own in self.usable() if own.site]
        choice = self._choose_device(members) if members else None
        has_open_gpu = self.has_begun or any(own.is_open for own in members)
        for member in members:
            assert choice
            assert member.site
            if cause := member.gpu_trouble or choice.why_unfit(member.site):
                if member.gpu_trouble is None or has_open_gpu:
                    self._retire(member, cause)
                continue
            rank = self._fleet.rank_of(member.name)
            ranks = (rank, rank) if rank else member.ranks_among(self.members.values())
            job = {**self._job, "device": choice.device, "simd": choice.simd_on(member.site)}
            share = share_of(job, member.site, *ranks)
            if share != member.share and member.preparation is None:
                member.share = share
                self._start(member, open_station, self._name, share)
