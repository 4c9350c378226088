"""A detector's stream gives what its frames would give in a file, with every option."""

import http.client
import json
import re
import subprocess
import threading
from contextlib import ExitStack, closing, suppress

import cbor2
import fabio
import h5py
import numpy as np
import pytest
import ringfold as package
from detector import V1, V2, Detector, count_done, running
from harness import (
    DATA,
    DONE,
    ROOT,
    SHAPE,
    Result,
    add_fields,
    counts,
    poni_text,
    reserved_port,
    ringfold,
)
from pyFAI.io import Nexus

pytestmark = [pytest.mark.readers, pytest.mark.threads]

FRAMES = counts(12)
MASK = np.zeros(SHAPE, "u4")
MASK[3:9, 5:30], MASK[20, 20] = 1, 16


def receive(job, messages, *flags, version=V2, code=0):
    """The first frames are integrated before the others are sent, in a turn of their own."""
    with Detector(version) as detector:
        arguments = job.arguments(detector.name, *flags)
        with running(arguments, job.folder / "log") as run:
            detector.send(messages[:7])
            if len(messages) > 8 and "--frames" not in flags and "--job" not in flags:
                run.wait_until(lambda: count_done(job.output) > 0)
            detector.send(messages[7:])
            return run.finish(code)


def all_numbers(path):
    numbers = {}

    def note(name, item):
        is_record = re.search("reduction|scan/|map/.*_time|_time$|duration", name)
        if isinstance(item, h5py.Dataset) and item.dtype.kind in "fiu" and not is_record:
            numbers[name] = item[()].tobytes()

    with h5py.File(path) as file:
        file.visititems(note)
    return numbers


def assert_like_file(job, stack, *flags, code=0):
    again = job.folder / "again.h5"
    job.run(stack, *flags, "-o", again, "--overwrite", code=code)
    assert all_numbers(job.output) == all_numbers(again)


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4"])
@pytest.mark.parametrize(
    ("version", "packing"),
    [*((own, p) for own in (V1, V2) for p in ("bslz4", "lz4", "plain")), (V2, "bszstd")],
)
def test_each_payload_is_saved_as_it_came_and_gives_the_bits_of_its_file(
    job, device, version, packing, dtype
):
    frames = counts(5, dtype=dtype)
    frames[::2, 10:] = 7
    frames[:, 30, 30] = 200
    flags = "--error-model", "poisson", "--device", device
    series = version()
    messages = series.whole(frames, packing, mask=MASK, saturation=150)
    assert "warning" not in receive(job, messages, *flags, version=version)
    mask = (MASK != 0) | (frames[0] > 150)
    raw = job.folder / "out_raw.h5"
    assert_like_file(job, raw, *flags)
    known = Result.read(job.output)
    job.integrate(job.stack(frames), "--mask", job.image("mask", mask), *flags)
    np.testing.assert_allclose(known.intensity, Result.read(job.output).intensity, rtol=1e-5)
    with h5py.File(raw) as file:
        assert (file[DATA].dtype, file[DATA][:].tolist()) == (frames.dtype, frames.tolist())
        if (version, packing) != (V1, "lz4"):
            assert file[DATA].id.read_direct_chunk((3, 0, 0))[1] in b"".join(messages[4])


@pytest.mark.parametrize("version", [V1, V2])
def test_times_become_counters_and_other_programs_read_the_file(job, version):
    receive(job, version().whole(FRAMES), version=version)
    counters = package.read_result(job.output).counters
    raw = job.folder / "out_raw.h5"
    due = {"start_time": np.arange(12) / 10, "stop_time": np.arange(12) / 10 + 0.05}
    with h5py.File(raw) as file:
        for name, values in (due | {"real_time": (1 + np.arange(12) % 4) / 100}).items():
            np.testing.assert_allclose(counters[name], values)
            np.testing.assert_array_equal(file[f"entry/measurement/{name}"], counters[name])
    Result.read(job.output).assert_like_pyfai(job.poni, FRAMES)
    with fabio.open(str(raw)) as images:
        assert (images.nframes, images.getframe(7).data.tolist()) == (12, FRAMES[7].tolist())
    with Nexus(str(raw), "r") as nexus:
        assert nexus.get_default_NXdata()["data"].shape == FRAMES.shape


OPTIONS = {
    "cake": "--npt-azim 8 --unit q_nm^-1",
    "clipping": "--sigma-clip 3 --split no --error-model azimuthal",
    "sum": "--sum 3 --monitor real_time",
    "log": "--monitor log.csv::i0 --copy log.csv::i0 --transmission 0.5",
    "map": "--map 3 4 --zigzag",
    "stack": "--stack-stats",
    "selection": "--frames 1,-5:",
    "images": "--dark dark.npy --variance dark.npy --error-model variance",
    "sensor": "--sensor-efficiency",
    "channel": "--channel 0",
}


@pytest.mark.parametrize("saves", [True, False])
@pytest.mark.parametrize("name", OPTIONS)
def test_options_work_as_on_files(job, name, saves, monkeypatch):
    monkeypatch.chdir(job.folder)
    (job.folder / "log.csv").write_text("i0\n" + "".join(f"{2 + i}\n" for i in range(12)))
    job.image("dark", np.full(SHAPE, 0.5))
    flags = OPTIONS[name].split()
    sensor = {"sensor_material": "Si", "sensor_thickness": 450e-6}
    messages = V2().whole(FRAMES, mask=MASK, **sensor)
    if not saves and name in ("stack", "selection"):
        assert "--no-raw" in job.refusal("dectris://127.0.0.1:9", *flags, "--no-raw", code=2)
        return
    receive(job, messages, *flags)
    if not saves:
        receive(job, messages, *flags, "--no-raw", "--overwrite")
    assert_like_file(job, "out_raw.h5", *flags)
    assert sorted(path.name for path in job.folder.glob("out*")) == ["out.h5", "out_raw.h5"]


def test_all_channels_are_saved_and_one_is_chosen(job):
    series, names = V2(), ["threshold_1", "threshold_2"]
    masks = {"threshold_1": series.array(0 * MASK), "threshold_2": series.array(MASK)}
    start = series.start(3, SHAPE, channels=names, pixel_mask=masks)
    images = [
        series.image(
            i, None, data={own: series.array(FRAMES[i] + k) for k, own in enumerate(names)}
        )
        for i in range(3)
    ]
    said = receive(job, [start, *images, series.end()], code=1)
    assert "has 2 channels; choose one with --channel" in said
    with h5py.File(job.folder / "out_raw.h5") as file:
        assert file[DATA][:, 1].tolist() == (FRAMES[:3] + 1).tolist()
    receive(job, [start, *images, series.end()], "--channel", 1, "--raw", job.folder / "two.h5")
    Result.read(job.output).assert_like_pyfai(job.poni, FRAMES[:3] + 1, mask=MASK != 0)
    assert_like_file(job, job.folder / "two.h5", "--channel", 1)


def test_each_geometry_may_have_a_stream_and_a_job_file_may_name_them(job):
    (job.folder / "other.poni").write_text(poni_text(Rot1=0.2))

    def write_job(*inputs):
        tables = zip(inputs, ("geometry.poni", "other.poni"), strict=True)
        text = "".join(f'[[geometries]]\ninputs = "{i}"\nponi = "{p}"\n' for i, p in tables)
        (job.folder / "job.toml").write_text(text)
        return ["integrate", "--job", job.folder / "job.toml", "--device", "cpu", "-o"]

    with (
        Detector() as first,
        Detector(V1) as second,
        running([*write_job(first.name, second.name), job.output], job.folder / "log") as run,
    ):
        first.send(V2().whole(FRAMES))
        second.send(V1(9).whole(FRAMES[::-1]))
        run.finish()
    ringfold(*write_job("out_raw.h5", "out_raw_2.h5"), job.folder / "again.h5")
    assert all_numbers(job.output) == all_numbers(job.folder / "again.h5")


def test_a_folder_gets_each_series_until_it_is_interrupted(job):
    folder, frames = job.folder / "PROCESSED", job.folder / "frames"
    flags = "-o", folder, "--raw", frames, "--report", job.folder / "report.json"
    with (
        Detector(V1) as detector,
        running(job.arguments(detector.name, *flags), job.folder / "log") as run,
    ):
        # The numbers of this version recur after a restart, and a detector may be armed in vain.
        for number, own in (4, FRAMES[:2]), (5, FRAMES[:0]), (6, FRAMES[2:5]), (4, FRAMES[5:]):
            detector.send(V1(number).whole(own))
        run.wait_until((folder / "series_4_2.h5").exists)
        run.wait_until(lambda: "series 5: has ended without a frame" in run.stderr)
        run.interrupt(0)
    for name, own in (
        ("series_4", FRAMES[:2]),
        ("series_6", FRAMES[2:5]),
        ("series_4_2", FRAMES[5:]),
    ):
        Result.read(folder / f"{name}.h5").assert_like_pyfai(job.poni, own)
        assert package.open(frames / f"{name}_raw.h5")[:].tolist() == own.tolist()
    with h5py.File(folder / "master.h5") as master:
        assert sorted(master) == ["series_4", "series_4_2", "series_6"]
    assert json.loads((job.folder / "report.json").read_text())["done"] == 12


def test_a_template_names_the_results_and_a_text_pattern_may_be_the_output(job):
    flags = "-o", job.folder / "all", "--output-template", "{detector}/run{entry}.h5"
    with (
        Detector() as detector,
        running(job.arguments(detector.name, *flags), job.folder / "log") as run,
    ):
        detector.send(V2(31).whole(FRAMES))
        run.wait_until((job.folder / "all/127.0.0.1/run31.h5").exists)
        run.interrupt(0)
    receive(job, V2().whole(FRAMES[:1]), "-o", job.folder / "curve.xy")
    assert np.loadtxt(job.folder / "curve.xy").shape == (40, 2)
    assert (job.folder / "curve_raw.h5").exists()
    assert (job.folder / "all/127.0.0.1/run31_raw.h5").exists()


def test_python_takes_a_stream(job):
    with Detector() as detector:
        with pytest.raises(package.UsageError, match="can be read only once"):
            package.integrate(detector.name, poni=job.poni)
        sender = threading.Thread(target=detector.send, args=(V2().whole(FRAMES),))
        sender.start()
        options = {"npt": 40, "device": "cpu", "quiet": True, "raw": job.folder / "frames.h5"}
        result = package.integrate(detector.name, poni=job.poni, **options)
        sender.join()
    assert result.intensity.tobytes() == job.integrate(job.folder / "frames.h5").intensity.tobytes()


def test_cbor_in_every_spelling(job):
    """Lengths may be left open, floats may be short, and what is unknown is skipped."""
    pixels, series = FRAMES[0].tobytes(), V2()
    pieces = b"\x5f" + cbor2.dumps(pixels[:99]) + cbor2.dumps(pixels[99:]) + b"\xff"
    array = b"\xd8\x28\x9f" + cbor2.dumps(SHAPE) + b"\xd8\x45" + pieces + b"\xff"
    fields = {"type": "image", "series_id": 1, "series_unique_id": "unique-1", "image_id": 0}
    fields |= {"user_data": {1: [None, -3, cbor2.CBORTag(999, b"")]}, "real_time": [0.5, 2.0]}
    image = b"\xbf" + cbor2.dumps(fields, canonical=True)[1:] + cbor2.dumps("data")
    image += b"\xa1" + cbor2.dumps("threshold_1") + array + b"\xff"
    messages = [series.start(1, SHAPE), series.message("calibration"), [image], series.end()]
    assert "warning" not in receive(job, messages)
    Result.read(job.output).assert_like_pyfai(job.poni, FRAMES[:1])
    assert package.read_result(job.output).counters["real_time"].tolist() == [0.25]


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ("dectris://", 2, "is named dectris://HOST[:PORT]"),
        ("dectris://127.0.0.1:port", 2, "is named dectris://HOST[:PORT]"),
        ("STREAM scan.h5", 2, "cannot be joined"),
        ("STREAM --shard 0/2", 2, "--shard needs files"),
        ("STREAM --monitor i0", 2, "has no counter 'i0', but only start_time"),
        ("STREAM --raw a.h5 --no-raw", 2, "does not go with"),
        ("STREAM --raw out.h5", 2, "cannot also hold the raw frames"),
        ("STREAM --raw scan.h5 --overwrite", 1, "a stream's frames are never replaced"),
        ("STREAM --relay nowhere", 1, "cannot listen there"),
        ("STREAM --idle-timeout 0.3", 1, "no series has begun"),
        ("scan.h5 --relay tcp://127.0.0.1:9", 2, "--relay needs a stream"),
    ],
)
def test_refusals_come_before_any_frame_is_taken(job, words, code, message, monkeypatch):
    monkeypatch.chdir(job.folder)
    job.stack(FRAMES)
    with Detector() as detector:
        assert message in job.refusal(*words.replace("STREAM", detector.name).split(), code=code)


def test_other_commands_say_that_they_take_no_stream():
    assert "is a stream" in ringfold("inspect", "dectris://127.0.0.1:9", code=2).stderr


@pytest.mark.parametrize(
    "words", ["heating", "solution --legacy", "sparse --frames 5 --distinct 2 --rate 50"]
)
def test_simulate_serves_its_stacks(job, words):
    name = words.split()[0]
    arguments = ["simulate", *words.split(), "-o", job.folder, "--serve", 0]
    with running(arguments, job.folder / "log", stdout=subprocess.PIPE, text=True) as server:
        assert "waits for a receiver" in server.process.stdout.readline()
        _, *command = server.process.stdout.readline().replace("'", "").split()
        ringfold(*command, "--device", "cpu", cwd=job.folder)
        server.finish()
    command[1], command[-1] = f"{name}.h5", "again.h5"
    ringfold(*command, "--device", "cpu", cwd=job.folder)
    found, due = (Result.read(job.folder / own).intensity for own in ("result.h5", "again.h5"))
    assert len(found) == (5 if name == "sparse" else len(due))
    assert found.tobytes() == due[np.arange(len(found)) % len(due)].tobytes()


def eiger_16m(job):
    job.poni.write_text(poni_text("Eiger2_16M", Distance=0.24, Poni1=0.162, Poni2=0.154))
    return "--split", "no"


@pytest.mark.slow
def test_the_recording_of_an_eiger(job, real):
    start, image, end = (
        (real / f"stream/{n}.cbor").read_bytes() for n in ("start", "image", "end")
    )
    flags = eiger_16m(job)
    # Its publisher has put four bytes in the place of the mask.
    said = receive(job, [[start], [image], [end]], *flags, "--raw", job.folder / "kept.h5", code=1)
    assert "its pixel mask cannot be read" in said
    fields = {k: v for k, v in cbor2.loads(start).items() if k != "pixel_mask"}
    receive(job, [[cbor2.dumps(fields)], [image], [end]], *flags)
    with h5py.File(job.folder / "out_raw.h5") as file:
        frame = file[DATA][0]
        assert file["entry/instrument/detector/serial_number"][()] == b"E-32-0117"
    assert package.read_result(job.output).counters["real_time"] == pytest.approx(0.00431746)
    stack = add_fields(job.stack(frame[None]), {"entry/data/saturation_value": 21517})
    assert_like_file(job, stack, *flags)
    assert Result.read(job.output).intensity.max() > 0


@pytest.fixture
def ports():
    with ExitStack() as stack:
        yield {name: stack.enter_context(reserved_port()) for name in ("http", "cbor", "legacy")}


# Its socket would also connect to itself, and the first messages would at times be lost there.
TICKIT_THAT_ONLY_LISTENS = """
import aiozmq
from tickit.cli import main

create = aiozmq.create_zmq_stream
aiozmq.create_zmq_stream = lambda kind, connect, bind: create(kind, bind=bind)
main()
"""


@pytest.mark.slow
@pytest.mark.parametrize(("scheme", "form"), [("dectris", "cbor"), ("dectris-v1", "legacy")])
def test_diamonds_simulator(job, ports, scheme, form):
    tickit = ROOT / ".readers/bin/tickit"
    if not tickit.exists():
        pytest.skip("./run test installs the simulator")
    eiger = {"type": "tickit_devices.eiger.Eiger", "name": "eiger", "inputs": {}}
    eiger |= {"host": "127.0.0.1", "port": ports["http"], "stream_host": "127.0.0.1"}
    eiger |= {"stream_cbor_port": ports["cbor"], "stream_legacy_port": ports["legacy"]}
    (job.folder / "eiger.yaml").write_text(json.dumps([eiger]))

    def put(path, value=None):
        connection = http.client.HTTPConnection("127.0.0.1", ports["http"], timeout=60)
        with closing(connection), suppress(ConnectionRefusedError):
            module, _, rest = path.partition("/")
            body = None if value is None else json.dumps({"value": value})
            connection.request("PUT", f"/{module}/api/1.8.0/{rest}", body)
            assert connection.getresponse().status == 200
            return True

    arguments = job.arguments(f"{scheme}://127.0.0.1:{ports[form]}", *eiger_16m(job))
    with ExitStack() as stack:
        command = [tickit.with_name("python"), "-c", TICKIT_THAT_ONLY_LISTENS]
        command += ["--log-level", "ERROR", "all", job.folder / "eiger.yaml"]
        stack.callback(stack.enter_context(subprocess.Popen(command)).kill)
        run = stack.enter_context(running(arguments, job.folder / "log"))
        run.wait_until(lambda: put("detector/command/initialize"))
        put("stream/config/format", form)
        # In CBOR, the simulator sends text in the place of a mask.
        put("stream/config/header_detail", "all" if form == "legacy" else "basic")
        for name, value in {"nimages": 3, "ntrigger": 1, "trigger_mode": "ints"}.items():
            put(f"detector/config/{name}", value)
        for name in ("arm", "trigger", "disarm"):
            put(f"detector/command/{name}")
        run.finish()
    result = Result.read(job.output)
    assert (result.status, result.intensity.max() > 0) == ([DONE] * 3, True)
    assert_like_file(job, job.folder / "out_raw.h5", *eiger_16m(job))
