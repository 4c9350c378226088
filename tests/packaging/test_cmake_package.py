"""What `cmake --install` gives, and what CMake says when a library is absent."""

import re
from pathlib import Path

import pytest
from commands import run
from harness import ROOT, Result, counts, ringfold

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("cmake")]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Moved after its installation, as packagers do."""
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", ROOT / "build", "--prefix", folder / "staged")
    return (folder / "staged").rename(folder / "prefix")


@pytest.fixture(scope="module")
def consumer(prefix, tmp_path_factory):
    build = tmp_path_factory.mktemp("consumer")
    source = Path(__file__).parent / "consumer"
    run("cmake", "-G", "Ninja", "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", build)
    return build / "consumer"


def test_a_project_builds_against_it_and_runs_the_main_job(consumer, job):
    frames = counts(3)
    done = run(consumer, job.stack(frames), job.poni, job.output, "q_nm^-1")
    assert done.stdout == f"{ringfold('--version').stdout.strip()}: 3 frames\n"
    Result.read(job.output).assert_like_pyfai(job.poni, frames, unit="q_nm^-1")


def test_exceptions_keep_their_types_across_the_library(consumer, job):
    stack, absent = job.stack(counts(1)), job.folder / "absent.h5"
    assert "ell" in run(consumer, stack, job.poni, job.output, "ell", code=2).stderr
    assert "absent.h5" in run(consumer, absent, job.poni, job.output, "r_mm", code=1).stderr


def test_the_installed_program_runs_the_main_job(prefix, job):
    frames = counts(3)
    run(prefix / "bin/ringfold", *job.arguments(job.stack(frames)))
    Result.read(job.output).assert_like_pyfai(job.poni, frames)


def test_the_library_exports_the_functions_of_its_headers_and_no_others(prefix):
    headers = "".join(path.read_text() for path in prefix.glob("include/ringfold/*"))
    declared = set(re.findall(r"^\w\S* (\w+)\(", headers, re.M))
    (library,) = prefix.rglob("libringfold.so")
    symbols = run("nm", "--dynamic", "--defined-only", "--demangle", library).stdout
    exported = re.findall(r"^\w+ \w (?!typeinfo for ringfold::)([^(\n]+)", symbols, re.M)
    assert "integrate" in declared
    assert set(exported) == {f"ringfold::{name}" for name in declared}


def test_all_absent_libraries_are_named_with_their_packages(tmp_path):
    settings = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("HDF5", "hwy")]
    settings.append("-DRINGFOLD_LIBRARIES=")
    message = run("cmake", "-G", "Ninja", "-S", ROOT, "-B", tmp_path, *settings, code=1).stderr
    assert "HDF5>=" in message
    assert "apt install libhdf5-dev libhwy-dev\n" in message
