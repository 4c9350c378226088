"""Fit2D spline files, with shifts of about a pixel that move some out of the valid region."""

import numpy as np


def write_spline(path, shape, seed=0, inner_knots=None):
    """`inner_knots` are those along x and along y, for each of the two distortions."""
    rng = np.random.default_rng(seed)
    rows, columns = shape
    inner_knots = inner_knots or [([columns / 2], [rows / 2])] * 2

    def block(numbers):
        words = [f"{number:14.7E}" for number in numbers]
        return ["".join(words[start : start + 5]) for start in range(0, len(words), 5)]

    lines = ["SPATIAL DISTORTION SPLINE INTERPOLATION COEFFICIENTS", ""]
    lines += ["  VALID REGION", *block([0, 0, columns, rows]), ""]
    lines += ["  GRID SPACING, X-PIXEL SIZE, Y-PIXEL SIZE", *block([500, 75, 86]), ""]
    for heading, (inner_x, inner_y) in zip("XY", inner_knots, strict=True):
        x, y = [0] * 4 + inner_x + [columns] * 4, [0] * 4 + inner_y + [rows] * 4
        lines += [f"  {heading}-DISTORTION", f"{len(x):6}{len(y):6}", *block(x), *block(y)]
        lines += [*block(rng.normal(0, 1.5, (len(x) - 4) * (len(y) - 4))), ""]
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(lines))
    return str(path)
