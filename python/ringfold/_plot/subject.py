"""The part of a result that a picture shows, and the words for it."""

from dataclasses import dataclass

import numpy as np

from ringfold._patterns import DONE, Patterns
from ringfold._plot.labels import bin_label, short_name, with_unit
from ringfold._plot.pictures import Axis
from ringfold._plot.selection import Selection
from ringfold._plot.window import Window

_STATUS_WORDS = ("pending", "done", "missing", "damaged")


@dataclass(frozen=True)
class Subject:
    result: Patterns
    selection: Selection
    window: Window
    # If not, a picture of one frame may choose it.
    frames_were_given: bool
    against: str | None = None

    @property
    def quantity(self) -> str:
        return f"intensity ({'cm⁻¹' if 'thickness' in self.result._record else 'arb. units'})"

    def title(self, *parts: str) -> str:
        path = self.result.path
        return ", ".join(filter(None, [short_name(path) if path else "", *parts]))

    def frame_name(self, place: list[int]) -> str:
        if not place:
            return ""
        name = f"frame {place[0] if len(place) == 1 else tuple(place)}"
        if not self.frames_were_given and self.selection.size > 1:
            name += f" of {self.selection.size:,}"
        status = int(self.result.frame_status[tuple(place)])
        return name if status == DONE else f"{name} ({status_word(status)})"

    def section_name(self) -> str:
        """Where the scan's axes that are not drawn stand."""
        positions = (
            self.scan_axis(axis, range(own, own + 1))
            for axis, own in enumerate(self.selection.steps)
            if isinstance(own, int)
        )
        return ", ".join(f"{own.label} = {own.centres[0]:.7g}" for own in positions)

    def loss_notes(self) -> list[str]:
        """Thinning may hide such frames, so they are counted."""
        status = self.selection.view(self.result.frame_status)
        lost = np.count_nonzero(status != DONE)
        return [f"{lost:,} of {status.size:,} frames not done"] if lost else []

    def radial_axis(self) -> Axis:
        result, bins = self.result, self.window.bins
        edges = result.radial_edges[bins.start : bins.stop + 1]
        return Axis(bin_label(result.unit), result.radial[bins], edges, not result.unit)

    def motor(self, axis: int) -> str | None:
        return self.result._motors[axis] if self.result._motors else None

    def scan_axis(self, axis: int, steps: range) -> Axis:
        indices = np.arange(steps.start, steps.stop, steps.step)
        if motor := self.motor(axis):
            label = with_unit(motor, self.result._counter_units.get(motor, ""))
            return Axis.around(label, self.result.counters[motor][indices])
        names = {1: ["frame"], 2: ["slow step", "fast step"]}.get(self.result.frame_status.ndim)
        return Axis.around(names[axis] if names else f"step of axis {axis}", indices, True)


def status_word(status: int) -> str:
    return _STATUS_WORDS[status] if status < len(_STATUS_WORDS) else "not done"
