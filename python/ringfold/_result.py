"""What an integration gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ringfold._area import Area, integrate_range
from ringfold._export import export
from ringfold._options import PathLike
from ringfold._patterns import DONE, Patterns

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from xarray import Dataset


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result(Patterns):
    """Curves or cakes, with their axes. Only ringfold makes them.

    Attributes:
        intensity: float32, with the frames' axes first, then the azimuth if there is one, then the
            radial axis. It is on the GPU if the frames were.
        sigma: Its standard errors, or None without an error model.
        frame_status: For each frame: 0 pending, 1 done, 2 missing, 3 damaged. Only frames that are
            done have numbers; the others hold NaN.
        radial, radial_edges, unit: The bins' centres and edges, and pyFAI's name of their unit.
        azimuthal, azimuthal_edges, unit_azim: The same for a cake's second axis, or None.
        empty: What a bin without pixels holds. If that is 0, it holds -0.
        correlation: For split curves with errors, each bin's correlation with the next ones, as
            [bins, lags]. Otherwise None.
        counters: Copied motors and counters by name, with a value for each frame.
        map: The same frames in the scan's shape, or None. Among its counters, the motor of an axis
            has a value for each step of that axis.
        stack_stats: The images `sum`, `max`, `variance` and `count`, if they were asked for.
        outputs: A job file's named outputs. This result is the first of them.
        path: The file that holds it, or None.
    """

    __module__ = "ringfold"

    def area(self, lo: float, hi: float) -> Area:
        """Each curve's integral from `lo` to `hi`, and its error, as `value, sigma`.

        The error allows for the pixels that bins share. Both are NaN for a frame that is not done,
        and where a bin within the range is empty.
        """
        return integrate_range(self, lo, hi)

    def export(
        self,
        output: PathLike,
        format: str | None = None,
        *,
        unit: str | None = None,
        frames: Any = None,
        mean: bool = False,
        overwrite: bool = False,
    ) -> list[Path]:
        """Writes this result as `ringfold export` does, and returns the files' paths.

        `output` is a folder, or a file whose suffix gives the format. The result need not have a
        file of its own. A named output is exported through `outputs`.
        """
        return export(self, output, format, unit, frames, mean, overwrite)

    def plot(
        self,
        kind: Literal["pattern", "waterfall", "cake", "map", "sinogram"] | None = None,
        *,
        frames: int | slice | tuple[int | slice, ...] | str | None = None,
        window: Sequence[float] | None = None,
        log: bool = False,
        calibrant: PathLike | None = None,
        against: str | None = None,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draws the result, and returns matplotlib's axes. It needs `ringfold[plots]`.

        Empty bins and frames that are not done are gaps in a curve, and grey in an image.

        Args:
            kind: By default a cake if there are cakes, and otherwise a pattern for one frame, a
                waterfall for a series and a map for a scan of several axes.
            frames: An index or a slice of the frames, or a tuple with one for each axis of a scan.
                Without it, a pattern or a cake shows the first frame that is done.
            window: The radial range to show or, for a map or a sinogram, to average.
            log: Whether the scale of intensity is logarithmic.
            calibrant: A name such as "CeO2", or a file of d-spacings, whose lines are drawn.
            against: A copied counter, for the vertical axis of a waterfall.
            ax: The axes to draw on, in the place of a new figure of pyplot's.
        """
        from ringfold._plot.notebook import plot
        from ringfold._plot.wish import Wish

        return plot(self, Wish(kind, frames, window, calibrant, against), log, ax)

    def to_xarray(self) -> "Dataset":
        """`intensity` and `sigma` with their coordinates. It needs `ringfold[plots]`.

        Empty bins hold NaN, so that xarray's means leave them out. A large result is read only as
        its parts are used. `result.map.to_xarray()` has the scan's motors as its dimensions.
        """
        from ringfold._plot.extra import require

        require("xarray", "to_xarray()")
        from ringfold._xarray import to_dataset

        return to_dataset(self)

    def __repr__(self) -> str:
        words = [f"<Result {tuple(self.intensity.shape)}"]
        if self.unit:
            words.append(f"{self.radial[0]:.4g} to {self.radial[-1]:.4g} {self.unit}")
        if self.sigma is not None:
            words.append("with errors")
        if lost := np.count_nonzero(self.frame_status != DONE):
            words.append(f"{lost} of {self.frame_status.size} frames not done")
        return ", ".join(words) + ">"
