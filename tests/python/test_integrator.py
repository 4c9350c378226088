"""Integrator on arrays in the host's memory."""

import multiprocessing
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import harness
import numpy as np
import pytest
import ringfold
import scipy.sparse
from harness import SHAPE, counts

TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]


@pytest.mark.parametrize("dtype", TYPES)
def test_agrees_with_pyfai_for_every_type(job, device, dtype):
    frames = counts(3, dtype=dtype)
    result = ringfold.Integrator(job.poni, npt=40, error_model="poisson", device=device)(frames)
    found = harness.Result(result.intensity, result.sigma, result.radial, [])
    found.assert_like_pyfai(job.poni, frames.astype("f8"))


@pytest.mark.parametrize(
    "options",
    [
        {"npt_azim": 6, "split": "bbox", "error_model": "poisson", "normalization": 4},
        {"sigma_clip": 2, "polarization": 0.9},
        {"percentile": 50, "radial_range": (0, 40), "empty": -3},
        {"unit": "chi_deg", "dummy": 7, "delta_dummy": 2, "flip_y": True},
    ],
)
def test_agrees_with_a_job_on_files(job, device, options):
    frames = counts(5)
    options = {"npt": 30, "device": device, "mask": counts(1, seed=9)[0] > 100, **options}
    due = ringfold.integrate(job.stack(frames), poni=job.poni, **options)
    result = ringfold.Integrator(job.poni, **options)(frames)
    for name in ("intensity", "sigma"):
        if getattr(due, name) is not None:
            np.testing.assert_allclose(getattr(result, name), getattr(due, name), rtol=2e-6)
    for name in ("radial", "radial_edges", "azimuthal", "azimuthal_edges", "frame_status"):
        np.testing.assert_array_equal(getattr(result, name), getattr(due, name))
    assert (result.unit, result.unit_azim, result.empty) == (due.unit, due.unit_azim, due.empty)


def unaligned(frames):
    array = np.empty(frames.nbytes + 1, "u1")[1:].view(frames.dtype).reshape(frames.shape)
    array[:] = frames
    return array


@pytest.mark.parametrize(
    "lay_out",
    [
        np.asfortranarray,
        unaligned,
        lambda frames: frames.astype(">u4"),
        lambda frames: frames.repeat(2, -1)[..., ::2],
        lambda frames: frames[::-1, ::-1, ::-1, ::-1].copy()[::-1, ::-1, ::-1, ::-1],
        lambda frames: frames.swapaxes(0, 1).copy().swapaxes(0, 1),
        lambda frames: np.pad(frames, 1)[1:-1, 1:-1, 1:-1, 1:-1],
    ],
)
def test_the_layout_of_an_array_does_not_matter(job, device, lay_out):
    frames = counts((2, 3), dtype="u4")
    integrator = ringfold.Integrator(job.poni, npt=40, device=device)
    result = integrator(lay_out(frames))
    assert result.intensity.shape == (2, 3, 40)
    assert result.frame_status.shape == (2, 3)
    for index in np.ndindex(2, 3):
        np.testing.assert_array_equal(result.intensity[index], integrator(frames[index]).intensity)


def test_takes_no_frames_and_any_shape_that_the_detector_has(job, device):
    integrator = ringfold.Integrator(job.poni, npt=9, device=device)
    assert integrator(counts(0)).intensity.shape == (0, 9)
    for side in (*range(20, 27), 20):
        frame = counts(1, (side, 30))
        result = integrator(frame)
        harness.Result(result.intensity, None, result.radial, []).assert_like_pyfai(job.poni, frame)


def test_variances_come_with_the_call_or_with_the_integrator(job, device):
    frames, variances = counts(2), counts(2, seed=5).astype("f8")
    options = {"npt": 20, "error_model": "variance", "device": device}
    integrator = ringfold.Integrator(job.poni, **options)
    each = integrator(frames, variance=variances).sigma
    shared = integrator(frames, variance=variances[1]).sigma
    fixed = ringfold.Integrator(job.poni, variance=variances[1], **options)(frames).sigma
    np.testing.assert_array_equal(shared, fixed)
    np.testing.assert_array_equal(each[1], fixed[1])
    poisson = ringfold.Integrator(job.poni, npt=20, error_model="poisson")(variances).sigma
    np.testing.assert_allclose(each, poisson, rtol=2e-6)
    with pytest.raises(ringfold.UsageError, match="needs --variance"):
        integrator(frames)
    with pytest.raises(ringfold.UsageError, match="the variance is"):
        integrator(frames, variance=variances[:, :5])


def test_a_pickle_needs_neither_the_files_nor_the_arrays(job):
    frame, flat = counts(1)[0], np.full(SHAPE, 2.0)
    mask = job.image("mask", frame > 90)
    (job.folder / "edges").write_text("1 5 9")
    integrator = ringfold.Integrator(job.poni, mask=mask, flat=flat, edges=job.folder / "edges")
    flat[:] = 9
    due = ringfold.Integrator(job.poni, mask=frame > 90, edges=[1, 5, 9])(frame).intensity / 2
    pickled = pickle.dumps(integrator)
    for path in (mask, job.poni, job.folder / "edges"):
        path.unlink()
    for own in (integrator, pickle.loads(pickled)):
        np.testing.assert_allclose(own(frame).intensity, due, rtol=1e-6)


def test_a_pickle_notices_that_its_spline_changed(job, real):
    spline = job.folder / "detector.spline"
    text = next(real.rglob("*.spline")).read_text()
    spline.write_text(text)
    job.poni.write_text(harness.poni_text("FReLoN", {"splineFile": spline.name}))
    pickled = pickle.dumps(ringfold.Integrator(job.poni))
    pickle.loads(pickled)
    spline.write_text(text + "\n")
    with pytest.raises(ringfold.Error, match="has changed"):
        pickle.loads(pickled)


def test_threads_share_one(job, device):
    frames = counts(24, (120, 130))
    due = ringfold.Integrator(job.poni, npt=50, device=device)(frames).intensity
    integrator = ringfold.Integrator(job.poni, npt=50, device=device)
    with ThreadPoolExecutor(6) as pool:
        curves = [result.intensity for result in pool.map(integrator, frames)]
    np.testing.assert_array_equal(curves, due)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_works_after_a_fork_that_caught_another_thread_planning(job):
    frames = counts(4, (600, 600))
    integrator = ringfold.Integrator(job.poni, npt=50, threads=2)
    due = integrator(frames).intensity
    held, done = threading.Event(), threading.Event()

    def plan_for_long():
        with integrator._job._lock:
            held.set()
            done.wait()

    threading.Thread(target=plan_for_long).start()
    held.wait()
    context = multiprocessing.get_context("fork")
    queue = context.Queue()
    child = context.Process(target=lambda: queue.put(integrator(frames).intensity), daemon=True)
    child.start()
    done.set()
    np.testing.assert_array_equal(queue.get(timeout=120), due)
    child.join()


def test_changing_a_result_does_not_change_the_next(job):
    integrator, frame = ringfold.Integrator(job.poni, npt=5), counts(1)
    integrator(frame).radial[:] = 0
    assert integrator(frame).radial.all()


def test_the_top_value_of_a_type_is_no_count(job, device):
    frame = np.full(SHAPE, 7, "u2")
    frame[3, 3] = 65535
    result = ringfold.Integrator(job.poni, npt=9, no_solid_angle=True, device=device)(frame)
    np.testing.assert_allclose(result.intensity, 7, rtol=2e-6)


@pytest.mark.parametrize(
    ("options", "frames", "kind", "words"),
    [
        ({"monitor": "i0"}, None, TypeError, "is for ringfold.integrate"),
        ({"split": "half"}, None, ValueError, "half"),
        ({"flat": [np.ones(SHAPE)] * 2}, None, ValueError, "takes one flat"),
        ({"device": "opencl"}, None, ringfold.UsageError, "arrays go to cpu or cuda"),
        ({"device": "cuda:99"}, None, ringfold.Error, "cannot be used"),
        ({"mask": np.zeros((3, 3))}, counts(1), ringfold.Error, "<mask array>"),
        ({}, np.ones(9), ValueError, "two axes"),
        ({}, np.ones((0, 9)), ringfold.Error, "the array"),
        ({}, np.ones(SHAPE, complex), TypeError, "real numbers"),
        ({}, np.ma.masked_less(counts(1), 9), ValueError, "masked array"),
        ({}, "scan.h5", TypeError, "real numbers"),
    ],
)
def test_refusals(job, options, frames, kind, words):
    with pytest.raises(kind, match=words):
        ringfold.Integrator(job.poni, **options)(frames)


def random_weights(sums, columns):
    matrix = scipy.sparse.random_array((sums, columns), density=0.2, rng=0)
    matrix.data -= 0.2
    return matrix


@pytest.mark.parametrize("layout", ["coo", "csr", "csc", "lil"])
def test_weights_give_the_sums_of_the_matrix_product(device, layout):
    frames, matrix = counts(3), random_weights(7, SHAPE[0] * SHAPE[1])
    integrator = ringfold.Integrator(
        weights=matrix.asformat(layout), error_model="poisson", device=device
    )
    result = pickle.loads(pickle.dumps(integrator))(frames)
    pixels = frames.reshape(3, -1).astype("f8")
    np.testing.assert_allclose(result.intensity, (matrix @ pixels.T).T, rtol=2e-6)
    np.testing.assert_allclose(result.sigma**2, (matrix.power(2) @ pixels.T).T, rtol=2e-6)
    assert result.radial.tolist() == list(range(7))


@pytest.mark.parametrize("shape", [(64,), (5, 64), (1, 64), (2, 1, 64), (2, 3, 64)])
def test_weights_make_windows_of_spectra(device, shape):
    spectra = np.random.default_rng(0).integers(0, 99, shape)
    windows = np.zeros((3, 64), bool)
    windows[0, 3:9] = windows[1, 5:40] = True
    integrator = ringfold.Integrator(weights=scipy.sparse.csr_matrix(windows), device=device)
    np.testing.assert_array_equal(integrator(spectra).intensity, spectra @ windows.T)


def test_weights_heed_masks_and_corrections(device):
    frame, matrix = counts(1)[0], random_weights(4, SHAPE[0] * SHAPE[1])
    mask, flat, dark = frame > 100, counts(1, seed=1)[0] / 50, np.full(SHAPE, 0.5)
    integrator = ringfold.Integrator(
        weights=matrix, mask=mask, flat=flat, dark=dark, dummy=7, normalization=2, device=device
    )
    due = matrix @ np.where(mask | (frame == 7), 0, (frame - dark) / flat).ravel() / 2
    np.testing.assert_allclose(integrator(frame).intensity, due, rtol=1e-5)


def test_weights_refuse_what_needs_a_geometry(job):
    matrix = random_weights(2, 12)
    for options in (
        {"npt": 5},
        {"poni": job.poni},
        {"sigma_clip": 3},
        {"error_model": "azimuthal"},
    ):
        with pytest.raises(ringfold.UsageError, match="weights do not go with"):
            ringfold.Integrator(weights=matrix, **options)
    with pytest.raises(ringfold.UsageError, match="12 columns"):
        ringfold.Integrator(weights=matrix)(np.ones((5, 5)))
    with pytest.raises(ringfold.UsageError, match="finite"):
        ringfold.Integrator(weights=matrix * np.inf)(np.ones((3, 4)))
    with pytest.raises(TypeError, match="sparse"):
        ringfold.Integrator(weights=matrix.toarray())
