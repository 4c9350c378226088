"""A detector's stream over loopback: its rate, a million frames, and the page that shows it."""

import json
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median

import cbor2
import h5py
import numpy as np
import psutil
import zmq

from bench.measurements import Row
from bench.program import DATA, Ringfold, Stack

# They take 18 GB, or else half of the room that there is.
RATE_FRAMES = 6000
SERIES, FRAMES_A_SERIES = 100, 10_000
LIVE_FRAMES, LIVE_FRAMES_A_SECOND = 1500, 100
# The page has to be built, and the plan to be made, for the first frames.
LIVE_SETTLING_FRAMES = 500
MANY_ROWS = 10**6
OPENINGS = 5


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def _started(command: list[object]) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def _detector(ringfold: Ringfold, port: int, *arguments: object) -> Iterator[float]:
    """Gives the time at which it begins to send."""
    with (
        tempfile.TemporaryDirectory() as folder,
        _started([ringfold.program, "simulate", *arguments, "-o", folder, "--serve", port]) as own,
    ):
        assert own.stdout is not None
        own.stdout.readline()
        yield time.monotonic()
        own.wait()


def _receiver(ringfold: Ringfold, port: int, *arguments: object) -> list[object]:
    return [ringfold.program, "integrate", f"dectris://127.0.0.1:{port}", "--quiet", *arguments]


def _wait_for(path: Path, process: subprocess.Popen[str]) -> None:
    while not path.exists():
        if process.poll() is not None and not path.exists():
            raise RuntimeError(f"ringfold has ended without {path}")
        time.sleep(0.005)


def _bare_seconds(ringfold: Ringfold, frames: int, sent: list[object]) -> float:
    port = _free_port()
    with zmq.Context() as context, context.socket(zmq.PULL) as pull:
        pull.connect(f"tcp://127.0.0.1:{port}")
        with _detector(ringfold, port, *sent) as start:
            for _ in range(frames + 2):
                pull.recv(copy=False)
            return time.monotonic() - start


def _own_seconds(ringfold: Ringfold, stack: Stack, device: str, sent: list[object]) -> float:
    port = _free_port()
    with tempfile.TemporaryDirectory(dir=ringfold.results) as folder:
        result, again = Path(folder, "live.h5"), Path(folder, "again.h5")
        job = ["--poni", str(stack.poni), *stack.workload.flags(), "--device", device]
        with _started(_receiver(ringfold, port, *job, "-o", result)) as process:
            with _detector(ringfold, port, *sent) as start:
                _wait_for(result, process)
                seconds = time.monotonic() - start
            if process.wait() != 0:
                raise RuntimeError("frames of the stream were lost")
        raw = Path(folder, "live_raw.h5")
        subprocess.run(
            [ringfold.program, "integrate", raw, *job, "-o", again, "--quiet"], check=True
        )
        with h5py.File(result) as live, h5py.File(again) as saved:
            if live["entry/data/I"][:].tobytes() != saved["entry/data/I"][:].tobytes():
                raise ValueError("a stream and its saved file have given different bits")
        return seconds


def against_bare_receiver(ringfold: Ringfold, stack: Stack, device: str, repeats: int) -> Row:
    """From the first frame until the last has been discarded, or until the result is finished."""
    frame_bytes = stack.path.stat().st_size // stack.frames
    frames = min(RATE_FRAMES, shutil.disk_usage(ringfold.results).free // 2 // frame_bytes)
    sent: list[object] = [stack.workload.stack, "--frames", frames, "--distinct", 4]
    pairs = [
        (_bare_seconds(ringfold, frames, sent), _own_seconds(ringfold, stack, device, sent))
        for _ in range(repeats)
    ]
    return {
        "device": device,
        "frames": frames,
        "bare frames/s": frames / median(bare for bare, _ in pairs),
        "frames/s": frames / median(own for _, own in pairs),
        "share %": 100 * median(bare / own for bare, own in pairs),
    }


def million_frames(ringfold: Ringfold) -> Row:
    port, row = _free_port(), Row()
    with tempfile.TemporaryDirectory(dir=ringfold.results) as name:
        folder, report = Path(name, "results"), Path(name, "report.json")
        subprocess.run(
            [ringfold.program, "simulate", "phantom", "-o", name],
            check=True,
            stdout=subprocess.DEVNULL,
        )
        job = ["--poni", Path(name, "phantom.poni"), "--npt", 100, "--report", report, "-o", folder]
        sent = ["phantom", "--frames", FRAMES_A_SERIES, "--series", SERIES]
        with (
            _started(_receiver(ringfold, port, *job)) as process,
            _detector(ringfold, port, *sent) as start,
        ):
            for number in (10, 50, SERIES):
                _wait_for(folder / f"series_{number}.h5", process)
                row[f"MB after {number}"] = psutil.Process(process.pid).memory_info().rss / 1e6
            seconds = time.monotonic() - start
            process.send_signal(signal.SIGINT)
            process.wait()
        counts = json.loads(report.read_text())
    lost = SERIES * FRAMES_A_SERIES - counts["done"]
    return {"frames": counts["frames"], "lost": lost, "frames/s": counts["done"] / seconds} | row


def _send_paced(push: zmq.Socket[bytes], stack: Stack) -> list[float]:
    """Returns when each frame was sent, by the clock that a browser has too."""
    with h5py.File(stack.path) as file:
        shape, chunk = file[DATA].shape[1:], file[DATA].id.read_direct_chunk((0, 0, 0))[1]
    array = cbor2.CBORTag(40, [shape, cbor2.CBORTag(70, cbor2.CBORTag(56500, ["bslz4", 4, chunk]))])
    push.send(cbor2.dumps({"type": "start", "series_id": 1, "number_of_images": LIVE_FRAMES + 1}))
    start, times = time.time(), []
    for number in range(LIVE_FRAMES):
        image = {"type": "image", "series_id": 1, "image_id": number, "data": {"one": array}}
        message = cbor2.dumps(image)
        time.sleep(max(start + number / LIVE_FRAMES_A_SECOND - time.time(), 0))
        times.append(time.time())
        push.send(message, copy=False)
    return times


_NOTE_EACH_CURVE = """
window.shown = []
const note = () => {
    const title = Bokeh.documents[0].get_model_by_name("curve")?.title.text ?? ""
    const row = Number(title.match(/^Frame ([0-9,]+[0-9]|[0-9])/)?.[1].replaceAll(",", "") ?? -1)
    if (row != shown.at(-1)?.[0])
        requestAnimationFrame(() => setTimeout(() => shown.push([row, Date.now() / 1000])))
}
Bokeh.documents[0].on_change(note)
"""


def frame_to_page(ringfold: Ringfold, stack: Stack) -> Row:
    """From sending a frame until the browser has drawn its curve, or a later one."""
    from bench.browser import Browser, serving

    with (
        tempfile.TemporaryDirectory(dir=ringfold.results) as folder,
        closing(Browser()) as page,
        serving(ringfold.program, Path(folder)) as address,
        zmq.Context() as context,
        context.socket(zmq.PUSH) as push,
    ):
        page.open(address)
        page.driver.execute_script(_NOTE_EACH_CURVE)
        job = ["--poni", stack.poni, *stack.workload.flags(), "-o", folder]
        with _started(_receiver(ringfold, push.bind_to_random_port("tcp://127.0.0.1"), *job)):
            sent = np.array(_send_paced(push, stack))
            page.wait_until(
                lambda: page.driver.execute_script("return shown.at(-1)?.[0]") == len(sent) - 1
            )
        rows, times = np.array(page.driver.execute_script("return shown")).T
    waits = times[np.searchsorted(np.maximum.accumulate(rows), np.arange(len(sent)))] - sent
    waits = waits[LIVE_SETTLING_FRAMES:]
    return {
        "frames": len(waits),
        "median s": float(np.median(waits)),
        "longest s": float(waits.max()),
    }


def opening_many_rows(ringfold: Ringfold, stack: Stack) -> Row:
    """From asking for the page until it has been drawn, each time with a new server."""
    from bench.browser import Browser, serving

    with tempfile.TemporaryDirectory(dir=stack.path.parent) as name, closing(Browser()) as page:
        frames, poni, result = (Path(name, own) for own in ("many.npy", "many.poni", "many.h5"))
        np.save(frames, np.random.default_rng(0).integers(1, 99, (MANY_ROWS, 6, 6), "u1"))
        lines = ["poni_version: 2", "Detector: Detector", "Distance: 0.1"]
        lines += ['Detector_config: {"pixel1": 1e-3, "pixel2": 1e-3}']
        lines += [f"{key}: 0" for key in ("Poni1", "Poni2", "Rot1", "Rot2", "Rot3")]
        poni.write_text("\n".join(lines))
        subprocess.run(
            [ringfold.program, "integrate", frames, "--poni", poni, "-o", result, "--quiet"],
            check=True,
        )
        seconds = []
        for _ in range(OPENINGS):
            with serving(ringfold.program, result) as address:
                start = time.monotonic()
                page.open(address)
                seconds.append(time.monotonic() - start)
                page.driver.get("about:blank")
    return {"rows": MANY_ROWS, "bins": 1000, "median s": median(seconds), "longest s": max(seconds)}
