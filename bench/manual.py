"""Reads the tables of docs/performance.md, and holds a run's ratios against them."""

from itertools import dropwhile, takewhile
from pathlib import Path
from typing import Any

from bench.measurements import Row

PAGE = Path(__file__).resolve().parent.parent / "docs" / "performance.md"
OPTIONS_HEADING = "## Options and storage formats"
PEER_HEADING = "## Faint frames"
PEER_STACKS = ["faint", "sparse"]
ALLOWED_LOSS = 0.2
CPU_INFO = Path("/proc/cpuinfo")


def table_under(heading: str, page: str) -> list[dict[str, str]]:
    lines = page.partition(f"\n{heading}\n")[2].splitlines()
    from_table = dropwhile(lambda line: not line.startswith("|"), lines)
    names, _, *rows = (
        [cell.strip(" `") for cell in line.strip("|").split("|")]
        for line in takewhile(lambda line: line.startswith("|"), from_table)
    )
    return [dict(zip(names, row, strict=True)) for row in rows]


def column_for(cpu: dict[str, Any]) -> str:
    """Ratios differ between kinds of processor. `cpu` is as `ringfold devices` gives it."""
    if not cpu["simd"][0].startswith("AVX3"):
        return "Zen 3"
    if "AMD" in cpu["model"]:
        return "Zen 5"
    # A virtual Xeon's name hides its generation, but this flag came with the one after Ice Lake.
    return "Xeon" if "avx512_fp16" in CPU_INFO.read_text().split() else "Ice Lake"


def find_regressions(options: list[Row], peer: list[Row], column: str, page: str) -> list[str]:
    """Takes rows for one core."""
    multiples = {row["job"]: float(row[column]) for row in table_under(OPTIONS_HEADING, page)}
    ratios = {row["stack"]: float(row[column]) for row in table_under(PEER_HEADING, page)}
    return [
        f"{row['job']} costs {row['multiple']:.2f} plain frames, and {due} in the manual"
        for row in options
        if row["multiple"] > (due := multiples[row["job"]]) * (1 + ALLOWED_LOSS)
    ] + [
        f"{row['stack']} runs at {row['ratio']:.2f} times the peer, and at {due} in the manual"
        for row in peer
        if row["ratio"] * (1 + ALLOWED_LOSS) < (due := ratios[row["stack"]])
    ]
