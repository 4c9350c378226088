"""Bad input gets one message that names the file and the cause, and harms nothing."""

import os

import h5py
import numpy as np
import pytest
from harness import DAMAGED, DONE, chunk_place, counts, overwrite_bytes, poni_text, ringfold

pytestmark = pytest.mark.readers


@pytest.fixture
def stack(job):
    return job.stack(counts(4))


def test_wrong_paths(job, stack):
    (job.folder / "notes.h5").write_text("not a stack\n")
    os.mkfifo(job.folder / "pipe")
    with h5py.File(stack, "a") as file:
        file["title"] = [[b"a", b"b"], [b"c", b"d"]]
        file["counter"] = np.arange(4)
    cases = {
        job.folder / "absent.h5": "absent.h5: cannot open: No such file",
        job.folder / "notes.h5": "notes.h5: is not an HDF5",
        job.folder / "pipe": "pipe: is not a regular file",
        job.folder: "notes.h5: is not an HDF5",
        job.folder / "x*.h5": "x*.h5: no file matches",
        f"{stack}::/entry/other/data": "scan.h5: has no /entry/other",
        f"{stack}::/entry": "scan.h5::/entry: is a group",
        f"{stack}::/title": "scan.h5::/title: does not hold numbers",
        f"{stack}::/counter": "scan.h5::/counter: has fewer than two axes",
    }
    for name, message in cases.items():
        (line,) = job.refusal(name).splitlines()
        assert message in line
    assert "absent.poni: cannot open" in job.refusal(stack, "--poni", job.folder / "absent.poni")
    assert "scan.h5: is binary data, not a PONI file" in job.refusal(stack, "--poni", stack)
    assert "no/out.h5: cannot write in" in job.refusal(stack, "-o", job.folder / "no/out.h5")
    assert "is an input of this job" in job.refusal(stack, "-o", job.folder)
    assert "no/r.json: cannot write" in job.refusal(stack, "--report", job.folder / "no/r.json")


def test_a_poni_file_for_another_detector(job, stack):
    job.poni.write_text(poni_text("Eiger2_4M"))
    (line,) = job.refusal(stack).splitlines()
    for part in ("geometry.poni", "Eiger2_4M", "2162x2068", "scan.h5", "37x45"):
        assert part in line


def test_q_without_a_wavelength(job, stack):
    job.poni.write_text(poni_text(Wavelength=None))
    assert "geometry.poni: the unit q_nm^-1 needs a wavelength" in job.refusal(
        stack, "--unit", "q_nm^-1"
    )


def test_inputs_of_different_shapes(job, stack):
    assert "other.h5::/entry/data/data: its frames are 5x6" in job.refusal(
        stack, job.stack(counts(1, (5, 6)), "other.h5")
    )


def test_a_truncated_file(job, stack):
    os.truncate(stack, stack.stat().st_size - 100)
    assert "scan.h5: cannot be opened as HDF5: truncated file" in job.refusal(stack)


def test_a_damaged_chunk_costs_one_row(job, stack, device):
    overwrite_bytes(stack, chunk_place(stack, 2)[0] + 12, b"\x00\x01\x00\x00")
    result = job.assert_reads(
        stack, counts(4), "--device", device, "--quiet", status=[DONE, DONE, DAMAGED, DONE]
    )
    summary, detail = result.stderr.splitlines()
    assert "1 of 4 frames could not be read" in summary
    assert "scan.h5::/entry/data/data, frame 2: damaged: block 0 needs 65536 bytes" in detail


def test_no_readable_frame_leaves_no_file(job, stack, device):
    for frame in range(4):
        overwrite_bytes(stack, chunk_place(stack, frame)[0] + 16, b"\x00\x00\x00")
    message = job.refusal(stack, "--device", device)
    assert "no frame could be read" in message
    assert "frames 0 to 3: damaged: block 0 cannot be decompressed" in message


def test_an_existing_output_is_replaced_only_on_request_and_on_success(job, stack):
    job.output.write_text("precious")
    for flags in ([], ["--resume"], ["--overwrite"]):
        assert "does not replace it" in job.harmless_refusal(stack, *flags)
    job.integrate(stack, "--npt", 7)
    assert "--overwrite replaces it" in job.harmless_refusal(stack)
    job.harmless_refusal(job.folder / "absent.h5", "--overwrite")
    job.run(stack, "--overwrite")
    with h5py.File(job.output) as file:
        assert len(file["entry/data/radial_axis"]) == 40
    assert sorted(path.name for path in job.folder.iterdir()) == [
        "geometry.poni",
        "out.h5",
        "scan.h5",
    ]


def test_an_input_is_never_an_output(job, stack):
    os.link(stack, job.folder / "hard.h5")
    (job.folder / "soft.h5").symlink_to(stack)
    with h5py.File(job.folder / "master.h5", "w") as master:
        master["data"] = h5py.ExternalLink("scan.h5", "/entry/data/data")
    for output in (
        stack,
        job.poni,
        job.folder / "hard.h5",
        job.folder / "soft.h5",
        job.folder / "master.h5",
    ):
        for flag in ("-o", "--report"):
            assert "is an input of this job" in job.refusal(
                job.folder / "master.h5", flag, output, "--overwrite"
            )
    stack.rename(job.partial)
    assert "is an input of this job" in job.refusal(job.partial, "--overwrite")


def test_a_report_replaces_only_a_report(job, stack):
    notes = job.folder / "notes.json"
    notes.write_text("{}")
    assert "is not a report" in job.refusal(stack, "--report", notes)
    assert "both the report and the output" in job.refusal(stack, "--report", job.output, code=2)
    for _ in range(2):
        job.integrate(stack, "--report", job.folder / "report.json")


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--unit", "furlong"], "'furlong' is not supported"),
        (["--split", "pseudo"], "'pseudo' is not supported"),
        (["--error-model", "poissonian"], "'poissonian' is not supported"),
        (["--device", "tpu"], "'tpu' is not supported"),
        (["--device", "cuda", "--simd", "scalar"], "--simd is for the CPU"),
        (["--sharpen", "3"], "the option --sharpen is not supported"),
        (["--npt", "0"], "--npt is 0"),
        (["--npt", "5000000"], "from 1 to 4194304"),
        (["--npt", "1e3"], "--npt takes a whole number"),
        (["--threads", "0"], "--threads is 0"),
        (["--polarization", "1.5"], "from -1 to 1"),
        (["--polarization", "nan"], "from -1 to 1"),
        (["--polarization", "0,9"], "takes a number, not '0,9'"),
        (["--delta-dummy", "1"], "needs --dummy"),
        (["--invert-mask"], "needs --mask"),
        (["--invalid-below", "5", "--invalid-above", "1"], "no valid value"),
        (["--frames", "1:2:0"], "START:STOP:STEP"),
    ],
)
def test_wrong_usage_is_refused_by_name(job, stack, flags, named):
    assert named in job.refusal(stack, *flags, code=2)


def test_missing_arguments(stack):
    assert "command is required" in ringfold(code=2).stderr
    assert "the command 'fold'" in ringfold("fold", code=2).stderr
    assert "-o is required" in ringfold("integrate", stack, code=2).stderr
    assert "--poni is required" in ringfold("integrate", stack, "-o", "x.h5", code=2).stderr


def test_a_named_device_is_never_swapped(job, stack, monkeypatch):
    assert "'SSE9' is not available" in job.refusal(stack, "--simd", "SSE9")
    assert "cuda" in job.refusal(stack, "--device", "cuda:99")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    obstacle = ringfold("devices").stdout.split("unavailable: ")[1].splitlines(keepends=True)[0]
    assert (
        job.refusal(stack, "--device", "cuda")
        == f"ringfold: --device cuda cannot be used: {obstacle}"
    )
    assert " on cpu (" in job.integrate(stack, "--device", "auto").stderr
