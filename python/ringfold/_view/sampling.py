"""Cuts a result down to what a screen can show, at a cost that does not grow with its rows."""

import math
import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ringfold._patterns import Patterns
from ringfold._plot.values import FrameReader

_SCREEN_COLUMNS = 1000
_MOST_WATERFALL_ROWS = 400
_MOST_TRACE_POINTS = 2000
_MOST_MAP_SIDE = 200
# A picture reads at most so much, which holds fewer cakes than curves.
_MOST_READ_VALUES = 1 << 23
_LEAST_ROWS = 16


class Span(NamedTuple):
    low: float
    high: float

    @classmethod
    def of_cells(cls, wanted: "Span | None", count: int) -> "Span":
        """Widens it to whole cells, of which cell i reaches from i - 0.5 to i + 0.5."""
        low, high = sorted(wanted) if wanted else (0, count)
        first = int(np.clip(np.floor(low + 0.5), 0, max(count - 1, 0)))
        return cls(first - 0.5, int(np.clip(np.ceil(high + 0.5), first + 1, max(count, 1))) - 0.5)

    def cells(self, step: int = 1) -> slice:
        return slice(round(self.low + 0.5), round(self.high + 0.5), step)

    def sample(self, most: int) -> tuple[NDArray[np.intp], int]:
        """Returns evenly spaced cells, and their step."""
        step = math.ceil((self.high - self.low) / most)
        return np.arange(self.cells().start, self.cells().stop, step), step


class Picture(NamedTuple):
    values: NDArray[np.float32]
    across: Span
    down: Span
    # Only one row, or one point along each axis, in so many is shown.
    step: int = 1


def span_of(edges: NDArray[np.float64]) -> Span:
    return Span(float(edges.min()), float(edges.max()))


def bins_within(result: Patterns, span: Span) -> slice:
    """They are those whose centres lie within it, or else the nearest."""
    inside = np.flatnonzero((result.radial >= span.low) & (result.radial <= span.high))
    if inside.size == 0:
        inside = np.array([np.abs(result.radial - (span.low + span.high) / 2).argmin()])
    return slice(inside[0], inside[-1] + 1)


def _quiet_mean(values: NDArray[Any], axis: int) -> NDArray[np.float32]:
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.asarray(np.nanmean(values, axis), np.float32)


def pooled(image: NDArray[np.float32], most_across: int) -> NDArray[np.float32]:
    """Takes the mean of squares of pixels. A square is NaN if most of its pixels are."""
    side = math.ceil(max(image.shape) / most_across)
    if side == 1:
        return image
    padding = [(0, -length % side) for length in image.shape]
    whole = np.pad(image, padding, mode="edge")
    squares = whole.reshape(whole.shape[0] // side, side, -1, side)
    is_there = ~np.isnan(squares)
    counts = is_there.sum(axis=1, dtype=np.int32).sum(axis=2)
    sums = np.where(is_there, squares, 0).sum(axis=1).sum(axis=2)
    return np.where(2 * counts > side * side, sums / np.maximum(counts, 1), np.nan).astype("f4")


def read_cake(result: Patterns, row: int) -> NDArray[np.float32]:
    return np.asarray(FrameReader(result, 1).read(np.array([[row]]), slice(None))[0][0])


def read_curves(
    result: Patterns, rows: NDArray[np.intp], bins: slice, with_sigma: bool = False
) -> tuple[NDArray[np.float32], NDArray[np.float32] | None]:
    """A cake gives the mean of its sectors, weighted as their pixels are."""
    intensity, sigma = FrameReader(result, rows.size).read(rows[:, None], bins, with_sigma)
    if result.azimuthal is None:
        return intensity, sigma
    norm = result._record["norm"].reshape(result.intensity.shape[1:])[:, bins].astype(np.float32)
    weights = np.where(np.isnan(intensity), np.float32(0), norm)
    with np.errstate(invalid="ignore", divide="ignore"):
        total = weights.sum(axis=1)
        mean = np.nansum(weights * intensity, axis=1) / total
        if sigma is not None:
            sigma = np.sqrt(np.nansum((weights * sigma) ** 2, axis=1)) / total
    return mean, sigma


def _affordable_rows(result: Patterns, bins: slice, most: int) -> int:
    values = result.radial[bins].size * (1 if result.azimuthal is None else result.azimuthal.size)
    return min(most, max(_MOST_READ_VALUES // values, _LEAST_ROWS))


def typical_curve(result: Patterns) -> NDArray[np.float32]:
    rows, _ = Span.of_cells(None, result.frame_status.size).sample(_LEAST_ROWS)
    return _quiet_mean(read_curves(result, rows, slice(None))[0], 0)


def _on_screen(
    values: NDArray[np.float32], edges: NDArray[np.float64], across: Span
) -> NDArray[np.float32]:
    """Bins may be uneven or descend. A column has the highest of its bins, so that peaks stay."""
    if edges[0] > edges[-1]:
        values, edges = values[:, ::-1], edges[::-1]
    width = (across.high - across.low) / _SCREEN_COLUMNS
    centres = across.low + width * (np.arange(_SCREEN_COLUMNS) + 0.5)
    first_bins = np.clip(np.searchsorted(edges, centres) - 1, 0, values.shape[1] - 1)
    return np.asarray(np.fmax.reduceat(values[:, : first_bins[-1] + 1], first_bins, axis=1))


def _visible(result: Patterns, wanted: Span | None) -> Span:
    whole = span_of(result.radial_edges)
    own = Span(max(wanted.low, whole.low), min(wanted.high, whole.high)) if wanted else whole
    return own if own.low < own.high else whole


def waterfall(result: Patterns, across: Span | None, down: Span | None) -> Picture:
    across, down = _visible(result, across), Span.of_cells(down, result.frame_status.size)
    inner = bins_within(result, across)
    bins = slice(max(inner.start - 1, 0), min(inner.stop + 1, result.radial.size))
    rows, step = down.sample(_affordable_rows(result, bins, _MOST_WATERFALL_ROWS))
    curves, _ = read_curves(result, rows, bins)
    edges = result.radial_edges[bins.start : bins.stop + 1]
    down = Span(down.low, down.low + step * rows.size)
    return Picture(_on_screen(curves, edges, across), across, down, step)


def cake(result: Patterns, row: int, across: Span | None) -> Picture:
    assert result.azimuthal_edges is not None
    across, values = _visible(result, across), read_cake(result, row)
    edges = result.azimuthal_edges
    values = values[::-1] if edges[0] > edges[-1] else values
    return Picture(_on_screen(values, result.radial_edges, across), across, span_of(edges))


def _means(result: Patterns, rows: NDArray[np.intp], bins: slice) -> NDArray[np.float32]:
    return _quiet_mean(read_curves(result, rows, bins)[0], 1)


def trace(
    result: Patterns, window: Span, down: Span | None
) -> tuple[NDArray[np.intp], NDArray[np.float32], int]:
    """Returns rows, their mean intensity within the window, and their step."""
    bins = bins_within(result, window)
    most = _affordable_rows(result, bins, _MOST_TRACE_POINTS)
    rows, step = Span.of_cells(down, result.frame_status.size).sample(most)
    return rows, _means(result, rows, bins), step


def rows_in_map(result: Patterns) -> NDArray[np.intp] | None:
    """Gives each point its row, or -1. A map of more axes has all but the last along its first."""
    record, parameters = result._record, dict(result._record["parameters"])
    shape, zigzag = record["shape"], record["zigzag"]
    if len(shape) < 2 and isinstance(parameters.get("map"), list):
        # A partial result has no map yet, but knows which was asked for.
        shape, zigzag = parameters["map"], bool(parameters["zigzag"])
    if len(shape) < 2:
        return None
    rows = np.arange(math.prod(shape))
    if (places := record["places"]).size:
        rows[:] = -1
        rows[places[places >= 0]] = np.flatnonzero(places >= 0)
    lines = rows.reshape(-1, shape[-1])
    if zigzag and not places.size:
        lines[1::2] = lines[1::2, ::-1]
    return lines


def scan_map(
    result: Patterns, rows: NDArray[np.intp], window: Span, across: Span | None, down: Span | None
) -> Picture:
    across, down = Span.of_cells(across, rows.shape[1]), Span.of_cells(down, rows.shape[0])
    bins = bins_within(result, window)
    points = (across.high - across.low) * (down.high - down.low)
    step = math.ceil(math.sqrt(points / _affordable_rows(result, bins, _MOST_MAP_SIDE**2)))
    shown = rows[down.cells(step), across.cells(step)]
    values = np.full(shown.shape, np.nan, np.float32)
    is_there = (shown >= 0) & (shown < result.frame_status.size)
    if is_there.any():
        values[is_there] = _means(result, shown[is_there], bins)
    height, width = step * np.array(shown.shape)
    return Picture(
        values, Span(across.low, across.low + width), Span(down.low, down.low + height), step
    )
