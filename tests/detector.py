"""A DECTRIS detector on loopback, whose messages the tests put together by hand."""

import io
import json
import signal
import struct
import subprocess
import time
from contextlib import contextmanager

import cbor2
import h5py
import hdf5plugin
import numpy as np
import zmq
from harness import PROGRAM

TAGS = {"u1": 64, "u2": 69, "u4": 70, "i4": 78, "f4": 85}
PATIENCE_SECONDS = 120
FILTERS = {
    "bslz4": hdf5plugin.Bitshuffle(cname="lz4"),
    "bszstd": hdf5plugin.Bitshuffle(cname="zstd"),
    "lz4": hdf5plugin.LZ4(),
}


def packed(frame, packing):
    if packing == "plain":
        return frame.tobytes()
    with h5py.File(io.BytesIO(), "w") as file:
        dataset = file.create_dataset("f", data=frame, chunks=frame.shape, **FILTERS[packing])
        return dataset.id.read_direct_chunk((0, 0))[1]


def bare_lz4(frame):
    chunk = packed(frame, "lz4")
    if struct.unpack(">I", chunk[12:16])[0] < frame.nbytes:
        return chunk[16:]
    # The filter has stored the pixels as they are, so this is a block of nothing but literals.
    more = frame.nbytes - 15
    return b"\xf0" + b"\xff" * (more // 255) + bytes([more % 255]) + frame.tobytes()


class Series:
    def __init__(self, number=1):
        self.number = number

    def whole(self, frames, packing="bslz4", **header):
        images = [self.image(i, frame, packing) for i, frame in enumerate(frames)]
        return [self.start(len(frames), frames.shape[-2:], **header), *images, self.end()]


class V2(Series):
    scheme = "dectris"

    def message(self, kind, **fields):
        ids = {"series_id": self.number, "series_unique_id": f"unique-{self.number}"}
        return [b"\xd9\xd9\xf7" + cbor2.dumps({"type": kind, **ids, **fields})]

    @staticmethod
    def array(image, packing="bslz4", content=None):
        content = packed(image, packing) if content is None else content
        if packing != "plain":
            content = cbor2.CBORTag(56500, [packing, image.itemsize * (packing != "lz4"), content])
        return cbor2.CBORTag(40, [image.shape, cbor2.CBORTag(TAGS[image.dtype.str[1:]], content)])

    def start(self, planned, shape, mask=None, saturation=None, **more):
        fields = {"number_of_images": planned, "image_size_y": shape[0], "image_size_x": shape[1]}
        fields |= {"channels": ["threshold_1"], "saturation_value": saturation}
        if mask is not None:
            fields["pixel_mask"] = {"threshold_1": self.array(mask)}
        return self.message("start", **fields | more)

    def image(self, number, frame, packing="bslz4", **more):
        fields = {"start_time": [100 * number, 1000], "stop_time": [100 * number + 50, 1000]}
        fields |= {"image_id": number, "real_time": [1 + number % 4, 100]}
        data = more.pop("data", None) or {"threshold_1": self.array(frame, packing)}
        return self.message("image", **fields | {"data": data} | more)

    def end(self):
        return self.message("end")


class V1(Series):
    scheme = "dectris-v1"

    @staticmethod
    def parts(*items):
        return [item if isinstance(item, bytes) else json.dumps(item).encode() for item in items]

    def start(self, planned, shape, mask=None, saturation=None, **more):
        settings = {"nimages": planned, "ntrigger": 1, "trigger_mode": "ints"}
        settings |= {"y_pixels_in_detector": shape[0], "x_pixels_in_detector": shape[1]}
        settings |= {"countrate_correction_count_cutoff": saturation, **more}
        first = {"htype": "dheader-1.0", "series": self.number, "header_detail": "basic"}
        if mask is None:
            return self.parts(first, settings, b"an appendix")
        facts = {"shape": shape[::-1], "type": "float32"}
        return self.parts(
            first | {"header_detail": "all"},
            settings,
            facts | {"htype": "dflatfield-1.0"},
            np.full(shape, 2, "f4").tobytes(),
            facts | {"htype": "dpixelmask-1.0", "type": "uint32"},
            mask.tobytes(),
            {"htype": "dcountrate_table-1.0", "shape": [2, 1], "type": "float32"},
            bytes(8),
        )

    def image(self, number, frame, packing="bslz4", **more):
        content = bare_lz4(frame) if packing == "lz4" else packed(frame, packing)
        encoding = {"bslz4": f"bs{8 * frame.itemsize}-lz4<", "lz4": "lz4<", "plain": "<"}[packing]
        facts = {"htype": "dimage_d-1.0", "shape": frame.shape[::-1], "type": frame.dtype.name}
        times = {"start_time": 10**8 * number, "stop_time": 10**8 * number + 5 * 10**7}
        return self.parts(
            {"htype": "dimage-1.0", "series": self.number, "frame": number, "hash": ""},
            facts | {"encoding": encoding, "size": len(content)} | more,
            content,
            {"htype": "dconfig-1.0", "real_time": 10**7 * (1 + number % 4), **times},
        )

    def end(self):
        return self.parts({"htype": "dseries_end-1.0", "series": self.number})


class Detector:
    def __init__(self, version=V2, port=0):
        self.context = zmq.Context()
        self.socket = self.context.socket(zmq.PUSH)
        self.socket.sndtimeo = 1000 * PATIENCE_SECONDS
        self.socket.bind(f"tcp://127.0.0.1:{port}")
        self.name = self.socket.last_endpoint.decode().replace("tcp", version.scheme)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.context.destroy(linger=0)

    def send(self, messages):
        for parts in messages:
            self.socket.send_multipart(parts)


class Running:
    """A run of the program, whose messages can be read while it lasts."""

    def __init__(self, process, log):
        self.process, self._log = process, log

    @property
    def stderr(self):
        return self._log.read_text(errors="replace")

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            assert time.monotonic() < deadline, self.stderr
            assert self.process.poll() is None or condition(), self.stderr
            time.sleep(0.02)

    def finish(self, code=0):
        assert self.process.wait(PATIENCE_SECONDS) == code, self.stderr
        return self.stderr

    def interrupt(self, code):
        self.process.send_signal(signal.SIGINT)
        return self.finish(code)


@contextmanager
def running(arguments, log, **options):
    with log.open("w") as stderr:
        process = subprocess.Popen([PROGRAM, *map(str, arguments)], stderr=stderr, **options)
    with process:
        try:
            yield Running(process, log)
        finally:
            process.kill()


def count_done(result):
    """It is that of the partial file, and 0 while that cannot be read."""
    try:
        with h5py.File(f"{result}.partial", locking=False) as file:
            return int((file["entry/data/frame_status"][:] == 1).sum())
    except OSError:
        return 0
