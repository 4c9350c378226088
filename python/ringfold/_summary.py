"""How a job of several scans went."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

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


def summarize(report: dict[str, Any], inputs: list[str]) -> Summary:
    """Warns of lost frames and failed scans, and raises if every scan has failed."""
    if report["failed"]:
        raise Error(report["problems"])
    if report["problems"]:
        warn(report["problems"])
    state = "done" if report["integrated"] or report["threads"] else "done_earlier"
    only = {**report, "input": " ".join(inputs), "state": state, "error": ""}
    names = ("input", "state", "error", "frames", "missing", "damaged")
    return Summary(
        path=Path(report["output"]),
        scans=tuple(
            ScanSummary(output=Path(scan["output"]), **{name: scan[name] for name in names})
            for scan in report["scans"] or [only]
        ),
        integrated=report["integrated"],
        seconds=report["seconds"],
    )
