"""The page of `ringfold view`, in Chromium."""

import http.client
import os
import socket
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import h5py
import numpy as np
import psutil
import pytest
import ringfold as package
from detector import V2, Detector, running
from harness import DATA, PROGRAM, SHAPE, add_fields, counts, level_frames, ringfold
from ringfold._view import sampling
from ringfold._view.sampling import Span
from ringfold._view.wording import name_positions

from bench.browser import Browser, has_chromium, serving

pytestmark = pytest.mark.xdist_group("browser")

ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
LEVEL_FLAGS = "--no-solid-angle", "--error-model", "poisson"


@pytest.fixture(scope="module")
def chromium():
    if not has_chromium():
        pytest.skip("./run test installs Chromium")
    with closing(Browser()) as browser:
        yield browser


@pytest.fixture
def view(chromium):
    @contextmanager
    def show(path):
        with serving(PROGRAM, path, env=ENVIRONMENT) as address:
            try:
                chromium.open(address)
                yield chromium
                script = "return performance.getEntriesByType('resource').map(own => own.name)"
                loaded = chromium.driver.execute_script(script)
            finally:
                complaints = chromium.complaints()
                chromium.driver.get("about:blank")
        assert all(name.startswith(address) for name in loaded)
        assert complaints == []

    return show


def wait_for_level(page, level):
    page.wait_until(lambda: page.column("curve", "y")[5:6] == [pytest.approx(level, rel=1e-5)])


def wait_for_text(page, name, text, member="text"):
    page.wait_until(lambda: text in (page.get(name, member) or ""))


def image_of(page, name):
    rows = page.get(f"{name} values", "data.image[0]?.shape[0]") or 1
    return np.array(page.column(name, "image"), float).reshape(rows, -1)


@pytest.mark.slow
def test_a_series_with_its_errors_its_losses_its_counter_and_its_masked_frame(job, view):
    stack = job.folder / "scan.h5"
    with h5py.File(stack, "w") as file:
        frames = file.create_dataset(DATA, (9, *SHAPE), "u2", chunks=(1, *SHAPE), compression=1)
        for number in (0, 1, 2, 3, 6, 7, 8):
            frames[number] = 10 * (number + 1)
    add_fields(stack, {"entry/kelvin": np.arange(300, 309)})
    mask = np.arange(SHAPE[0] * SHAPE[1]).reshape(SHAPE) < 100
    flags = "--mask", job.image("mask", mask).name, "--copy", "kelvin", *LEVEL_FLAGS
    due = job.integrate(stack, *flags, code=3, cwd=job.folder)
    with view(job.output) as page:
        wait_for_level(page, 90)
        np.testing.assert_allclose(page.column("curve", "sigma"), due.errors[8], rtol=1e-6)
        assert page.get("progress", "text") == "7 frames · finished"
        assert page.get("losses", "text") == "2 missing (4-5)"
        levels = [10, 20, 30, 40, np.nan, np.nan, 70, 80, 90]
        np.testing.assert_allclose(image_of(page, "waterfall")[:, 500], levels, rtol=1e-5)

        page.drag("waterfall", (due.radial[20], 2), (due.radial[20], 2))
        wait_for_level(page, 30)
        wait_for_text(page, "frame", "Frame 2 of scan.h5; grey is masked or", "title.text")
        np.testing.assert_array_equal(image_of(page, "frame"), np.where(mask, np.nan, 30))
        assert page.get("follow", "active") is False

        page.set("against", "value", "kelvin")
        page.wait_until(lambda: page.column("trace", "x") == list(range(300, 309)))
        np.testing.assert_allclose(np.array(page.column("trace", "y"), float), levels, rtol=1e-5)
        page.set("log", "active", False)
        page.wait_until(lambda: page.get("curve", "y_scale.type") == "LinearScale")
        page.set("row", "value", 4)
        wait_for_text(page, "curve", "has no pattern", "title.text")
        wait_for_text(page, "frame", "No frame: ", "title.text")


@pytest.mark.slow
def test_a_million_rows_open_and_a_zoom_reaches_each_of_them(job, view):
    levels = (np.arange(10**6) % 251 + 1).astype("u1")
    np.save(job.folder / "many.npy", np.broadcast_to(levels[:, None, None], (10**6, 3, 3)))
    job.run(job.folder / "many.npy", "--no-solid-angle", "--npt", 8, "--no-geometry-check")
    with view(job.output) as page:
        assert "1,000,000 frames" in page.get("progress", "text")
        assert "1 in 2,500 shown" in page.get("waterfall", "title.text")
        for _ in range(3):
            left, right, low, high = (
                page.get("waterfall", f"{axis}_range.{end}")
                for axis in "xy"
                for end in ("start", "end")
            )
            title, inset, reach = (
                page.get("waterfall", "title.text"),
                (right - left) / 20,
                (high - low) / 30,
            )
            middle = (low + high) / 2
            page.drag("waterfall", (left + inset, middle - reach), (right - inset, middle + reach))
            page.wait_until(lambda title=title: page.get("waterfall", "title.text") != title)
        assert "shown" not in page.get("waterfall", "title.text")
        first, rows = round(page.column("waterfall", "y")[0] + 0.5), image_of(page, "waterfall")
        np.testing.assert_allclose(
            rows[:, 500].clip(3, 250), levels[first:][: len(rows)].clip(3, 250), rtol=1e-5
        )


@pytest.mark.slow
def test_a_click_on_a_zigzag_map_shows_that_cake(job, view):
    flags = "--map", 3, 4, "--zigzag", "--npt-azim", 6, *LEVEL_FLAGS
    job.run(job.stack(level_frames(range(1, 13))), *flags)
    with view(job.output) as page:
        due = [[1, 2, 3, 4], [8, 7, 6, 5], [9, 10, 11, 12]]
        np.testing.assert_allclose(image_of(page, "map"), due, rtol=1e-5)
        page.drag("map", (1, 1), (1, 1))
        wait_for_level(page, 7)
        page.set("tabs", "active", 1)
        cake = page.wait_until(lambda: page.column("cake", "image"))
        assert (len(cake), max(filter(None, cake))) == (6000, pytest.approx(7, rel=1e-5))


@pytest.mark.slow
def test_it_follows_a_stream_from_series_to_series(job, view):
    folder, frames = job.folder / "PROCESSED", level_frames(range(1, 9))
    folder.mkdir()
    with Detector() as detector, view(folder) as page:
        assert page.get("progress", "text") == "Waiting for the first result"
        arguments = job.arguments(detector.name, "-o", folder, *LEVEL_FLAGS)
        with running(arguments, job.folder / "log") as run:
            messages = V2(1).whole(frames)
            detector.send(messages[:3])
            wait_for_level(page, 2)
            detector.send(messages[4:6])
            wait_for_level(page, 5)
            wait_for_text(page, "progress", "frames/s · unfinished")
            assert page.get("losses", "text") == "1 not there so far (2)"
            page.set("against", "value", "start_time")
            page.wait_until(lambda: page.column("trace", "x")[3:] == [0.3, 0.4])
            wait_for_text(page, "frame", "Frame 4 of series_1_raw.h5", "title.text")
            detector.send(messages[6:])
            wait_for_text(page, "losses", "1 missing (2)")
            detector.send(V2(2).whole(10 * frames))
            wait_for_level(page, 80)
            run.wait_until((folder / "series_2.h5").exists)
            run.interrupt(3)
        page.set("scan", "value", "series_1.h5")
        wait_for_level(page, 8)


@pytest.mark.slow
def test_names_stay_text_and_nothing_outside_the_folder_is_listed(job, view):
    hostile = "<img src=x onerror=alert(1)>$$a$$"
    stack = job.stack(counts(2), f"{hostile}.h5")
    folder = job.folder / "results"
    folder.mkdir()
    add_fields(stack, {"entry/t": [1, 2]})
    with h5py.File(stack, "a") as file:
        file["entry/t"].attrs["units"] = hostile
    job.run(stack)
    job.run(stack, "--copy", "t", "-o", folder / f"{hostile}.h5")
    (folder / "link.h5").symlink_to(job.output)
    (folder / "up").symlink_to(job.folder)
    with view(folder) as page:
        assert page.get("scan", "options") == [f"{hostile}.h5"]
        page.set("against", "value", "t")
        page.wait_until(lambda: page.get("trace", "below[0].axis_label.text") == f"t ({hostile})")
        wait_for_text(page, "frame", hostile, "title.text")
        (folder / f"{hostile}.h5").write_bytes((folder / f"{hostile}.h5").read_bytes()[:9000])
        wait_for_text(page, "losses", hostile)


def test_it_answers_only_its_own_origin_on_loopback(job):
    job.run(job.stack(counts(1)))
    with serving(PROGRAM, job.output, env=ENVIRONMENT) as address:
        port = int(address.rstrip("/").rpartition(":")[2])

        def status(path="/", **headers):
            with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
                connection.request("GET", path, headers=headers)
                return connection.getresponse().status

        assert (status(), status(Host=f"localhost:{port}")) == (200, 200)
        for path in ("/", "/ws", "/autoload.js", "/static/js/bokeh.min.js"):
            assert status(path, Host=f"other.example:{port}") == 403
            assert status(path, Origin="http://other.example") == 403
            assert status(path, Origin=f"http://localhost:{port + 1}") == 403
            assert status(path, **{"Sec-Fetch-Site": "cross-site"}) == 403
        assert {status("/out.h5"), status(f"/static/../../../../..{job.output}")} <= {403, 404}
        listeners = [own for own in psutil.net_connections() if own.status == "LISTEN"]
        assert [own.laddr.ip for own in listeners if own.laddr.port == port] == ["127.0.0.1"]


def test_refusals(job):
    def refusal(*arguments, code=1):
        return ringfold("view", *arguments, "--no-browser", code=code, env=ENVIRONMENT).stderr

    stack = job.stack(counts(1))
    job.run(stack)
    assert "absent.h5: No such file" in refusal(job.folder / "absent.h5")
    assert "scan.h5: " in refusal(stack)
    assert "--port is 70000" in refusal(job.output, "--port", 70000, code=2)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "cannot listen on port" in refusal(job.output, "--port", taken.getsockname()[1])


@pytest.mark.parametrize("options", [{"unit": "d_nm"}, {"log_bins": True}, {"npt": 5000}])
def test_a_peak_is_drawn_where_it_lies_on_any_axis(job, options):
    frames = level_frames([1])
    frames[0, 30, 35] = 10_000
    result = package.integrate(frames, poni=job.poni, quiet=True, **{"npt": 60} | options)
    values, (low, high), *_ = sampling.waterfall(result, None, None)
    peak, pixel = result.intensity[0].argmax(), (high - low) / values.shape[1]
    drawn = low + pixel * (np.flatnonzero(values[0] == result.intensity.max()) + 0.5)
    first, last = sorted(result.radial_edges[peak : peak + 2])
    assert first - pixel <= drawn.min() <= drawn.max() <= last + pixel


def test_a_cakes_curve_is_that_of_its_pixels_and_a_found_map_has_its_holes(job):
    slow, fast = [0, 0, 0, 1, 1, 1, 2, 2], [0, 1, 2, 2, 1, 0, 0, 1]
    options = {"poni": job.poni, "quiet": True, "npt": 20, "split": "no", "error_model": "poisson"}
    curves = package.integrate(counts(8), **options)
    cakes = package.integrate(
        counts(8), npt_azim=9, map="auto", copy={"y": slow, "x": fast}, **options
    )
    found = sampling.read_curves(cakes, np.arange(8), slice(None), True)
    np.testing.assert_allclose(found, (curves.intensity, curves.sigma), rtol=1e-5)
    assert sampling.rows_in_map(cakes).tolist() == [[0, 1, 2], [5, 4, 3], [6, 7, -1]]
    assert Span.of_cells(Span(7.6, 2.2), 5) == (1.5, 4.5)


@pytest.mark.parametrize(
    ("positions", "names"),
    [
        ([-0.050006, -0.0000062, 0.049994], ["-0.05", "0", "0.05"]),
        ([-0.0015, 3.0004, np.nan, 9.002], ["0", "3", "", "9"]),
        ([1234.5678, 1234.5679], ["1234.5678", "1234.5679"]),
        ([7.25], ["7.25"]),
    ],
)
def test_a_maps_ticks_leave_out_the_encoders_noise(positions, names):
    assert name_positions(np.array(positions)) == names
