"""`ringfold plot`."""

import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import harness
import numpy as np
import pyFAI
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from picture_reading import cells, damage, integrate, with_gaps, write_scan
from ringfold._plot.command import main

pytestmark = pytest.mark.slow

CHECK = "--check scan.h5 --poni geometry.poni"


@pytest.fixture(autouse=True)
def folder(job, monkeypatch):
    """Holds scan.h5, geometry.poni and out.h5."""
    monkeypatch.chdir(job.folder)
    # The command drops it.
    monkeypatch.setenv("MPLBACKEND", "agg")
    integrate(job, write_scan(job), map=(3, 4), copy=["x", "y"], output=job.output)


@pytest.fixture
def plot(monkeypatch, capsys):
    """Runs the command without rendering, and gives the axes that have a picture."""
    figures = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: figures.append(figure))

    def run(words):
        assert main([*words.split(), "-o", "p.png", "--overwrite"]) == 0, capsys.readouterr().err
        return [ax for ax in figures.pop().axes if ax.get_label() != "<colorbar>"]

    return run


@pytest.fixture
def refusal(job, capsys):
    """The message of a command that must fail and leave every file as it was."""

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in job.folder.rglob("*")}

    def run(words, code=1):
        before = contents()
        assert main(words.split()) == code
        message = capsys.readouterr().err
        assert message.startswith("ringfold: ")
        assert message.endswith("(see --help)\n") == (code == 2)
        assert contents() == before
        return message

    return run


def test_the_program_writes_a_picture_whatever_the_backend():
    environment = {**os.environ, "MPLBACKEND": "absent"}
    command = [sys.executable, "-m", "ringfold._plot", "out.h5", "-o", "p.png"]
    subprocess.run(command, env=environment, check=True, timeout=300)
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")
    assert Path("p.png").stat().st_mode == Path("geometry.poni").stat().st_mode
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize(
    ("name", "start"), [("p.pdf", b"%PDF"), ("p.svg", b"<?xml"), ("p.JPG", b"\xff\xd8")]
)
def test_the_suffix_chooses_the_format(name, start):
    assert main(["out.h5", "--frames", "1", "-o", name]) == 0
    assert main(["out.h5", "--frames", "0", "-o", name, "--overwrite"]) == 0
    assert Path(name).read_bytes().startswith(start)


def test_help(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--help"])
    text = capsys.readouterr().out
    assert text.startswith("usage: ringfold plot")
    assert "--flip-y" in text


def test_options_of_a_result(plot):
    (ax,) = plot("out.h5 --kind pattern --frames -2: --window 3 6 --log")
    assert [line.get_label() for line in ax.lines] == ["frame 10", "frame 11"]
    assert_allclose(ax.lines[0].get_xdata()[[0, -1]], [3, 6], atol=0.3)
    assert ax.get_yscale() == "log"
    assert plot("out.h5")[0].get_xlabel() == "x (mm)"


def test_named_outputs(job, plot, refusal):
    Path("job.toml").write_text("[outputs.curve]\n[outputs.cake]\nnpt_azim = 4\n")
    integrate(job, "scan.h5", job="job.toml", output="two.h5")
    assert "output curve" in plot("two.h5")[0].get_title()
    assert plot("two.h5 --name cake")[0].get_ylabel() == "χ (°)"
    assert "no output with the name 'pie'; it has c" in refusal("two.h5 --name pie -o q.png")


def test_lost_frames_draw_a_warning(job, plot, refusal, capsys):
    damage(job.folder / "scan.h5", 0)
    with pytest.warns(UserWarning, match="could not be read"):
        integrate(job, "scan.h5", output="lost.h5")
    plot("lost.h5")
    assert capsys.readouterr().err.startswith("ringfold: warning: lost.h5: 1 of 12 frames")
    assert "frame 0" in refusal(f"{CHECK} -o q.png")


def test_a_check_shows_the_pixels_that_count_and_their_cake(job, plot):
    keep = np.ones(harness.SHAPE, "u1")
    keep[:5, :9] = 0
    mask = job.image("keep", keep)
    options = "--frames 4 --mask keep.npy --invert-mask --flip-y --dummy 7 --unit q_nm^-1 --npt 30"
    frame, cake = plot(f"{CHECK} {options}")
    pixels = harness.counts(12)[4]
    assert_array_equal(cells(frame)[2], np.where(keep[::-1] & (pixels != 7), pixels, np.nan))
    assert frame.get_title().startswith("scan.h5, frame 4\ngrey: masked or invalid")
    same = {"mask": mask, "invert_mask": True, "flip_y": True, "dummy": 7, "unit": "q_nm^-1"}
    due = integrate(job, "scan.h5", npt=30, npt_azim=360, **same)
    assert_allclose(cells(cake)[2], with_gaps(due.intensity[4]), rtol=1e-6)
    assert cake.get_xlabel() == "q (nm⁻¹)"


def test_a_check_adds_the_frames_that_are_selected(plot):
    frame, _ = plot(f"{CHECK} --frames 1::4 --npt 20 --invalid-above 110")
    frames = harness.counts(12)[1::4]
    assert_array_equal(cells(frame)[2], np.where(frames > 110, np.nan, frames).sum(axis=0))
    assert "sum of 3 frames" in frame.get_title()


def test_a_check_of_two_geometries(job, plot):
    other = job.stack(harness.counts(12, seed=1), "other.h5")
    frame, _ = plot(f"{CHECK} {other.name} --poni geometry.poni --frames :2 --npt 20")
    sums = [harness.counts(12, seed=seed)[:2].sum(axis=0) for seed in (0, 1)]
    assert_array_equal(cells(frame)[2], np.vstack(sums))


def test_a_check_joins_a_cake_that_the_cut_would_part(job, plot):
    job.poni.write_text(harness.poni_text(Poni2=0.015, Rot1=0, Rot2=0, Rot3=0))
    low, high = plot(f"{CHECK} --npt 20")[1].get_ylim()
    assert 150 < low < 180 < high < 210
    _, asked = plot(f"{CHECK} --npt 20 --azimuth-range -180 180")
    assert asked.get_ylim() == pytest.approx((-180, 180))


def test_a_ring_is_straight_only_with_the_right_flip(job, plot):
    job.poni.write_text(harness.poni_text(Poni1=0.0027))
    angles = pyFAI.load(str(job.poni)).center_array(harness.SHAPE, unit="2th_deg")
    job.image("ring", 1000 * np.exp(-((angles[::-1] - 4) ** 2)))

    def wobble_deg(flags):
        _, cake = plot(f"--check ring.npy --poni geometry.poni --npt 100 --npt-azim 12 {flags}")
        x, _, values = cells(cake)
        return np.ptp(x[np.nanargmax(values, axis=1)])

    assert wobble_deg("--flip-y") < 0.7
    assert wobble_deg("") > 3


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-o p.png", "RESULT is required"),
        ("out.h5", "-o is required"),
        ("out.h5 out.h5 -o p.png", "one RESULT"),
        ("out.h5 -o p.txt", "p.txt: its suffix must be one of .png"),
        ("out.h5 -o p.png -o q.png", "-o is given twice"),
        ("out.h5 -o p.png --over", "did you mean --overwrite?"),
        ("out.h5 -o p.png --kind pie", "invalid choice"),
        ("out.h5 -o p.png --frames x", "START:STOP:STEP"),
        ("out.h5 -o p.png --window 2 -1e3", "must ascend"),
        ("out.h5 -o p.png --dummy 0", "--dummy needs --check"),
        ("--check scan.h5 -o p.png", "--check needs --poni"),
        (f"{CHECK} -o p.png --kind map", "--kind does not go with --check"),
        (f"{CHECK} -o p.png --frames 1,2", "START:STOP:STEP"),
        (f"{CHECK} -o p.png --unit furlong", "furlong"),
        (f"{CHECK} -o p.png --unit chi_deg", "needs a radial unit"),
        (f"{CHECK} -o p.png --npt 99999999999", "out of range"),
    ],
)
def test_wrong_usage(refusal, words, message):
    assert message in refusal(words, code=2)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("absent.h5 -o p.png", "absent.h5"),
        ("scan.h5 -o p.png", "scan.h5"),
        ("out.h5 -o p.png --frames 12", "out.h5: has no frame 12 among 12"),
        ("out.h5 -o p.png --window 80 90", "out.h5: the window 80 to 90 lies outside"),
        ("out.h5 -o absent/p.png", "absent/p.png: its folder does not exist"),
        ("out.h5 -o . --overwrite", "is a folder"),
        ("out.h5 -o out.h5 --overwrite", "out.h5: is an input"),
        ("--check scan.h5 --poni absent.poni -o p.png", "absent.poni"),
        (f"{CHECK} -o p.png --frames 12", "12"),
        (f"{CHECK} -o p.png --frames 5:13", "scan.h5: frames reaches to 13"),
    ],
)
def test_failures(refusal, words, message):
    assert message in refusal(words)


def test_an_existing_picture_needs_overwrite(refusal):
    assert main(["out.h5", "-o", "p.png"]) == 0
    assert "p.png: exists already; --overwrite replaces it" in refusal("out.h5 -o p.png")
    Path("p.png").write_text("the user's own")
    assert "does not replace it" in refusal("out.h5 -o p.png --overwrite")


def test_a_picture_that_appears_meanwhile_is_kept(monkeypatch, capsys):
    monkeypatch.setattr(Figure, "savefig", lambda *_, **__: Path("p.png").write_text("theirs"))
    assert main(["out.h5", "-o", "p.png"]) == 1
    assert "exists already" in capsys.readouterr().err
    assert Path("p.png").read_text() == "theirs"


@pytest.mark.parametrize(
    "words",
    [
        "--check frame.tif --poni geometry.poni -o ./frame.tif",
        "--check fra*.tif --poni geometry.poni -o frame.tif",
        "--check frame.tif::/data --poni geometry.poni -o link.png",
        "--check silx:frame.tif?/data --poni geometry.poni -o frame.tif",
        f"{CHECK} --mask frame.tif -o frame.tif",
    ],
)
def test_an_input_is_never_the_output(refusal, words):
    Path("frame.tif").write_text("pixels")
    Path("link.png").symlink_to("frame.tif")
    assert "is an input of this picture" in refusal(f"{words} --overwrite")


def test_a_file_that_an_input_may_link_to_is_never_the_output(job, refusal):
    job.stack(harness.counts(1), "data.png")
    assert "does not replace it" in refusal(f"{CHECK} -o data.png --overwrite")


def test_a_failed_write_keeps_the_old_picture(refusal, monkeypatch):
    assert main(["out.h5", "-o", "p.png"]) == 0
    monkeypatch.setattr(Figure, "savefig", lambda _, file, **__: file.write(bytes(20 << 20)))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10 << 20, limits[1]))
    try:
        message = refusal("out.h5 -o p.png --overwrite")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "p.png: cannot write: File too large" in message


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_an_interruption_leaves_nothing(refusal, monkeypatch, number, code):
    # A shell's background job starts with SIGINT ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    monkeypatch.setattr(Figure, "savefig", lambda *_, **__: None)
    monkeypatch.setattr(Path, "hardlink_to", lambda *_: signal.raise_signal(number))
    try:
        assert "interrupted" in refusal("out.h5 -o p.png", code)
    finally:
        signal.signal(signal.SIGINT, previous)


def test_without_matplotlib(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "ringfold[plots]" in refusal("out.h5 -o p.png")
