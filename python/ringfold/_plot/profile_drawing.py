"""Draws a profile: its stages, its ways of reading, its threads and its energy."""

import textwrap
from collections.abc import Iterable

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ringfold._plot.labels import printable
from ringfold._plot.profile import Bar, Profile

_INCHES = 12.0, 8.5
_TITLE_LETTERS = 130


def _plain(text: str) -> str:
    """A name with dollars is no formula."""
    return printable(text).replace("$", r"\$")


def _colours(series: Iterable[str], first: int) -> dict[str, str]:
    return {name: f"C{number}" for number, name in enumerate(dict.fromkeys(series), first)}


def _text_of(bar: Bar) -> str:
    if bar.value is None:
        return "not measured"
    number = f"{bar.value:,.0f}" if bar.value >= 100 else f"{bar.value:.3g}"
    return f"{number}: the limit" if bar.is_limit else number


def _draw_bars(ax: Axes, bars: list[Bar], colours: dict[str, str], log: bool = False) -> None:
    values = [bar.value for bar in bars if bar.value]
    low, high = 0.0, 1.25 * max(values, default=1)
    if log and values:
        ax.set_xscale("log")
        low = min(values) / 3
        high = max(values) * (max(values) / low) ** 0.25
    for place, bar in enumerate(bars):
        if bar.value:
            ax.barh(place, bar.value - low, left=low, color=colours[bar.series])
        ax.annotate(
            _text_of(bar),
            (bar.value or low, place),
            xytext=(4, 0),
            textcoords="offset points",
            va="center",
            fontsize="small",
            color="0.4" if bar.value is None else "black",
            fontweight="bold" if bar.is_limit else "normal",
        )
    ax.set_yticks(range(len(bars)), [_plain(bar.label) for bar in bars], fontsize="small")
    ax.set(xlim=(low, high), ylim=(len(bars) - 0.4, -0.6))
    shown = dict.fromkeys(bar.series for bar in bars if bar.value)
    if shown:
        patches = [Patch(color=colours[name], label=_plain(name)) for name in shown]
        ax.legend(handles=patches, loc="lower right", fontsize="small")
    else:
        ax.set_xticks([])


def _draw_scaling(ax: Axes, scaling: dict[str, dict[int, float]], colours: dict[str, str]) -> None:
    for device, rates in scaling.items():
        threads = list(rates)
        ax.plot(threads, list(rates.values()), "o-", color=colours[device], label=_plain(device))
        ideal = [rates[threads[0]] * count / threads[0] for count in threads]
        ax.plot(threads, ideal, ":", color=colours[device])
    counts = sorted({count for rates in scaling.values() for count in rates})
    ax.set(xscale="log", yscale="log", xlabel="threads", ylabel="frames/s")
    ax.set_xticks(counts, map(str, counts))
    ax.set_xticks([], minor=True)
    ax.legend(fontsize="small")


def profile_figure(profile: Profile) -> Figure:
    figure = Figure(_INCHES, layout="constrained")
    (stages, ways), (scaling, energy) = figure.subplots(2, 2, height_ratios=(3, 2))
    devices = _colours(profile.scaling, 0)
    _draw_bars(stages, profile.stages, devices, log=True)
    stages.set(title="Each stage alone, and the whole job", xlabel="frames/s")
    _draw_bars(ways, profile.ways, _colours((bar.series for bar in profile.ways), len(devices)))
    ways.set(title="Ways of reading", xlabel="GB/s")
    _draw_scaling(scaling, profile.scaling, devices)
    scaling.set_title("The whole job by threads (dotted: in proportion)")
    _draw_bars(energy, profile.energy, devices)
    energy.set(title="Energy of the whole job, idle power included", xlabel="J a frame")

    def wrapped(text: str) -> str:
        return "\n".join(map(_plain, textwrap.wrap(text, _TITLE_LETTERS)))

    figure.suptitle(wrapped(profile.title), fontsize="medium")
    figure.supxlabel(wrapped(profile.verdict), fontsize="medium")
    return figure
