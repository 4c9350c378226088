"""A job that also remembers that it has no pixels, which takes as long to find as a plan."""

import re
from typing import Any

from ringfold._array_job import ArrayJob, Folded
from ringfold._errors import Error

# The native errors have no kinds of their own.
_NO_PIXELS = re.compile("no unmasked pixel lies within|excludes every pixel|leave no pixel")


class NoPixelsError(Error):
    """No fault in one geometry of several, as long as another has pixels."""


class Job(ArrayJob):
    _why_empty: str | None = None

    def run(self, frames: Any, variance: Any = None, stream: Any = None) -> Folded:
        if self._why_empty is None:
            try:
                return super().run(frames, variance, stream)
            except Error as error:
                if not _NO_PIXELS.search(str(error)):
                    raise
                self._why_empty = str(error)
        raise NoPixelsError(self._why_empty)
