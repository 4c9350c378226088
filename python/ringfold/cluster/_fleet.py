"""Where the workers come from: a cluster of the user's, or one that is kept up for this job."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from ringfold._errors import Error
from ringfold.cluster._share import Rank

# A worker is replaced so often in a row with no task finished in between. That outlasts a piece
# that kills every worker.
MOST_REPLACEMENTS = 5
_SECONDS_AFTER_REFUSAL = 3.0
_LOG_TAIL_BYTES = 4096


class Fleet:
    """Stands for a cluster that is not ours, and is left as it is. Workers go by dask's names."""

    def __init__(self, client: Any, most_workers: int | None = None) -> None:
        self.client = client
        self.most_workers = most_workers
        self._has_worked = False

    def _count_planned(self) -> int:
        return len(getattr(self.client.cluster, "plan", ()))

    def count_due(self, present: int) -> int:
        """Counts the workers to cut the job for. More may join, so a long scan is never whole."""
        return self.most_workers or max(present, self._count_planned(), 2)

    def may_grow(self, present: int) -> bool:
        """Tells whether to wait when none of the workers that are present can be used."""
        return self._has_worked or present == 0 or present < self._count_planned()

    def rank_of(self, name: str) -> Rank | None:
        """A rank is known beforehand only if all workers are on this host."""
        return None

    def tend(self, names: Collection[str]) -> list[str]:
        """Takes the names of the workers that are present, and returns warnings."""
        return []

    def note_success(self, name: str) -> None:
        self._has_worked = True

    def forgive_losses(self) -> None:
        pass

    def dismiss(self, name: str, host: str | None) -> None:
        pass

    def explain_loss(self, name: str) -> str:
        return ""

    def describe_wait(self) -> str:
        return ""


class Launcher(Protocol):
    """Starts and ends workers, which it knows by name."""

    is_local: bool

    def start(self, name: str, avoided_hosts: Collection[str]) -> None:
        """Raises Error if the worker cannot be started."""

    def stop(self, name: str) -> None: ...

    def describe(self, name: str) -> str: ...

    def find_ended(self, names: Collection[str]) -> list[str]: ...

    def explain_end(self, name: str) -> str: ...


def last_line_of(log: Path) -> str:
    try:
        with log.open("rb") as file:
            file.seek(max(log.stat().st_size - _LOG_TAIL_BYTES, 0))
            lines = file.read().decode(errors="replace").strip().splitlines()
    except OSError:
        return ""
    return lines[-1] if lines else ""


@dataclass
class _Slot:
    name: str | None = None
    has_joined: bool = False
    starts: int = 0
    starts_since_success: int = 0
    not_before: float = 0.0


class KeptFleet(Fleet):
    """Keeps a fixed number of workers, and replaces each when it ends."""

    def __init__(self, client: Any, launcher: Launcher, workers: int) -> None:
        super().__init__(client, workers)
        self._launcher = launcher
        self._slots = [_Slot() for _ in range(workers)]
        self._avoided_hosts: set[str] = set()
        # The first refusal is raised: the request itself is at fault.
        self._start(self._slots[0])

    def may_grow(self, present: int) -> bool:
        return any(
            slot.name or slot.starts_since_success <= MOST_REPLACEMENTS for slot in self._slots
        )

    def rank_of(self, name: str) -> Rank | None:
        slot = self._slot_of(name)
        if slot is None or not self._launcher.is_local:
            return None
        return Rank([own is slot for own in self._slots].index(True), len(self._slots))

    def tend(self, names: Collection[str]) -> list[str]:
        warnings = []
        for slot in self._slots:
            if slot.name in names:
                slot.has_joined = True
            elif slot.has_joined:
                self._vacate(slot)
        for name in self._launcher.find_ended(self._awaited()):
            cause = self._launcher.explain_end(name)
            warnings.append(
                f"{self._launcher.describe(name)} ended before its worker joined{cause}"
            )
            if ended := self._slot_of(name):
                self._vacate(ended)
        for slot in self._slots:
            if slot.name or time.monotonic() < slot.not_before:
                continue
            if slot.starts_since_success <= MOST_REPLACEMENTS:
                try:
                    self._start(slot)
                except Error as error:
                    warnings.append(str(error))
                    slot.not_before = time.monotonic() + _SECONDS_AFTER_REFUSAL
        return warnings

    def note_success(self, name: str) -> None:
        if slot := self._slot_of(name):
            slot.starts_since_success = 1

    def forgive_losses(self) -> None:
        for slot in self._slots:
            if slot.name:
                slot.starts_since_success = 0

    def dismiss(self, name: str, host: str | None) -> None:
        if slot := self._slot_of(name):
            self._vacate(slot)
            if self._launcher.is_local:
                # Its successor would be dealt the same device.
                slot.starts_since_success = MOST_REPLACEMENTS + 1
            elif host:
                self._avoided_hosts.add(host)

    def explain_loss(self, name: str) -> str:
        return self._launcher.explain_end(name) if self._slot_of(name) else ""

    def describe_wait(self) -> str:
        return "".join(f"; {self._launcher.describe(name)}" for name in self._awaited()[:3])

    def _awaited(self) -> list[str]:
        return [slot.name for slot in self._slots if slot.name and not slot.has_joined]

    def _slot_of(self, name: str) -> _Slot | None:
        return next((slot for slot in self._slots if slot.name == name), None)

    def _start(self, slot: _Slot) -> None:
        slot.starts += 1
        slot.starts_since_success += 1
        name = f"ringfold-{sum(own.starts for own in self._slots)}"
        self._launcher.start(name, self._avoided_hosts)
        slot.name = name

    def _vacate(self, slot: _Slot) -> None:
        if slot.name:
            self._launcher.stop(slot.name)
        slot.name, slot.has_joined = None, False
