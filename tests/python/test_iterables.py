"""ringfold.integrate on frames that are not named by files gives what it does on a file."""

import weakref

import dask.array
import h5py
import numpy as np
import pytest
import ringfold
import zarr
from harness import DATA, MISSING, SHAPE, counts


def integrate(job, inputs, **options):
    defaults = {"poni": job.poni, "npt": 40, "device": "cpu", "error_model": "poisson"}
    return ringfold.integrate(inputs, **(defaults | options))


def assert_same(found, due):
    for name in ("intensity", "sigma"):
        np.testing.assert_allclose(getattr(found, name), getattr(due, name), rtol=2e-6)
    np.testing.assert_array_equal(found.frame_status, due.frame_status)


def refilling(frames):
    buffer = np.empty_like(frames[0])
    for frame in frames:
        buffer[:] = frame
        yield buffer


KINDS = {
    "array": lambda frames: frames,
    "strided and swapped": lambda frames: np.asfortranarray(frames.astype(">i4")),
    "list": list,
    "dask": lambda frames: dask.array.from_array(frames, chunks=(7, 20, 45)),
    "zarr": lambda frames: zarr.array(frames, chunks=(8, 37, 20)),
    "generator": refilling,
    "mixed types": lambda frames: (own.astype("f4") if own[0, 0] % 2 else own for own in frames),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind(job, device, kind):
    frames = counts(50)
    due = integrate(job, job.stack(frames), device=device)
    assert_same(integrate(job, KINDS[kind](frames), device=device), due)


@pytest.mark.parametrize("length", [1, 32, 33, 1024, 1025, 4500])
def test_a_generator_of_any_length_is_read_once_into_a_result_of_that_length(job, length):
    frames = counts(length, (9, 11))
    found = integrate(job, iter(frames), npt=5, output=job.output)
    assert_same(found, integrate(job, frames, npt=5))
    assert_same(ringfold.read_result(job.output), found)
    assert [path.name for path in job.folder.glob("out*")] == ["out.h5"]


def test_a_generators_frames_are_let_go(job):
    alive, most_alive = [], 0

    def frames():
        nonlocal most_alive
        for frame in counts(300):
            alive.append(weakref.ref(own := frame.copy()))
            most_alive = max(most_alive, sum(earlier() is not None for earlier in alive))
            yield own

    assert len(integrate(job, frames()).intensity) == 300
    assert most_alive < 5


def test_the_options_of_a_job_hold_for_a_generator(job):
    frames = counts(48)
    with h5py.File(stack := job.stack(frames), "a") as file:
        file["i0"] = np.arange(1.0, 49)
    options = {"sum": 2, "monitor": f"{stack}::/i0", "copy": f"{stack}::/i0", "map": (4, 6)}
    options |= {"zigzag": True, "mask": list(counts(2) > 100), "dark": counts(3) // 50}
    found = integrate(job, iter(frames), **options)
    options |= {"mask": np.any(options["mask"], axis=0), "dark": options["dark"].mean(0)}
    due = integrate(job, stack, **options)
    assert_same(found, due)
    np.testing.assert_allclose(found.map.intensity, due.map.intensity, rtol=2e-6)


def test_an_array_has_its_map_and_takes_lists_of_frames_and_statistics(job):
    frames = counts((3, 4))
    assert integrate(job, frames).map.intensity.shape == (3, 4, 40)
    found = integrate(job, frames, frames=[11, slice(0, 2)], stack_stats=True)
    chosen = frames.reshape(-1, *SHAPE)[[11, 0, 1]]
    assert_same(found, integrate(job, job.stack(chosen)))
    np.testing.assert_array_equal(found.stack_stats["sum"], chosen.sum(0))


def test_an_h5py_dataset_shows_the_frames_that_were_never_written(job):
    frames = counts(3)
    due = integrate(job, frames)
    with h5py.File(job.folder / "scan.h5", "w", libver="latest") as file:
        assert_same(integrate(job, file.create_dataset("whole", data=frames)), due)
    with h5py.File(job.folder / "aborted.h5", "w") as file:
        file.create_dataset(DATA, (4, *SHAPE), "u2", chunks=(1, *SHAPE))[:3] = frames
    with h5py.File(job.folder / "aborted.h5") as file, pytest.warns(ringfold.DataWarning):
        assert integrate(job, file[DATA]).frame_status[3] == MISSING
    assert_same(integrate(job, ringfold.open(job.stack(frames, "plain.h5"))), due)


def test_what_a_generator_raises_comes_through_and_leaves_no_result(job):
    def frames():
        yield from counts(100)
        raise KeyError("the 101st")

    with pytest.raises(KeyError, match="the 101st"):
        integrate(job, frames(), output=job.output)
    assert not job.output.exists()


@pytest.mark.parametrize(
    ("frames", "options", "words"),
    [
        (lambda: iter([]), {}, "holds no frames"),
        (lambda: iter([*counts(40), np.ones((3, 3))]), {}, "frame 40: is 3x3"),
        (lambda: iter([counts(2)]), {}, "frame 0 must be one image"),
        (lambda: iter(counts(2)), {"frames": 1}, "frames needs frames that have a length"),
        (lambda: iter(counts(2)), {"stack_stats": True}, "stack_stats needs frames"),
        (lambda: counts(2), {"resume": True}, "resume needs the names of files"),
    ],
)
def test_refusals(job, frames, options, words):
    with pytest.raises(ringfold.UsageError, match=words):
        integrate(job, frames(), **options)


def test_an_integrator_takes_several_masks(job):
    masks, frames = counts(2) > 100, counts(2, seed=1)
    found = ringfold.Integrator(job.poni, mask=[job.image("mask", masks[0]), masks[1]])(frames)
    due = ringfold.Integrator(job.poni, mask=masks.any(0))(frames)
    np.testing.assert_array_equal(found.intensity, due.intensity)
