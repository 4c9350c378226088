"""Transmission, thickness, backgrounds and the sensor's efficiency."""

import h5py
import numpy as np
import pyFAI
import pytest
import tifffile
from experiment import assert_same_result, write_dectris
from harness import DAMAGED, DONE, SHAPE, Result, add_fields, level_frames, poni_text, ringfold
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = [pytest.mark.readers, pytest.mark.threads]

FLAT = ["--no-solid-angle"]
POISSON = ["--error-model", "poisson"]
RINGS = [*FLAT, *POISSON, "--split", "no", "--npt", 8, "--radial-range", 2, 10]


@pytest.fixture(params=["cpu", "cuda", pytest.param("opencl", marks=pytest.mark.slow)])
def engine(request, job, devices, monkeypatch):
    if request.param == "cuda" and not devices["cuda"]["devices"]:
        pytest.skip(devices["cuda"]["unavailable"])
    if request.param == "opencl":
        for name, value in request.getfixturevalue("pocl").items():
            monkeypatch.setenv(name, str(value))
    job.defaults["--device"] = request.param


def scan(job, frames, name="scan.h5", **counters):
    path = job.stack(np.array(frames, "f4"), name)
    return add_fields(path, {f"entry/data/{key}": values for key, values in counters.items()})


def two_theta(job):
    return pyFAI.load(str(job.poni)).center_array(SHAPE, "2th_rad")


def through_a_plate(transmission, two_theta_rad):
    """Adds up 400 layers, in each of which a photon may be scattered."""
    depths = (np.arange(400)[:, None, None] + 0.5) / 400
    return np.mean(transmission ** (depths + (1 - depths) / np.cos(two_theta_rad)), axis=0)


def pixels_in_rings(job):
    return np.histogram(np.degrees(two_theta(job)), np.arange(2, 11))[0]


def background(job, *arguments, code=0):
    path = job.folder / "cell.h5"
    job.run(*arguments, "-o", path, "--overwrite", code=code)
    return ["--background", path]


def assert_level(result, values, rtol=1e-5):
    filled = np.broadcast_to(result.norm != 0, result.intensity.shape)
    due = np.broadcast_to(np.reshape(values, (-1,) + (1,) * result.norm.ndim), filled.shape)
    assert_allclose(result.intensity[filled], due[filled], rtol=rtol)


@pytest.mark.parametrize("cake", [[], ["--npt-azim", 5]])
def test_a_sample_in_its_cell_comes_back(job, engine, cake):
    """The angles reach 60°, and the lowest transmission takes the exponential."""
    job.poni.write_text(poni_text(Distance=0.004, Rot1=0.2))
    angles, flags = two_theta(job), [*FLAT, *cake, "--npt", 300, "--split", "no", "--monitor", "i0"]
    cell = scan(job, [3 * 40 * through_a_plate(0.8, angles)], "empty.h5", i0=[3])
    flags += background(job, cell, *flags, "--transmission", 0.8)
    t, mm, k = np.array([[0.5, 0.01, 1.02], [2, 0.5, 1], [1, 0.9, 0]])
    frames = [7 * (50 * mm[i] + 40 * k[i]) * through_a_plate(t[i], angles) for i in range(3)]
    stack = scan(job, frames, i0=[7] * 3, t=t, mm=mm, k=k)
    flags += ["--transmission", "t", "--thickness", "mm", "--background-scale", "k"]
    result = job.integrate(stack, *flags)
    assert_level(result, [500] * 3, rtol=3e-4)
    assert np.signbit(result.intensity[:, result.norm == 0]).all()
    with h5py.File(job.output) as file:
        assert_array_equal(file["entry/reduction/corrections/thickness"], mm)


def test_the_series_for_a_plate_is_as_exact_as_the_exponential(job):
    job.poni.write_text(poni_text(Distance=0.004))
    t = np.geomspace(1e-3, 2, 60)
    result = job.integrate(scan(job, level_frames([1] * 60), t=t), *FLAT, "--transmission", "t")
    with h5py.File(job.output) as file:
        depth = -np.log(t)[:, None] * file["entry/reduction/corrections/excess_path"]
    assert depth.max() > 3
    assert_allclose(result.intensity, depth / -np.expm1(-depth) / t[:, None], rtol=1e-6)


def test_the_errors_of_a_background_are_added_and_do_not_average_away(job, engine):
    pixels = pixels_in_rings(job)
    cell = scan(job, level_frames([9, 300]), "empty.h5", s=[1, 30])
    flags = [*RINGS, "--monitor", "s"]
    flags += background(job, cell, *flags)
    counts, s, k, mm = np.array([[100, 8], [2, 4], [0.9, 0.5], [1, 5]])[..., None]
    stack = scan(job, level_frames(counts[:, 0]), s=s[:, 0], k=k[:, 0], mm=mm[:, 0])
    result = job.integrate(stack, *flags, "--background-scale", "k", "--thickness", "mm")
    cm = mm / 10
    assert_level(result, (counts / s - k * 309 / 31) / cm)
    due = (counts / s**2 + k**2 * 309 / 31**2) / cm**2 / pixels
    assert_allclose(result.errors**2, due, rtol=1e-5)

    ringfold("export", job.output, "--mean", "-o", job.folder / "mean.xye")
    _, mean, sigma = np.loadtxt(job.folder / "mean.xye").T
    exposure, share = (s * cm).sum(), (s * k).sum()
    assert_allclose(mean, (108 - share * 309 / 31) / exposure, rtol=1e-5)
    assert_allclose(sigma**2, (108 + share**2 * 309 / 31**2) / exposure**2 / pixels, rtol=1e-5)


def test_summed_frames_count_by_the_photons_that_got_through(job):
    i0, t, mm = np.array([[1, 9], [0.9, 0.5], [1, 3]])
    job.poni.write_text(poni_text(Distance=2, Rot1=0, Rot2=0))
    stack = scan(job, level_frames(i0 * t * mm * 70, "f4"), i0=i0, t=t, mm=mm)
    flags = ["--monitor", "i0", "--transmission", "t", "--thickness", "mm", "--sum", 2]
    assert_level(job.integrate(stack, *FLAT, *flags), [700])


def test_counters_that_name_their_units_are_converted(job):
    job.poni.write_text(poni_text(Distance=2, Rot1=0, Rot2=0))
    log = job.folder / "log.csv"
    log.write_text("T (%),d [µm]\n1.5,500\n")
    flags = ["--transmission", f"{log}::T", "--thickness", f"{log}::d"]
    assert_level(job.integrate(scan(job, level_frames([3])), *FLAT, *flags), [4000], rtol=2e-5)
    log.write_text("T (%),d [inch]\n1.5,500\n")
    assert "no known unit of length" in job.refusal(job.folder / "scan.h5", *flags)


def test_a_row_with_an_unusable_factor_is_lost(job):
    stack = scan(job, level_frames([5] * 4), t=[0.5, 0, 50, 0.5], mm=[1, 1, 1, -1], big=[30] * 4)
    result = job.integrate(stack, "--transmission", "t", "--thickness", "mm", code=3)
    assert result.status == [DONE, DAMAGED, DAMAGED, DAMAGED]
    assert "frames 1 to 2: damaged: its transmission t is not a fraction" in result.stderr
    assert "for every frame" in job.refusal(stack, "--transmission", "big")
    for flag, value in ("--transmission", 30), ("--thickness", 0), ("--transmission", "nan"):
        assert f"{flag} is {value}, but must" in job.refusal(stack, flag, value, code=2)
    assert "needs --background" in job.refusal(stack, "--background-scale", 1, code=2)
    job.poni.write_text(poni_text(Rot1=1.5))
    assert "90 degrees or more" in job.refusal(stack, "--transmission", 0.5)


@pytest.mark.parametrize("empty", [0, -1])
def test_a_bin_that_is_empty_in_the_background_is_empty_and_a_zero_is_measured(job, empty):
    mask = job.image("mask", np.degrees(two_theta(job)) < 4)
    stack = scan(job, level_frames([4, 1]))
    cell = background(job, stack, *RINGS, "--frames", 0, "--mask", mask)
    result = job.integrate(stack, *RINGS, *cell, "--empty", empty)
    due = np.array([[empty] * 2 + [0] * 6, [empty] * 2 + [-3] * 6])
    assert_array_equal(result.intensity, due)
    assert_array_equal(np.signbit(result.intensity[0]), [True] * 2 + [False] * 6)
    assert_array_equal(result.errors[:, :2], empty)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--npt 41", "it has 41 bins from"),
        ("--radial-range 1 9", "40 bins from 1 to 9"),
        ("--unit q_nm^-1", "other bins"),
        ("--npt-azim 3", "other bins"),
        ("--azimuth-range 0 90", "the same --azimuth-range"),
        ("--split bbox", "the same --split"),
        ("--polarization 0.9", "the same --polarization"),
        ("--no-solid-angle", "the same --no-solid-angle"),
        ("--sensor Si 450", "the same --sensor-efficiency"),
        ("--thickness 1", "without --thickness"),
    ],
)
def test_a_background_that_was_made_otherwise_is_refused(job, flags, cause):
    stack = scan(job, level_frames([4]))
    message = job.refusal(stack, *background(job, stack, *flags.split()))
    assert cause in message
    assert "cell.h5" in message


def test_a_background_needs_the_same_geometry_and_errors(job):
    stack, bins = scan(job, level_frames([4])), ["--radial-range", 1, 9]
    cell = [*bins, *background(job, stack, *bins)]
    assert "has no errors" in job.refusal(stack, *cell, *POISSON)
    assert "is an input of this job" in job.harmless_refusal(
        stack, *cell, "-o", cell[-1], "--overwrite"
    )
    assert "another --normalization" in job.integrate(stack, *cell, "--normalization", 2).stderr
    job.poni.write_text("# Saved again\n" + poni_text(Distance="2.0e-2"))
    assert_array_equal(job.integrate(stack, *cell).intensity, 0)
    job.poni.write_text(poni_text(Distance=0.02001))
    assert "another geometry: its Distance" in job.refusal(stack, *cell)
    assert "is not a result of ringfold" in job.refusal(stack, "--background", stack)


def test_a_job_file_gives_each_output_its_own_background(job):
    outputs = "[outputs.background]\nnpt = 7\n[outputs.sample]\nnpt = 5\nnpt_azim = 3\n"
    path = job.defaults["--job"] = job.folder / "job.toml"
    del job.defaults["--npt"]
    job.poni.write_text(poni_text(Distance=2, Rot1=0, Rot2=0))
    path.write_text('sensor = ["Si", 450]\n' + outputs)
    background(job, scan(job, level_frames([4]), "empty.h5"), *FLAT)
    keys = 'background = "cell.h5"\nbackground_scale = 2\nthickness = 2.5\ntransmission = "t"\n'
    path.write_text('sensor = "silicon 450"\n' + keys + outputs)
    job.run(scan(job, level_frames([10]), t=0.5), *FLAT)
    for name in ("background", "sample"):
        assert_level(Result.read(job.output, group=f"entry/{name}/data"), [48], rtol=2e-5)


def test_resuming_and_shards_give_the_same_result_and_notice_changes(job):
    flags = [*POISSON, "--transmission", "t", "--thickness", 2, "--monitor", "t", "--monitor", "k"]
    stack = scan(job, level_frames(range(9, 16)), t=np.linspace(0.3, 0.9, 7), k=np.arange(1, 8))
    cell = scan(job, level_frames([2]), "empty.h5")
    flags = [stack, *flags, *background(job, cell, *POISSON), "--background-scale", "k"]
    job.run(*flags)
    whole = job.output.rename(job.folder / "whole.h5")

    parts = [job.folder / f"part{index}.h5" for index in range(3)]
    for index, part in enumerate(parts):
        job.run(*flags, "--shard", f"{index}/3", "-o", part)
    ringfold("merge", *parts, "-o", job.output)
    assert_same_result(job.output, whole)

    with h5py.File(job.output, "a") as file:
        file["entry/data/frame_status"][3:] = file["entry/data/I"][3:] = 0
    job.output.rename(job.partial)
    other = [3 if word == 2 else word for word in flags]
    assert "--thickness was 2 and is now 3" in job.harmless_refusal(*other, "--resume")
    job.run(*flags, "--resume")
    assert_same_result(job.output, whole)
    background(job, cell, *POISSON, "--normalization", 2)
    assert "the background has changed" in job.harmless_refusal(*flags, "--resume")


def sensor_frame(job, mu_per_m=1039.7, thickness_m=450e-6, **geometry):
    """A level of 1,000 as a tilted sensor counts it at 20 keV."""
    job.poni.write_text(poni_text(Distance=0.004, Rot1=0.3, Wavelength=6.19921e-11, **geometry))
    cosine = pyFAI.load(str(job.poni)).solidAngleArray(SHAPE) ** (1 / 3)
    depth = mu_per_m * thickness_m
    return (1000 * np.expm1(-depth / cosine) / np.expm1(-depth)).astype("f4")


def test_the_sensor_of_a_flag_or_of_the_poni_file(job, engine):
    stack = scan(job, [sensor_frame(job)])
    assert job.integrate(stack, *FLAT).intensity.max() > 1300
    assert_level(job.integrate(stack, *FLAT, "--sensor", "Si", 450), [1000], rtol=2e-5)
    assert "give --sensor MATERIAL MICRONS" in job.refusal(stack, "--sensor-efficiency")
    sensor = {"material": "Si", "thickness": 450e-6}
    sensor_frame(job, config={"pixel1": 172e-6, "pixel2": 150e-6, "sensor": sensor})
    assert_level(job.integrate(stack, *FLAT, "--sensor-efficiency"), [1000], rtol=2e-5)


@pytest.mark.parametrize("source", ["nxmx", "lambda", "master", "pilatus"])
def test_the_sensor_that_the_input_describes(job, source):
    frames, group = sensor_frame(job)[None], "entry/instrument/detector/sensor_"
    if source == "pilatus":
        path = job.folder / "a.tif"
        tifffile.imwrite(path, frames[0], description="# Silicon sensor, thickness 0.000450 m\r\n")
    elif source == "lambda":
        fields = {group + "material": [b"Si"], group + "thickness": [450.0]}
        path = add_fields(scan(job, frames), fields)
    else:
        path = job.folder / "a_master.h5"
        path = write_dectris(path, frames) if source == "master" else scan(job, frames)
        with h5py.File(add_fields(path, {group + "material": "Silicon"}), "a") as file:
            file.create_dataset(group + "thickness", data=0.45).attrs["units"] = "mm"
    assert_level(job.integrate(path, *FLAT, "--sensor-efficiency"), [1000], rtol=2e-5)


@pytest.mark.parametrize(
    ("words", "cause"),
    [("Si 0.45", "5 to 20000 micrometres"), ("Si", "as in Si 450"), ("Pb 450", "choose from Si")],
)
def test_a_sensor_that_cannot_be_is_refused(job, words, cause):
    assert cause in job.refusal(scan(job, level_frames([1])), "--sensor", *words.split(), code=2)
