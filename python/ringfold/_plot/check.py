"""A frame as a job sees it, and its cake."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ringfold._absent import find_absent
from ringfold._errors import UsageError
from ringfold._job import integrate
from ringfold._keywords import read_keywords
from ringfold._plot.labels import short_name
from ringfold._plot.pictures import Axis, Image
from ringfold._plot.selection import Selection, read_entries
from ringfold._plot.views import picture_of
from ringfold._plot.wish import Wish
from ringfold._request import make_request
from ringfold._result import Result
from ringfold._stack import open as open_stack

SECTORS = 360
_MOST_PIXELS_ACROSS = 2500
_COMPONENTS_OF_Q = "qx", "qy", "qip", "qoop"


def _count_frames(inputs: list[str], frames: str, options: dict[str, Any]) -> int:
    entries = read_entries(frames)
    if len(entries) != 1:
        raise UsageError(f"frames is '{frames}', but must be a number or START:STOP:STEP")
    if not isinstance(entries[0], slice):
        return 1
    joined = inputs if len(options["poni"]) == 1 else inputs[:1]
    with open_stack(joined, channel=options.get("channel")) as stack:
        return Selection.of(entries, (len(stack),), inputs[0]).size


def _range_across_cut(cake: Result) -> tuple[float, float] | None:
    """For a detector beside the beam at χ = ±180°, whose cake is two slivers and a void between."""
    if cake.unit_azim != "chi_deg" or cake.azimuthal_edges is None:
        return None
    absent = find_absent(cake.intensity[0], None, np.array(True), cake.empty)
    filled = np.flatnonzero(~absent.all(axis=1))
    starts, ends = cake.azimuthal_edges[filled[1:]], cake.azimuthal_edges[filled[:-1] + 1]
    if filled.size < 2 or (starts - ends).max() < 180:
        return None
    void = np.argmax(starts - ends)
    return float(starts[void]), float(ends[void])


def check_pictures(
    inputs: list[str], keywords: dict[str, Any], calibrant: str | None = None
) -> tuple[Image, Image]:
    """`keywords` are those of `integrate`. The frames that they select are added together."""
    keywords = {"frames": "0", "npt_azim": SECTORS, "device": "cpu", **keywords}
    # The picture is there to show a geometry that is wrong.
    keywords["no_geometry_check"] = True
    if keywords.get("unit") in ("chi_deg", "chi_rad"):
        raise UsageError(f"--check draws a cake, which needs a radial unit, not {keywords['unit']}")
    count = _count_frames(inputs, keywords["frames"], keywords)
    if count > 1:
        keywords["sum"] = count
    options = read_keywords(keywords, keywords, "integrate")
    # A request needs the name of an output, though this one writes nothing.
    pixels, _ = make_request(inputs, options, "unwritten.h5").counted_pixels()
    result = integrate(inputs, quiet=True, **keywords)
    if "azimuth_range" not in keywords and (covered := _range_across_cut(result)):
        result = integrate(inputs, quiet=True, azimuth_range=covered, **keywords)
    cake = picture_of(result, Wish("cake", calibrant=calibrant))
    assert isinstance(cake, Image)

    source = short_name(inputs[0].partition("::")[0]) + (" and others" if inputs[1:] else "")
    which = f"sum of {count:,} frames" if count > 1 else f"frame {keywords['frames']}"
    step = math.ceil(max(pixels.shape) / _MOST_PIXELS_ACROSS)
    rows, columns = (np.arange(0, length, step) for length in pixels.shape)
    frame = Image(
        x=Axis.around("column", columns, True),
        y=Axis.around("row", rows, True),
        values=pixels[::step, ::step],
        quantity="pixel value",
        title=f"{source}, {which}",
        notes=[f"1 in {step} rows and columns shown"] if step > 1 else [],
        absent=f"masked or invalid ({np.isnan(pixels).mean():.1%})",
        to_scale=True,
    )
    geometry = ", ".join(map(short_name, keywords["poni"]))
    title = f"{geometry} with --flip-y" if keywords.get("flip_y") else geometry
    is_radial = result.unit.partition("_")[0] not in _COMPONENTS_OF_Q
    hint = ["rings must be straight and upright"] if is_radial else []
    return frame, replace(cake, title=title, notes=hint + cake.notes)
