"""The progress of a job on standard error."""

import sys
import time
from typing import Any, Self

# A job that ends sooner shows nothing.
DELAY_SECONDS = 1.0
LINE_INTERVAL_SECONDS = 10.0


class Progress:
    """Shows a tqdm bar or, where tqdm is not installed, a line now and then."""

    def __init__(self, quiet: bool, bar_interval_seconds: float = 0.1) -> None:
        self._due = float("inf") if quiet else time.monotonic() + DELAY_SECONDS
        self._bar_interval_seconds = bar_interval_seconds
        self._bar: Any = None

    def update(self, finished: int, frames: int) -> None:
        if finished == 0 or time.monotonic() < self._due:
            return
        if self._bar is None:
            try:
                from tqdm.auto import tqdm
            except ImportError:
                print(f"ringfold: {finished} of {frames} frames", file=sys.stderr, flush=True)
                self._due = time.monotonic() + LINE_INTERVAL_SECONDS
                return
            self._bar = tqdm(
                total=frames,
                initial=finished,
                unit=" frames",
                desc="ringfold",
                mininterval=self._bar_interval_seconds,
            )
        self._bar.total = frames
        self._bar.update(finished - self._bar.n)

    def clear(self) -> None:
        """Removes the bar until its next update, so that a message can be printed."""
        if self._bar is not None:
            self._bar.clear()

    def leave_unfinished(self) -> None:
        """Closes the bar where it stands, and not at 100%."""
        if self._bar is not None:
            self._bar.close()
        self._bar = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if self._bar is not None and failure is None:
            self._bar.update(self._bar.total - self._bar.n)
        self.leave_unfinished()
