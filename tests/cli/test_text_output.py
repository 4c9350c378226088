"""Text patterns have the axis and the mean that their readers take them for."""

import numpy as np
import pytest
from harness import add_fields, counts, level_frames, poni_text, ringfold

LEVEL = ["--no-solid-angle", "--npt", 5]


def export(job, name, *flags, **options):
    return ringfold("export", job.output, "-o", job.folder / name, *flags, **options)


def test_the_mean_weights_unequal_exposures(job):
    stack = add_fields(job.stack(level_frames([9, 300])), {"entry/data/seconds": [1.0, 30.0]})
    flags = stack, *LEVEL, "--monitor", "seconds", "--error-model", "poisson"
    summed = job.integrate(*flags, "--sum", 2)
    job.integrate(*flags)
    export(job, "mean.xye", "--mean")
    _, intensity, errors = np.loadtxt(job.folder / "mean.xye").T
    np.testing.assert_allclose(intensity, 309 / 31, rtol=1e-5)
    np.testing.assert_allclose(errors, summed.errors[0], rtol=1e-5)


def test_dat_holds_two_theta_only_if_asked(job):
    stack = job.stack(counts(1))
    assert "--unit" in job.refusal(stack, "-o", job.folder / "direct.dat", code=2)
    result = job.integrate(stack)
    assert "--unit" in export(job, "curve.dat", code=1).stderr
    export(job, "curve.dat", "--unit", "2th_deg")
    job.run(stack, "-o", job.folder / "direct.dat", "--unit", "2th_deg")
    for name in ("curve.dat", "direct.dat"):
        np.testing.assert_allclose(np.loadtxt(job.folder / name)[:, 0], result.radial, rtol=1e-10)


AXES = {
    "2th_rad": lambda angle: angle,
    "q_A^-1": lambda angle: 4 * np.pi * np.sin(angle / 2),
    "d_nm": lambda angle: 0.05 / np.sin(angle / 2),
    "r_mm": lambda angle: 20 * np.tan(angle),
}


@pytest.mark.parametrize("stored", AXES)
@pytest.mark.parametrize("asked", AXES)
def test_the_axis_is_converted(job, stored, asked):
    job.poni.write_text(poni_text(Rot1=0, Rot2=0, Poni1=-0.002))
    result = job.integrate(job.stack(counts(1)), "--unit", stored, "--npt", 9)
    export(job, "curve.csv", "--unit", asked)
    angles = np.linspace(0.01, 1, 200_000)
    order = np.argsort(AXES[stored](angles))
    due = AXES[asked](np.interp(result.radial, AXES[stored](angles)[order], angles[order]))
    found = np.loadtxt(job.folder / "curve.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(
        found.T, [np.sort(due), result.intensity[0, np.argsort(due)]], rtol=1e-6
    )


@pytest.mark.parametrize(
    ("changes", "unit", "cause"),
    [
        ({}, "r_mm", "tilted"),
        ({"Wavelength": None}, "q_A^-1", "wavelength"),
        ({}, "chi_deg", "only"),
    ],
)
def test_a_conversion_that_the_result_does_not_allow(job, changes, unit, cause):
    job.poni.write_text(poni_text(**changes))
    job.integrate(job.stack(counts(1)))
    assert cause in export(job, "curve.csv", "--unit", unit, code=1).stderr


@pytest.mark.parametrize("suffix", ["xy", "xye", "dat", "chi", "fxye", "csv", "XYE"])
@pytest.mark.parametrize("rows", [1, 2])
def test_a_text_name_gets_what_export_writes(job, suffix, rows):
    flags = [job.stack(counts(rows)), "--error-model", "poisson"]
    flags += ["--unit", "q_nm^-1"] if suffix == "dat" else []
    job.integrate(*flags)
    export(job, f"due/curve.{suffix}")
    (job.folder / "found").mkdir()
    for _ in range(2):
        job.run(*flags, "-o", job.folder / f"found/curve.{suffix}", "--overwrite")
    found, due = (
        {path.name: path.read_text() for path in (job.folder / name).iterdir()}
        for name in ("found", "due")
    )
    assert found == due
    assert set(found) == (
        {f"curve.{suffix}"}
        if rows == 1
        else {f"curve_0000{row}.{suffix}" for row in (0, 1)} | {"curve.index.tsv"}
    )


def test_what_a_text_name_cannot_hold_is_refused_before_any_work(job):
    stack, text = job.stack(counts(2)), job.folder / "curve.xye"
    assert "--error-model" in job.refusal(stack, "-o", text, code=2)
    flags = stack, "-o", text, "--error-model", "poisson"
    assert "--stack-stats" in job.refusal(*flags, "--stack-stats", code=2)
    text.write_text("10 4 2\n")
    assert "does not replace it" in job.refusal(*flags, "--overwrite")
