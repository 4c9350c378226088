"""Sigma clipping as docs/numerics.md defines it, which keeps photons that pyFAI's drops."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from bench.workloads import CLIPPING_ROUNDS, CLIPPING_THRESHOLD

Values = NDArray[np.float64]


def _clip_bin(counts: Values, weights: Values) -> tuple[float, float]:
    """The intensity and its azimuthal error, for whole counts in pixels that are not split."""
    for rounds_done in range(CLIPPING_ROUNDS + 1):
        if len(counts) == 0:
            return 0, 0
        mean = counts.sum() / weights.sum()
        offsets = counts / weights - mean
        scatter = np.sum((weights * offsets) ** 2)
        chauvenet = np.sqrt(2 * np.log(max(len(counts), 3) / np.sqrt(2 * np.pi)))
        factor = max(CLIPPING_THRESHOLD, chauvenet)
        reach = factor * np.sqrt(scatter / np.sum(weights**2))
        kept = (offsets >= -reach) & (offsets <= reach + factor**2 / (6 * weights.mean()))
        if kept.all() or rounds_done == CLIPPING_ROUNDS:
            break
        counts, weights = counts[kept], weights[kept]
    first, second, third = (np.sum(weights**power) for power in (1, 2, 3))
    freedom = 1 - 2 * third / (first * second) + second / first**2
    return mean, np.sqrt(scatter / freedom) / first if len(counts) > 1 else 0


def clipped_curve(
    frame: NDArray[np.integer],
    solid_angle: NDArray[np.float32],
    pixels: NDArray[np.integer],
    bin_starts: NDArray[np.integer],
) -> Values:
    """Intensity and error, as [2, bins]. The last two arguments are pyFAI's sparse matrix."""
    counts, weights = (image.ravel()[pixels].astype(np.float64) for image in (frame, solid_angle))
    return np.transpose([_clip_bin(counts[a:b], weights[a:b]) for a, b in pairwise(bin_starts)])
