"""The main job: files in, a result out."""

import itertools
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from ringfold import _core
from ringfold._errors import UsageError, warn
from ringfold._feeds import Feed, feed_of, name_of_dataset
from ringfold._keywords import is_path, read_keywords, texts
from ringfold._options import JobOptions, PathLike
from ringfold._progress import Progress
from ringfold._request import capture_geometries, make_request
from ringfold._result import Result
from ringfold._result_file import load_result
from ringfold._stack import Stack
from ringfold._summary import Summary, summarize


def _read_inputs(inputs: Any, given: dict[str, Any]) -> list[str] | Feed:
    if isinstance(inputs, Stack):
        names, channel, _ = inputs._arguments
        given |= {} if channel is None else {"channel": channel}
        return names
    if name := name_of_dataset(inputs):
        return [name]
    if isinstance(inputs, Iterator):
        # Path.glob gives names in this way.
        first = list(itertools.islice(inputs, 1))
        if first and is_path(first[0]):
            raise TypeError("names from an iterator may come in any order; give a sorted list")
        inputs = itertools.chain(first, inputs)
    is_list = isinstance(inputs, list | tuple)
    has_names = isinstance(inputs, np.ndarray) and inputs.dtype.kind in "OSU"
    if is_path(inputs) or has_names or (is_list and (not inputs or np.ndim(inputs[0]) == 0)):
        return texts("inputs", inputs)
    if refused := [name for name in ("resume", "follow", "detector") if given.get(name)]:
        raise UsageError(f"{refused[0]} needs the names of files")
    return feed_of(inputs)


def _read_options(options: JobOptions, caller: str) -> dict[str, Any]:
    given = read_keywords(options, JobOptions.__optional_keys__, caller)
    capture_geometries(given)
    return given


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
    inputs: PathLike | Sequence[PathLike] | Iterable[Any] = (),
    *,
    quiet: bool = False,
    **options: Unpack[JobOptions],
) -> Result:
    """Folds every frame of some files, as `ringfold integrate` does.

    `inputs` is a file, `file::/dataset`, a glob or a folder, or a list of them. It may also be
    the frames themselves: an array, an h5py, zarr or dask dataset, or any iterable of images.

    Each of the command's options is a keyword, with underscores for its hyphens. Images and `edges`
    may also be arrays, and so may counters, which `copy` takes as a dict. `poni` may be a live
    pyFAI integrator, and `background` a Result. Without `output`, no file is left behind.

    Missing and damaged frames give a `DataWarning`, and NaN in their rows. Ctrl-C raises
    `KeyboardInterrupt`, and `resume=True` goes on from there if there is an `output`.
    """
    given = _read_options(options, "integrate")
    names = _read_inputs(inputs, given)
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
    names, given = texts("inputs", inputs), _read_options(options, "integrate_scans")
    report, _ = _run(make_request(names, given), False, quiet)
    return summarize(report, names)
