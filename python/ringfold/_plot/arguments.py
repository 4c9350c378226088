"""The command's arguments."""

import argparse
import re
from collections.abc import Sequence
from typing import Any, NoReturn

from ringfold import _core
from ringfold._errors import UsageError
from ringfold._plot.check import SECTORS
from ringfold._plot.picture_file import FORMATS
from ringfold._plot.views import KINDS

RESULT_OPTIONS = "kind", "window", "log", "name"
# Those of `integrate` that decide which pixels count and where they fall, with their values' names.
CHECK_OPTIONS: dict[str, str | tuple[str, str] | None] = {
    "poni": "FILE",
    "flip_y": None,
    "mask": "FILE",
    "invert_mask": None,
    "no_detector_mask": None,
    "dummy": "V",
    "delta_dummy": "D",
    "invalid_below": "V",
    "invalid_above": "V",
    "channel": "K",
    "npt": "N",
    "npt_azim": "M",
    "unit": "UNIT",
    "unit_azim": "UNIT",
    "split": "MODE",
    "radial_range": ("LO", "HI"),
    "azimuth_range": ("LO", "HI"),
    "log_bins": None,
    "incident_angle": "DEG",
    "tilt_angle": "DEG",
    "sample_orientation": "N",
    "threads": "N",
}
_VALUES_OF_KIND: dict[str, dict[str, Any]] = {
    "integer": {"type": int},
    "number": {"type": float},
    "text": {},
    "two numbers": {"type": float, "nargs": 2},
}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        # argparse takes -1e3 and the slice -5: for options.
        self._negative_number_matcher = re.compile(r"-(\.?\d|inf$)")

    def error(self, message: str) -> NoReturn:
        raise UsageError(message)


class _Once(argparse.Action):
    """argparse would drop all but the last."""

    def __call__(
        self, parser: Any, namespace: argparse.Namespace, values: Any, flag: str | None = None
    ) -> None:
        if getattr(namespace, self.dest) is not None:
            raise UsageError(f"{flag} is given twice")
        setattr(namespace, self.dest, values)


def _flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def _add_check_options(group: Any) -> None:
    table = {name: facts for name, *facts in _core.list_options()}
    for name, metavar in CHECK_OPTIONS.items():
        kind, per_geometry, text, default = table[name]
        if name == "npt_azim":
            text, default = "Azimuthal bins", str(SECTORS)
        text = (f"{text} (default: {default})" if default else str(text)).replace("%", "%%")
        how: dict[str, Any] = {"action": "store_true", "default": None}
        if kind != "flag":
            action = "append" if per_geometry else _Once
            how = {"action": action, "metavar": metavar, **_VALUES_OF_KIND[str(kind)]}
        group.add_argument(_flag_of(name), help=text, **how)


def _make_parser() -> _Parser:
    parser = _Parser(
        prog="ringfold plot",
        usage="%(prog)s [OPTIONS] RESULT -o FILE\n"
        "       %(prog)s --check [OPTIONS] INPUT... --poni FILE -o FILE",
        description="Draw a result, or check a geometry against a frame",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("inputs", nargs="*", help=argparse.SUPPRESS)
    add("-o", "--output", action=_Once, metavar="FILE", help=f"The picture: {', '.join(FORMATS)}")
    add("--overwrite", action="store_true", help="Replace an existing picture")
    add(
        "--frames",
        action=_Once,
        metavar="START:STOP:STEP",
        help="A Python slice or one number; commas part a scan's axes. --check adds them together",
    )
    add = parser.add_argument_group("a result").add_argument
    add("--kind", action=_Once, choices=KINDS, metavar="KIND", help=f"One of {', '.join(KINDS)}")
    add(
        "--window",
        action=_Once,
        type=float,
        nargs=2,
        metavar=("LO", "HI"),
        help="The radial range to show, or for a map to average",
    )
    add("--log", action="store_true", default=None, help="A logarithmic scale of intensity")
    add("--name", action=_Once, help="One named output (default: the first)")
    group = parser.add_argument_group("a check")
    group.add_argument("--check", action="store_true", help="Show a frame beside its cake")
    _add_check_options(group)
    return parser


def read_arguments(words: Sequence[str] | None) -> argparse.Namespace:
    """An option that was not given is None."""
    given = _make_parser().parse_intermixed_args(words)
    for name in RESULT_OPTIONS if given.check else CHECK_OPTIONS:
        if getattr(given, name) is not None:
            fault = "does not go with" if given.check else "needs"
            raise UsageError(f"{_flag_of(name)} {fault} --check")
    if not given.inputs:
        raise UsageError(f"{'INPUT' if given.check else 'RESULT'} is required")
    if not given.check and len(given.inputs) > 1:
        raise UsageError(f"a picture shows one RESULT, but {len(given.inputs)} are named")
    if given.check and not given.poni:
        raise UsageError("--check needs --poni")
    if not given.output:
        raise UsageError("-o is required: it names the picture to write")
    return given
