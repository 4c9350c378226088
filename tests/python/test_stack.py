"""ringfold.open, with NumPy's indexing as the judge."""

import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest
import ringfold
import tifffile
from harness import SHAPE, chunk_place, counts, overwrite_bytes

FRAMES = counts(7, dtype="u4")


@pytest.fixture
def stack(job):
    with ringfold.open(job.stack(FRAMES)) as opened:
        yield opened


@pytest.mark.parametrize(
    "key",
    [
        *(3, -1, np.int16(2), slice(None), slice(5, 1, -2), slice(3, 3), slice(4, 99)),
        *([4, 0, 4], [], np.array([[0, 1], [-2, 3]]), np.arange(7) % 3 == 0),
        *(np.s_[2, 5:9], np.s_[1:3, 4, ::2], np.s_[..., 3], np.s_[[1, 2], [3, 4]]),
        np.s_[2, :, [1, 2, 3]],
    ],
)
def test_is_indexed_as_an_array_is(stack, key):
    np.testing.assert_array_equal(stack[key], FRAMES[key], strict=True)


def test_describes_itself_and_goes_wherever_an_array_does(stack, job):
    assert (len(stack), stack.shape, stack.dtype, stack.mask) == (7, FRAMES.shape, "u4", None)
    np.testing.assert_array_equal(list(stack), FRAMES)
    integrator = ringfold.Integrator(job.poni)
    np.testing.assert_array_equal(integrator(stack).intensity, integrator(FRAMES).intensity)


@pytest.mark.parametrize("key", [7, -8, [0, 7], 1.5, "a", True])
def test_refuses_a_frame_that_it_lacks(stack, key):
    with pytest.raises(IndexError):
        stack[key]


@pytest.mark.parametrize("storage", [{}, {"compression": "gzip"}, {"dtype": ">i2"}])
def test_reads_onto_each_device(job, device, storage):
    frames = counts(70, dtype="i2")
    array = ringfold.open(job.stack(frames, **storage)).read(slice(None, None, -1), device=device)
    found = array if device == "cpu" else array.to_numpy()
    np.testing.assert_array_equal(found, frames[::-1], strict=True)


def test_a_damaged_frame_raises_and_the_others_can_be_read(job, device):
    scan = job.stack(FRAMES)
    offset, size = chunk_place(scan, 2)
    overwrite_bytes(scan, offset + 16, b"\xff" * (size - 16))
    stack = ringfold.open(scan)
    with pytest.raises(ringfold.Error, match=r"scan\.h5.*frame 2: damaged"):
        stack.read(device=device)
    assert stack.read([1, 3], device=device).shape == (2, *SHAPE)


def test_a_missing_frame_is_never_zeros(job):
    with h5py.File(job.folder / "gap.h5", "w") as file:
        file.create_dataset("data", (3, *SHAPE), "u4", chunks=(1, *SHAPE))[1:] = FRAMES[:2]
    with pytest.raises(ringfold.Error, match="frame 0: missing"):
        ringfold.open(job.folder / "gap.h5")[:]


def test_outlasts_a_change_of_folder_and_pickling(job, monkeypatch):
    folder = job.folder / "a [1]"
    folder.mkdir()
    for number, frame in enumerate(FRAMES):
        tifffile.imwrite(folder / f"f{number * 5}.tif", frame)
    monkeypatch.chdir(folder)
    stack, single = ringfold.open("f*.tif"), ringfold.open("f5.tif")
    monkeypatch.chdir("/")
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(stack))[:], FRAMES)
    np.testing.assert_array_equal(stack[:], FRAMES)
    np.testing.assert_array_equal(single[0], FRAMES[1])


@pytest.mark.filterwarnings("ignore:.*fork")
def test_serves_threads_and_a_forked_child(stack):
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(stack.read, range(7))), FRAMES)
    context = multiprocessing.get_context("fork")
    queue = context.Queue()
    child = context.Process(target=lambda: queue.put(stack[4]), daemon=True)
    child.start()
    np.testing.assert_array_equal(queue.get(timeout=120), FRAMES[4])
    child.join()


def test_refusals(stack, job):
    with pytest.raises(FileNotFoundError, match=r"absent\.h5"):
        ringfold.open(job.folder / "absent.h5")
    with pytest.raises(ringfold.UsageError, match="threads"):
        ringfold.open(job.folder / "scan.h5", threads=0)
    with pytest.raises(ringfold.UsageError, match="device"):
        stack.read(0, device="auto")
    stack.close()
    with pytest.raises(ringfold.UsageError, match="closed"):
        stack[0]
