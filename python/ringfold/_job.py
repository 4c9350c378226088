"""The main job: files in, a result out."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

from ringfold import _core
from ringfold._errors import UsageError, warn
from ringfold._keywords import read_keywords, texts
from ringfold._options import JobOptions, PathLike
from ringfold._progress import Progress
from ringfold._request import capture_geometries, make_request
from ringfold._result import Result
from ringfold._result_file import load_result


def _warn_of_losses(report: dict[str, Any]) -> None:
    missing, damaged, frames = report["missing"], report["damaged"], report["frames"]
    if missing or damaged:
        headline = (
            f"{missing + damaged} of {frames} frames could not be read "
            f"({missing} missing, {damaged} damaged); their rows hold NaN"
        )
        warn("\n  ".join([headline, *report["faults"]]))


def _run(request: _core.Request, quiet: bool) -> tuple[str, dict[str, Any]]:
    progress = Progress(quiet)
    completed = False
    try:
        path, report = request.run(progress.update, warn)
        completed = True
    finally:
        progress.close(completed)
    return path, json.loads(report)


def integrate(
    inputs: PathLike | Sequence[PathLike] = (),
    *,
    quiet: bool = False,
    **options: Unpack[JobOptions],
) -> Result:
    """Folds every frame of some files, as `ringfold integrate` does.

    `inputs` is a file, `file::/dataset` or a glob, or a list of them. Each of the command's options
    is a keyword, with underscores for its hyphens. Images and `edges` may also be arrays, and
    `poni` may be a live pyFAI integrator. Without `output`, no file is left behind.

    Missing and damaged frames give a `DataWarning`, and NaN in their rows. Ctrl-C raises
    `KeyboardInterrupt`, and `resume=True` goes on from there if there is an `output`.
    """
    if hasattr(inputs, "shape"):
        raise TypeError("integrate() takes the names of files; an Integrator takes arrays")
    names = texts("inputs", inputs)
    given = read_keywords(options, JobOptions.__optional_keys__, "integrate")
    if given.get("resume") and not given.keys() & {"output", "job"}:
        raise UsageError("--resume needs --output")
    capture_geometries(given)
    if "output" in given:
        path, report = _run(make_request(names, given), quiet)
        result = load_result(path, Path(path))
    else:
        # Large arrays are mapped, so they outlive the file's name. A job file may name an output.
        with tempfile.TemporaryDirectory(prefix="ringfold-") as folder:
            spare = f"{folder}/result.h5"
            path, report = _run(make_request(names, given, spare), quiet)
            result = load_result(path, None if path == spare else Path(path))
    _warn_of_losses(report)
    return result
