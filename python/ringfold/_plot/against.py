"""A counter as the vertical axis of a waterfall."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ringfold import _core
from ringfold._errors import Error
from ringfold._plot.labels import with_unit
from ringfold._plot.pictures import Axis
from ringfold._plot.subject import Subject

_FACTORS = "monitor", "transmission", "thickness", "background_scale"


def _values_at(subject: Subject, name: str, places: NDArray[np.intp]) -> NDArray[np.float64]:
    result = subject.result
    counters = dict(result.counters)
    if result.frame_status.ndim == 1:
        counters = {
            own: result._record[own] for own in _FACTORS if own in result._record
        } | counters
    if name not in counters:
        hint = _core.suggestion(name, list(counters)) or "; integrate with --copy to carry it along"
        raise Error(f"{result._name}: has no counter '{name:.60}'{hint}")
    if name in result._motors:
        return np.asarray(counters[name][places[:, result._motors.index(name)]])
    return np.asarray(counters[name][tuple(places.T)])


def _goes_there_and_back(values: NDArray[np.float64]) -> bool:
    """Sorting would weave the two ways into each other, and hide a hysteresis."""
    span = np.ptp(values)
    fall, rise = np.maximum.accumulate(values) - values, values - np.minimum.accumulate(values)
    is_smooth = np.median(np.abs(np.diff(values))) < span / 4
    return bool(is_smooth and min(fall.max(), rise.max()) > span / 5)


def rows_against(
    subject: Subject, name: str, places: NDArray[np.intp]
) -> tuple[NDArray[np.intp], Axis, list[str]]:
    """Returns the places in the order in which they are drawn, their axis, and notes."""
    values = _values_at(subject, name, places)
    label = with_unit(name, subject.result._counter_units.get(name, ""))
    known = np.isfinite(values)
    if not known.any():
        raise Error(f"{subject.result._name}: its {name} has no value in these frames")
    notes = [] if known.all() else [f"{np.count_nonzero(~known):,} without {name} left out"]
    places, values = places[known], values[known]
    if np.unique(values).size < values.size or (values.size > 2 and _goes_there_and_back(values)):
        axis = replace(Axis.around(label, np.arange(values.size), True), shown_values=values)
        return places, axis, [*notes, f"frames in their order, as {name} returns to earlier values"]
    order = np.argsort(values)
    return places[order], Axis.around(label, values[order]), notes
