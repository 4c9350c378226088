"""The kinds of picture that a result gives."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ringfold._errors import Error, UsageError
from ringfold._patterns import DONE, Patterns
from ringfold._plot.against import rows_against
from ringfold._plot.calibrants import lines_of
from ringfold._plot.labels import bin_label
from ringfold._plot.pictures import Axis, Curves, Image
from ringfold._plot.selection import Selection, read_entries
from ringfold._plot.subject import Subject, status_word
from ringfold._plot.values import FrameReader
from ringfold._plot.window import Window, read_limits
from ringfold._plot.wish import Wish

# As many as matplotlib has colours.
_MOST_PATTERNS = 10
# These are more than a figure has pixels, and leave some detail for zooming.
_MOST_WATERFALL_ROWS = 1000
_MOST_MAP_STEPS = 2000
_MOST_BINS = 5000
_MOST_TRACE_POINTS = 100_000
# A map reads up to 4 GiB, in blocks of 8 MiB.
_MOST_MAP_VALUES = 1 << 30
_BLOCK_VALUES = 1 << 21


def _step_for(count: int, most: int) -> int:
    return math.ceil(count / most)


def _thinning_notes(step: int, things: str) -> list[str]:
    return [f"1 in {step:,} {things} shown"] if step > 1 else []


def _chosen_frames(subject: Subject, most: int, kind: str) -> NDArray[np.intp]:
    """Those that were asked for, or else the first that is done."""
    selection, name = subject.selection, subject.result._name
    status = selection.view(subject.result.frame_status).ravel()
    first = int(np.argmax(status == DONE))
    if status[first] != DONE:
        if status.size == 1:
            raise Error(f"{name}: that frame is {status_word(int(status[0]))}")
        raise Error(f"{name}: none of these {status.size} frames is done")
    if not subject.frames_were_given:
        return selection.places(range(first, first + 1))
    if selection.size > most:
        raise Error(f"{name}: frames selects {selection.size}, but a {kind} shows at most {most}")
    return selection.places(range(selection.size))


def _refuse_cakes(subject: Subject, kind: str) -> None:
    if subject.result.azimuthal is not None:
        raise Error(
            f"{subject.result._name}: holds cakes, which give no {kind}; draw a cake or a map"
        )


def _pattern(subject: Subject) -> Curves:
    _refuse_cakes(subject, "pattern")
    places = _chosen_frames(subject, _MOST_PATTERNS, "pattern")
    values, sigma = FrameReader(subject.result, len(places)).read(places, subject.window.bins, True)
    names = [subject.frame_name(place) for place in places.tolist()]
    return Curves(
        x=subject.radial_axis(),
        values=values,
        sigma=sigma,
        names=names,
        quantity=subject.quantity,
        title=subject.title(names[0] if len(names) == 1 else ""),
        notes=[] if sigma is None else ["band: ± one standard error"],
    )


def _thinned_bins(subject: Subject) -> tuple[Axis, slice]:
    radial, bins = subject.radial_axis(), subject.window.bins
    step = _step_for(radial.centres.size, _MOST_BINS)
    return radial.thinned(step), slice(bins.start, bins.stop, step)


def _waterfall(subject: Subject) -> Image:
    _refuse_cakes(subject, "waterfall")
    selection = subject.selection
    step = _step_for(selection.size, _MOST_WATERFALL_ROWS)
    places = selection.places(range(0, selection.size, step))
    if len(selection.free) == 1:
        ((axis, steps),) = selection.free.items()
        rows, section = subject.scan_axis(axis, steps[::step]), subject.section_name()
    elif selection.free:
        rows = Axis.around("frame, line after line", np.arange(0, selection.size, step), True)
        section = subject.section_name()
    else:
        raise Error(f"{subject.result._name}: one frame gives no waterfall")
    notes: list[str] = []
    if subject.against is not None:
        places, rows, notes = rows_against(subject, subject.against, places)
    radial, bins = _thinned_bins(subject)
    return Image(
        x=radial,
        y=rows,
        values=FrameReader(subject.result, len(places)).read(places, bins)[0],
        quantity=subject.quantity,
        title=subject.title(section),
        notes=[
            *notes,
            *_thinning_notes(step, "frames"),
            *_thinning_notes(bins.step, "bins"),
            *subject.loss_notes(),
        ],
    )


def _cake(subject: Subject) -> Image:
    result = subject.result
    if result.azimuthal is None or result.azimuthal_edges is None:
        raise Error(f"{result._name}: holds no cakes; integrate with --npt-azim")
    places = _chosen_frames(subject, 1, "cake")
    radial, bins = _thinned_bins(subject)
    step = _step_for(result.azimuthal.size, _MOST_BINS)
    sectors = Axis(bin_label(result.unit_azim or ""), result.azimuthal, result.azimuthal_edges)
    return Image(
        x=radial,
        y=sectors.thinned(step),
        values=FrameReader(result, 1).read(places, bins)[0][0, ::step],
        quantity=subject.quantity,
        title=subject.title(subject.frame_name(places[0].tolist())),
        notes=[*_thinning_notes(bins.step, "bins"), *_thinning_notes(step, "sectors")],
        absent="empty bins",
        # Two components of q make an image of reciprocal space.
        to_scale=_are_like_components(result.unit, result.unit_azim or ""),
    )


def _are_like_components(first: str, second: str) -> bool:
    (one, _, one_unit), (other, _, other_unit) = first.partition("_"), second.partition("_")
    return one_unit == other_unit and {one, other} in ({"qx", "qy"}, {"qip", "qoop"})


def _thinned_scan(selection: Selection, values_per_frame: int) -> Selection:
    most = _MOST_TRACE_POINTS if len(selection.free) == 1 else _MOST_MAP_STEPS
    while True:
        thinned = selection.replacing(
            {axis: own[:: _step_for(len(own), most)] for axis, own in selection.free.items()}
        )
        if thinned.size * values_per_frame <= _MOST_MAP_VALUES or most == 1:
            return thinned
        most = max(thinned.shape) - 1 or 1


def _window_means(subject: Subject, shown: Selection, values_per_frame: int) -> NDArray[Any]:
    reader, window = FrameReader(subject.result, shown.size), subject.window
    block = max(1, _BLOCK_VALUES // values_per_frame)
    means = [
        window.mean(reader.read(shown.places(range(shown.size)[at : at + block]), window.bins)[0])
        for at in range(0, shown.size, block)
    ]
    return np.concatenate(means).reshape(shown.shape)


def _map(subject: Subject) -> Curves | Image:
    result, selection, window = subject.result, subject.selection, subject.window
    if not selection.free:
        raise Error(f"{result._name}: one frame gives no map")
    # Beyond two axes, those of one step give way first, and then the slowest.
    if surplus := sorted(selection.free.items(), key=lambda free: len(free[1]) > 1)[:-2]:
        if subject.frames_were_given and any(len(steps) > 1 for _, steps in surplus):
            raise Error(f"{result._name}: frames leaves {selection.shape}; a map has two axes")
        selection = selection.replacing({axis: steps[0] for axis, steps in surplus})
        subject = replace(subject, selection=selection)

    sectors = 1 if result.azimuthal is None else result.azimuthal.size
    values_per_frame = sectors * (window.edges.size - 1)
    shown = _thinned_scan(selection, values_per_frame)
    means = _window_means(subject, shown, values_per_frame)
    axes = [subject.scan_axis(axis, steps) for axis, steps in shown.free.items()]
    notes = [f"{bin_label(result.unit)} from {window.edges[0]:.6g} to {window.edges[-1]:.6g}"]
    things = ["frames"] if len(axes) == 1 else ["lines", "columns"]
    for own, whole, name in zip(shown.free.values(), selection.free.values(), things, strict=True):
        notes += _thinning_notes(own.step // whole.step, name)
    words: dict[str, Any] = {
        "quantity": f"mean {subject.quantity}",
        "title": subject.title(subject.section_name()),
        "notes": notes + subject.loss_notes(),
    }
    if len(axes) == 1:
        return Curves(x=axes[0], values=means[np.newaxis], names=[""], **words)
    return Image(x=axes[1], y=axes[0], values=means, to_scale=_has_shape(subject, axes), **words)


def _has_shape(subject: Subject, axes: list[Axis]) -> bool:
    """Both motors move in one unit, and a picture to scale would be more than a sliver."""
    units = {
        subject.result._counter_units.get(subject.motor(axis) or "")
        for axis in subject.selection.free
    }
    short, long = sorted(float(np.ptp(axis.edges)) for axis in axes)
    return len(units) == 1 and all(units) and long <= 5 * short


def _sinogram(subject: Subject) -> Curves | Image:
    picture = _map(subject)
    if isinstance(picture, Curves):
        raise Error(f"{subject.result._name}: a sinogram needs two axes of a scan; see --map")
    return replace(picture, to_scale=False)


KINDS: dict[str, Callable[[Subject], Curves | Image]] = {
    "pattern": _pattern,
    "waterfall": _waterfall,
    "cake": _cake,
    "map": _map,
    "sinogram": _sinogram,
}


def _default_kind(result: Patterns, selection: Selection) -> str:
    if result.azimuthal is not None:
        return "cake"
    if selection.size == 1:
        return "pattern"
    return "map" if sum(length > 1 for length in selection.shape) > 1 else "waterfall"


def picture_of(result: Patterns, wish: Wish) -> Curves | Image:
    kind = wish.kind or (None if wish.against is None else "waterfall")
    if wish.against is not None and kind != "waterfall":
        raise UsageError(f"against is for a waterfall, and not for a {kind!s:.60}")
    if kind is not None and kind not in KINDS:
        raise UsageError(f"kind is {kind!r:.60}, but must be one of {', '.join(KINDS)}")
    entries, limits = read_entries(wish.frames), read_limits(wish.window)
    if result.map is not None:
        whole_scan = kind is None and not entries and result.azimuthal is None
        if whole_scan or len(entries) > 1 or kind in ("map", "sinogram"):
            result = result.map
    name = result._name
    selection = Selection.of(entries, result.frame_status.shape, name)
    radial_window = Window.of(limits, result.radial_edges, result.unit, name)
    subject = Subject(result, selection, radial_window, bool(entries), wish.against)
    kind = kind or _default_kind(result, selection)
    if wish.calibrant is not None and kind in ("map", "sinogram"):
        raise UsageError(f"a {kind} has no place for a calibrant's lines; draw a pattern")
    picture = KINDS[kind](subject)
    if wish.calibrant is None:
        return picture
    return replace(picture, lines=lines_of(wish.calibrant, result, picture.x))
