"""`ringfold accelerate` runs programs unchanged, and pyFAI's own tests pass under accelerate()."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import fabio
import h5py
import numpy as np
import pytest
from accelerate_cases import small_frame, small_integrator
from harness import PROGRAM, ROOT, ringfold

ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
ENVIRONMENT |= {"PYFAI_OPENCL": "0", "QT_QPA_PLATFORM": "offscreen"}
HERE = Path(__file__).parent
FRAMES = [f"frame_{index}.tif" for index in range(4)]

SCRIPT = """
import multiprocessing, subprocess, sys
import numpy, pyFAI

def fold(model):
    ai = pyFAI.load("a.poni")
    return ai.integrate1d(numpy.ones(ai.detector.shape), 9, error_model=model).count.sum()

if __name__ == "__main__":
    print(sys.argv[1:], round(fold("azimuthal")))
    if sys.argv[1:]:
        for way in ("fork", "spawn"):
            with multiprocessing.get_context(way).Pool(1) as pool:
                pool.map(fold, [None, "poisson"])
        subprocess.run([sys.executable, __file__], check=True)
        sys.exit(7)
"""


@pytest.fixture
def folder(tmp_path):
    small_integrator().save(str(tmp_path / "a.poni"))
    for seed, name in enumerate(FRAMES):
        fabio.tifimage.TifImage(small_frame(seed)).write(str(tmp_path / name))
    return tmp_path


def accelerate(folder, *words, code=0, environment=ENVIRONMENT):
    return ringfold("accelerate", *words, cwd=folder, env=environment, code=code)


def both_ways(folder, command, read, environment=ENVIRONMENT):
    """`command` takes the name of its output. Returns the number of accelerated calls."""
    subprocess.run(command("plain"), cwd=folder, env=environment, check=True, capture_output=True)
    line = accelerate(folder, *command("fast"), environment=environment).stderr.splitlines()[-1]
    for found, due in zip(read(folder / "fast"), read(folder / "plain"), strict=True):
        assert np.ptp(due) > 0
        np.testing.assert_allclose(found, due, rtol=5e-5)
    return int(re.fullmatch(r"ringfold: accelerated (\d+) of \1 calls", line)[1])


@pytest.mark.slow
def test_a_script_and_its_children_end_with_one_line(folder):
    (folder / "a script.py").write_text(SCRIPT)
    done = accelerate(folder, "a script.py", "--help", "$HOME", code=7)
    assert sorted(done.stdout.splitlines()) == ["['--help', '$HOME'] 3072", "[] 3072"]
    assert done.stderr == "ringfold: accelerated 4 of 6 calls; pyFAI ran 2 for azimuthal errors\n"


def test_a_program_without_pyfai_keeps_its_own_start_up(folder):
    (folder / "sitecustomize.py").write_text("print('site')")
    code = "import sys; print('ringfold' in sys.modules)"
    environment = ENVIRONMENT | {"PYTHONPATH": str(folder)}
    done = accelerate(folder, "python", "-c", code, environment=environment)
    assert done.stdout.split() == ["site", "site", "False"]
    assert done.stderr == "ringfold: accelerated 0 of 0 calls\n"


def test_an_absent_program_is_named(folder):
    assert "absent.py: is neither a file nor" in accelerate(folder, "absent.py", code=1).stderr
    assert "name the program" in accelerate(folder, code=2).stderr


def test_sigterm_reaches_the_program():
    command = [PROGRAM, "accelerate", "python", "-uc", "print(); input()"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, env=ENVIRONMENT, **pipes) as process:
        process.stdout.readline()
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM
        assert b"accelerated 0 of 0" in process.stderr.read()


@pytest.mark.slow
def test_pyfai_integrate(folder):
    config = {"application": "pyfai-integrate", "version": 5, "nbpt_rad": 30}
    config["poni"] = small_integrator().get_config()
    config |= {"method": ["bbox", "csr", "cython"], "error_model": "poisson"}
    (folder / "azimint.json").write_text(json.dumps(config))

    def command(name):
        (folder / name).mkdir()
        return ["pyFAI-integrate", "--no-gui", "-j", "azimint.json", "-o", name, *FRAMES]

    def read(output):
        return [np.loadtxt(output / name.replace("tif", "dat")) for name in FRAMES]

    assert both_ways(folder, command, read) >= len(FRAMES)


@pytest.mark.slow
def test_pyfai_diffmap(folder):
    # It fails without a mask.
    np.save(folder / "mask.npy", (small_frame() > 60).astype(np.int8))

    def command(name):
        shape = ["-t", "2", "-r", "2", "-c", "30", "-m", "mask.npy"]
        return ["pyFAI-diffmap", "--no-gui", "-p", "a.poni", *shape, "-o", f"{name}.h5", *FRAMES]

    def read(output):
        with h5py.File(output.with_suffix(".h5")) as file:
            return [file["entry_0000/pyFAI/result/intensity"][()]]

    assert both_ways(folder, command, read) >= len(FRAMES)


@pytest.mark.slow
def test_dioptas(folder):
    python = ROOT / ".readers/bin/python"
    if not python.exists():
        pytest.skip("./run test installs Dioptas")

    def command(name):
        return [python, HERE / "dioptas_session.py", "a.poni", f"{name}.npz", *FRAMES]

    def read(output):
        return np.load(output.with_suffix(".npz")).values()

    assert "ringfold cannot be imported in" in accelerate(folder, *command("absent")).stderr
    with_ringfold = ENVIRONMENT | {"PYTHONPATH": str(ROOT / "python")}
    assert both_ways(folder, command, read, with_ringfold) >= 2 * len(FRAMES)


# These are all of pyFAI's tests that reach the four methods without a download.
PYFAI_TESTS = ["azimuthal_integrator", "bug_regression", "csr", "error_model", "flat", "sparse"]
PYFAI_TESTS += ["detector.TestDetector.test_hexagonal_detector", "geometry.TestRegression"]
PYFAI_TESTS += ["geometry.TestCalcFrom", "pickle.TestPickle.test_AzimuthalIntegrator_pickle"]
PYFAI_TESTS += ["split_pixel", "uncertainties", "worker"]


@pytest.mark.slow
def test_pyfais_own_tests_pass_and_most_of_their_calls_are_accelerated(tmp_path):
    command = [sys.executable, HERE / "pyfai_own_tests.py", *PYFAI_TESTS]
    done = subprocess.run(command, cwd=tmp_path, env=ENVIRONMENT, capture_output=True, check=True)
    outcome = json.loads(done.stdout)
    assert outcome["faults"] == {}
    assert outcome["run"] > 90
    assert outcome["accelerated"] >= 0.6 * (
        outcome["accelerated"] + sum(outcome["fallbacks"].values())
    )
