"""Files from real instruments are read as h5py and fabio read them, or refused for a reason."""

import fabio
import h5py
import numpy as np
import pyFAI
import pytest
from harness import DATA, REAL_DATA, counts, inspect, poni_text

pytestmark = pytest.mark.slow

LAMBDA_DATA = "/entry/instrument/detector/data"


def real_files(*patterns):
    found = sorted(
        str(path.relative_to(REAL_DATA)) for pattern in patterns for path in REAL_DATA.glob(pattern)
    )
    # Without the data there is still one test to report as skipped.
    return found or ["absent"]


def as_counts(frames):
    highest = np.iinfo(frames.dtype).max - 2 if frames.dtype.kind == "u" else np.inf
    return np.where((frames < 0) | (frames > highest), np.nan, frames)


@pytest.mark.parametrize("name", real_files("hdf5/eiger*/*.h5", "hdf5/dectris-arina/*_data_*.h5"))
def test_dectris_data_files(job, real, device, name):
    assert inspect(real / name)["read_by"].keys() == {"workers" if "-lz4" in name else "direct"}
    with h5py.File(real / name) as file:
        job.assert_reads(real / name, as_counts(file[DATA][:]), "--device", device)


def test_a_dectris_master(job, real):
    master = real / "hdf5/dectris-arina/test_00_master.h5"
    with h5py.File(master) as file:
        mask = file["/entry/instrument/detector/detectorSpecific/pixel_mask"][:]
        assert (
            "warning"
            not in job.assert_reads(
                master, file["/entry/data/data_000001"][:], mask=mask != 0
            ).stderr
        )


@pytest.mark.parametrize("name", real_files("hdf5/lambda/*.nxs"))
def test_lambda_modules(job, real, name):
    with h5py.File(real / name) as file:
        mask = file["/entry/instrument/detector/pixel_mask"][0] & 0xFFFF != 0
        frames = file[LAMBDA_DATA][::4]
    job.assert_reads(real / name, as_counts(frames), "--frames", "::4", "--no-detector-mask")
    flags = "--frames", 0, "--npt", 1, "--split", "no", "--no-solid-angle"
    mean = job.integrate(real / name, *flags).intensity[0, 0]
    # Some columns between the chips are blank, and so may be left out as well.
    counted = ~mask & (frames[0] >= 0) & (frames[0] < 4095)
    least, most = (frames[0][pixels].mean() for pixels in (counted, counted & frames.any((0, 1))))
    assert least * (1 - 1e-6) <= mean <= most * (1 + 1e-6)
    assert "no usable pixel" in job.refusal(
        real / name, "--flat", f"{real / name}::/entry/instrument/detector/flatfield"
    )


@pytest.mark.parametrize(
    "name",
    [
        "areadetector/nexus-example.hdf5",
        "index-types/dataset_v110.h5",
        "index-types/dataset_v110_external.h5",
        "bitshuffle-regression/regression_0.4.0.h5",
    ],
)
def test_every_dataset_of_the_other_files(job, real, name):
    datasets = []
    with h5py.File(real / "hdf5" / name) as file:
        file.visititems(
            lambda _, item: datasets.append(item) if isinstance(item, h5py.Dataset) else None
        )
        assert datasets
        for dataset in datasets[:: 1 + len(datasets) // 40]:
            full_name = f"{real}/hdf5/{name}::{dataset.name}"
            if dataset.ndim < 2 or dataset.dtype.kind not in "iuf":
                assert dataset.name in job.refusal(full_name)
            elif np.prod(dataset.shape[-2:]) > 1:
                frames = dataset[:].reshape(-1, *dataset.shape[-2:])
                step = 1 + len(frames) // 20
                job.assert_reads(full_name, frames[::step], "--frames", f"::{step}")


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("hdf5/bliss/ma4500_demoh5.h5", "holds several stacks"),
        ("hdf5/bliss/demoh5_dataset/demoh5_dataset.h5", "holds several stacks"),
        ("hdf5/nxmx-diamond/Therm_6_2.nxs", "Therm_6_2_000001.h5"),
    ],
)
def test_files_whose_sources_are_absent(job, real, name, reason):
    message = job.refusal(real / name)
    assert reason in message
    for line in message.splitlines()[1:]:
        assert "is missing" in job.refusal(line.rsplit(maxsplit=1)[0].strip())


@pytest.mark.parametrize(
    "name",
    real_files("pairs/*/*.tif", "pairs/*/*.cbf", "pairs/*/*.edf", "masks/*", "hdf5/lambda/*.mask"),
)
def test_images_and_masks(job, real, name):
    job.assert_reads(real / name, as_counts(fabio.open(str(real / name)).data))


def test_the_ceo2_pair_gives_its_authors_pattern(job, real):
    folder = real / "pairs/ceo2-pilatus1m"
    angles, published = np.loadtxt(folder / "CeO2_Pilatus1M.xy").T
    flags = [
        folder / "CeO2_Pilatus1M.tif",
        "--poni",
        folder / "CeO2_Pilatus1M.poni",
        "--split",
        "bbox",
        "--polarization",
        0.99,
        "--npt",
        len(angles),
    ]
    assert "--flip-y" in job.refusal(*flags)
    # The author's pattern takes the gaps for counts of -1.
    flags += ["--negatives", "signal"]
    result = job.integrate(*flags, "--flip-y")
    np.testing.assert_allclose(result.radial, angles, rtol=1e-5)
    assert np.median(np.abs(result.intensity[0] / published - 1)) < 1e-5
    unflipped = job.integrate(*flags, "--no-geometry-check")
    assert np.median(np.abs(unflipped.intensity[0] / published - 1)) > 1e-3


@pytest.mark.parametrize("pair", ["lab6-pilatus100k", "agbh-pilatus1m"])
def test_the_other_pairs_match_pyfai(job, real, device, pair):
    image, poni, mask = (
        next((real / "pairs" / pair).glob(f"*.{suffix}")) for suffix in ("cbf", "poni", "edf")
    )
    result = job.integrate(
        image,
        "--poni",
        poni,
        "--mask",
        mask,
        "--npt",
        1000,
        "--error-model",
        "poisson-pyfai",
        "--device",
        device,
    )
    both = (fabio.open(str(mask)).data != 0) | (pyFAI.load(str(poni)).detector.mask != 0)
    result.assert_like_pyfai(poni, [fabio.open(str(image)).data], mask=both)


def test_summed_markers_are_dropped_on_a_named_pilatus(job, real):
    image = real / "pairs/sample-pilatus300kw/original.tif"
    job.poni.write_text(poni_text("PilatusCdTe300kw"))
    frame = fabio.open(str(image)).data
    job.integrate(image).assert_like_pyfai(job.poni, [np.where(frame < 0, -1, frame)])


REFUSED_PONI_FILES = {
    "poni/xpdAcq_calib_info.poni": "is this a PONI file?",
    "poni/LaB6_30keV_P_cen_p30_w_003_v1.poni.v2.poni": "'detector unknown' is unknown",
    "poni/Frelon2k.poni": "poni/frelon.spline is missing",
}


@pytest.mark.parametrize("name", real_files("**/*.poni"))
def test_poni_files(job, real, name):
    frame = job.folder / "frame.npy"
    if name in REFUSED_PONI_FILES:
        np.save(frame, np.ones((9, 9)))
        assert REFUSED_PONI_FILES[name] in job.refusal(frame, "--poni", real / name)
        return
    integrator = pyFAI.load(str(real / name))
    image = counts(1, integrator.detector.shape or (300, 200), "u1")[0]
    # Without a shape, pyFAI leaves the orientation out of the solid angle.
    integrator.detector.shape = integrator.detector.shape or image.shape
    np.save(frame, image)
    result = job.integrate(frame, "--poni", real / name, "--split", "no", "--quiet")
    assert result.stderr == ""
    result.assert_like_pyfai(integrator, [image], "no")


@pytest.mark.parametrize("name", real_files("config/*.json"))
def test_configurations_without_a_geometry_of_pyfais(job, real, name):
    stack = job.stack(counts(1))
    job.defaults.pop("--poni")
    message = job.refusal(stack, "--config", real / name)
    assert "holds no geometry" in message
    assert ("npt_radial" in message) == ("milk" in name)
    if "xanos" in name:
        job.integrate(stack, "--config", real / name, "--poni", job.poni).assert_like_pyfai(
            job.poni, counts(1), "bbox"
        )
