"""A shared job from its survey to its report."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass

from ringfold import _core
from ringfold._errors import Error
from ringfold.cluster._fleet import Fleet
from ringfold.cluster._observer import Observer
from ringfold.cluster._order import Order

WORKER_TIMEOUT_SECONDS = 600.0
_NOTICE_SECONDS = 5.0


@dataclass(frozen=True)
class Outcome:
    report: _core.Report
    interruption: KeyboardInterrupt | None = None


class SharedJob:
    def __init__(self, order: Order, observer: Observer) -> None:
        """Refuses what a single process would refuse."""
        self._order = order
        self._observer = observer
        self._dealer = _core.Dealer(order.request())
        self.facts = self._dealer.describe()
        observer.warn_of_all(self._dealer.take_warnings())

    def run(
        self, open_fleet: Callable[[], AbstractContextManager[Fleet]], worker_timeout_seconds: float
    ) -> Outcome:
        """The fleet is opened only if there is work for it."""
        self._survey()
        if not self._dealer.has_work():
            return Outcome(self._conclude())

        from ringfold.cluster._dispatch import Dispatch
        from ringfold.cluster._roster import StrandedError

        parts = self._order, self.facts, self._dealer, self._observer
        with open_fleet() as fleet, closing(Dispatch(fleet, *parts)) as dispatch:
            try:
                dispatch.run(worker_timeout_seconds)
            except KeyboardInterrupt as interruption:
                dispatch.stop()
                return Outcome(self._conclude(), interruption)
            except StrandedError as error:
                self._dealer.give_up(f"left for --resume, because {error}")
                if not self.facts["to_folder"] or self._conclude().has_failed:
                    raise Error(str(error)) from None
            # The pieces of a scan that has failed may still be running.
            dispatch.stop()
            return Outcome(self._conclude())

    def _conclude(self) -> _core.Report:
        report = self._dealer.conclude()
        self._observer.warn_of_all(self._dealer.take_warnings())
        return report

    def _survey(self) -> None:
        patience_seconds = 0 if self.facts["dry_run"] else self._order.file_timeout_seconds
        text = f"opening the scans, and waiting up to {patience_seconds:g} s for late files"
        notice = threading.Timer(_NOTICE_SECONDS, self._observer.notify, [text])
        if patience_seconds:
            notice.start()
        try:
            self._dealer.survey(patience_seconds)
        finally:
            notice.cancel()
            self._observer.warn_of_all(self._dealer.take_warnings())
