"""`ringfold plot`."""

import argparse
import io
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ringfold._errors import Error, UsageError
from ringfold._plot.arguments import CHECK_OPTIONS, RESULT_OPTIONS, read_arguments
from ringfold._plot.check import check_pictures
from ringfold._plot.extra import require
from ringfold._plot.picture_file import PictureFile, marking_options
from ringfold._plot.pictures import Curves, Image
from ringfold._plot.profile import is_json, read_profile
from ringfold._plot.views import picture_of
from ringfold._plot.wish import Wish
from ringfold._program import run_program
from ringfold._result_file import read_result

_CHECK_INCHES = 12.0, 4.8
_DOTS_PER_INCH = 150


def _result_picture(given: argparse.Namespace) -> Curves | Image:
    (path,) = given.inputs
    result = read_result(path)
    name = given.name
    if name is not None:
        if name not in result.outputs:
            known = f"it has {', '.join(result.outputs)}" if result.outputs else "its one has none"
            raise Error(f"{path}: has no output with the name '{name}'; {known}")
        result = result.outputs[name]
    else:
        outputs = result.outputs.items()
        name = next((own for own, output in outputs if output.intensity is result.intensity), None)
    picture = picture_of(result, Wish(*(getattr(given, field) for field in Wish._fields)))
    return replace(picture, title=f"{picture.title}, output {name}") if name else picture


def _render(pictures: Sequence[Curves | Image], log: bool, file_format: str) -> bytes:
    from matplotlib.figure import Figure

    from ringfold._plot.drawing import FIGURE_INCHES, draw

    figure = Figure(FIGURE_INCHES if len(pictures) == 1 else _CHECK_INCHES, layout="constrained")
    for number, picture in enumerate(pictures, 1):
        draw(picture, figure.add_subplot(1, len(pictures), number), log)
    return _file_content(figure, file_format)


def _render_profile(given: argparse.Namespace, file_format: str) -> bytes:
    from ringfold._plot.profile_drawing import profile_figure

    for name in (*RESULT_OPTIONS, "frames", "calibrant"):
        if getattr(given, name) is not None:
            raise UsageError(f"--{name} is for a result, but {given.inputs[0]} is JSON")
    return _file_content(profile_figure(read_profile(given.inputs[0])), file_format)


def _file_content(figure: Any, file_format: str) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format=file_format, dpi=_DOTS_PER_INCH, **marking_options(file_format))
    return content.getvalue()


def _run(given: argparse.Namespace) -> int:
    inputs = [*given.inputs, *(given.poni or ()), *(given.mask or ())]
    output = PictureFile(given.output, given.overwrite, inputs)
    # A notebook passes its backend on to its commands, and matplotlib refuses one that is absent.
    os.environ.pop("MPLBACKEND", None)
    require("matplotlib", "a picture")
    if given.check:
        values = {name: getattr(given, name) for name in (*CHECK_OPTIONS, "frames")}
        keywords = {name: value for name, value in values.items() if value is not None}
        content = _render(
            check_pictures(given.inputs, keywords, given.calibrant), True, output.format
        )
    elif is_json(given.inputs[0]):
        content = _render_profile(given, output.format)
    else:
        content = _render([_result_picture(given)], bool(given.log), output.format)
    output.write(content)
    return 0


def main(words: Sequence[str] | None = None) -> int:
    """Returns the exit code."""
    return run_program(
        lambda: _run(read_arguments(words)),
        failure="cannot draw the picture",
        interruption="interrupted; no file was written",
    )
