"""`ringfold plot` on the JSON of `ringfold bench`."""

import json
from pathlib import Path

import pytest
from harness import counts, ringfold
from matplotlib.figure import Figure
from ringfold._plot.command import main


@pytest.fixture
def profile(job, monkeypatch):
    monkeypatch.chdir(job.folder)
    monkeypatch.setenv("MPLBACKEND", "agg")
    scan = job.stack(counts(4), "a$_$.h5")
    ringfold("bench", scan, "--seconds", 0.1, "--threads", 2, "--report", "p.json")
    return json.loads(Path("p.json").read_text())


def test_the_picture_shows_the_figures(profile, monkeypatch):
    own = profile["devices"][0]
    own["energy"] = {"cpu": {"joules_per_frame": None}, "gpu": {"joules_per_frame": 0.025}}
    Path("p.json").write_text(json.dumps({**profile, "devices": [own]}))
    figures, save = [], Figure.savefig

    def keep(figure, *arguments, **options):
        figures.append(figure)
        save(figure, *arguments, **options)

    monkeypatch.setattr(Figure, "savefig", keep)
    assert main(["p.json", "-o", "p.png"]) == 0
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")
    stages, _, scaling, energy = figures[0].axes
    rates = [rate["frames_per_second"] for rate in (*own["stages"].values(), own["whole"])]
    ends = [bar.get_x() + bar.get_width() for bar in stages.patches]
    assert ends[: len(rates)] == pytest.approx(rates)
    assert list(scaling.lines[0].get_ydata()) == [r["frames_per_second"] for r in own["scaling"]]
    assert [text.get_text() for text in energy.texts] == ["not measured", "0.025"]
    assert figures[0].get_supxlabel().split()[:4] == profile["verdict"].split()[:4]


def test_other_json_is_refused(profile, capsys):
    cases = {
        "{": "is not valid JSON",
        '{"ringfold_report": 1}': "is neither a result nor",
        '{"ringfold_profile": 2}': "needs a newer ringfold",
        '{"ringfold_profile": 1}': "'devices' is missing",
        json.dumps({**profile, "devices": [1]}): "is a damaged profile",
    }
    for text, message in cases.items():
        Path("other.json").write_text(text)
        assert main(["other.json", "-o", "p.png"]) == 1
        error = capsys.readouterr().err
        assert error.startswith("ringfold: other.json: ")
        assert message in error
    assert main(["p.json", "--log", "-o", "p.png"]) == 2
    assert not Path("p.png").exists()
