"""ringfold gives pyFAI's numbers, within the tolerances of docs/numerics.md."""

import h5py
import numpy as np
import pyFAI
import pytest
from harness import DATA, counts, poni_text, ringfold
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

pytestmark = pytest.mark.slow

SPLITS = ["no", "bbox", "full"]
UNITS = ["2th_deg", "2th_rad", "q_nm^-1", "q_A^-1"]
POISSON = ["--error-model", "poisson-pyfai"]


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("orientation", range(5))
def test_each_orientation_and_splitting(job, device, split, orientation):
    config = {"pixel1": 172e-6, "pixel2": 150e-6, "max_shape": [37, 45], "orientation": orientation}
    job.poni.write_text(poni_text(config=config))
    frames = counts(2)
    result = job.integrate(
        job.stack(frames), "--split", split, "--polarization", 0.9, *POISSON, "--device", device
    )
    result.assert_like_pyfai(job.poni, frames, split, polarization_factor=0.9)


@settings(
    max_examples=60,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    seed=st.integers(0, 2**32),
    split=st.sampled_from(SPLITS),
    unit=st.sampled_from(UNITS),
    bins=st.integers(1, 300),
    polarization=st.none() | st.floats(-1, 1),
    solid_angle=st.booleans(),
)
def test_random_geometries(job, seed, split, unit, bins, polarization, solid_angle):
    random = np.random.default_rng(seed)
    shape = random.integers(2, 60, 2)
    pixel = random.uniform(5e-5, 2e-4, 2)
    config = {
        "pixel1": pixel[0],
        "pixel2": pixel[1],
        "max_shape": shape.tolist(),
        "orientation": int(random.integers(1, 5)),
    }
    poni1, poni2 = random.uniform(-0.2, 1.2, 2) * shape * pixel
    rot1, rot2, rot3 = random.uniform(-1, 1, 3) * [0.05, 0.05, 3]
    job.poni.write_text(
        poni_text(config=config, Poni1=poni1, Poni2=poni2, Rot1=rot1, Rot2=rot2, Rot3=rot3)
    )
    frames = random.poisson(random.choice([0.2, 100, 1e5]), (1, *shape)).astype("i4")
    (job.folder / "scan.h5").unlink(missing_ok=True)
    flags = ["--split", split, "--unit", unit, "--npt", bins, *POISSON]
    flags += [] if polarization is None else [f"--polarization={polarization}"]
    flags += [] if solid_angle else ["--no-solid-angle"]
    result = job.integrate(job.stack(frames), *flags)
    result.assert_like_pyfai(
        job.poni,
        frames,
        split,
        unit,
        polarization_factor=polarization,
        correctSolidAngle=solid_angle,
    )


def test_poni_version_1_and_scattering_backwards(job):
    job.poni.write_text(
        poni_text(
            poni_version=None,
            Detector=None,
            Detector_config=None,
            PixelSize1=1e-4,
            PixelSize2=2e-4,
            Rot1=1.55,
        )
    )
    frames = counts(1)
    job.integrate(job.stack(frames), "--unit", "q_A^-1").assert_like_pyfai(
        job.poni, frames, unit="q_A^-1"
    )


def test_a_binned_detector(job):
    job.poni.write_text(
        poni_text(
            config={"pixel1": 5e-5, "pixel2": 5e-5, "max_shape": [74, 135], "binning": [2, 3]}
        )
    )
    frames = counts(1)
    job.integrate(job.stack(frames)).assert_like_pyfai(job.poni, frames)


@pytest.mark.parametrize(
    ("detector", "dtype"),
    [
        ("Eiger1M", "u4"),
        ("Eiger2CdTe_1MW", "u2"),
        ("Eiger2_1M", "u1"),
        ("PilatusCdTe300k", "i4"),
        ("Pilatus4_CdTe_260kw", "i2"),
    ],
)
def test_dectris_gaps_and_markers_that_change_from_frame_to_frame(job, device, detector, dtype):
    job.poni.write_text(poni_text(detector, Distance=0.1, Poni1=0.02, Poni2=0.03))
    random = np.random.default_rng(1)
    frames = counts(3, pyFAI.detector_factory(detector).shape, dtype)
    for frame, share in zip(frames, [0, 0.001, 0.3], strict=True):
        marked = random.random(frame.shape) < share
        frame[marked] = random.integers(-3, 0, marked.sum()).astype(dtype)
    result = job.integrate(job.stack(frames), "--npt", 500, *POISSON, "--device", device)
    result.assert_like_pyfai(job.poni, frames)


@pytest.mark.parametrize("split", SPLITS)
def test_a_real_eiger_frame(job, real, device, split):
    stack, poni = real / "hdf5/eiger1-4m/bitshuffle.h5", real / "poni/azint-bench.poni"
    flags = ["--poni", poni, "--npt", 1000, "--split", split, *POISSON, "--device", device]
    with h5py.File(stack) as file:
        job.integrate(stack, *flags).assert_like_pyfai(poni, file[DATA][:], split)


def test_the_true_errors_of_a_real_eiger_frame(job, real, device):
    stack, poni = real / "hdf5/eiger1-4m/bitshuffle.h5", real / "poni/azint-bench.poni"
    flags = ["--poni", poni, "--npt", 1000, "--error-model", "poisson", "--device", device]
    with h5py.File(stack) as file:
        frames = file[DATA][:]
    job.integrate(stack, *flags).assert_like_pyfai(poni, frames, variance=frames[0].astype("f4"))


@pytest.mark.parametrize(
    ("workload", "bins", "split", "polarization", "megabytes"),
    [
        ("liquid", 1000, "full", None, None),
        ("powder", 1000, "full", None, 3.0),
        ("sparse", 1000, "bbox", None, 0.33),
        ("xrdct", 2500, "full", 1, 2.0),
        ("real", 1000, "full", None, 3.4),
    ],
)
def test_each_benchmark_stack(job, request, device, workload, bins, split, polarization, megabytes):
    source = (
        ["--from", request.getfixturevalue("real") / "hdf5/eiger1-4m/bitshuffle.h5"]
        if workload == "real"
        else []
    )
    ringfold("simulate", workload, "--frames", 2, "-o", job.folder, *source)
    stack, poni = job.folder / f"{workload}.h5", job.folder / f"{workload}.poni"
    if megabytes:
        assert stack.stat().st_size / 2e6 == pytest.approx(megabytes, rel=0.05)
    flags = [
        "--poni",
        poni,
        "--npt",
        bins,
        "--split",
        split,
        "--unit",
        "q_nm^-1",
        *POISSON,
        "--device",
        device,
    ]
    flags += ["--polarization", polarization] if polarization else []
    with h5py.File(stack) as file:
        job.integrate(stack, *flags).assert_like_pyfai(
            poni, file[DATA][:], split, "q_nm^-1", polarization_factor=polarization
        )
