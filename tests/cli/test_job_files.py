"""--job: a TOML file means what the same flags mean."""

import re

import h5py
import numpy as np
import pytest
from harness import ROOT, SHAPE, counts, poni_text, ringfold, write_stack

HEAD = 'inputs = "scan.h5"\nponi = "geometry.poni"\noutput = "out.h5"\n'


def run_job(job, text, *flags, code=0):
    """Runs from another folder than the job file's, and returns the messages."""
    path = job.folder / "job.toml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    if not (job.folder / "scan.h5").exists():
        job.stack(counts(2))
    job.output.unlink(missing_ok=True)
    arguments = ["--job", path, "--device", "cpu", "--quiet", *flags]
    stderr = ringfold("integrate", *arguments, code=code, cwd=job.folder.parent).stderr
    assert job.output.exists() == (code == 0)
    return stderr


def arrays(path, name=""):
    with h5py.File(path) as file:
        return {key: array[:].tobytes() for key, array in file[f"entry/{name}/data"].items()}


def by_flags(job, flags, *inputs):
    """The arrays that the same job gives without a job file."""
    output = job.folder / "flags.h5"
    inputs = inputs or ("scan.h5", "--poni", "geometry.poni")
    arguments = [*inputs, *flags.split(), "--device", "cpu", "-o", output, "--overwrite"]
    ringfold("integrate", *arguments, cwd=job.folder)
    return arrays(output)


SETTINGS = """\
ringfold_job = 1  # é
npt\u00a0=\u00a025
unit = "q_A^-1"
error-model = "poisson"
radial_range = [0.5, 1]
no_solid_angle = true
flip_y = false
frames = 1
mask = 'mask é.npy'
"""


@pytest.mark.readers
@pytest.mark.parametrize(
    ("newline", "encoding"),
    [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r", "utf-16"), ("\u00a0\r\r\n\t", "utf-8")],
)
def test_keys_are_the_flags_however_the_file_was_saved(job, newline, encoding):
    np.save(job.folder / "mask é.npy", np.eye(*SHAPE))
    np.save(job.folder / "mask.npy", np.eye(*SHAPE))
    assert run_job(job, (HEAD + SETTINGS).replace("\n", newline).encode(encoding)) == ""
    flags = "--npt 25 --unit q_A^-1 --error-model poisson --radial-range 0.5 1 --no-solid-angle"
    assert arrays(job.output) == by_flags(job, flags + " --frames 1 --mask mask.npy")


def test_paths_start_at_the_files_folder_whatever_its_name(job):
    folder = job.folder / "run [1]*"
    for number in (1, 2):
        write_stack(folder / f"part{number}.h5", counts(1, seed=number))
    with h5py.File(folder / "counters.h5", "w") as file:
        file["i0"] = [2.0, 4.0, 8.0]
    (folder / "job.toml").write_text(f"""
        inputs = ["part?.h5", "silx:part1.h5?/entry/data/data"]
        poni = "{job.poni}"
        output = "../out.h5"
        monitor = "counters.h5::/i0"
    """)
    ringfold("integrate", "--job", "run [1]*/job.toml", "--device", "cpu", cwd=job.folder)
    inputs = [folder / f"part{number}.h5" for number in (1, 2, 1)]
    inputs += ["--poni", job.poni, "--monitor", f"{folder}/counters.h5::/i0"]
    assert arrays(job.output) == by_flags(job, "", *inputs)
    again = ringfold("integrate", "--job", folder / "job.toml", "--device", "cpu", "--resume")
    assert again.stderr.endswith("out.h5 is already complete\n")


OUTPUTS = """
npt = 20
unit = "2th_deg"
radial_range = [2, 12]
log_bins = true
sigma_clip = 3
max_iter = 2
incident_angle = 0.5
[outputs.plain]
[outputs.even]
log_bins = false
percentile = [20, 80]
[outputs.edged]
edges = "edges.txt"
[outputs.film]
unit = "qoop_nm^-1"
log-bins = false
[outputs.ring]
unit = "chi_deg"
radial_unit = "2th_deg"
"""


def test_an_output_inherits_what_it_neither_sets_nor_rules_out(job):
    (job.folder / "edges.txt").write_text("1\n2\n5\n9\n")
    assert run_job(job, HEAD + OUTPUTS) == ""
    clip = " --sigma-clip 3 --max-iter 2"
    for name, flags in {
        "plain": "--npt 20 --radial-range 2 12 --log-bins" + clip,
        "even": "--npt 20 --radial-range 2 12 --percentile 20 80",
        "edged": "--edges edges.txt" + clip,
        "film": "--npt 20 --unit qoop_nm^-1 --incident-angle 0.5" + clip,
        "ring": "--npt 20 --unit chi_deg --radial-unit 2th_deg --radial-range 2 12" + clip,
    }.items():
        assert arrays(job.output, name) == by_flags(job, flags), name
    with h5py.File(job.output) as file:
        assert file["entry"].attrs["default"] == "plain"


def test_a_flag_wins_in_every_output_and_the_file_over_a_configuration(job):
    (job.folder / "worker.json").write_text(
        '{"version": 5, "nbpt_rad": 7, "correct_solid_angle": false, "error_model": "poisson"}'
    )
    text = """config = "worker.json"
        no_solid_angle = false
        split = "no"
        [outputs.a]
        npt = 30
        [outputs.b]
        edges = "absent.txt"
    """
    stderr = run_job(job, HEAD + text, "--npt", 9)
    assert re.fullmatch(r"ringfold: warning: .*job.toml, line 10: edges is not used: .*\n", stderr)
    due = by_flags(job, "--npt 9 --split no --error-model poisson")
    assert arrays(job.output, "a") == arrays(job.output, "b") == due


def test_a_range_is_never_read_in_another_unit(job):
    stderr = run_job(job, HEAD + 'unit = "2th_deg"\nradial_range = [2, 9]', "--unit", "q_nm^-1")
    assert "line 5: radial_range is not used" in stderr
    assert arrays(job.output) == by_flags(job, "--unit q_nm^-1")


def test_geometries_take_the_jobs_files_unless_they_have_their_own(job):
    job.stack(counts(2, seed=1), "far.h5")
    (job.folder / "far.poni").write_text(poni_text(Distance=0.03))
    np.save(job.folder / "all.npy", np.eye(*SHAPE))
    np.save(job.folder / "own.npy", np.eye(*SHAPE, 9))
    text = """output = "out.h5"
        mask = "all.npy"
        [[geometries]]
        inputs = "scan.h5"
        poni = "geometry.poni"
        [[geometries]]
        inputs = ["far.h5"]
        poni = "far.poni"
        mask = "own.npy"
    """
    inputs = ["--poni", "geometry.poni", "scan.h5", "--poni", "far.poni", "far.h5"]
    run_job(job, text)
    separate = arrays(job.output)
    assert separate == by_flags(job, "--mask all.npy --mask own.npy", *inputs)
    run_job(job, text, "--mask", job.folder / "all.npy")
    assert separate != arrays(job.output) == by_flags(job, "--mask all.npy", *inputs)
    assert "so the job takes no others" in run_job(job, text, "--poni", job.poni, code=2)


def test_an_empty_file_is_named(job):
    assert f"no input was given, and {job.folder}/job.toml has no" in run_job(job, "", code=2)


def test_the_manuals_example_runs(job):
    example = (ROOT / "docs/job-files.md").read_text().split("```toml\n")[1].split("```")[0]
    (job.folder / "ceo2.poni").write_text(poni_text())
    assert run_job(job, example) == ""
    with h5py.File(job.output) as file:
        assert file["entry/cake/data/I"].shape == (2, 36, 500)


@pytest.mark.readers
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ringfold_job = 2\nlater = 1", "line 4: ringfold_job is 2, but this release"),
        ("polarisation = 1", "line 4: polarisation is not a known key; did you mean polarization?"),
        ("NPT = 5", "did you mean npt?"),
        ("[settings]", "line 4: settings is not a known key (see"),
        ("npt-azim = 2\nnpt_azim = 3", "line 5: npt_azim is set in line 4 already"),
        ("npt = 2\nnpt = 3", "line 5: 'npt = 3' is not TOML"),
        ("npt = 10.5", "line 4: npt takes whole numbers"),
        ("npt = 99999999999", "out of range"),
        ("dummy = '-1'", "dummy takes numbers, without quotes"),
        ("zigzag = 1", "zigzag must be true or false"),
        ("flat = ['a', 'b']", "flat takes one value, not a list"),
        ("mask = ''", "mask is empty"),
        ("radial_range = [1,5, 2,5]", "radial_range takes two numbers"),
        ("percentile = [1, 2, 3]", "line 4: percentile is 1 2 3, but must be one number or two"),
        ("polarization = 0,9", "a number a decimal point"),
        ("unit = q_nm^-1", "text needs quotes"),
        ("unit = \u201cq_nm^-1\u201d", "use straight quotes"),
        ('mask = "C:\\data\\a.tif"', "write a path with / or in single quotes"),
        ('mask = "masks\\new.tif"', "mask holds a control character"),
        ("job = 'other.toml'", "does not include another"),
        ("\nradial_range = [9, 2]", "line 5: radial_range is 9 2, but must have LO below HI"),
        ("unit = 'furlong'", "line 4: unit 'furlong' is not supported"),
        ("tilt_angle = 1\n[outputs.a]", "line 4: tilt_angle needs a grazing-incidence unit"),
        (
            "[outputs.a]\nunit = 'qip_A^-1'\n[outputs.b]\ntilt_angle = 1",
            "line 7: tilt_angle needs a grazing-incidence unit, such as qip_nm^-1 (output b)",
        ),
        ("[outputs.a]\nedges = 'e'\nnpt = 3", "line 6: npt does not go with edges"),
        ("variance = 'v'\nerror_model = 'poisson'", "line 4: variance needs error_model variance"),
        ("[outputs.a]\nmask = 'm'", "line 5: mask holds for the whole job"),
        ("[outputs.a]\nnpt_azm = 3", "did you mean npt_azim?"),
        ("[outputs]", "outputs takes a table for each output"),
        ("[outputs]\nnpt = 3", "line 5: npt must stand in an output's own table"),
        ("[outputs.a-b]", "a-b cannot name an output"),
        ("[outputs.'../a']", "cannot name an output"),
        ("[outputs.map]", "map cannot name an output"),
        ("[outputs.monitor_applied]", "cannot name an output"),
        ("[geometries]", "takes a [[geometries]] table"),
        ("[[geometries]]\ninputs = 'a'", "line 4: this geometry has no poni"),
        ("[[geometries]]\nnpt = 3", "line 5: npt holds for all geometries alike"),
        ("[[geometries]]\ninputs = 'a'\nponi = 'b'", "line 1: inputs does not go with [[geom"),
        ("a = " + "[" * 5000, "nested"),
        ("a." * 200_000 + "a = 1", "nested too deeply"),
        ("\0", "is binary data"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_a_mistake_is_refused_with_its_file_and_line(job, text, message):
    refusal = run_job(job, HEAD + text, code=2)
    assert message in refusal
    assert refusal.startswith(f"ringfold: {job.folder}/job.toml")
