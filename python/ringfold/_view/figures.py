"""The page's kinds of plot. They know nothing of results."""

from collections.abc import Callable
from typing import Any

import numpy as np
from bokeh.events import RangesUpdate, Reset, Tap
from bokeh.models import (
    BoxAnnotation,
    ColorBar,
    ColumnDataSource,
    CustomJSTicker,
    CustomJSTickFormatter,
    DataRange1d,
    HoverTool,
    LinearColorMapper,
    LogColorMapper,
    NumeralTickFormatter,
    PlainText,
    Range1d,
)
from bokeh.models import Span as Line
from bokeh.palettes import Viridis256
from bokeh.plotting import figure
from numpy.typing import NDArray

from ringfold._view.sampling import Picture, Span

_CURVE_COLOUR, _MARK_COLOUR, _LOSS_COLOUR, _ABSENT_COLOUR = (
    "#1f5fa8",
    "#f28e2b",
    "#d62728",
    "#c8c8c8",
)
# A few hot or dead pixels must not take the whole range of colours.
_COLOUR_PERCENTILES = 0.5, 99.9
_MOST_COLOUR_SAMPLES = 50_000
_MOST_DECADES = 5

# Bokeh's own ticks leave most of a logarithmic axis bare, unless it spans several decades.
_LOG_TICKS = """
const {start, end} = cb_data
const decades = Math.log10(end / start)
const ticks = []
if (!(decades > 0 && decades < 100)) return ticks
if (decades < 0.8) {
    const unit = 10 ** Math.floor(Math.log10((end - start) / 3))
    const step = unit * ([1, 2, 5].find((own) => (end - start) / (own * unit) < 8) ?? 10)
    for (let n = Math.ceil(start / step); n * step <= end && ticks.length < 9; n++)
        ticks.push(n * step)
    return ticks
}
for (let n = Math.floor(Math.log10(start)); 10 ** n <= end; n += Math.ceil(decades / 8))
    for (const own of decades < 3.5 ? [1, 2, 5] : [1]) ticks.push(own * 10 ** n)
return ticks.filter((tick) => tick >= start && tick <= end)
"""
_SHORT_NUMBER = """
const own = Number(tick.toPrecision(6))
return own != 0 && (Math.abs(own) >= 1e5 || Math.abs(own) < 1e-3)
    ? own.toExponential().replace("+", "") : `${own}`
"""


def _tick_intensities(axis: Any, is_log: bool) -> None:
    axis.formatter = CustomJSTickFormatter(code=_SHORT_NUMBER)
    if is_log:
        axis.ticker = CustomJSTicker(major_code=_LOG_TICKS)


class Plot:
    """The user's zoom lasts until the plot is reset, and `on_change` is told of each."""

    def __init__(self, name: str, x_label: str, y_label: str, **settings: Any) -> None:
        self.figure: Any = figure(
            name=name,
            tools="box_zoom,wheel_zoom,pan,reset",
            active_drag="box_zoom",
            active_scroll="wheel_zoom",
            sizing_mode="stretch_both",
            min_border_left=70,
            # Plots with and without a colour bar then have their axes one above the other.
            min_border_right=75,
            toolbar_location="above",
            **settings,
        )
        self.figure.toolbar.logo = None
        self.figure.title.text_font_style = "normal"
        self.figure.axis.axis_label_text_font_style = "normal"
        self.figure.grid.grid_line_alpha = 0.4
        self.label(x_label, y_label)
        self.zoom: tuple[Span, Span] | tuple[None, None] = None, None
        self.on_change: Callable[[], None] = lambda: None
        self.figure.on_event(RangesUpdate, self._zoomed)
        self.figure.on_event(Reset, self._reset)
        self._whole: tuple[Span, Span] | None = None

    def label(self, x_label: str, y_label: str) -> None:
        """Bokeh would take some names for formulas."""
        for axis, text in (self.figure.xaxis[0], x_label), (self.figure.yaxis[0], y_label):
            if getattr(axis.axis_label, "text", None) != text:
                axis.axis_label = PlainText(text)

    def on_click(self, tell: Callable[[float, float], None]) -> None:
        self.figure.on_event(Tap, lambda event: tell(event.x, event.y))

    def _zoomed(self, event: Any) -> None:
        ends = event.x0, event.x1, event.y0, event.y1
        if not all(isinstance(end, int | float) and np.isfinite(end) for end in ends):
            return
        zoom = Span(*sorted(ends[:2])), Span(*sorted(ends[2:]))
        # A reset sends this event too.
        is_whole = self._whole is not None and np.allclose(zoom, self._whole)
        self.zoom = (None, None) if is_whole else zoom
        self.on_change()

    def _reset(self) -> None:
        self.zoom = None, None
        self.on_change()


class StandIn:
    """An unseen point for a plot that has no other, since Bokeh complains of empty ranges."""

    def __init__(self, plot: Plot) -> None:
        self._point = ColumnDataSource({"x": [1], "y": [1]})
        self.renderer = plot.figure.scatter("x", "y", source=self._point, alpha=0)

    def fill(self, source: ColumnDataSource, data: dict[str, NDArray[Any]]) -> None:
        """The browser may draw between two changes, so there is a point at every moment."""
        is_needed = not np.isfinite(data["x"] + data["y"]).any()
        if is_needed and not self._point.data["x"]:
            self._point.data = {"x": [1], "y": [1]}
        source.data = data
        if not is_needed and self._point.data["x"]:
            self._point.data = {"x": [], "y": []}


class CurvePlot(Plot):
    def __init__(self, x_label: str, x_range: Any, is_log: bool) -> None:
        super().__init__(
            "curve",
            x_label,
            "intensity",
            x_range=x_range,
            y_axis_type="log" if is_log else "linear",
        )
        self._is_log = is_log
        _tick_intensities(self.figure.yaxis[0], is_log)
        self._line = ColumnDataSource({"x": [], "y": [], "sigma": []}, name="curve values")
        self._band = ColumnDataSource({"left": [], "right": [], "low": [], "high": []})
        self._window = BoxAnnotation(fill_color=_MARK_COLOUR, fill_alpha=0.15, line_alpha=0)
        self.figure.add_layout(self._window)
        self.figure.quad(
            "left", "right", "high", "low", source=self._band, fill_color=_CURVE_COLOUR,
            fill_alpha=0.3, line_color=None,
        )  # fmt: skip
        line = self.figure.line("x", "y", source=self._line, color=_CURVE_COLOUR, line_width=1.3)
        self._stand_in = StandIn(self)
        self.figure.y_range.renderers = [line, self._stand_in.renderer]
        tips = [("at", "@x"), ("intensity", "@y ± @sigma")]
        self.figure.add_tools(HoverTool(renderers=[line], tooltips=tips, visible=False))

    def show(
        self,
        centres: NDArray[Any],
        edges: NDArray[Any],
        curve: NDArray[Any],
        sigma: NDArray[Any] | None,
    ) -> None:
        errors = np.full_like(curve, np.nan) if sigma is None else sigma
        if self._is_log:
            curve = np.where(curve > 0, curve, np.nan)
        self._stand_in.fill(self._line, {"x": centres, "y": curve, "sigma": errors})
        low = np.maximum(curve - errors, curve / 100) if self._is_log else curve - errors
        band = {"left": edges[:-1], "right": edges[1:], "low": low, "high": curve + errors}
        self._band.data = {name: values[np.isfinite(low)] for name, values in band.items()}

    def mark(self, window: Span) -> None:
        self._window.update(left=window.low, right=window.high)


class TracePlot(Plot):
    def __init__(self) -> None:
        super().__init__("trace", "frame", "mean intensity")
        _tick_intensities(self.figure.yaxis[0], False)
        self._points = ColumnDataSource({"x": [], "y": []}, name="trace values")
        self.figure.line("x", "y", source=self._points, color=_MARK_COLOUR, line_alpha=0.6)
        self.figure.scatter("x", "y", source=self._points, color=_MARK_COLOUR, size=3)
        self._stand_in = StandIn(self)

    def show(self, x: NDArray[Any], y: NDArray[Any]) -> None:
        self._stand_in.fill(self._points, {"x": x.astype(np.float64), "y": y})


class ImagePlot(Plot):
    def __init__(
        self, name: str, labels: tuple[str, str], is_log: bool, x_range: Any = None
    ) -> None:
        super().__init__(name, *labels, x_range=x_range or Range1d(), y_range=Range1d())
        self._is_log = is_log
        mapper = LogColorMapper if is_log else LinearColorMapper
        self._colours = mapper(palette=Viridis256, low=1, high=10, nan_color=_ABSENT_COLOUR)
        self._image = ColumnDataSource(
            {name: [] for name in ("image", "x", "y", "dw", "dh")}, name=f"{name} values"
        )
        self.figure.image(
            "image", "x", "y", "dw", "dh", source=self._image, color_mapper=self._colours
        )
        bar = ColorBar(color_mapper=self._colours, width=12, padding=4)
        _tick_intensities(bar, is_log)
        self.figure.add_layout(bar, "right")
        self.figure.grid.visible = False
        self._row = Line(dimension="width", line_color=_MARK_COLOUR, visible=False)
        self._column = Line(dimension="height", line_color=_MARK_COLOUR, visible=False)
        self._losses = ColumnDataSource({"y": []})
        for line in (self._row, self._column):
            self.figure.add_layout(line)
        self.figure.hspan("y", source=self._losses, line_color=_LOSS_COLOUR, line_alpha=0.8)

    def count_along(self, *axes: str) -> None:
        for axis in (getattr(self.figure, name)[0] for name in axes):
            axis.formatter = NumeralTickFormatter(format="0,0")
            axis.ticker.update(min_interval=1, num_minor_ticks=0)

    def name_cells(self, axis_name: str, names: list[str]) -> None:
        """The cells stay evenly spaced, whatever their ticks say."""
        axis, code = getattr(self.figure, axis_name)[0], "return names[tick] ?? ''"
        if getattr(axis.formatter, "args", {}).get("names") != names:
            axis.formatter = CustomJSTickFormatter(code=code, args={"names": names})

    def keep_to_scale(self) -> None:
        """The ranges then follow the picture's outline, which a zoom must not change."""
        self._outline = ColumnDataSource({"x": [0, 1], "y": [0, 1]})
        outline = [self.figure.line("x", "y", source=self._outline, alpha=0)]
        self.figure.x_range = DataRange1d(range_padding=0, renderers=outline)
        self.figure.y_range = DataRange1d(range_padding=0, renderers=outline)
        self.figure.match_aspect = True

    def set_extent(self, across: Span, down: Span) -> None:
        if self._whole == (across, down):
            return
        self._whole = across, down
        if self.figure.match_aspect:
            self._outline.data = {"x": list(across), "y": list(down)}
            return
        for own, span in (self.figure.x_range, across), (self.figure.y_range, down):
            is_new = (own.reset_start, own.reset_end) != span
            own.update(reset_start=span.low, reset_end=span.high)
            if self.zoom[0] is None and is_new:
                own.update(start=span.low, end=span.high)

    def show(self, picture: Picture | None) -> None:
        if picture is None:
            self._image.data = {name: [] for name in self._image.data}
            return
        values, across, down, _ = picture
        sample = values.ravel()[:: values.size // _MOST_COLOUR_SAMPLES * 2 + 1]
        sample = sample[np.isfinite(sample) & ((sample > 0) | (not self._is_log))]
        if sample.size:
            low, high = map(float, np.percentile(sample, _COLOUR_PERCENTILES))
            low = max(low, high / 10**_MOST_DECADES) if self._is_log else low
            self._colours.update(low=low, high=high if high > low else low + (abs(low) or 1))
            values = np.maximum(values, np.float32(low)) if self._is_log else values
        self._image.data = {
            "image": [values],
            "x": [across.low],
            "y": [down.low],
            "dw": [across.high - across.low],
            "dh": [down.high - down.low],
        }

    def mark(self, row: float | None, column: float | None = None) -> None:
        for line, place in (self._row, row), (self._column, column):
            line.update(visible=place is not None, location=place or 0)

    def mark_losses(self, rows: NDArray[np.intp]) -> None:
        self._losses.data = {"y": rows.astype(np.float64)}
