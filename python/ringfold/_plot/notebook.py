"""`Result.plot`."""

from typing import TYPE_CHECKING

from ringfold._patterns import Patterns
from ringfold._plot.extra import require
from ringfold._plot.views import picture_of
from ringfold._plot.wish import Wish

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot(result: Patterns, wish: Wish, log: bool, ax: "Axes | None") -> "Axes":
    require("matplotlib", "a picture")
    from matplotlib.axes import Axes

    from ringfold._plot.drawing import FIGURE_INCHES, draw

    if ax is not None and not isinstance(ax, Axes):
        raise TypeError(f"ax must be matplotlib's Axes, not {type(ax).__name__}")
    # First, so that a refusal leaves no blank figure behind.
    picture = picture_of(result, wish)
    if ax is None:
        # Through pyplot, so that the caller's backend shows it.
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=FIGURE_INCHES, layout="constrained")
    draw(picture, ax, log)
    return ax
