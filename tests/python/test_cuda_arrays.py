"""Arrays that are on a GPU. Each library's tests are skipped where it is not installed."""

import gc
import multiprocessing
import pickle

import numpy as np
import pytest
import ringfold
from harness import counts

SHAPE = (150, 170)
FRAMES = counts(20, SHAPE, "i4")
OPTIONS = {"npt": 60, "error_model": "poisson"}
# Busy until the host writes to the flag, so that whatever waits for this stream is found out. It
# gives up in the end, because a hang would say less.
GATE = r"""
extern "C" __global__ void gate(volatile int* flag) {
  for (long long start = clock64(); flag[0] == 0;)
    if (clock64() - start > 20000000000LL) { flag[1] = 1; return; }
}
"""


@pytest.fixture(autouse=True)
def needs_gpu(devices):
    if not devices["cuda"]["devices"]:
        pytest.skip(devices["cuda"]["unavailable"])


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture
def integrator(job):
    # A call would otherwise wait, to see whether the frames have negative values.
    return ringfold.Integrator(job.poni, negatives="signal", **OPTIONS)


@pytest.fixture
def due(job):
    return ringfold.Integrator(job.poni, device="cuda", **OPTIONS)(FRAMES)


class Gate:
    def __init__(self, cupy):
        self.cupy = cupy
        self.flag = np.frombuffer(cupy.cuda.alloc_pinned_memory(8), "i4", 2)
        self.kernel = cupy.RawKernel(GATE, "gate")
        self.kernel.compile()

    def close(self, handle):
        self.flag[:] = 0
        with self.cupy.cuda.ExternalStream(handle):
            self.kernel((1,), (1,), (np.uint64(self.flag.ctypes.data),))

    def open(self):
        assert self.flag[1] == 0, "the host waited for the stream, or for the device"
        self.flag[0] = 1


class CupyUser:
    def __init__(self):
        self.cupy = pytest.importorskip("cupy")
        self.stream = self.cupy.cuda.Stream(non_blocking=True)
        self.handle, self.kind = self.stream.ptr, self.cupy.ndarray

    def send(self, array):
        with self.stream:
            return self.cupy.asarray(array, blocking=True)

    def fill_and_fold(self, target, source, integrator):
        with self.stream:
            target[...] = source
            return integrator(target)

    def take(self, array):
        with self.stream:
            return self.cupy.from_dlpack(array)

    def fetch(self, array):
        return array.get(stream=self.stream)


class TorchUser:
    def __init__(self):
        self.torch = pytest.importorskip("torch")
        self.stream = self.torch.cuda.Stream()
        self.handle, self.kind = self.stream.cuda_stream, self.torch.Tensor

    def send(self, array):
        with self.torch.cuda.stream(self.stream):
            return self.torch.from_numpy(array).cuda()

    def fill_and_fold(self, target, source, integrator):
        with self.torch.cuda.stream(self.stream):
            return integrator(target.copy_(source))

    def take(self, array):
        with self.torch.cuda.stream(self.stream):
            return self.torch.from_dlpack(array)

    def fetch(self, array):
        with self.torch.cuda.stream(self.stream):
            return array.cpu().numpy()


class NumbaUser:
    def __init__(self):
        self.cuda = pytest.importorskip("numba.cuda")
        self.stream = self.cuda.stream()
        handle = self.stream.handle
        self.handle = int(getattr(handle, "value", handle))
        self.kind = type(self.cuda.device_array(1))

    def send(self, array):
        return self.cuda.to_device(array, stream=self.stream)

    def fill_and_fold(self, target, source, integrator):
        target.copy_to_device(source, stream=self.stream)
        return integrator(target)

    def take(self, array):
        return self.cuda.as_cuda_array(array)

    def fetch(self, array):
        host = array.copy_to_host(stream=self.stream)
        self.stream.synchronize()
        return host


@pytest.fixture(params=[CupyUser, TorchUser, NumbaUser])
def user(request):
    return request.param()


def test_a_round_trip_is_ordered_on_the_callers_stream_and_never_waits(user, cupy, integrator, due):
    gate = Gate(cupy)
    source, blank, target = (user.send(array) for array in (FRAMES, 0 * FRAMES, 0 * FRAMES))
    # The first call makes the plan, and loads the library's own kernels.
    earlier = user.fill_and_fold(target, blank, integrator)
    assert not user.fetch(earlier.intensity).any()
    gc.collect()

    gate.close(user.handle)
    result = user.fill_and_fold(target, source, integrator)
    del earlier
    later = user.fill_and_fold(target, blank, integrator)
    gate.open()

    assert isinstance(result.intensity, user.kind)
    np.testing.assert_array_equal(user.fetch(result.intensity), due.intensity)
    np.testing.assert_array_equal(user.fetch(result.sigma), due.sigma)
    assert not user.fetch(later.intensity).any()


def test_a_result_on_the_gpu_can_be_drawn_and_labelled(user, integrator, due):
    pytest.importorskip("matplotlib").use("agg")
    result = user.fill_and_fold(user.send(FRAMES), user.send(FRAMES), integrator)
    user.fetch(result.intensity)
    assert result.to_xarray().equals(due.to_xarray())
    drawn, due_drawn = (own.plot(frames=3).lines[0].get_ydata() for own in (result, due))
    np.testing.assert_array_equal(drawn, due_drawn)


def test_one_stream_goes_on_while_another_is_busy(cupy, integrator, due):
    gate, busy, free = Gate(cupy), CupyUser(), CupyUser()
    frames = free.send(FRAMES)
    for own in (busy, free):
        with own.stream:
            own.fetch(integrator(frames).intensity)
    gate.close(busy.handle)
    with busy.stream:
        integrator(frames)
    with free.stream:
        found = free.fetch(integrator(frames).intensity)
    gate.open()
    busy.stream.synchronize()
    np.testing.assert_array_equal(found, due.intensity)


def test_a_given_stream_waits_for_the_one_that_fills_the_frames(cupy, integrator, due):
    gate, filler, other = Gate(cupy), CupyUser(), CupyUser()
    source, target = filler.send(FRAMES), filler.send(0 * FRAMES)
    filler.fetch(filler.fill_and_fold(target, target + 0, integrator).intensity)
    gate.close(filler.handle)
    result = filler.fill_and_fold(target, source, lambda own: integrator(own, stream=other.stream))
    assert not other.stream.done
    gate.open()
    np.testing.assert_array_equal(other.fetch(result.intensity), due.intensity)


def test_a_stack_is_decoded_on_the_gpu_and_shared_without_a_copy(job, user, integrator, due):
    array = ringfold.open(job.stack(FRAMES)).read(slice(0, 20), device="cuda")
    assert (array.shape, array.dtype) == (FRAMES.shape, "i4")
    result = integrator(array, stream=user.stream)
    taken = user.take(array)
    assert taken.__cuda_array_interface__["data"][0] == array.__cuda_array_interface__["data"][0]
    del array
    gc.collect()
    ringfold.open(job.folder / "scan.h5").read(slice(None, None, -1), device="cuda")
    np.testing.assert_array_equal(user.fetch(taken), FRAMES)
    np.testing.assert_array_equal(user.fetch(user.take(result.intensity)), due.intensity)
    np.testing.assert_array_equal(result.sigma.to_numpy(), due.sigma)


@pytest.mark.parametrize("protocol", ["dlpack", "interface"])
def test_either_protocol_alone_will_do(cupy, integrator, due, protocol):
    owner = CupyUser()
    frames = owner.send(FRAMES)

    class DlpackOnly:
        __dlpack__ = staticmethod(frames.__dlpack__)
        __dlpack_device__ = staticmethod(frames.__dlpack_device__)

    class InterfaceOnly:
        @property
        def __cuda_array_interface__(self):
            return frames.__cuda_array_interface__

    with owner.stream:
        result = integrator(DlpackOnly() if protocol == "dlpack" else InterfaceOnly())
    np.testing.assert_array_equal(result.intensity.to_numpy(), due.intensity)


@pytest.mark.parametrize("dtype", ["u1", "i2", "u2", "u4", "i8", "f4", "f8"])
def test_any_type_and_layout(cupy, job, dtype):
    options = {"npt": 20, "npt_azim": 5, "device": "cuda"}
    integrator, frames = ringfold.Integrator(job.poni, **options), FRAMES.astype(dtype)
    on_gpu = cupy.asarray(frames)
    for key in (np.s_[3], np.s_[::-3], np.s_[:0], np.s_[:, ::-1, 1:], np.s_[:, 3:, ::2]):
        found = integrator(on_gpu[key]).intensity.get()
        np.testing.assert_array_equal(found, integrator(frames[key]).intensity, strict=True)
    found = integrator(cupy.asfortranarray(on_gpu.reshape(4, 5, *SHAPE))).intensity.get()
    np.testing.assert_array_equal(found.reshape(20, 5, 20), integrator(frames).intensity)


def test_more_frames_than_a_batch(cupy, job):
    frames = counts(700, (31, 33))
    integrator = ringfold.Integrator(job.poni, npt=20, sigma_clip=3)
    found = integrator(cupy.asarray(frames)).intensity.get()
    np.testing.assert_allclose(found, integrator(frames).intensity, rtol=2e-6)


def test_variances_on_the_gpu(cupy, job):
    integrator = ringfold.Integrator(job.poni, npt=20, error_model="variance")
    variances = FRAMES[::-1].astype("f4")
    found = integrator(cupy.asarray(FRAMES), variance=cupy.asarray(variances)).sigma.get()
    np.testing.assert_allclose(found, integrator(FRAMES, variance=variances).sigma, rtol=2e-6)
    with pytest.raises(ringfold.UsageError, match="both be on a GPU"):
        integrator(cupy.asarray(FRAMES), variance=variances)


def test_unsigned_frames_need_no_waiting_by_default(job, cupy, due):
    gate, user, integrator = Gate(cupy), CupyUser(), ringfold.Integrator(job.poni, **OPTIONS)
    frames = user.send(FRAMES.astype("u2"))
    with user.stream:
        user.fetch(integrator(frames).intensity)
        gate.close(user.handle)
        result = integrator(frames)
    gate.open()
    np.testing.assert_allclose(user.fetch(result.intensity), due.intensity, rtol=2e-6)


def test_refusals(cupy, job, integrator):
    frames = cupy.asarray(FRAMES)
    with pytest.raises(ringfold.UsageError, match="the CPU was asked for"):
        ringfold.Integrator(job.poni, device="cpu")(frames)
    with pytest.raises(ringfold.UsageError, match="float16"):
        integrator(frames.astype("f2"))
    array = ringfold.open(job.stack(FRAMES)).read(0, device="cuda")
    for copy_silently in (np.asarray, pickle.dumps):
        with pytest.raises(TypeError, match="to_numpy"):
            copy_silently(array)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_is_told_why_it_has_no_cuda(job, due):
    integrator = ringfold.Integrator(job.poni, device="cuda", **OPTIONS)
    integrator(FRAMES)
    context = multiprocessing.get_context("fork")
    queue = context.Queue()

    def child():
        try:
            integrator(FRAMES)
        except ringfold.Error as error:
            queue.put(str(error))

    process = context.Process(target=child, daemon=True)
    process.start()
    assert "spawn" in queue.get(timeout=120)
    process.join()
    np.testing.assert_array_equal(integrator(FRAMES).intensity, due.intensity)
