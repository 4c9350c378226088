"""The progress of a job on standard error."""

import sys
import time
from typing import Any

# A job that ends sooner shows nothing.
DELAY_SECONDS = 1.0
_LINE_INTERVAL_SECONDS = 10.0


class Progress:
    """A tqdm bar or, where tqdm is not installed, a line now and then."""

    def __init__(self, quiet: bool) -> None:
        self._due = float("inf") if quiet else time.monotonic() + DELAY_SECONDS
        self._bar: Any = None

    def update(self, finished: int, frames: int) -> None:
        if finished == 0 or time.monotonic() < self._due:
            return
        if self._bar is None:
            try:
                from tqdm.auto import tqdm
            except ImportError:
                print(f"ringfold: {finished} of {frames} frames", file=sys.stderr, flush=True)
                self._due = time.monotonic() + _LINE_INTERVAL_SECONDS
                return
            self._bar = tqdm(total=frames, initial=finished, unit=" frames", desc="ringfold")
        self._bar.total = frames
        self._bar.update(finished - self._bar.n)

    def close(self, completed: bool) -> None:
        if self._bar is not None:
            if completed:
                self._bar.update(self._bar.total - self._bar.n)
            self._bar.close()
