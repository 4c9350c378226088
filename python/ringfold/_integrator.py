"""Plan once, integrate often."""

from typing import Any, Unpack

import numpy as np

from ringfold import _core
from ringfold._array_job import ArrayJob
from ringfold._errors import UsageError
from ringfold._geometry import PoniText
from ringfold._keywords import PER_GEOMETRY, read_keywords
from ringfold._options import IntegratorOptions
from ringfold._patterns import DONE
from ringfold._request import ReadMask, capture_geometries
from ringfold._result import Result
from ringfold._weights import WEIGHTS_OPTIONS, Weights


def _use_weights(options: dict[str, Any], matrix: Any) -> None:
    given = {name for name, value in options.items() if value is not False}
    if refused := sorted(given - WEIGHTS_OPTIONS):
        raise UsageError(f"weights do not go with {', '.join(refused)}")
    if options.get("error_model") in ("azimuthal", "hybrid"):
        raise UsageError(f"weights do not go with the error model {options['error_model']}")
    options["poni"] = [Weights.of(matrix)]


def _copy_of(name: str, value: Any) -> Any:
    if not isinstance(value, str):
        return value if name == "poni" else value.copy()
    if name == "mask":
        return ReadMask(_core.read_image(value, name), _core.conventions_of_mask(value))
    return PoniText.read(value) if name == "poni" else _core.read_image(value, name)


def _take_copies(options: dict[str, Any]) -> None:
    """What happens to the files and the arrays later has no effect, here or after pickling."""
    for name in PER_GEOMETRY & options.keys():
        if len(options[name]) != 1 and name != "mask":
            raise UsageError(f"an Integrator takes one {name}; integrate() takes several")
        options[name] = [_copy_of(name, value) for value in options[name]]
    if (edges := options.get("edges")) is not None:
        read = np.atleast_2d(_core.read_edges(edges)) if isinstance(edges, str) else edges
        options["edges"] = read.copy()


class Integrator:
    """Folds frames that are in memory. The plan is made at the first call, and kept.

    `poni` is a PONI file or a live pyFAI integrator. In its place, `weights` is a SciPy sparse
    matrix with a column for each pixel, and the results are then the sums `weights @ frame.ravel()`
    over the valid pixels. The other keywords are those of `integrate` that do not concern files.

    With the device `auto`, the work is done where the frames are. An Integrator never changes: it
    can be shared between threads, pickled, and used in a forked process.
    """

    __module__ = "ringfold"

    def __init__(
        self, poni: Any = None, *, weights: Any = None, **options: Unpack[IntegratorOptions]
    ) -> None:
        allowed = {"poni", *IntegratorOptions.__optional_keys__}
        given = read_keywords({**options, "poni": poni}, allowed, "Integrator")
        if weights is not None:
            _use_weights(given, weights)
        elif poni is None:
            raise TypeError("Integrator() needs a PONI file, a pyFAI integrator or weights")
        capture_geometries(given)
        _take_copies(given)
        self.__setstate__(given)

    def __getstate__(self) -> dict[str, Any]:
        return self._options

    def __setstate__(self, options: dict[str, Any]) -> None:
        self._options = options
        self._job = ArrayJob(options)

    def __repr__(self) -> str:
        return f"<Integrator for {self._options['poni'][0].name}>"

    def __call__(self, frames: Any, *, variance: Any = None, stream: Any = None) -> Result:
        """Folds one frame, or an array of them with any number of leading axes.

        `variance` gives each pixel's, for `error_model="variance"`.

        A CuPy, Numba or PyTorch array on a GPU gives arrays of the same library. The call then
        returns at once, with the work queued on `stream` or else on the library's own: the current
        one for CuPy and PyTorch, and the array's for Numba. Frames that can hold negative values
        are waited for, unless `negatives` says what those are.
        """
        folded = self._job.run(frames, variance, stream)
        *second, radial = folded.axes
        azimuthal = second[0] if second else None
        return Result(
            intensity=folded.intensity,
            sigma=folded.errors,
            frame_status=np.full(folded.frames_shape, DONE, np.uint8),
            radial=radial.centres.copy(),
            radial_edges=radial.edges.copy(),
            unit=radial.unit,
            azimuthal=azimuthal.centres.copy() if azimuthal else None,
            azimuthal_edges=azimuthal.edges.copy() if azimuthal else None,
            unit_azim=azimuthal.unit if azimuthal else None,
            empty=self._options.get("empty", 0.0),
            correlation=folded.correlation,
            _record=folded.record or {},
        )
