"""The exceptions and the warning."""

import errno
import sys
import warnings
from types import FrameType


class Error(RuntimeError):
    """A failure that ends the command line with exit code 1. The message is the same."""

    __module__ = "ringfold"


class UsageError(Error, ValueError):
    """A request that makes no sense, which ends the command line with exit code 2."""

    __module__ = "ringfold"


class NoPixelsError(Error):
    """No fault in one geometry of several, as long as another has pixels."""


class DataWarning(UserWarning):
    """There is a result, but something about it needs a look: lost frames, say."""

    __module__ = "ringfold"


# OSError comes first, so that its __new__ is the one that dask's way of pickling finds.
class AbsentFileError(FileNotFoundError, Error):
    pass


class ExistingFileError(FileExistsError, Error):
    pass


class ForbiddenFileError(PermissionError, Error):
    pass


_BY_NAME = {kind.__name__: kind for kind in (Error, UsageError, NoPixelsError)}
_BY_ERRNO: dict[int, type[Error]] = {
    errno.ENOENT: AbsentFileError,
    errno.EEXIST: ExistingFileError,
    errno.EACCES: ForbiddenFileError,
}


def from_native(message: str, class_name: str, code: int) -> Error:
    """The native module calls this to make its exceptions."""
    error = _BY_ERRNO.get(code, _BY_NAME[class_name])(message)
    if isinstance(error, OSError):
        error.errno = code
    return error


def warn(message: str) -> None:
    """Points at the caller's line, however deep in the package this is."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "ringfold":
        frame = frame.f_back
        level += 1
    warnings.warn(message, DataWarning, stacklevel=level)
