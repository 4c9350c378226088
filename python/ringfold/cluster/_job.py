"""A shared job from its survey to its report."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass

from ringfold import _core
from ringfold._errors import Error
from ringfold.cluster._backlog import Backlog
from ringfold.cluster._fleet import Fleet
from ringfold.cluster._observer import Observer
from ringfold.cluster._order import Facts, Order
from ringfold.cluster._totals import Totals

WORKER_TIMEOUT_SECONDS = 600.0
_NOTICE_SECONDS = 5.0


@dataclass(frozen=True)
class Outcome:
    report: Facts
    interruption: KeyboardInterrupt | None = None


class SharedJob:
    def __init__(self, order: Order, observer: Observer) -> None:
        """Refuses what a single process would refuse."""
        self._order = order
        self._observer = observer
        self._totals = Totals()
        self._campaign = _core.Campaign(order.request())
        self.facts = self._campaign.describe()
        self._warn(self._campaign.take_warnings())

    def _warn(self, warnings: list[str]) -> None:
        for warning in warnings:
            self._observer.warn(warning)

    def run(
        self, open_fleet: Callable[[], AbstractContextManager[Fleet]], worker_timeout_seconds: float
    ) -> Outcome:
        """The fleet is opened only if there is work for it."""
        backlog = Backlog(self._campaign, self._survey())
        if self.facts["dry_run"] or backlog.is_empty:
            return Outcome(self._conclude(backlog))

        from ringfold.cluster._dispatch import Dispatch, StrandedError

        parts = self._order, self.facts, backlog, self._totals, self._observer
        with open_fleet() as fleet, closing(Dispatch(fleet, *parts)) as dispatch:
            try:
                dispatch.run(worker_timeout_seconds)
            except KeyboardInterrupt as interruption:
                dispatch.stop()
                backlog.interrupt()
                return Outcome(self._conclude(backlog, interrupted=True), interruption)
            except StrandedError as error:
                backlog.give_up(f"left for --resume, because {error}")
                if not self.facts["to_folder"] or self._conclude(backlog)["failed"]:
                    raise Error(str(error)) from None
            # The pieces of a scan that has failed may still be running.
            dispatch.stop()
            return Outcome(self._conclude(backlog))

    def _conclude(self, backlog: Backlog, interrupted: bool = False) -> Facts:
        report = {**self._totals.report(), "scans": backlog.scans, "interrupted": interrupted}
        concluded = self._campaign.conclude(report)
        self._warn(concluded.pop("warnings"))
        return concluded

    def _survey(self) -> list[Facts]:
        patience_seconds = 0 if self.facts["dry_run"] else self._order.file_timeout_seconds
        text = f"opening the scans, and waiting up to {patience_seconds:g} s for late files"
        notice = threading.Timer(_NOTICE_SECONDS, self._observer.notify, [text])
        if patience_seconds:
            notice.start()
        try:
            numbers = range(self.facts["scans"])
            return [self._campaign.survey(number, patience_seconds) for number in numbers]
        finally:
            notice.cancel()
            self._warn(self._campaign.take_warnings())
