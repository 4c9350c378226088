"""Parallax, splines and NeXus detector files give what pyFAI gives, or are refused for a reason."""

import gc
import shutil

import h5py
import numpy as np
import pyFAI
import pytest
import scipy.interpolate
import splines
from harness import SHAPE, counts, poni_text
from pyFAI.detectors import Detector, detector_factory
from pyFAI.detectors.sensors import ALL_MATERIALS, SensorConfig
from pyFAI.integrator.azimuthal import AzimuthalIntegrator

pytestmark = pytest.mark.slow

SPLITS = ["no", "bbox", "full"]
FLIPPED_AXES = {1: (0, 1), 2: (0,), 3: (), 4: (1,)}
PIXELS = {"pixel1": 172e-6, "pixel2": 150e-6, "max_shape": SHAPE}
# The cut at 180 degrees crosses the detector, but no pixel holds the beam centre. That pixel's
# shares depend on the order of its corners, so they change in a mirror.
BEAM_BESIDE = {"Poni2": 0.009}
SILICON = {"material": "Si", "thickness": 450e-6}


@pytest.fixture(scope="module", autouse=True)
def quick_collections():
    """pyFAI collects garbage at each load, which would take a third of these tests' time."""
    gc.freeze()
    yield
    gc.unfreeze()


def integrate(job, frame, *flags):
    np.save(job.folder / "frame.npy", frame)
    return job.integrate(job.folder / "frame.npy", "--error-model", "poisson", *flags)


def assert_like_pyfai(job, shape=SHAPE, splits=SPLITS, npt=40, unit="2th_deg", poni=None):
    """`poni` is pyFAI's file, where it needs another."""
    frame = counts(1, shape)[0]
    for split in splits:
        result = integrate(job, frame, "--split", split, "--npt", npt, "--unit", unit)
        assert "warning" not in result.stderr
        result.assert_like_pyfai(poni or job.poni, [frame], split, unit)


def assert_flips_like_its_frames(job, shape, orientation, write_poni):
    """Compares with pyFAI on flipped frames, since it mishandles these detectors' orientation."""
    frame = counts(1, shape)[0]
    for split in SPLITS:
        write_poni(orientation)
        result = integrate(job, frame, "--split", split)
        write_poni(3)
        upright = np.ascontiguousarray(np.flip(frame, FLIPPED_AXES[orientation]))
        result.assert_like_pyfai(job.poni, [upright], split)


def assert_flip_y_undoes_a_flip(job, shape):
    frame = counts(1, shape)[0]
    integrate(job, frame[::-1], "--flip-y").assert_like_pyfai(job.poni, [frame])


def refusal(job, text, shape=SHAPE):
    job.poni.write_text(text)
    np.save(job.folder / "frame.npy", np.ones(shape))
    return job.refusal(job.folder / "frame.npy")


def parallax_poni(detector="Detector", config=None, **changes):
    config = {**PIXELS, "sensor": SILICON} if config is None else config
    return poni_text(detector, config, **{"poni_version": 3, "Parallax": True, **changes})


@pytest.mark.parametrize("orientation", FLIPPED_AXES)
def test_parallax(job, orientation):
    config = {**PIXELS, "sensor": SILICON, "orientation": orientation}
    job.poni.write_text(parallax_poni(config=config))
    assert_like_pyfai(job)


@pytest.mark.parametrize("material", ALL_MATERIALS)
@pytest.mark.parametrize(
    ("thickness", "wavelength", "split"),
    [(None, 2.2e-10, "bbox"), (None, 0.9e-10, "no"), (300e-6, 0.35e-10, "full")],
)
def test_parallax_in_each_material(job, material, thickness, wavelength, split):
    config = {**PIXELS, "sensor": {"material": material, "thickness": thickness}}
    job.poni.write_text(parallax_poni(config=config, Wavelength=wavelength))
    assert_like_pyfai(job, splits=[split])


def test_parallax_at_full_size_as_pyfai_writes_it(job):
    detector = detector_factory("Pilatus1M", {"sensor": SILICON})
    integrator = AzimuthalIntegrator(0.1, 0.07, 0.09, 0.1, -0.2, 0.3, detector=detector)
    integrator.wavelength = 0.7e-10
    integrator.enable_parallax()
    job.poni.unlink()
    integrator.save(str(job.poni))
    assert "Parallax: True" in job.poni.read_text()
    assert_like_pyfai(job, detector.shape, ["bbox"], 1000, "q_nm^-1")


def test_a_sensor_alone_corrects_nothing(job):
    job.poni.write_text(parallax_poni())
    corrected = integrate(job, counts(1)[0])
    job.poni.write_text(parallax_poni(Parallax=False))
    plain = integrate(job, counts(1)[0])
    plain.assert_like_pyfai(job.poni, counts(1))
    assert corrected.radial[-1] < 0.999 * plain.radial[-1]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (parallax_poni(config=PIXELS), "line 11: the parallax correction needs a sensor"),
        (parallax_poni(Wavelength=None), "the parallax correction needs a Wavelength"),
        (parallax_poni(Wavelength=1e-12), "from 1 to 300 keV, but the wavelength means 1239.8 keV"),
        (parallax_poni(config={**PIXELS, "sensor": {"material": "Pb"}}), "'Pb' is unknown"),
    ],
    ids=["sensor", "wavelength", "energy", "material"],
)
def test_parallax_that_cannot_be_worked_out(job, text, reason):
    message = refusal(job, text)
    assert str(job.poni) in message
    assert reason in message


SPLINE_SHAPE = (72, 96)


def write_spline(path, seed=0):
    uneven_knots = [([30, 55.5], [41]), ([], [20, 33, 50])]
    return splines.write_spline(path, SPLINE_SHAPE, seed, uneven_knots)


def version_1_poni(detector=None, **lines):
    return poni_text(detector, {}, poni_version=None, Detector_config=None, **lines)


@pytest.fixture
def spline(job):
    return write_spline(job.folder / "taper.spline")


@pytest.mark.parametrize(
    ("detector", "binning"), [("Detector", (1, 1)), ("FReLoN", (1, 1)), ("FReLoN", (2, 4))]
)
def test_splines(job, spline, detector, binning):
    job.poni.write_text(poni_text(detector, {"splineFile": spline, "binning": binning}))
    assert_like_pyfai(job, tuple(np.array(SPLINE_SHAPE) // binning))


def test_only_a_frelon_masks_what_leaves_the_valid_region(job, spline):
    pixels = {}
    for detector in ("Detector", "FReLoN"):
        job.poni.write_text(poni_text(detector, {"splineFile": spline}))
        result = integrate(job, np.ones(SPLINE_SHAPE), "--split", "no", "--no-solid-angle")
        pixels[detector] = result.norm.sum()
    assert pixels["Detector"] == np.prod(SPLINE_SHAPE)
    assert pixels["Detector"] - pixels["FReLoN"] == pyFAI.load(str(job.poni)).mask.sum() > 0


@pytest.mark.parametrize("detector", [None, "Frelon"])
@pytest.mark.parametrize("sizes", [{}, {"PixelSize1": 86e-6, "PixelSize2": 75e-6}])
def test_splines_in_version_1(job, spline, detector, sizes):
    job.poni.write_text(version_1_poni(detector, SplineFile=spline, **sizes))
    assert_like_pyfai(job, SPLINE_SHAPE, ["full"])


@pytest.mark.parametrize("orientation", [1, 2, 4])
def test_a_spline_flips_with_its_mask(job, spline, orientation):
    def write_poni(number):
        job.poni.write_text(poni_text("FReLoN", {"splineFile": spline, "orientation": number}))

    assert_flips_like_its_frames(job, SPLINE_SHAPE, orientation, write_poni)
    assert_flip_y_undoes_a_flip(job, SPLINE_SHAPE)


def test_a_spline_with_parallax(job, spline):
    job.poni.write_text(
        parallax_poni(config={"splineFile": spline, "sensor": SILICON, "binning": 3})
    )
    assert_like_pyfai(job, (24, 32))


def test_smaller_frames_are_taken_for_a_binned_spline(job, spline):
    job.poni.write_text(poni_text("FReLoN", {"splineFile": spline}))
    frame = counts(1, (36, 48))[0]
    result = integrate(job, frame)
    assert "another readout" in result.stderr
    job.poni.write_text(poni_text("FReLoN", {"splineFile": spline, "binning": [2, 2]}))
    result.assert_like_pyfai(job.poni, [frame])


def real_spline_poni(path, binning):
    config = {"splineFile": str(path), "binning": binning}
    return poni_text("FReLoN", config, Distance=0.1, Poni1=0.053, Poni2=0.056)


@pytest.mark.parametrize(("name", "split"), [("f4mnew", "full"), ("F21", "bbox")])
def test_real_splines(job, real, name, split):
    job.poni.write_text(real_spline_poni(real / f"detectors/{name}.spline", 4))
    assert_like_pyfai(job, (512, 512), [split], 250)


def test_a_real_spline_at_full_size(job, real, monkeypatch):
    # pyFAI's own evaluator works in float32, which moves three pixels over the edge of a bin.
    monkeypatch.setattr("pyFAI.spline.fitpack", scipy.interpolate)
    job.poni.write_text(real_spline_poni(real / "detectors/f4mnew.spline", 1))
    assert_like_pyfai(job, (2048, 2048), ["no"], 1000)


@pytest.mark.parametrize(
    ("name", "warned"),
    [
        ("taper.spline", False),
        ("../{folder}/taper.spline", False),
        ("/absent/beamline/taper.spline", True),
        (r"C:\beamline\taper.spline", True),
    ],
)
def test_a_spline_is_found_beside_the_poni_file(job, spline, name, warned):
    frame = counts(1, SPLINE_SHAPE)[0]
    job.poni.write_text(version_1_poni(SplineFile=name.format(folder=job.folder.name)))
    result = integrate(job, frame)
    assert (f"is missing, so {spline} is used" in result.stderr) == warned
    job.poni.write_text(version_1_poni(SplineFile=spline))
    result.assert_like_pyfai(job.poni, [frame])


def test_a_spline_overrules_the_pixel_sizes_with_a_warning(job, spline):
    job.poni.write_text(poni_text(config={**PIXELS, "splineFile": spline}))
    result = integrate(job, counts(1, SPLINE_SHAPE)[0])
    assert f"pixel sizes have no effect; those of {spline} are 8.6e-05 and 7.5e-05" in result.stderr
    assert f"max_shape has no effect; that of {spline} is 72x96" in result.stderr
    result.assert_like_pyfai(job.poni, counts(1, SPLINE_SHAPE))


def test_splines_that_cannot_be_used(job, spline):
    assert "of 72x96 pixels" in refusal(job, version_1_poni(SplineFile=spline))
    message = refusal(job, version_1_poni(SplineFile="/absent/other.spline"))
    assert f"{job.poni}, line 8: the spline file /absent/other.spline is missing" in message
    assert f"and so is {job.folder}/other.spline" in message
    path = job.folder / "taper.spline"
    path.write_text(path.read_text().replace("7.5000000E+01", "7,5000000E+01"))
    message = refusal(job, version_1_poni(SplineFile=spline))
    assert f"{spline}, line 7: '7,5000000E+01' is not a number" in message


def save(job, detector, **config):
    """Saves the detector as pyFAI does, and names it in the job's PONI file."""
    path = job.folder / "detector.h5"
    path.unlink(missing_ok=True)
    detector.save(str(path))
    job.poni.write_text(nexus_poni(path, **config))
    return path


def nexus_poni(path, placement=None, **config):
    config = {"filename": str(path), "orientation": 0, **config}
    return poni_text("NexusDetector", config, **(placement or {}))


def masked(detector):
    detector.mask = np.random.default_rng(1).random(detector.shape) < 0.2
    return detector


def uneven_detector(curved=False):
    """Pixels that do not touch, each a little out of place."""
    detector = Detector(**PIXELS)
    corners = detector.get_pixel_corners().copy()
    corners[..., 1:] += np.random.default_rng(2).normal(0, 8e-6, (*SHAPE, 4, 2))
    corners[20:, :, :, 1] += 400e-6
    if curved:
        corners[..., 0] = -20 * (corners[..., 1] - 0.003) ** 2 + 0.1 * corners[..., 2]
    detector.set_pixel_corners(corners)
    return detector


def edit(path, **fields):
    """Replaces fields of the one detector in a file. None removes one."""
    with h5py.File(path, "a") as file:
        (group,) = (item for item in file["entry_0000/pyFAI"].values() if "NX_class" in item.attrs)
        for name, value in fields.items():
            group.pop(name, None)
            if value is not None:
                group[name] = value


@pytest.mark.parametrize("orientation", FLIPPED_AXES)
def test_a_regular_nexus_detector(job, orientation):
    path = save(job, masked(Detector(**PIXELS, orientation=orientation)))
    assert_like_pyfai(job)
    job.poni.write_text(version_1_poni(str(path)))
    assert_like_pyfai(job, splits=["full"])


def test_a_nexus_detector_as_pyfai_names_it(job):
    path = save(job, masked(Detector(**PIXELS, orientation=2, sensor=SensorConfig("Si", 450e-6))))
    integrator = AzimuthalIntegrator(0.02, 0.003, 0.002, detector=str(path), wavelength=1e-10)
    integrator.enable_parallax()
    job.poni.unlink()
    integrator.save(str(job.poni))
    assert_like_pyfai(job)


def test_a_real_nexus_detector(job, real):
    shutil.copy(real / "detectors/detector.h5", job.folder)
    job.poni.write_text(poni_text("detector.h5", Distance=0.1))
    absolute = job.folder / "absolute.poni"
    absolute.write_text(poni_text(str(job.folder / "detector.h5"), Distance=0.1))
    assert_like_pyfai(job, (1048, 1032), ["no"], 500, poni=absolute)


@pytest.mark.parametrize("curved", [False, True])
def test_corner_tables(job, curved):
    path = save(job, masked(uneven_detector(curved)))
    assert_like_pyfai(job)
    job.poni.write_text(nexus_poni(path, BEAM_BESIDE))
    assert_flip_y_undoes_a_flip(job, SHAPE)


def small_aarhus():
    """The same arc, in fewer pixels."""
    detector = detector_factory("Aarhus", {"pixel1": 800e-6, "pixel2": 800e-6})
    detector.max_shape = detector.shape = (32, 500)
    return detector


def small_cirpad():
    """A strip of its first six modules."""
    detector = detector_factory("Cirpad")
    corners = detector.get_pixel_corners()[:3360, :8]
    detector.max_shape = detector.shape = corners.shape[:2]
    detector.set_pixel_corners(corners)
    return detector


@pytest.mark.parametrize(
    ("model", "make", "splits"),
    [
        ("ImXPadS10", pyFAI.detectors.ImXPadS10, SPLITS),
        ("Jungfrau", pyFAI.detectors.Jungfrau, ["full"]),
        ("Aarhus", small_aarhus, SPLITS),
        ("Cirpad", small_cirpad, SPLITS),
    ],
)
def test_pyfais_irregular_models_once_saved(job, model, make, splits):
    assert "save it as NeXus" in refusal(job, poni_text(model))
    detector = make()
    job.poni.write_text(poni_text(str(save(job, detector)), Distance=0.3))
    assert_like_pyfai(job, detector.shape, splits, 100)


@pytest.mark.parametrize(("curved", "orientation"), [(True, 1), (False, 2), (True, 4)])
def test_a_corner_table_flips_whole(job, curved, orientation):
    path = save(job, uneven_detector(curved))
    job.poni.write_text(nexus_poni(path, BEAM_BESIDE))
    assert_flips_like_its_frames(
        job, SHAPE, orientation, lambda number: edit(path, orientation=number)
    )


def test_a_table_may_list_its_pixels_mirrored(job):
    detector = uneven_detector(curved=True)
    path = save(job, detector)
    job.poni.write_text(nexus_poni(path, BEAM_BESIDE))
    frame = counts(1)[0]
    corners = detector.get_pixel_corners()
    edit(path, pixel_corners=corners[::-1, :, [1, 0, 3, 2]].astype("f8"))
    result = integrate(job, frame[::-1])
    edit(path, pixel_corners=corners)
    result.assert_like_pyfai(job.poni, [frame])


def test_pixels_without_a_place_are_masked(job):
    detector = uneven_detector()
    detector.get_pixel_corners()[3:9, 5, 2, 1] = np.nan
    save(job, detector)
    assert_like_pyfai(job)


def test_parallax_on_a_corner_table(job):
    config = {"filename": str(save(job, uneven_detector())), "sensor": SILICON}
    job.poni.write_text(parallax_poni("NexusDetector", config))
    assert_like_pyfai(job)
    save(job, uneven_detector(curved=True))
    assert "needs a flat detector" in refusal(job, parallax_poni("NexusDetector", config))


def test_a_binned_nexus_detector(job):
    detector = Detector(**PIXELS)
    detector.binning = (2, 3)
    save(job, masked(detector))
    assert_like_pyfai(job, (18, 15))


def test_binning_joins_the_pixels_of_a_table_and_its_mask(job):
    fine = detector_factory("ImXPadS10")
    fine.mask = np.random.default_rng(1).random(fine.shape) < 0.03
    frame = counts(1, (60, 20))[0]
    path = save(job, fine, binning=[2, 4])
    by_request = integrate(job, frame)
    edit(path, binning=[2, 4], shape=frame.shape, pixel_size=[260e-6, 520e-6])
    job.poni.write_text(nexus_poni(path))
    by_file = integrate(job, frame)

    fine.shape = frame.shape
    coarse = Detector(260e-6, 520e-6, max_shape=frame.shape)
    coarse.set_pixel_corners(fine.get_pixel_corners(correct_binning=True))
    coarse.mask = fine.mask.reshape(60, 2, 20, 4).any(axis=(1, 3))
    save(job, coarse)
    by_request.assert_like_pyfai(job.poni, [frame])
    by_file.assert_like_pyfai(job.poni, [frame])


def test_the_detector_saved_last_counts(job):
    path = save(job, Detector(1e-3, 1e-3, max_shape=(5, 5)))
    Detector(**PIXELS).save(str(path))
    result = integrate(job, counts(1)[0])
    job.poni.write_text(poni_text())
    result.assert_like_pyfai(job.poni, counts(1))


def test_a_saved_pilatus_keeps_its_gaps_and_markers(job):
    save(job, detector_factory("Pilatus200k"))
    frame = counts(1, (407, 487), "i4")[0]
    frame[::7, ::5] = -2
    integrate(job, frame).assert_like_pyfai(job.poni, [frame])


def test_corrections_in_a_nexus_file_apply_unless_flags_replace_them(job):
    path = save(job, Detector(**PIXELS))
    rng = np.random.default_rng(3)
    edit(path, flatfield=rng.uniform(0.5, 2, SHAPE), darkcurrent=rng.random(SHAPE), dummy=7)
    result = integrate(job, counts(1)[0])
    assert "warning" not in result.stderr
    result.assert_like_pyfai(job.poni, counts(1))
    flat = np.full(SHAPE, 4.0)
    result = integrate(job, counts(1)[0], "--flat", job.image("flat", flat))
    result.assert_like_pyfai(job.poni, counts(1), flat=flat)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"pixel_size": None}, "has no pixel_size"),
        ({"pixel_size": [1e-4, 0]}, "pixel_size is 0.0001, 0, but must be two lengths"),
        ({"pixel_size": ["a", "b"]}, "cannot read /entry_0000/pyFAI/Detector/pixel_size"),
        ({"binning": [1, 1, 1]}, "binning must be two whole numbers"),
        ({"orientation": 7}, "orientation is 7, but must be 0, 1, 2, 3 or 4"),
        ({"mask": np.zeros((4, 4))}, "mask is for 4x4 pixels, but the detector has 37x45"),
        ({"mask": h5py.SoftLink("/absent")}, "cannot open /entry_0000/pyFAI/Detector/mask"),
        ({"pixel_corners": np.zeros(SHAPE)}, "pixel_corners has 2 axes, but needs 4"),
        ({"pixel_corners": np.zeros((*SHAPE, 6, 3))}, "6 corners of 3 coordinates"),
        ({"CORNERS": 6}, "its pixels have 6 corners"),
    ],
)
def test_faulty_nexus_files(job, fields, reason):
    path = save(job, Detector(**PIXELS))
    edit(path, **fields)
    message = refusal(job, nexus_poni(path))
    assert message.startswith(f"ringfold: {path}: ")
    assert reason in message


def test_nexus_files_that_do_not_fit(job):
    path = save(job, uneven_detector())
    assert "of 37x45 pixels" in refusal(job, nexus_poni(path), (74, 90))
    assert "cannot also have a spline" in refusal(job, nexus_poni(path, splineFile="a.spline"))
    assert "holds no NXdetector" in refusal(job, nexus_poni(job.stack(counts(1))))
    assert "is not an HDF5 file" in refusal(job, nexus_poni(job.poni))
    assert "absent.nxs is missing" in refusal(job, poni_text("absent.nxs"))
    assert "hexagonal" in refusal(job, poni_text("Pixirad1"))
