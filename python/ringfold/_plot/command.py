"""`ringfold plot`."""

import argparse
import io
import os
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from ringfold._errors import DataWarning, Error, UsageError
from ringfold._plot.arguments import CHECK_OPTIONS, read_arguments
from ringfold._plot.check import check_pictures
from ringfold._plot.extra import require
from ringfold._plot.picture_file import PictureFile
from ringfold._plot.pictures import Curves, Image
from ringfold._plot.views import picture_of
from ringfold._result_file import read_result

_CHECK_INCHES = 12.0, 4.8
_DOTS_PER_INCH = 150


class _Terminated(KeyboardInterrupt):
    pass


def _say(message: object) -> None:
    print(f"ringfold: {message}", file=sys.stderr)


@contextmanager
def _as_a_program() -> Iterator[None]:
    """Each warning is one line, once, and SIGTERM unwinds, so that temporary files are removed."""
    said: set[str] = set()

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in said:
            said.add(str(message))
            _say(f"warning: {message}")

    def terminate(*_: object) -> None:
        raise _Terminated

    previous = signal.signal(signal.SIGTERM, terminate)
    try:
        with warnings.catch_warnings(action="always", category=DataWarning):
            warnings.showwarning = show
            yield
    finally:
        signal.signal(signal.SIGTERM, previous)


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
    picture = picture_of(result, given.kind, given.frames, given.window)
    return replace(picture, title=f"{picture.title}, output {name}") if name else picture


def _render(pictures: Sequence[Curves | Image], log: bool, file_format: str) -> bytes:
    from matplotlib.figure import Figure

    from ringfold._plot.drawing import FIGURE_INCHES, draw

    figure = Figure(FIGURE_INCHES if len(pictures) == 1 else _CHECK_INCHES, layout="constrained")
    for number, picture in enumerate(pictures, 1):
        draw(picture, figure.add_subplot(1, len(pictures), number), log)
    content = io.BytesIO()
    figure.savefig(content, format=file_format, dpi=_DOTS_PER_INCH)
    return content.getvalue()


def _run(given: argparse.Namespace) -> None:
    inputs = [*given.inputs, *(given.poni or ()), *(given.mask or ())]
    output = PictureFile(given.output, given.overwrite, inputs)
    # A notebook passes its backend on to its commands, and matplotlib refuses one that is absent.
    os.environ.pop("MPLBACKEND", None)
    require("matplotlib", "a picture")
    if given.check:
        values = {name: getattr(given, name) for name in (*CHECK_OPTIONS, "frames")}
        keywords = {name: value for name, value in values.items() if value is not None}
        content = _render(check_pictures(given.inputs, keywords), True, output.format)
    else:
        content = _render([_result_picture(given)], bool(given.log), output.format)
    output.write(content)


def main(words: Sequence[str] | None = None) -> int:
    """Returns the exit code."""
    try:
        with _as_a_program():
            _run(read_arguments(words))
    except UsageError as error:
        _say(f"{error} (see --help)")
        return 2
    except (Error, ImportError) as error:
        _say(error)
        return 1
    except OSError as error:
        _say(f"{error.filename}: {error.strerror}" if error.filename else error)
        return 1
    except MemoryError:
        _say("out of memory (fewer bins need less)")
        return 1
    except KeyboardInterrupt as interruption:
        _say("interrupted; no file was written")
        return 128 + (signal.SIGTERM if isinstance(interruption, _Terminated) else signal.SIGINT)
    except Exception as error:
        _say(f"cannot draw the picture: {type(error).__name__}: {error}")
        return 1
    return 0
