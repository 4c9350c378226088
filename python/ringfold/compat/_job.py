"""A job that also remembers that it has no pixels, which takes as long to find as a plan."""

from typing import Any

from ringfold._array_job import ArrayJob, Folded
from ringfold._errors import NoPixelsError


class Job(ArrayJob):
    _why_empty: str | None = None

    def run(self, frames: Any, variance: Any = None, stream: Any = None) -> Folded:
        if self._why_empty is None:
            try:
                return super().run(frames, variance, stream)
            except NoPixelsError as error:
                self._why_empty = str(error)
        raise NoPixelsError(self._why_empty)
