"""The plots of one kind of result, and what fills them."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np
from bokeh.layouts import column, row
from bokeh.models import RadioButtonGroup, Range1d, RangeSlider, Select
from numpy.typing import NDArray

from ringfold._patterns import DONE, Patterns
from ringfold._plot.labels import bin_label, printable, short_name, with_unit
from ringfold._view import inputs, sampling
from ringfold._view.figures import CurvePlot, ImagePlot, Plot, TracePlot
from ringfold._view.sampling import Picture, Span
from ringfold._view.wording import name_positions, one_in

T = TypeVar("T")

_BY_FRAME = "frame"
_MOST_LOSS_MARKS = 300
_MOST_CURVE_BINS = 20_000
# The first window holds this share of the axis, around the highest peak.
_FIRST_WINDOW_SHARE = 0.02
_SLIDER_STEPS = 2000


class Errand(Generic[T]):
    """Work for the reader of inputs. Only the latest wish counts, and the helper mostly rests."""

    def __init__(self, reader: inputs.InputReader, work: Callable[..., T]) -> None:
        self._reader, self._work = reader, work
        self._wish: tuple[Any, ...] | None = None
        self._future: Future[T] | None = None
        self._start = self._rested = 0.0

    def ask(self, *arguments: Any, is_urgent: bool) -> None:
        self._wish = arguments
        if is_urgent:
            self._rested = 0

    def poll(self) -> Future[T] | None:
        """Returns work that has ended since the last call."""
        now, ended = time.monotonic(), None
        if self._future is not None and self._future.done():
            ended, self._future = self._future, None
            self._rested = self._rested and now + max(3 * (now - self._start), 1)
        if self._future is None and self._wish is not None and now >= self._rested:
            self._future = self._reader.submit(self._work, *self._wish)
            self._wish, self._start, self._rested = None, now, now
        return ended


def kind_of(result: Patterns) -> tuple[Any, ...]:
    """Results of one kind share their panels, and so the user's zoom."""
    in_map = sampling.rows_in_map(result)
    sectors = None if result.azimuthal is None else (result.unit_azim, result.azimuthal.size)
    edges = result.radial_edges
    return result.unit, edges[0], edges[-1], sectors, None if in_map is None else in_map.shape


def _first_window(result: Patterns) -> Span:
    curve = sampling.typical_curve(result)
    whole = sampling.span_of(result.radial_edges)
    centre = result.radial[np.nan_to_num(curve, nan=-np.inf).argmax()]
    reach = _FIRST_WINDOW_SHARE / 2 * (whole.high - whole.low)
    return Span(max(float(centre) - reach, whole.low), min(float(centre) + reach, whole.high))


class Panels:
    def __init__(
        self,
        result: Patterns,
        row_shown: int,
        is_log: bool,
        reader: inputs.InputReader,
        choose_row: Callable[[int], None],
    ) -> None:
        self._result, self._row = result, row_shown
        self._in_map = sampling.rows_in_map(result)
        self._window = _first_window(result)
        self._frames = Errand(reader, inputs.show_frame)
        self._counters = Errand(reader, inputs.read_counter)
        # This is a counter of a growing result, with its unit.
        self._fetched: tuple[NDArray[np.float64], str] = np.empty(0), ""
        self._wish: inputs.FrameWish | None = None
        self._across: Span | None = None

        label, whole = bin_label(result.unit), sampling.span_of(result.radial_edges)
        radial = Range1d(*whole, reset_start=whole.low, reset_end=whole.high)
        self._curve = CurvePlot(label, radial, is_log)
        self._waterfall = ImagePlot("waterfall", (label, "frame"), is_log, radial)
        self._waterfall.count_along("yaxis")
        self._waterfall.on_click(lambda _, y: choose_row(round(y)))
        self._trace = TracePlot()
        self._images = self._make_images(label, radial, is_log, choose_row)
        for plot in (self._curve, self._waterfall, self._images.get("cake")):
            if plot is not None:
                plot.on_change = partial(self._zoom_radially, plot)

        self._slider = RangeSlider(
            name="window",
            title=f"Range of {label}",
            start=whole.low,
            end=whole.high,
            value=tuple(self._window),
            step=(whole.high - whole.low) / _SLIDER_STEPS,
            format="0[.]000",
            sizing_mode="stretch_width",
        )
        self._slider.on_change("value_throttled", lambda attr, old, new: self._move_window(new))
        self._against = Select(name="against", title="Against", value=_BY_FRAME, width=150)
        self._against.on_change("value", lambda attr, old, new: self._choose_counter())
        labels = [name.title() for name in self._images]
        self._tabs = RadioButtonGroup(name="tabs", labels=labels, active=0, visible=len(labels) > 1)
        self._tabs.on_change("active", lambda attr, old, new: self._choose_tab())
        self._beside = column(sizing_mode="stretch_both")
        self.root = self._lay_out()

    def _make_images(
        self, label: str, radial: Range1d, is_log: bool, choose_row: Callable[[int], None]
    ) -> dict[str, ImagePlot]:
        images = {}
        if self._in_map is not None:
            images["map"] = ImagePlot("map", ("point", "line"), False)
            images["map"].on_click(lambda x, y: choose_row(self._row_at(round(y), round(x))))
        if self._result.unit_azim is not None:
            images["cake"] = ImagePlot(
                "cake", (label, bin_label(self._result.unit_azim)), is_log, radial
            )
        images["frame"] = ImagePlot("frame", ("column", "row"), is_log)
        images["frame"].keep_to_scale()
        for name in images.keys() - {"cake"}:
            images[name].count_along("xaxis", "yaxis")
            images[name].on_change = lambda: self._draw_tab(is_urgent=True)
        return images

    def _lay_out(self) -> Any:
        self._curve.figure.update(sizing_mode="stretch_width", height=340)
        self._trace.figure.update(sizing_mode="stretch_width", height=280)
        choices = row(self._slider, self._against, sizing_mode="stretch_width", height=60)
        left = column(self._curve.figure, self._waterfall.figure, sizing_mode="stretch_both")
        first = next(iter(self._images.values()))
        self._beside.children = [choices, self._trace.figure, self._tabs, first.figure]
        return row(left, self._beside, sizing_mode="stretch_both", min_height=680, spacing=12)

    def _choose_tab(self) -> None:
        plot = list(self._images.values())[self._tabs.active or 0]
        self._draw_tab(is_urgent=True)
        self._beside.children = [*self._beside.children[:-1], plot.figure]

    def _row_at(self, line: int, point: int) -> int:
        assert self._in_map is not None
        lines, points = self._in_map.shape
        return int(self._in_map[line, point]) if 0 <= line < lines and 0 <= point < points else -1

    def _zoom_radially(self, plot: Plot) -> None:
        self._across = plot.zoom[0]
        self.draw_rows(self._result)

    def _move_window(self, ends: tuple[float, float]) -> None:
        self._window = Span(*ends)
        self.draw_rows(self._result)

    def _choose_counter(self) -> None:
        self._fetched = np.empty(0), ""
        self._ask_for_counter(is_urgent=True)
        self._draw_trace()

    def _ask_for_counter(self, is_urgent: bool) -> None:
        result = self._result
        if path := self._growing_counters().get(self._against.value):
            names, parameters = result._record["input_files"], inputs.parameters_of(result)
            self._counters.ask(path, names, parameters, is_urgent=is_urgent)

    def _growing_counters(self) -> dict[str, str]:
        is_growing = "input_files" in self._result._record and not self._result.counters
        return inputs.growing_counters(self._result) if is_growing else {}

    def draw_row(self, result: Patterns, row_shown: int, is_urgent: bool) -> None:
        """This is quick enough for every new frame."""
        self._result, self._row = result, row_shown
        curves, sigma = sampling.read_curves(result, np.array([row_shown]), slice(None), True)
        each = slice(None, None, result.radial.size // _MOST_CURVE_BINS + 1)
        edges = np.r_[result.radial_edges[:-1][each], result.radial_edges[-1]]
        errors = None if sigma is None else sigma[0, each]
        self._curve.show(result.radial[each], edges, curves[0, each], errors)
        words = [f"Frame {row_shown:,}"]
        if result.frame_status[row_shown] != DONE:
            words.append("which has no pattern")
        elif result.azimuthal is not None:
            words.append("the mean of its sectors")
        words += ["±1 standard error"] * (sigma is not None)
        self._curve.figure.title.text = ", ".join(words) + one_in(each.step)
        if is_urgent:
            self._draw_tab(is_urgent)
            self._waterfall.mark(row_shown)

    def draw_rows(self, result: Patterns) -> None:
        self._result = result
        self._in_map = sampling.rows_in_map(result)
        status, down = result.frame_status, self._waterfall.zoom[1]
        picture = sampling.waterfall(result, self._across, down)
        whole = sampling.span_of(result.radial_edges)
        self._waterfall.set_extent(whole, Span.of_cells(None, status.size))
        self._waterfall.show(picture)
        self._waterfall.mark(self._row if self._row + 1 < status.size else None)
        lost = np.flatnonzero(status > DONE) if picture.step > 1 else np.empty(0, np.intp)
        self._waterfall.mark_losses(lost[:: lost.size // _MOST_LOSS_MARKS + 1])
        self._waterfall.figure.title.text = "A click chooses a frame" + one_in(picture.step)
        self._curve.mark(self._window)
        self._ask_for_counter(is_urgent=False)
        self._draw_trace()
        self._draw_tab(is_urgent=False)

    def _draw_trace(self) -> None:
        result = self._result
        names = [_BY_FRAME, *(result.counters or self._growing_counters())]
        self._against.options = [(name, printable(name)) for name in names]
        name = self._against.value if self._against.value in names else _BY_FRAME
        rows, means, step = sampling.trace(result, self._window, self._waterfall.zoom[1])
        values, unit = result.counters.get(name), result._counter_units.get(name, "")
        if name == _BY_FRAME:
            x = rows.astype(np.float64)
        else:
            values, unit = self._fetched if values is None else (values, unit)
            rows, means = rows[rows < values.size], means[rows < values.size]
            x = values[rows]
        self._trace.show(x, means)
        self._trace.label(printable(with_unit(name, unit)), "mean intensity")
        self._trace.figure.title.text = "Within the range" + one_in(step)

    def _draw_tab(self, is_urgent: bool) -> None:
        """Only the one that can be seen is read."""
        name, plot = list(self._images.items())[self._tabs.active or 0]
        if name == "map":
            self._draw_map(plot)
        elif name == "cake":
            picture = sampling.cake(self._result, self._row, self._across)
            plot.set_extent(sampling.span_of(self._result.radial_edges), picture.down)
            plot.show(picture)
            plot.figure.title.text = f"Frame {self._row:,}; grey cells have no pixels"
        else:
            wish = inputs.wish_for_frame(self._result, self._row)
            if is_urgent or wish != self._wish:
                self._wish = wish
                self._frames.ask(wish, *plot.zoom, is_urgent=is_urgent)

    def _draw_map(self, plot: ImagePlot) -> None:
        rows, result = self._in_map, self._result
        assert rows is not None
        picture = sampling.scan_map(result, rows, self._window, *plot.zoom)
        plot.set_extent(Span.of_cells(None, rows.shape[1]), Span.of_cells(None, rows.shape[0]))
        plot.show(picture)
        labels = {"yaxis": "line", "xaxis": "point"}
        if (whole := result.map) is not None and len(whole._motors) == len(labels):
            for axis, motor in zip(list(labels), whole._motors, strict=True):
                if motor is not None:
                    labels[axis] = printable(with_unit(motor, whole._counter_units.get(motor, "")))
                    plot.name_cells(axis, name_positions(whole.counters[motor]))
        plot.label(labels["xaxis"], labels["yaxis"])
        place = np.argwhere(rows == self._row)
        plot.mark(*(map(float, place[0]) if place.size else (None,)))
        text = "Within the range; a click chooses a frame"
        plot.figure.title.text = text + one_in(picture.step**2)

    def _show_frame(self, ended: Future[inputs.ShownFrame]) -> None:
        plot = self._images["frame"]
        if error := ended.exception():
            plot.show(None)
            plot.figure.title.text = printable(f"No frame: {error}")[:200]
            return
        frame = ended.result()
        height, width = frame.shape
        plot.set_extent(Span.of_cells(None, width), Span.of_cells(None, height))
        plot.show(Picture(frame.pixels, frame.columns, frame.rows))
        mask = "masked or invalid" if frame.is_jobs_mask else "masked, but not just as in the job"
        name = short_name(frame.wish.name.partition("::")[0])
        plot.figure.title.text = printable(f"Frame {frame.wish.index:,} of {name}; grey is {mask}")

    def poll(self) -> None:
        if frame := self._frames.poll():
            self._show_frame(frame)
        if (counter := self._counters.poll()) and not counter.exception():
            self._fetched = counter.result()
            self._draw_trace()
