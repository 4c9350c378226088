"""PONI files as people save them, pyFAI's detectors, and its worker JSON."""

import json
import os

import h5py
import numpy as np
import pyFAI
import pytest
from harness import PYFAI_TOLERANCE, SHAPE, counts, poni_text
from pyFAI.detectors import ALL_DETECTORS
from pyFAI.worker import Worker, WorkerFiber

pytestmark = pytest.mark.slow

CLEAN = poni_text()
SAVED_AS = {
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "CR CR LF": CLEAN.replace("\n", "\r\r\n").encode(),
    "CR": CLEAN.replace("\n", "\r").encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": ("# étalon 😀\n" + CLEAN).encode("utf-16"),
    "Latin-1 comment": ("# Image: C:\\données\\a.tif\n" + CLEAN).encode("latin-1"),
    "upper case": CLEAN.upper().encode(),
    "stray spaces": CLEAN.replace(": ", " \t:\u00a0 ", 3)
    .replace("\n", "  \n\n ")
    .rstrip()
    .encode(),
    "appended": (poni_text(Distance=3, Rot1=1) + CLEAN).encode(),
}


@pytest.mark.readers
@pytest.mark.parametrize("form", SAVED_AS)
def test_a_poni_file_means_the_same_however_it_was_saved(job, form):
    stack = job.stack(counts(1))
    clean = job.integrate(stack)
    saved = job.folder / "étalon n° 1.poni"
    saved.write_bytes(SAVED_AS[form])
    result = job.integrate(
        stack, "--poni", saved, "--quiet", env={**os.environ, "LC_ALL": "de_DE.UTF-8"}
    )
    assert (result.intensity.tobytes(), result.radial.tobytes(), result.stderr) == (
        clean.intensity.tobytes(),
        clean.radial.tobytes(),
        "",
    )


def test_a_decimal_comma_and_an_oversized_file_are_refused(job):
    stack = job.stack(counts(1))
    job.poni.write_text(poni_text(Distance="0,02"))
    assert (
        "geometry.poni, line 4: Distance is '0,02', which is not a number (write a decimal point"
        in job.refusal(stack)
    )
    job.poni.write_text(CLEAN + "#" * 2**20)
    assert "too large for a PONI file" in job.refusal(stack)


def is_flat_and_regular(model):
    return model().uniform_pixel and model.IS_FLAT and model.__name__ != "Jungfrau8M"


MODELS = sorted(
    set(ALL_DETECTORS.values()) - {pyFAI.detectors.Detector}, key=lambda model: model.__name__
)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.__name__)
def test_every_name_that_pyfai_knows_gives_its_shape(job, model):
    np.save(job.folder / "frame.npy", np.ones((7, 11)))
    for name in {
        model.__name__,
        *model.aliases,
        *(key for key, known in ALL_DETECTORS.items() if known is model),
    }:
        job.poni.write_text(poni_text(name))
        rows, columns = model().shape
        due = (
            f"of {rows}x{columns} pixels"
            if is_flat_and_regular(model)
            else "only flat, regular grids"
        )
        assert due in job.refusal(job.folder / "frame.npy")


def assert_same_detector(job, detector, shape):
    """Compares the pixel size through the axis, and the mask through the count of pixels."""
    np.save(job.folder / "frame.npy", np.ones(shape, "u1"))
    result = job.integrate(
        job.folder / "frame.npy",
        "--split",
        "no",
        "--no-solid-angle",
        "--npt",
        7,
        "--unit",
        "2th_rad",
    )
    rows, columns = np.nonzero(
        np.ones(shape, bool) if detector.mask is None else detector.mask == 0
    )
    angles = np.arctan(np.hypot((rows + 0.5) * detector.pixel1, (columns + 0.5) * detector.pixel2))
    due, edges = np.histogram(angles, 7, (angles.min(), angles.max() * (1 + 2**-23)))
    np.testing.assert_allclose(result.radial, (edges[1:] + edges[:-1]) / 2, rtol=1e-9)
    np.testing.assert_array_equal(result.norm, due)
    return result


CORNER = {"Distance": 1, "Poni1": 0, "Poni2": 0, "Rot1": 0, "Rot2": 0, "Rot3": 0}


@pytest.mark.parametrize(
    "model", list(filter(is_flat_and_regular, MODELS)), ids=lambda model: model.__name__
)
def test_every_models_pixels_and_mask(job, model):
    detector, config = model(), {}
    # The largest are binned, which tests that too and saves time.
    if (
        np.prod(detector.shape) > 5e6
        and not hasattr(detector, "MODULE_GAP")
        and model.__name__ != "Mar345"
    ):
        detector.binning = config["binning"] = (8, 8)
    job.poni.write_text(poni_text(model.__name__, config, **CORNER))
    assert_same_detector(job, detector, detector.shape)


@pytest.mark.parametrize(
    ("name", "config", "shape"),
    [
        ("Perkin", {"pixel1": 4e-4, "pixel2": 4e-4}, (1024, 1024)),
        ("RayonixSx165", {"pixel1": 158e-6, "pixel2": 158e-6}, (1024, 1024)),
        ("RayonixMx225", {"binning": 3}, (2048, 2048)),
        ("Eiger2_1M", {"binning": [2, 4]}, (531, 257)),
        ("Eiger2CdTe", {"max_shape": [600, 1100]}, (600, 1100)),
    ],
)
def test_configured_readouts(job, name, config, shape):
    job.poni.write_text(poni_text(name, config, **CORNER))
    assert (
        "warning"
        not in assert_same_detector(job, pyFAI.detector_factory(name, config), shape).stderr
    )


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("Perkin", (1024, 1024)),
        ("Mar345", (1200, 1200)),
        ("MAR165", (512, 512)),
        ("Titan", (512, 512)),
    ],
)
def test_a_readout_is_recognised_by_its_shape_with_a_warning(job, name, shape):
    job.poni.write_text(poni_text(name, **CORNER))
    detector = pyFAI.detector_factory(name)
    assert detector.guess_binning(shape)
    assert "another readout" in assert_same_detector(job, detector, shape).stderr


def test_zero_is_a_count_on_a_lambda_and_negatives_are_on_a_jungfrau(job):
    for name, values, mean in (("Lambda60k", [0, 1], 0.5), ("Jungfrau1M", [-8, -2], -5)):
        job.poni.write_text(poni_text(name))
        shape = pyFAI.detector_factory(name).shape
        np.save(job.folder / "frame.npy", np.resize(np.array(values, "i2"), shape))
        assert job.integrate(job.folder / "frame.npy", "--npt", 1, "--no-solid-angle").intensity[
            0, 0
        ] == pytest.approx(mean)


GEOMETRY = {
    "dist": 0.02,
    "poni1": 0.0031,
    "poni2": 0.0023,
    "rot1": 0.03,
    "rot2": -0.05,
    "rot3": 0.2,
    "wavelength": 1e-10,
}
PIXELS = {"pixel1": 172e-6, "pixel2": 150e-6}
DETECTOR = {"detector": "Detector", "detector_config": {**PIXELS, "pixel2": "150e-6"}}
COMMON = {
    "nbpt_rad": 25,
    "unit": "q_A^-1",
    "mask_file": "mask é.npy",
    "val_dummy": 7,
    "delta_dummy": 1,
}
SWITCHES = {
    "do_mask": True,
    "do_dummy": True,
    "do_polarization": True,
    "polarization_factor": 0.9,
    "do_dark": True,
    "do_flat": False,
    "flat_field": "absent.edf",
    "do_radial_range": False,
    "radial_range_min": 1,
    "do_2D": False,
    "nbpt_azim": 360,
}
DARKS = ["dark0.npy", "dark1.npy"]
TRIPLE = {"method": ["bbox", "csr", "opencl"], "dark_current": DARKS}
VERSIONS = {
    "1": {
        **GEOMETRY,
        **PIXELS,
        **SWITCHES,
        "detector": "detector",
        "splineFile": "",
        "do_OpenCL": True,
        "do_poisson": True,
        "dark_current": ", ".join(DARKS),
    },
    "1 with a file": {
        **SWITCHES,
        "poni": "geometry.poni",
        "do_poisson": True,
        "dark_current": DARKS,
    },
    "2": {
        "version": 2,
        **GEOMETRY,
        **DETECTOR,
        **SWITCHES,
        "method": "splitbbox",
        "error_model": "Poisson",
        "dark_current": DARKS,
    },
    "3": {"version": 3, **GEOMETRY, **DETECTOR, **SWITCHES, **TRIPLE, "error_model": "poi"},
    "4": {
        "version": 4,
        "poni": {**GEOMETRY, **DETECTOR},
        **SWITCHES,
        **TRIPLE,
        "error_model": 2,
        "polarization_offset": 0,
    },
    "5": {
        "version": 5,
        "poni": {**GEOMETRY, **DETECTOR},
        **TRIPLE,
        "error_model": "poisson",
        "polarization_description": [0.9, 0],
    },
}


def with_config(job, config, *flags, encoding="utf-8", code=0):
    path = job.folder / "azimint.json"
    path.write_text(
        config if isinstance(config, str) else json.dumps(config, ensure_ascii=False, indent=1),
        encoding,
    )
    if not (job.folder / "scan.h5").exists():
        job.stack(counts(2))
    job.defaults = {"-o": job.output, "--device": "cpu"}
    arguments = [job.folder / "scan.h5", "--config", path, "--quiet", *flags]
    return job.refusal(*arguments, code=code) if code else job.integrate(*arguments)


@pytest.mark.readers
@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_each_version_of_the_worker_configuration(job, version, encoding):
    mask, darks = np.eye(*SHAPE), counts(2, dtype="f4", seed=4) / 256
    for name, image in zip(["mask é.npy", *DARKS], [mask, *darks], strict=True):
        np.save(job.folder / name, image)
    result = with_config(job, {**COMMON, **VERSIONS[version]}, encoding=encoding)
    assert (result.stderr, result.errors.shape) == ("", (2, 25))
    result.assert_like_pyfai(
        job.poni,
        counts(2),
        "bbox",
        "q_A^-1",
        mask=mask,
        dummy=7,
        delta_dummy=1,
        polarization_factor=0.9,
        dark=darks.mean(0),
    )


def test_what_pyfai_writes_gives_what_pyfai_computes_and_flags_win(job):
    worker = Worker(pyFAI.load(str(job.poni)), shapeIn=SHAPE, shapeOut=(1, 30), unit="2th_deg")
    config = worker.get_config()
    result = with_config(job, config)
    assert result.stderr == ""
    np.testing.assert_allclose(result.intensity[0], worker.process(counts(2)[0])[:, 1], rtol=1e-5)

    job.poni.write_text(poni_text(Distance=0.5))
    flags = ["--unit", "q_nm^-1", "--split", "no", "--npt", 9, "--poni", job.poni]
    result = with_config(job, {**config, "unit": "furlong"}, *flags)
    assert len(result.radial) == 9
    result.assert_like_pyfai(job.poni, counts(2), "no", "q_nm^-1")


BASE = {"version": 5, "poni": {**GEOMETRY, **DETECTOR}}
WORKER = {**BASE, "nbpt_rad": 12, "unit": "2th_deg", "method": ["no", "csr", "cython"]}


def by_pyfai(config, kind=Worker):
    worker = kind()
    worker.set_config(json.loads(json.dumps(config)))
    worker.output = "raw"
    return worker.process(counts(2)[0])


def stored(job, name):
    with h5py.File(job.output) as file:
        return file["entry"][name][...]


@pytest.mark.parametrize(
    "settings",
    [
        {"nbpt_azim": 6, "error_model": "poisson"},
        {"radial_range": [3, 9]},
        {"radial_range_min": 3, "radial_range_max": 9, "radial_range": [1, 2]},
        {"azimuth_range": [-40, 100], "radial_range": [3, 9]},
        {"version": 4, "azimuthal_range_min": 10, "azimuthal_range_max": 95},
        {"extra_options": {"radial_range": [3, 9], "error_model": "poisson"}},
        {"unit": "chi_rad", "radial_range": [-1, 2]},
        {"unit": "r_mm", "normalization_factor": 2.5, "error_model": "hybrid"},
        {
            "integrator_method": "sigma_clip_ng",
            "error_model": "hybrid",
            "extra_options": {"thres": 1.5, "max_iter": 2},
        },
        {"version": 4, "integrator_name": "sigma_clip", "error_model": "poisson"},
        {"integrator_method": "medfilt1d_ng"},
        {"integrator_method": "medfilt1d_ng", "extra_options": {"percentile": [80, 20]}},
    ],
    ids=lambda settings: " ".join(settings),
)
def test_settings_give_what_pyfais_worker_gives(job, settings):
    clips_by_poisson = settings.get("integrator_name") == "sigma_clip"
    flags = ["--error-model", "poisson-pyfai"] if clips_by_poisson else []
    result = with_config(job, {**WORKER, **settings}, *flags)
    due = by_pyfai({**WORKER, **settings})
    assert result.stderr == ""
    np.testing.assert_allclose(result.radial, due.radial, rtol=1e-6)
    # pyFAI's first bin also takes in what lies just below a range.
    bins = np.s_[..., 1:] if "radial_range" in str(settings) else np.s_[...]
    tolerance = PYFAI_TOLERANCE["no"]
    np.testing.assert_allclose(result.intensity[0][bins], due.intensity[bins], rtol=tolerance)
    assert (result.errors is None) == ("error_model" not in str(settings))
    if result.errors is not None:
        np.testing.assert_allclose(result.errors[0][bins], due.sigma[bins], rtol=tolerance)


def test_a_cut_at_zero_starts_the_sectors_there(job):
    config = {**WORKER, "nbpt_azim": 4}
    result = with_config(job, {**config, "chi_discontinuity_at_0": True})
    np.testing.assert_allclose(stored(job, "data/azimuthal_axis"), [45, 135, 225, 315], rtol=1e-6)
    usual = with_config(job, {**config, "azimuth_range": [-180, 180]}).intensity
    np.testing.assert_allclose(result.intensity, np.roll(usual, 2, 1), rtol=1e-6)


def test_a_polarization_offset_is_in_radians_and_a_monitor_divides(job):
    with h5py.File(job.stack(counts(2)), "a") as file:
        file["i0"] = [4.0, 4.0]
    settings = {"polarization_description": [0.9, 0.7], "monitor_name": "/i0"}
    result = with_config(job, {**WORKER, **settings, "normalization_factor": 2})
    assert "pyFAI 2026.9.0's worker would ignore it" in result.stderr
    polarization = pyFAI.load(str(job.poni)).polarization(SHAPE, 0.9, 0.7)
    result.assert_like_pyfai(job.poni, counts(2), "no", flat=polarization, normalization_factor=8)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"integration_1d": True, "oop_range": [-5, 5]},
        {"integration_1d": True, "vertical_integration": False, "ip_range": [-5, 5]},
    ],
    ids=["map", "out of plane", "in plane"],
)
def test_a_fiber_configuration_gives_what_pyfais_worker_gives(job, settings):
    integrator = pyFAI.load(str(job.poni), "pyFAI.integrator.fiber.FiberIntegrator")
    angles = {"incident_angle": 0.05, "tilt_angle": 0.2, "sample_orientation": 6}
    worker = WorkerFiber(integrator, npt_ip=9, npt_oop=7, unit_ip="qip_nm^-1", **angles)
    config = {**json.loads(worker.get_json_config()), **settings}
    result = with_config(job, config)
    due = by_pyfai(config, WorkerFiber)
    assert result.stderr == ""
    np.testing.assert_allclose(result.radial, due[0] if settings else due[1], atol=1e-5)
    bins = np.s_[1:] if settings else np.s_[:]
    np.testing.assert_allclose(
        result.intensity[0][bins], due.intensity[bins], rtol=PYFAI_TOLERANCE["no"]
    )


@pytest.mark.parametrize("version", [1, 5])
def test_without_a_method_pixels_are_split_as_by_pyfais_worker(job, version):
    config = {**(BASE if version == 5 else {**GEOMETRY, **PIXELS}), "nbpt_rad": 12}
    split = by_pyfai({**config, "detector": "detector"}).method.split_lower
    with_config(job, config).assert_like_pyfai(job.poni, counts(2), split)


def test_a_detector_file_is_found_beside_the_configuration(job):
    pyFAI.detectors.Detector(**PIXELS, max_shape=SHAPE).save(str(job.folder / "detector.h5"))
    geometry = {**GEOMETRY, "detector": "detector.h5", "detector_config": {}}
    with_config(job, {**WORKER, "poni": geometry}).assert_like_pyfai(job.poni, counts(2), "no")


def test_unknown_keys_and_switches_that_pyfai_ignores_are_reported(job):
    assert (
        "have no effect: poni/tilt, npt_radial"
        in with_config(job, {**BASE, "npt_radial": 9, "poni": {**BASE["poni"], "tilt": 0}}).stderr
    )
    assert (
        "although do_dummy is false"
        in with_config(job, {**BASE, "do_dummy": False, "val_dummy": 3}).stderr
    )
    result = with_config(job, {**BASE, "version": 4, "do_solid_angle": False})
    assert "would apply it anyway" in result.stderr
    result.assert_like_pyfai(job.poni, counts(2), "full", correctSolidAngle=False)


@pytest.mark.readers
@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"version": 6}, "version is 6, which is not supported"),
        ({"radial_range": [2, 1]}, "radial_range is 2 1, but must have LO below HI"),
        ({"radial_range": [1, None]}, "radial_range is [1,null], which gives only one end"),
        ({"azimuth_range": [1, 2, 3]}, "is not two numbers"),
        ({"unit": "chi_deg", "radial_range": [1, 2], "azimuth_range": [1, 2]}, "only one of them"),
        ({"normalization_factor": 0}, "must not be 0"),
        ({"error_model": "variance"}, "error_model variance needs variance"),
        ({"integrator_method": "medfilt1d"}, '"medfilt1d", which is not supported'),
        ({"integrator_method": "sigma_clip_legacy"}, "integrator_method"),
        ({"integrator_method": "sigma_clip", "extra_options": {"dark": 1}}, "extra_options"),
        ({"integrator_class": "Other"}, "integrator_class"),
        ({"integrator_class": "FiberIntegrator", "unit_ip": "qtot_nm^-1"}, "choose qip or qoop"),
        ({"polarization_description": [2, 0]}, "from -1 to 1"),
        ({"error_model": "poissonian"}, "choose from none, poisson"),
        ({"method": ["pseudo", "histogram", "cython"]}, "choose from no, bbox, full"),
        ({"poni": {**GEOMETRY, **DETECTOR, "dist": None}}, "has no Distance"),
        ({"nbpt_rad": 10.5}, "not a whole number"),
        ({"val_dummy": "1,5"}, "write a decimal point"),
        ({"mask_file": "absent.edf"}, "absent.edf: cannot open"),
        (
            {"poni": None, "poni_file": "a"},
            "holds no geometry, and there is no --poni; "
            "these keys are unknown and have no effect: poni_file",
        ),
        ('{"dist": 0,1}', "line 1, column 12"),
        ("[" * 1000, "nested too deeply"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_configuration_is_met_or_refused(job, config, message):
    refusal = with_config(job, config if isinstance(config, str) else {**BASE, **config}, code=1)
    assert message in refusal
    assert "azimint.json" in refusal or "absent.edf" in refusal
