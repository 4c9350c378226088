"""Flags that make no sense are refused before any file is read, and flags parse as users expect."""

import h5py
import pytest
from harness import counts, ringfold

REQUIRED = ["absent.h5", "--poni", "absent.poni", "-o", "out.h5"]


def complaint(folder, flags, code):
    return ringfold("integrate", *REQUIRED, *flags.split(), code=code, cwd=folder).stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--radial-range 30 5", "--radial-range is 30 5, but must have LO below HI"),
        ("--radial-range 5 5", "LO below HI"),
        ("--radial-range -inf 5", "two finite numbers"),
        ("--radial-range 5", "--radial-range takes LO HI, not '5'"),
        ("--radial-range 1,5 3", "takes a number, not '1,5'"),
        ("--radial-range 0 5 --log-bins", "must begin above 0 for --log-bins"),
        ("--azimuth-range 10 10", "not end where it begins"),
        ("--azimuth-range 180 -180", "not end where it begins"),
        ("--azimuth-range -180 181", "at most 360 degrees"),
        ("--azimuth-range 2 1 --unit-azim qoop_nm^-1", "LO below HI in qoop_nm^-1"),
        ("--npt-azim 0", "--npt-azim is 0"),
        ("--npt 100000 --npt-azim 100000", "--npt times --npt-azim is 10000000000"),
        ("--unit-azim furlong", "--unit-azim 'furlong' is not supported"),
        ("--unit chi_deg --npt-azim 4", "--npt-azim does not go with --unit"),
        ("--unit chi_rad --unit-azim qx_nm^-1", "--unit-azim does not go with --unit"),
        ("--unit chi_deg --log-bins", "--log-bins does not go with --unit"),
        ("--unit chi_deg --edges e.txt", "--edges does not go with --unit"),
        ("--unit chi_deg --radial-range 1 2", "--radial-range needs --radial-unit"),
        ("--unit chi_deg --radial-unit chi_rad", "must not be an azimuth"),
        ("--radial-unit q_nm^-1", "--radial-unit needs an azimuth as --unit"),
        ("--edges e.txt --npt 5", "--npt does not go with --edges"),
        ("--edges e.txt --radial-range 1 2", "--radial-range does not go with --edges"),
        ("--edges e.txt --log-bins", "--log-bins does not go with --edges"),
        ("--incident-angle 0.2", "--incident-angle needs a grazing-incidence unit"),
        ("--tilt-angle 0 --unit qx_nm^-1", "--tilt-angle needs a grazing-incidence unit"),
        ("--unit qip_nm^-1 --sample-orientation 9", "from 1 to 8"),
        ("--error-model variance", "--error-model variance needs --variance"),
        ("--error-model poisson --variance v.npy", "--variance needs --error-model variance"),
        ("--sigma-clip -1", "must not be negative"),
        ("--sigma-clip 3 --max-iter 0", "must be at least 1"),
        ("--max-iter 3", "--max-iter needs --sigma-clip"),
        ("--percentile 101", "from 0 to 100"),
        ("--percentile nan", "from 0 to 100"),
        ("--percentile 80 20", "the lower one first"),
        ("--percentile 50 --sigma-clip 3", "--percentile does not go with --sigma-clip"),
        ("--polarization-offset 10", "needs --polarization"),
        ("--normalization 0", "must not be 0"),
        ("--normalization inf", "a finite number"),
        ("--sum 0", "--sum is 0"),
        ("--map 3 0", "--map is 3 0"),
        ("--map 3 1.5", "--map takes a whole number"),
        ("--poni b.poni", "--poni is given 2 times for 1 INPUT"),
        ("--flat a.npy --flat b.npy", "--flat is given 2 times"),
        ("b.h5 c.h5 --poni b.poni --poni c.poni --flat a --flat b", "--flat is given 2 times"),
    ],
)
def test_nonsense_is_wrong_usage(tmp_path, flags, message):
    assert message in complaint(tmp_path, flags, 2)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "flags",
    [
        "--azimuth-range 170 -170",
        "--azimuth-range -.5 359.5",
        "--azimuth-range -500 500 --unit-azim qy_nm^-1",
        "--unit-azim qoop_A^-1 --incident-angle -0.1",
        "--unit chi_deg --radial-unit qip_nm^-1 --radial-range -3 -2 --tilt-angle 1",
        "--percentile 50 50",
        "--sigma-clip 0",
        "--normalization -2",
    ],
)
def test_unusual_but_sound_flags_get_as_far_as_the_files(tmp_path, flags):
    assert "cannot open" in complaint(tmp_path, flags, 1)


@pytest.mark.parametrize(
    ("flags", "recorded"),
    [
        ("--azimuth-range -30 30", {"azimuth_range": [-30, 30]}),
        ("--azimuth-range=-30 -1e1", {"azimuth_range": [-30, -10]}),
        ("--percentile 50", {"percentile": [50], "error_model": b"none"}),
        ("--percentile 20 80", {"percentile": [20, 80]}),
        ("--sigma-clip 3", {"max_iter": 5, "error_model": b"azimuthal", "unit_azim": None}),
        ("--map 1 2", {"map": [1, 2], "max_iter": None}),
        ("--copy /a --copy /b", {"copy": [b"/a", b"/b"]}),
    ],
)
def test_values_are_recorded_and_leave_the_next_input_alone(job, flags, recorded):
    stack = job.stack(counts(2))
    with h5py.File(stack, "a") as file:
        file["a"] = file["b"] = [1.0, 2.0]
    assert len(job.integrate(*flags.split(), stack).status) == 2
    with h5py.File(job.output) as file:
        found = file["/entry/reduction/input"]
        for name, value in recorded.items():
            assert (found[name][...].tolist() if name in found else None) == value
