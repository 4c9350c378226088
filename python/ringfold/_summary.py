"""How a job of several scans went."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

from ringfold import _core
from ringfold._errors import Error, warn


@dataclass(frozen=True, kw_only=True)
class ScanSummary:
    """It is `waiting` or `unfinished` only in a dry run, and has an `error` if it failed."""

    __module__ = "ringfold"

    input: str
    output: Path
    state: Literal["waiting", "unfinished", "done", "done_earlier", "failed"]
    error: str
    frames: int
    missing: int
    damaged: int


@dataclass(frozen=True, kw_only=True)
class Summary:
    """Only ringfold makes them.

    Attributes:
        path: The master file, or the job's only result.
        scans: In the order in which they were found.
        integrated: The frames that this run did.
        seconds: The time that they took, without the set-up.
    """

    __module__ = "ringfold"

    path: Path
    scans: tuple[ScanSummary, ...] = field(repr=False)
    integrated: int
    seconds: float


def _summarize_scan(scan: _core.ScanReport | _core.Report, **given: Any) -> ScanSummary:
    names = {own.name for own in fields(ScanSummary)} - {"output", *given}
    return ScanSummary(
        output=Path(scan.output), **given, **{name: getattr(scan, name) for name in names}
    )


def summarize(report: _core.Report, inputs: list[str]) -> Summary:
    """Warns of lost frames and failed scans, and raises if every scan has failed."""
    if report.has_failed:
        raise Error(report.problems)
    if report.problems:
        warn(report.problems)
    scans = tuple(map(_summarize_scan, report.scans))
    if not scans:
        state = "done" if report.integrated or report.threads else "done_earlier"
        scans = (_summarize_scan(report, input=" ".join(inputs), state=state, error=""),)
    return Summary(
        path=Path(report.output), scans=scans, integrated=report.integrated, seconds=report.seconds
    )
