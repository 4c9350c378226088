"""The progress of a job on standard error."""

import sys
import time
from typing import Any

# A job that ends sooner shows nothing.
DELAY_SECONDS = 1.0
_LINE_INTERVAL_SECONDS = 10.0
_ERASE_LINE = "\r\x1b[K"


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


class ProgressDisplay:
    """As the native program's: a bar on a terminal, and otherwise lines that grow rare."""

    _BAR_WIDTH = 20
    _LONGEST_INTERVAL_SECONDS = 60.0

    def __init__(self) -> None:
        self._on_terminal = sys.stderr.isatty()
        self._interval_seconds = 0.2 if self._on_terminal else 2.0
        self._shown_at = time.monotonic()

    def update(self, finished: int, frames: int, frames_per_second: float) -> None:
        if time.monotonic() - self._shown_at < self._interval_seconds:
            return
        self._shown_at = time.monotonic()
        text = f"{finished}/{frames} frames"
        if frames_per_second > 0:
            rate = format(frames_per_second, ".0f" if frames_per_second >= 100 else ".3g")
            left = int((frames - finished) / frames_per_second)
            text += f", {rate} frames/s, {left // 3600}:{left // 60 % 60:02}:{left % 60:02} left"
        if self._on_terminal:
            filled = "#" * (self._BAR_WIDTH * finished // max(frames, 1))
            text = f"{_ERASE_LINE}[{filled:<{self._BAR_WIDTH}}] {text}"
        else:
            text += "\n"
            self._interval_seconds = min(2 * self._interval_seconds, self._LONGEST_INTERVAL_SECONDS)
        print(text, end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._on_terminal:
            print(_ERASE_LINE, end="", file=sys.stderr, flush=True)
