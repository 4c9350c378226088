"""Draws the README's chart from the table in docs/performance.md, so that the two agree."""

import numpy as np
from matplotlib.figure import Figure

from bench.manual import PAGE, table_under

HEADING = "## One core"
BAR_HEIGHT = 0.38


def draw(rows: list[dict[str, str]]) -> Figure:
    figure = Figure(figsize=(7.2, 3.6), layout="constrained")
    axes = figure.subplots()
    places = np.arange(len(rows))
    ours, theirs = ([float(row[name]) for row in rows] for name in ("frames/s", "pyFAI"))
    bars = axes.barh(places - BAR_HEIGHT / 2, ours, BAR_HEIGHT, color="#1f6fb4", label="ringfold")
    axes.barh(places + BAR_HEIGHT / 2, theirs, BAR_HEIGHT, color="#e08a1e", label="pyFAI")
    axes.bar_label(bars, [f"{row['ratio']} times" for row in rows], padding=4)
    axes.set_yticks(places, [row["stack"] for row in rows])
    axes.invert_yaxis()
    axes.margins(x=0.16)
    axes.set_xlabel("frames/s on one core, from compressed HDF5 to the result on disk")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    return figure


if __name__ == "__main__":
    rates = table_under(HEADING, PAGE.read_text())
    draw(rates).savefig(PAGE.parent / "images" / "speed.png", dpi=110, metadata={"Software": None})
