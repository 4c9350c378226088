"""What the page says of a result's state."""

import numpy as np
from numpy.typing import NDArray

from ringfold._patterns import DONE, PENDING

_MISSING, _DAMAGED = 2, 3
_MOST_STRETCHES = 4


def _stretches(rows: NDArray[np.intp]) -> str:
    breaks = np.flatnonzero(np.diff(rows) > 1)
    firsts, lasts = rows[np.r_[0, breaks + 1]], rows[np.r_[breaks, -1]]
    shown = zip(firsts[:_MOST_STRETCHES], lasts[:_MOST_STRETCHES], strict=True)
    words = [str(first) if first == last else f"{first}-{last}" for first, last in shown]
    return ", ".join(words + ["…"] * (firsts.size > _MOST_STRETCHES))


def describe_progress(status: NDArray[np.uint8], is_partial: bool, rate: float | None) -> str:
    done = np.count_nonzero(status == DONE)
    words = [f"{done:,} {'frame' if done == 1 else 'frames'}"]
    if rate is not None:
        words.append(f"{rate:,.0f} frames/s" if rate >= 100 else f"{rate:.3g} frames/s")
    return " · ".join([*words, "unfinished" if is_partial else "finished"])


def describe_losses(status: NDArray[np.uint8]) -> str:
    """A job that is under way records a lost frame only at its end, so a gap stands for it."""
    done = np.flatnonzero(status == DONE)
    before_last = status[: done[-1] if done.size else 0]
    kinds = {
        "missing": np.flatnonzero(status == _MISSING),
        "damaged": np.flatnonzero(status == _DAMAGED),
        "not there so far": np.flatnonzero(before_last == PENDING),
    }
    return " · ".join(
        f"{rows.size:,} {word} ({_stretches(rows)})" for word, rows in kinds.items() if rows.size
    )


def one_in(step: int) -> str:
    return f" (1 in {step:,} shown)" if step > 1 else ""


def name_positions(positions: NDArray[np.float64]) -> list[str]:
    """Gives two or three digits of a motor's step, since further ones are its encoder's noise."""
    steps = np.abs(np.diff(positions))
    steps = steps[steps > 0]
    decimals = 2 - int(np.floor(np.log10(np.median(steps)) + 0.5)) if steps.size else 6
    # Adding zero takes the sign from a negative one.
    rounded = np.round(positions, decimals) + 0.0
    return [f"{position:.12g}" if np.isfinite(position) else "" for position in rounded]
