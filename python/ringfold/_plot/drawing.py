"""Puts a picture on matplotlib's axes."""

import textwrap
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator

from ringfold._plot.labels import printable
from ringfold._plot.pictures import Axis, Curves, Image, Lines
from ringfold._plot.scales import colour_scale, linear_threshold

FIGURE_INCHES = 7.5, 4.8
# Viridis has no grey.
_COLOURS = matplotlib.colormaps["viridis"].with_extremes(bad="0.8")
# A name with dollars or underscores is no formula.
_AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
_TITLE_LETTERS = 72


def draw(picture: Curves | Image, ax: Axes, log: bool) -> None:
    notes = list(picture.notes)
    absent = np.isnan(picture.values)
    if isinstance(picture, Curves):
        _draw_curves(picture, ax, log)
        if absent.all():
            notes.append("no data")
    else:
        _draw_image(picture, ax, log)
        if absent.any():
            notes.append(f"grey: {picture.absent}")
    if picture.lines is not None:
        notes.append(_draw_lines(picture.lines, ax, isinstance(picture, Image)))
    lines = (
        line
        for text in (picture.title, "; ".join(notes))
        for line in textwrap.wrap(printable(text), _TITLE_LETTERS)
    )
    ax.set_title("\n".join(lines), fontsize="medium", **_AS_TEXT)


def _draw_lines(lines: Lines, ax: Axes, is_on_image: bool) -> str:
    """Returns the note that explains them."""
    if lines.positions.size == 0:
        return f"no line of {lines.name} lies here"
    style: dict[str, Any] = {"alpha": 0.5, "zorder": 1, "linewidth": 0.8}
    if is_on_image:
        # Long gaps let the image's own lines show, and a white edge stands out from any colour.
        edge = withStroke(linewidth=2.2, foreground="white")
        style = {"linestyles": [(0, (4, 12))], "linewidth": 1, "path_effects": [edge]}
    ax.vlines(lines.positions, 0, 1, "red", transform=ax.get_xaxis_transform(), **style)
    return f"red: {lines.name}"


def _label_axis(ax: Axes, which: str, axis: Axis) -> None:
    drawn = ax.xaxis if which == "x" else ax.yaxis
    drawn.set_label_text(printable(axis.label), **_AS_TEXT)
    if axis.is_index:
        drawn.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5], integer=True, min_n_ticks=1))
        if (shown := axis.shown_values) is not None:
            drawn.set_major_formatter(
                lambda at, _: f"{shown[int(at)]:.5g}" if 0 <= at < shown.size else ""
            )
    elif axis.is_logarithmic and axis.edges.max() > 3 * axis.edges.min():
        ax.set(**{f"{which}scale": "log"})


def _draw_curves(curves: Curves, ax: Axes, log: bool) -> None:
    x, values, sigma = curves.x.centres, curves.values, curves.sigma
    if curves.x.is_index or not curves.x.is_even:
        x, values = np.repeat(curves.x.edges, 2)[1:-1], np.repeat(values, 2, axis=1)
        sigma = None if sigma is None else np.repeat(sigma, 2, axis=1)
    _label_axis(ax, "x", curves.x)
    ax.set_ylabel(curves.quantity, **_AS_TEXT)
    if log and (threshold := linear_threshold(values, sigma)):
        ax.set_yscale("symlog", linthresh=threshold)
    elif log:
        ax.set_yscale("log")

    for row, name in enumerate(curves.names):
        y = values[row]
        # A point without neighbours is no part of any line or band.
        present = np.pad(~np.isnan(y), 1)
        lone = present[1:-1] & ~present[:-2] & ~present[2:]
        marks: dict[str, Any] = {"marker": ".", "markevery": lone} if lone.any() else {}
        (line,) = ax.plot(x, y, linewidth=1, label=name or None, **marks)
        if sigma is not None:
            low, high, colour = y - sigma[row], y + sigma[row], line.get_color()
            if ax.get_yscale() == "log":
                # One count less its error is a rounding error, to which the axis would stretch.
                low[low < np.fmin.reduce(values, axis=None) / 100] = 0
            ax.fill_between(x, low, high, color=colour, alpha=0.3, linewidth=0)
            if lone.any():
                ax.vlines(x[lone], low[lone], high[lone], color=colour, alpha=0.3)
    # Bins that are absent at either end still take their room.
    ax.update_datalim([(x.min(), 1), (x.max(), 1)], updatey=False)
    ax.margins(x=0.01)
    if len(curves.names) > 1:
        ax.legend(loc="upper right", fontsize="small")


def _draw_image(image: Image, ax: Axes, log: bool) -> None:
    x, y = image.x.edges, image.y.edges
    norm, beyond = colour_scale(image.values, log)
    drawn: Any
    if image.x.is_even and image.y.is_even:
        # An image is averaged down to the screen's pixels, where a mesh would lose narrow peaks.
        extent = x[0], x[-1], y[0], y[-1]
        drawn = ax.imshow(image.values, _COLOURS, norm, origin="lower", extent=extent)
    else:
        drawn = ax.pcolormesh(x, y, image.values, cmap=_COLOURS, norm=norm, rasterized=True)
    _label_axis(ax, "x", image.x)
    _label_axis(ax, "y", image.y)
    ax.set(xlim=(x.min(), x.max()), ylim=(y.min(), y.max()))
    ax.set_aspect("equal" if image.to_scale else "auto")
    bar = ax.figure.colorbar(drawn, ax=ax, extend=beyond, pad=0.02)
    bar.set_label(image.quantity, **_AS_TEXT)
