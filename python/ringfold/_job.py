"""The main job: files in, a result out."""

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
from ringfold._summary import Summary, summarize


def _read_call(inputs: Any, options: JobOptions, caller: str) -> tuple[list[str], dict[str, Any]]:
    if hasattr(inputs, "shape"):
        raise TypeError(f"{caller}() takes the names of files; an Integrator takes arrays")
    given = read_keywords(options, JobOptions.__optional_keys__, caller)
    capture_geometries(given)
    return texts("inputs", inputs), given


def _run(request: _core.Request, for_result: bool, quiet: bool) -> tuple[_core.Report, bool]:
    with Progress(quiet) as progress:
        return request.run(for_result, progress.update, warn)


def _run_and_load(request: _core.Request, spare_output: str | None, quiet: bool) -> Result:
    """The result behind a text output is removed, as it is for the command."""
    report, is_working_result = _run(request, True, quiet)
    is_passing = is_working_result or report.output == spare_output
    result = load_result(report.output, None if is_passing else Path(report.output))
    if is_working_result:
        Path(report.output).unlink()
    if report.problems:
        warn(report.problems)
    return result


def integrate(
    inputs: PathLike | Sequence[PathLike] = (),
    *,
    quiet: bool = False,
    **options: Unpack[JobOptions],
) -> Result:
    """Folds every frame of some files, as `ringfold integrate` does.

    `inputs` is a file, `file::/dataset`, a glob or a folder, or a list of them. Each of the
    command's options is a keyword, with underscores for its hyphens. Images and `edges` may also be
    arrays, and `poni` may be a live pyFAI integrator. Without `output`, no file is left behind.

    Missing and damaged frames give a `DataWarning`, and NaN in their rows. Ctrl-C raises
    `KeyboardInterrupt`, and `resume=True` goes on from there if there is an `output`.
    """
    names, given = _read_call(inputs, options, "integrate")
    if given.get("resume") and not given.keys() & {"output", "job"}:
        raise UsageError("--resume needs --output")
    if "output" in given:
        return _run_and_load(make_request(names, given), None, quiet)
    # Large arrays are mapped, so they outlive the file's name. A job file may name an output.
    with tempfile.TemporaryDirectory(prefix="ringfold-") as folder:
        spare = f"{folder}/result.h5"
        return _run_and_load(make_request(names, given, spare), spare, quiet)


def integrate_scans(
    inputs: PathLike | Sequence[PathLike] = (),
    *,
    quiet: bool = False,
    **options: Unpack[JobOptions],
) -> Summary:
    """As `integrate`, but `output` may be a folder, and the results are left on disk.

    A scan that fails gives a `DataWarning` and does not stop the others. If all fail, that raises.
    """
    names, given = _read_call(inputs, options, "integrate_scans")
    report, _ = _run(make_request(names, given), False, quiet)
    return summarize(report, names)
