"""The help of each command, and what is said of a mistyped name."""

import json
import os
import re
import shlex
import sys
from pathlib import Path

import pyFAI
import pytest
import tifffile
from harness import add_fields, counts, poni_text, ringfold, write_stack

COMMANDS = ["integrate", "merge", "export", "compress", "inspect", "devices", "simulate", "bench"]
COMMANDS += ["plot", "view", "accelerate", "cluster"]
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}


def examples_of(command):
    text = ringfold(command, "--help", env=ENVIRONMENT).stdout
    return [line.strip() for line in text.partition("Examples:")[2].strip().splitlines()]


@pytest.mark.slow
@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_two_examples_that_run(command, tmp_path):
    examples = examples_of(command)
    assert len(examples) == 2
    for number, example in enumerate(examples):
        folder = tmp_path / str(number)
        counters = {"entry/i0": [1, 2, 3], "entry/kelvin": [80, 90, 100]}
        for name in ("scan.h5", "RAW/a.h5"):
            add_fields(write_stack(folder / name, counts(3)), counters)
        tifffile.imwrite(folder / "image_0.tif", counts(1)[0])
        (folder / "ceo2.poni").write_text(poni_text())
        job = ["integrate", "scan.h5", "--poni", "ceo2.poni", "--error-model", "poisson"]
        if command == "merge":
            for index in range(2):
                ringfold(*job, "--shard", f"{index}/2", "-o", f"part_{index}.h5", cwd=folder)
        elif command in ("export", "plot"):
            ringfold(*job, "--copy", "kelvin", "-o", "out.h5", cwd=folder)
        elif command == "accelerate":
            (folder / "reduce.py").write_text("import sys\nassert sys.argv[1:] == ['scan.h5']\n")
            config = {"application": "pyfai-integrate", "version": 5}
            config["poni"] = pyFAI.load(str(folder / "ceo2.poni")).get_config()
            (folder / "azimint.json").write_text(json.dumps(config | {"nbpt_rad": 20}))
        program, *words = shlex.split(example)
        assert (program, words[0]) == ("ringfold", command)
        # These would take long, or need a queue.
        if command in ("bench", "view") or "slurm" in words:
            words.append("--no-such-flag")
            assert "--no-such-flag is not" in ringfold(*words, code=2, env=ENVIRONMENT).stderr
        else:
            ringfold(*words, cwd=folder, env=ENVIRONMENT)


def test_the_program_has_examples_too():
    assert "Examples:\n  ringfold integrate" in ringfold("--help").stdout


def test_options_come_in_groups_with_the_common_ones_first():
    text = ringfold("integrate", "--help").stdout
    headings = re.findall(r"^(\w[\w ,]+):$", text, re.M | re.I)
    assert max(map(len, text.splitlines())) <= 100
    assert headings[2:5] == ["Common options", "Bins", "The sample"]
    common = text[text.index("Common options") : text.index("Bins:")]
    assert {"--poni", "--npt", "--mask", "--monitor"} < set(common.split())
    assert len(re.findall(r"^  -", common, re.M)) <= 12


@pytest.mark.parametrize(
    ("words", "meant"),
    [
        ("--polarisation 1", "--polarization"),
        ("--backgrund=a.h5", "--background"),
        ("--error_model poisson", "--error-model"),
        ("-npt 5", "--npt"),
        ("--trans 1", "--transmission"),
        ("--unit q_nm-1", "q_nm^-1"),
        ("--unit 2theta_deg", "2th_deg"),
        ("--unit 2theta", "2th_deg"),
        ("--unit q_a^-1", "q_A^-1"),
        ("--error-model Poison", "poisson"),
        ("--monitor I0", "i0"),
        ("--copy /entry/kelvn", "kelvin"),
    ],
)
def test_a_mistyped_name_gets_the_nearest(job, words, meant):
    stack = add_fields(job.stack(counts(1)), {"entry/i0": 1, "entry/kelvin": 80})
    assert f"did you mean {meant}?" in job.refusal(stack, *words.split(), code=None)


def test_other_names_do_too_and_a_far_one_gets_none(job):
    stack = job.stack(counts(1))
    assert "did you mean data?" in job.refusal(f"{stack}::/entry/dta/data")
    assert "did you mean" not in job.refusal(stack, "--xyzzy", code=2)
    for words, meant in {
        "integrat": "integrate",
        "export a.h5 --ouptut b": "--output",
        "export a.h5 -o b --format CanSAS": "cansas",
        "plot a.h5 --calibrent Si": "--calibrant",
    }.items():
        assert f"did you mean {meant}?" in ringfold(*words.split(), code=2, env=ENVIRONMENT).stderr
