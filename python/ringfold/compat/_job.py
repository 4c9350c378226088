"""A job with pyFAI's meanings."""

from typing import Any

from ringfold import _core
from ringfold._array_job import ArrayJob, Folded
from ringfold._errors import NoPixelsError
from ringfold._keywords import read_keywords
from ringfold._options import IntegratorOptions

_OPTIONS = frozenset({"poni", *IntegratorOptions.__optional_keys__})


def checked_options(options: dict[str, Any]) -> dict[str, Any]:
    return read_keywords(options, _OPTIONS, "integrate")


class Job(ArrayJob):
    """It also remembers that it has no pixels, which takes as long to find as a plan."""

    def __init__(
        self, options: dict[str, Any], spans_masked_pixels: bool, is_literal: bool = False
    ) -> None:
        """A literal job drops no finite value but the dummy, and has no advice on its plan."""
        self._is_literal = is_literal
        self._spans_masked_pixels = spans_masked_pixels
        self._why_empty: str | None = None
        super().__init__(options, all_sums=True)

    def _request_for(self, options: dict[str, Any]) -> _core.Request:
        request = super()._request_for(options)
        request.stand_in_for_pyfai(self._spans_masked_pixels, self._is_literal)
        return request

    def _advise(self, warning: str) -> None:
        if not self._is_literal:
            super()._advise(warning)

    def run(self, frames: Any, variance: Any = None, stream: Any = None) -> Folded:
        if self._why_empty is None:
            try:
                return super().run(frames, variance, stream)
            except NoPixelsError as error:
                self._why_empty = str(error)
        raise NoPixelsError(self._why_empty)
