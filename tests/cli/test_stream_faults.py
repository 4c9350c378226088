"""Whatever goes wrong with a stream, no row shifts, no frame is lost, and the user is told."""

import json
import resource
import signal
import tempfile
import time
from pathlib import Path

import cbor2
import h5py
import numpy as np
import pytest
import zmq
from detector import PATIENCE_SECONDS, V1, V2, Detector, count_done, packed, running
from harness import (
    DAMAGED,
    DATA,
    DONE,
    MISSING,
    SHAPE,
    Result,
    counts,
    level_frames,
    needs_ram_disk,
    poni_text,
    reserved_port,
    ringfold,
)

pytestmark = [pytest.mark.readers, pytest.mark.threads]

LEVELS = level_frames(range(1, 201))
FLAGS = "--no-solid-angle", "--npt", 5
each_version = pytest.mark.parametrize("version", [V1, V2])


@pytest.fixture
def port():
    with reserved_port() as own:
        yield own


def receiving(job, detector, *flags, **options):
    return running(job.arguments(detector.name, *FLAGS, *flags), job.folder / "log", **options)


def images(series, *numbers):
    return [series.image(number, LEVELS[number % len(LEVELS)]) for number in numbers]


def assert_rows(path, status):
    """Each row that is done has its own frame's level."""
    result = Result.read(path)
    assert result.status == status
    due = np.where(np.equal(status, DONE), np.arange(len(status)) % len(LEVELS) + 1, np.nan)
    np.testing.assert_allclose(result.intensity, due[:, None] * np.ones(5), rtol=1e-5)


def assert_received(job, version, messages, status, *flags):
    with Detector(version) as detector, receiving(job, detector, *flags) as run:
        detector.send(messages)
        said = run.finish(0 if set(status) == {DONE} else 3)
    assert_rows(job.output, status)
    return said


def saved_frames(path):
    """Large frames are written side by side, so a later one may be there before an earlier one."""
    try:
        with h5py.File(path, locking=False) as file:
            return file[DATA].id.get_num_chunks()
    except (OSError, KeyError, RuntimeError):
        return 0


@each_version
def test_dropped_frames_are_missing_rows_also_in_the_saved_file(job, version):
    series, status = version(), [MISSING, DONE, MISSING, DONE, DONE, MISSING]
    said = assert_received(
        job, version, [series.start(6, SHAPE), *images(series, 1, 3, 4), series.end()], status
    )
    assert "frame 2: missing: it never came" in said
    job.integrate(job.folder / "out_raw.h5", *FLAGS, code=3)
    assert_rows(job.output, status)
    with h5py.File(job.folder / "out_raw.h5") as file:
        assert (file[DATA][2] == 65535).all()


@each_version
def test_the_id_gives_the_row_and_the_first_of_two_counts(job, version):
    series = version()
    messages = [*images(series, 2), series.start(5, SHAPE), *images(series, 4, 0)]
    messages += [series.image(2, LEVELS[99]), series.end(), series.end(), *images(series, 3, 1)]
    assert "1 frame came again" in assert_received(job, version, messages, [DONE] * 5)


@each_version
def test_messages_that_come_as_one_are_told_apart(job, version):
    series = version()
    messages = [series.start(3, SHAPE), *images(series, 0, 1, 2), series.end()]
    assert_received(job, version, [[part for own in messages for part in own]], [DONE] * 3)


def test_thousands_of_frames_in_any_order_are_where_h5py_looks_for_them(job):
    series, order = V2(), np.random.default_rng(0).permutation(4500).tolist()
    arrays = [{"threshold_1": series.array(frame)} for frame in LEVELS]
    messages = [series.image(i, None, data=arrays[i % 200]) for i in order if not 64 <= i < 192]
    status = [DONE] * 64 + [MISSING] * 128 + [DONE] * 4308
    assert_received(job, V2, [series.start(4500, SHAPE), *messages, series.end()], status)
    with h5py.File(job.folder / "out_raw.h5") as file:
        due = np.where(np.equal(status, DONE), np.arange(4500) % 200 + 1, 65535)
        assert (file[DATA][:, 5, 5].tolist(), file[DATA].id.get_num_chunks()) == (
            due.tolist(),
            4372,
        )
        np.testing.assert_allclose(
            file["entry/measurement/start_time"][192:], np.arange(192, 4500) / 10
        )


@each_version
@pytest.mark.parametrize("pause_seconds", [0, 1])
def test_stale_messages_are_kept_apart(job, version, pause_seconds):
    old, series = version(3), version(4)
    with Detector(version) as detector, receiving(job, detector) as run:
        detector.send([version(2).end(), *images(old, 7, 8)])
        time.sleep(pause_seconds)
        detector.send(
            [
                series.start(2, SHAPE),
                *images(series, 0),
                old.end(),
                *images(series, 1),
                series.end(),
            ]
        )
        assert "series 3: is left over from before" in run.finish()
    assert_rows(job.output, [DONE] * 2)
    assert (
        saved_frames(job.folder / "out_raw.h5"),
        saved_frames(job.folder / "out_raw_series_3.h5"),
    ) == (2, 2)
    with h5py.File(job.folder / "out_raw_series_3.h5") as file:
        assert file[DATA][7:].tolist() == LEVELS[7:9].tolist()


@each_version
def test_a_late_receiver_says_so_and_does_not_renumber(job, version):
    messages = [*images(version(), 2, 3), version().end()]
    assert "its start never came" in assert_received(
        job, version, messages, [MISSING] * 2 + [DONE] * 2
    )


@each_version
@pytest.mark.parametrize(("planned", "rows"), [(5, 5), (10**12, 3)])
def test_an_aborted_series_has_missing_rows_but_not_as_many_as_any_plan(
    job, version, planned, rows
):
    series = version()
    messages = [series.start(planned, SHAPE), *images(series, 0, 1), series.end()]
    said = assert_received(job, version, messages, [DONE] * 2 + [MISSING] * (rows - 2))
    assert ("one missing frame stands for the rest" in said) == (rows < planned)


def test_an_aborted_map_has_its_holes_and_a_sum_leaves_out_a_short_row(job):
    series = V2()
    messages = [series.start(400, SHAPE), *images(series, 0, 1, 2), series.end()]
    assert_received(job, V2, messages, [DONE] * 3 + [MISSING] * 397, "--map", 20, 20)
    with (
        Detector() as detector,
        receiving(job, detector, "--sum", 2, "--no-raw", "--overwrite") as run,
    ):
        detector.send(series.whole(LEVELS[:5]))
        assert "--sum 2 leaves out the last 1 frame" in run.finish()
    np.testing.assert_allclose(Result.read(job.output).intensity[:, 2], [3, 7], rtol=1e-5)


@each_version
@pytest.mark.parametrize("ending", ["all frames", "next start", "silence"])
def test_a_series_ends_without_its_end(job, version, ending):
    series, planned = version(), 2 if ending == "all frames" else 3
    messages = [series.start(planned, SHAPE), *images(series, 0, 1)]
    messages += [version(2).start(9, SHAPE)] * (ending == "next start")
    flags = ["--idle-timeout", 0.5] * (ending == "silence")
    assert_received(job, version, messages, [DONE, DONE, MISSING][:planned], *flags)


def test_a_late_trigger_is_waited_for_and_a_series_that_goes_on_is_not_lost(job):
    series, folder = V2(), job.folder / "results"
    with Detector() as detector, receiving(job, detector, "-o", folder, "--idle-timeout", 2) as run:
        detector.send([series.start(3, SHAPE)])
        time.sleep(2.5)
        detector.send(images(series, 0, 1))
        run.wait_until((folder / "series_1.h5").exists)
        detector.send([*images(series, 2), series.end()])
        run.wait_until((folder / "series_1_2.h5").exists)
        assert "goes on after it seemed to have ended" in run.interrupt(3)
    assert_rows(folder / "series_1.h5", [DONE, DONE, MISSING])
    assert_rows(folder / "series_1_2.h5", [MISSING, MISSING, DONE])


def bad_v2_images(series):
    frame, chunk = LEVELS[0], packed(LEVELS[0], "bslz4")
    arrays = [
        series.array(frame, "bsnew", chunk),
        series.array(frame, content=chunk[:8]),
        series.array(frame, content=chunk[:20]),
        series.array(frame[1:]),
        series.array(frame.astype("u4")),
        series.array(frame, "plain", b"short"),
        cbor2.CBORTag(40, [[2**40, 2**40], cbor2.CBORTag(69, b"")]),
        cbor2.CBORTag(40, [SHAPE, cbor2.CBORTag(65, frame.tobytes())]),
        "text",
    ]
    return [series.image(i, None, data={"threshold_1": own}) for i, own in enumerate(arrays, 1)]


def bad_v1_images(series):
    changes = [{"encoding": "bs16-lz4>"}, {"size": 3}, {"shape": [2**40, 2**40]}, {"type": "u"}]
    changed = [series.image(i, LEVELS[0], **own) for i, own in enumerate(changes, 1)]
    return [*changed, series.image(5, LEVELS[0])[:2], series.image(6, LEVELS[0])[:1]]


@each_version
def test_malformed_messages_cost_at_most_their_own_rows(job, version):
    series = version()
    bad = bad_v1_images(series) if version is V1 else bad_v2_images(series)
    junk = [
        [b""],
        [b"\x81" * 10**5],
        [b"[" * 10**5],
        [b"\x5b" + b"\xff" * 8],
        [b"\x9b" + b"\x7f" * 8],
    ]
    junk += [[b"{", b"\xff"] * 100, [images(series, 0)[0][0][:-30]]]
    junk += [series.image(number, LEVELS[0]) for number in (10**6, 2**62, -1)]
    last = len(bad) + 1
    messages = [
        series.start(last + 1, SHAPE),
        *images(series, 0),
        *junk,
        *bad,
        *images(series, last),
    ]
    said = assert_received(
        job, version, [*messages, series.end()], [DONE, *[DAMAGED] * len(bad), DONE]
    )
    assert "8 messages were skipped" in said
    assert "left out 2 frames with a number far" in said
    assert ("'bs16-lz4>' is unknown" if version is V1 else "'bsnew' is unknown") in said


@each_version
def test_the_other_format_is_named(job, version):
    other = V1 if version is V2 else V2
    with Detector(version) as detector, receiving(job, detector) as run:
        detector.send(other().whole(LEVELS[:1]))
        run.wait_until(lambda: f"for which there is {other.scheme}://" in run.stderr)
        assert "interrupted before the first frame" in run.interrupt(130)


def test_an_absent_detector_is_waited_for_and_a_lost_connection_comes_back(job, port):
    series = V2()
    with Detector(port=port) as absent:
        pass
    with receiving(job, absent) as run:
        run.wait_until(lambda: "nothing answers there" in run.stderr)
        with Detector(port=port) as detector:
            detector.send([series.start(2, SHAPE), *images(series, 0)])
            run.wait_until(lambda: count_done(job.output) == 1)
        run.wait_until(lambda: "the connection has been lost" in run.stderr)
        with Detector(port=port) as detector:
            detector.send([*images(series, 1), series.end()])
            run.finish()
    assert_rows(job.output, [DONE] * 2)


@pytest.mark.parametrize("to_folder", [False, True])
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_resume_finishes_a_killed_job_from_its_saved_frames(job, to_folder, how):
    series = V2()
    flags = ["-o", job.folder / "results"] * to_folder
    result = job.folder / "results/series_1.h5" if to_folder else job.output
    raw = result.with_name(result.stem + "_raw.h5")
    with Detector() as detector, receiving(job, detector, *flags) as run:
        detector.send([series.start(1000, SHAPE), *images(series, *range(70))])
        run.wait_until(lambda: saved_frames(raw) == 70)
        run.process.send_signal(how)
        run.finish(-9 if how == signal.SIGKILL else 130)
    with h5py.File(raw) as file:
        assert file[DATA][:70].tolist() == LEVELS[:70].tolist()
    status = [DONE] * 70 + [MISSING] * (how == signal.SIGINT)
    code = 0 if how == signal.SIGKILL else 3
    with Detector() as detector, receiving(job, detector, *flags, "--resume") as run:
        run.wait_until(result.exists)
        said = run.interrupt(code) if to_folder else run.finish(code)
    assert "of the 1000 frames that were planned" in said
    assert not list(result.parent.glob("*.partial"))
    assert_rows(result, status)


@pytest.mark.slow
def test_cores_are_left_to_the_receiver_only_while_it_receives(job, monkeypatch):
    monkeypatch.setenv("HWLOC_SYNTHETIC", "core:20 pu:1")
    usual = json.loads(ringfold("devices", "--json").stdout)["cpu"]["default_threads"]
    if usual != 20:
        pytest.skip("the cgroup's quota allows fewer threads")
    series, report = V2(), job.folder / "report.json"

    def count_threads(*flags, messages=()):
        flags = *flags, "--device", "cpu", "--report", report
        with Detector() as detector, receiving(job, detector, *flags) as run:
            detector.send(messages)
            run.finish(0)
        job.output.unlink()
        return json.loads(report.read_text())["threads"]

    messages = [series.start(70, SHAPE), *images(series, *range(70)), series.end()]
    assert count_threads(messages=messages) == 12
    assert count_threads("--resume") == 20


def test_the_file_opens_whenever_the_job_is_killed(job):
    series, random = V2(), np.random.default_rng(0)
    arrays = [{"threshold_1": series.array(frame)} for frame in LEVELS]
    for attempt in range(8):
        raw, sent = job.folder / f"raw{attempt}.h5", 0
        with Detector() as detector, receiving(job, detector, "--raw", raw, "--overwrite") as run:
            detector.send([series.start(10**7, SHAPE)])
            end = None
            while end is None or time.monotonic() < end:
                detector.send(
                    [series.image(sent + i, None, data=arrays[(sent + i) % 200]) for i in range(50)]
                )
                sent += 50
                if end is None and saved_frames(raw) > 0:
                    end = time.monotonic() + random.uniform(0, 0.5)
            run.process.kill()
        with h5py.File(raw) as file:
            levels = file[DATA][:, 0, 0]
            assert levels.tolist() == (np.arange(max(len(levels), 1)) % 200 + 1).tolist()
            assert len(file["entry/measurement/real_time"]) == len(levels)


@needs_ram_disk
@pytest.mark.parametrize("is_killed", [False, True])
def test_large_frames_on_a_ram_disk_are_whole_and_leave_no_spare_room(job, is_killed):
    series = V2()
    frames = counts(1, (701, 503), "u4") + np.arange(90, dtype="u4")[:, None, None]
    messages = series.whole(frames, "plain")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        raw = Path(folder, "raw.h5")
        with Detector() as detector, receiving(job, detector, "--raw", raw) as run:
            detector.send(messages[: -2 if is_killed else None])
            if is_killed:
                run.wait_until(lambda: saved_frames(raw) == 89)
                run.process.kill()
            run.finish(-9 * is_killed)
        with h5py.File(raw) as file:
            assert np.array_equal(file[DATA], frames[: 90 - is_killed])
        assert is_killed or raw.stat().st_size < frames.nbytes + (1 << 20)
        said = job.run(detector.name, *FLAGS, "--raw", raw, "--resume").stderr
        assert is_killed or "already complete" in said
    assert Result.read(job.output).status == [DONE] * (90 - is_killed)


def test_without_a_raw_file_an_interruption_finishes_the_result(job):
    series = V2()
    with Detector() as detector, receiving(job, detector, "--no-raw") as run:
        detector.send([series.start(4, SHAPE), *images(series, 0, 1)])
        run.wait_until(lambda: count_done(job.output) == 2)
        run.interrupt(3)
    assert_rows(job.output, [DONE, DONE, MISSING, MISSING])
    assert not list(job.folder.glob("*raw*"))


def test_a_job_that_cannot_integrate_still_saves_every_frame(job):
    right = job.poni.read_text()
    job.poni.write_text(poni_text("Pilatus1M"))
    messages = V2().whole(LEVELS[:9])
    with Detector() as detector, receiving(job, detector) as run:
        detector.send(messages[:2])
        run.wait_until(lambda: "the frames are saved in" in run.stderr)
        detector.send(messages[2:])
        assert "Pilatus1M" in run.finish(1)
        job.poni.write_text(right)
        job.run(detector.name, *FLAGS, "--resume")
    assert_rows(job.output, [DONE] * 9)


def limit_files():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000))


@pytest.mark.parametrize("is_killed", [False, True])
def test_curves_of_unsaved_frames_outlast_a_failure_to_finish_and_a_resume(job, is_killed):
    frames = counts(16, (300, 300))
    messages, rows = V2().whole(frames, "plain"), 14 if is_killed else 16
    raw, obstacle = job.folder / "out_raw.h5", job.folder / "out.h5.partial.new"
    with Detector() as detector, receiving(job, detector, preexec_fn=limit_files) as run:
        detector.send(messages[:15])
        run.wait_until(lambda: count_done(job.output) == 14 and saved_frames(raw) > 0)
        if is_killed:
            run.process.kill()
        else:
            obstacle.mkdir()
            detector.send(messages[15:])
            assert "only some frames are saved" in run.finish(1)
            obstacle.rmdir()
    said = job.run(detector.name, *FLAGS, "--resume", code=None).stderr
    assert "of frames that were not saved, so it is kept as" in said
    kept = Result.read(job.folder / "out_unsaved.h5.partial")
    due = job.integrate(job.stack(frames), *FLAGS, "--overwrite")
    assert kept.intensity[:rows].tobytes() == due.intensity[:rows].tobytes()


def test_a_full_disk_is_told_at_once_and_costs_no_curve(job):
    frames = counts(14, (300, 300))
    messages = V2().whole(frames, "plain")
    with Detector() as detector, receiving(job, detector, preexec_fn=limit_files) as run:
        detector.send(messages[:-2])
        run.wait_until(lambda: "frames are still integrated, but are lost" in run.stderr)
        detector.send(messages[-2:])
        assert "of 14 frames were integrated without being saved" in run.finish(1)
    Result.read(job.output).assert_like_pyfai(job.poni, frames, correctSolidAngle=False)
    with h5py.File(job.folder / "out_raw.h5") as file:
        is_saved = (file[DATA][:] == frames).all(axis=(1, 2))
        assert (is_saved.sum() >= 5, (file[DATA][:][~is_saved] == 65535).all()) == (True, True)


@each_version
@pytest.mark.parametrize("has_writer", [True, False])
def test_the_relay_passes_every_message_on_or_says_that_it_could_not(
    job, port, version, has_writer
):
    messages = version().whole(LEVELS[:100])
    messages.insert(3, [b"no", b"message"])
    endpoint = f"tcp://127.0.0.1:{port}"
    with Detector(version) as detector, receiving(job, detector, "--relay", endpoint) as run:
        detector.send(messages)
        if has_writer:
            with detector.context.socket(zmq.PULL) as writer:
                writer.rcvtimeo = 1000 * PATIENCE_SECONDS
                writer.connect(endpoint)
                assert [writer.recv_multipart() for _ in messages] == messages
        assert ("103 of 103 messages could not be passed on" in run.finish()) != has_writer
    assert_rows(job.output, [DONE] * 100)
