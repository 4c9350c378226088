"""The command's arguments."""

import argparse
from collections.abc import Sequence

from ringfold._arguments import Once, Parser, add_native_option, flag_of
from ringfold._errors import UsageError
from ringfold._plot.calibrants import NAMES
from ringfold._plot.check import SECTORS
from ringfold._plot.picture_file import FORMATS
from ringfold._plot.views import KINDS

RESULT_OPTIONS = "kind", "window", "log", "name", "against"
# Those of `integrate` that decide which pixels count and where they fall.
CHECK_OPTIONS = (
    "poni",
    "flip_y",
    "mask",
    "invert_mask",
    "flip_mask",
    "no_detector_mask",
    "dummy",
    "delta_dummy",
    "invalid_below",
    "invalid_above",
    "negatives",
    "channel",
    "npt",
    "npt_azim",
    "unit",
    "unit_azim",
    "split",
    "radial_range",
    "azimuth_range",
    "log_bins",
    "incident_angle",
    "tilt_angle",
    "sample_orientation",
    "threads",
)


def _make_parser() -> Parser:
    parser = Parser(
        (
            "ringfold plot --check scan.h5 --poni ceo2.poni --calibrant CeO2 -o check.png",
            "ringfold plot out.h5 --against kelvin --window 5 12 -o waterfall.png",
        ),
        prog="ringfold plot",
        usage="%(prog)s [OPTIONS] RESULT -o FILE\n"
        "       %(prog)s --check [OPTIONS] INPUT... --poni FILE -o FILE",
        description="Draw a result or a profile, or check a geometry against a frame",
    )
    add = parser.add_argument
    add("inputs", nargs="*", help=argparse.SUPPRESS)
    add("-o", "--output", action=Once, metavar="FILE", help=f"The picture: {', '.join(FORMATS)}")
    add("--overwrite", action="store_true", help="Replace an existing picture")
    add(
        "--frames",
        action=Once,
        metavar="START:STOP:STEP",
        help="A Python slice or one number; commas part a scan's axes. --check adds them together",
    )
    add(
        "--calibrant",
        action=Once,
        metavar="NAME",
        help=f"Draw the lines of a file of d-spacings, or of {', '.join(NAMES)}",
    )
    add = parser.add_argument_group("a result").add_argument
    add("--kind", action=Once, choices=KINDS, metavar="KIND", help=f"One of {', '.join(KINDS)}")
    add(
        "--window",
        action=Once,
        type=float,
        nargs=2,
        metavar=("LO", "HI"),
        help="The radial range to show, or for a map to average",
    )
    add("--against", action=Once, metavar="COUNTER", help="A waterfall's vertical axis")
    add("--log", action="store_true", default=None, help="A logarithmic scale of intensity")
    add("--name", action=Once, help="One named output (default: the first)")
    group = parser.add_argument_group("a check")
    group.add_argument("--check", action="store_true", help="Show a frame beside its cake")
    for name in CHECK_OPTIONS:
        text = f"Azimuthal bins (default: {SECTORS})" if name == "npt_azim" else None
        add_native_option(group, name, text)
    return parser


def read_arguments(words: Sequence[str] | None) -> argparse.Namespace:
    """An option that was not given is None."""
    given = _make_parser().read(words)
    for name in RESULT_OPTIONS if given.check else CHECK_OPTIONS:
        if getattr(given, name) is not None:
            fault = "does not go with" if given.check else "needs"
            raise UsageError(f"{flag_of(name)} {fault} --check")
    if not given.inputs:
        raise UsageError(f"{'INPUT' if given.check else 'RESULT'} is required")
    if not given.check and len(given.inputs) > 1:
        raise UsageError(f"a picture shows one RESULT, but {len(given.inputs)} are named")
    if given.check and not given.poni:
        raise UsageError("--check needs --poni")
    if not given.output:
        raise UsageError("-o is required: it names the picture to write")
    return given
