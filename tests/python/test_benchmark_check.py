"""What `./run bench --check` makes of given ratios. Nothing is timed here."""

import pytest

from bench import manual, options

PAGE = f"""
{manual.OPTIONS_HEADING}

| job | Xeon | Zen 5 |
| --- | --- | --- |
| `median` | 10 | 5 |

{manual.PEER_HEADING}

| stack | Xeon | Zen 5 |
| --- | --- | --- |
| `faint` | 2.4 | 1.2 |
"""


@pytest.mark.parametrize(
    ("column", "multiple", "ratio", "failing"),
    [
        ("Xeon", 11.9, 2.1, []),
        ("Xeon", 12.1, 2.1, ["median"]),
        ("Xeon", 1, 1.9, ["faint"]),
        ("Zen 5", 6.1, 1.1, ["median"]),
    ],
)
def test_only_a_ratio_that_is_a_fifth_worse_fails(column, multiple, ratio, failing):
    found = manual.find_regressions(
        [{"job": "median", "multiple": multiple}],
        [{"stack": "faint", "ratio": ratio}],
        column,
        PAGE,
    )
    assert [line.split()[0] for line in found] == failing


@pytest.mark.parametrize(
    ("model", "simd", "flags", "column"),
    [
        ("Intel Xeon", "AVX3", "avx512f avx512_fp16", "Xeon"),
        ("Intel Xeon", "AVX3", "avx512f", "Ice Lake"),
        ("AMD EPYC", "AVX3_DL", "avx512f", "Zen 5"),
        ("AMD EPYC", "AVX2", "avx2", "Zen 3"),
    ],
)
def test_the_manual_has_a_figure_for_every_job(model, simd, flags, column, tmp_path, monkeypatch):
    monkeypatch.setattr(manual, "CPU_INFO", tmp_path / "cpuinfo")
    manual.CPU_INFO.write_text(f"flags\t\t: fpu {flags}\n")
    assert manual.column_for({"model": model, "simd": [simd]}) == column
    rows = [{"job": job, "multiple": 1000} for job in options.JOBS]
    peer = [{"stack": stack, "ratio": 0} for stack in manual.PEER_STACKS]
    found = manual.find_regressions(rows, peer, column, manual.PAGE.read_text())
    assert len(found) == len(rows) + len(peer)
