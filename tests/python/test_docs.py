"""The Python examples of each page run, in order, in a folder with scan.h5 and ceo2.poni."""

import importlib.util
import re
import subprocess
import sys

import matplotlib
import pytest
from harness import ROOT, counts, poni_text, write_stack

GPU_LIBRARIES = ("cupy", "torch", "numba")


def examples_of(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.S | re.M)


PAGES = [
    page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if examples_of(page)
]


@pytest.mark.filterwarnings("error::ringfold.DataWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, device, tmp_path, monkeypatch):
    matplotlib.use("agg")
    write_stack(tmp_path / "scan.h5", counts(12, (195, 487), "i4"))
    (tmp_path / "ceo2.poni").write_text(poni_text("Pilatus100k", Distance=0.1))
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for example in examples_of(page):
        needed = [library for library in GPU_LIBRARIES if library in example]
        if device == "cpu" and (needed or "cuda" in example):
            continue
        if all(map(importlib.util.find_spec, needed)):
            exec(compile(example, page.name, "exec"), names)
    assert len(names) > 2


@pytest.mark.slow
def test_the_site_builds_with_every_link_and_every_option(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "--background-scale" in (tmp_path / "commands.html").read_text()
