"""Results hold what the NXazint definitions require, and open in NeXus readers."""

import re
import shutil
import subprocess
import sys
import xml.etree.ElementTree as ET
from importlib.resources import files
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import Result, counts
from nexusformat.nexus import nxload
from silx.io import nxdata

JOB = """
error_model = "poisson"
[outputs.curve]
npt = 30
[outputs.cake]
npt = 10
npt_azim = 6
unit = "q_A^-1"
[outputs.left]
azimuth_range = [150, -150]
sigma_clip = 3
error_model = "hybrid"
"""


def assert_has_required(element, node):
    """Walks an NXDL definition beside the file."""
    for child in element:
        kind, name = child.tag.rpartition("}")[2], child.get("name")
        if kind not in ("group", "field", "attribute"):
            continue
        if kind == "attribute":
            found = [node] if name in node.attrs else []
        elif kind == "field":
            found = [node[name]] if name in node else []
        else:
            found = [
                item for item in node.values() if item.attrs.get("NX_class") == child.get("type")
            ]
        optional = "true" in (child.get("optional"), child.get("recommended"))
        assert found or optional or child.get("minOccurs") == "0", f"{node.name}: {child.attrib}"
        listed = [item.get("value") for item in child.findall("{*}enumeration/{*}item")]
        # For units, the definitions list categories such as NX_ANGLE in the place of values.
        if found and kind == "attribute" and listed and not listed[0].startswith("NX_"):
            assert str(np.asarray(node.attrs[name]).tolist()) in listed, f"{node.name}@{name}"
        for item in found if kind != "attribute" else ():
            assert_has_required(child, item)


def assert_follows_its_definition(entry):
    name = entry["definition"].asstr()[()]
    text = (files("nexusformat") / f"definitions/applications/{name}.nxdl.xml").read_text()
    (definition,) = (child for child in ET.fromstring(text) if child.get("type") == "NXentry")
    assert_has_required(definition, entry)
    command = [Path(sys.executable).with_name("nxvalidate"), "-w", "-p", entry.name]
    # It opens the file for writing.
    copy = shutil.copy(entry.file.filename, f"{entry.file.filename}.copy.h5")
    verdict = subprocess.run([*command, copy], capture_output=True, text=True)
    totals = re.findall(r"Total number of (\w+): (\d+)", verdict.stdout + verdict.stderr)
    assert totals == [("warnings", "0"), ("errors", "0")], verdict
    for group in ("data", "map", "sinogram"):
        assert group not in entry or nxdata.get_default(entry[group]).is_valid
    return name


@pytest.mark.parametrize(("flags", "due"), [([], "NXazint1d"), (["--npt-azim", 5], "NXazint2d")])
def test_one_output(job, flags, due):
    stack = job.stack(counts(6))
    with h5py.File(stack, "a") as file:
        file["i0"], file["y"] = np.arange(1, 7), np.repeat([1, 2], 3)
    more = ["--monitor", "i0", "--copy", "y", "--map", 2, 3, "--stack-stats"]
    job.run(stack, *flags, "--error-model", "poisson", "-o", job.folder / "cell.h5")
    more += ["--background", job.folder / "cell.h5", "--transmission", 0.5, "--thickness", 1]
    result = job.integrate(stack, *flags, *more, "--error-model", "poisson")
    with h5py.File(job.output) as file:
        assert assert_follows_its_definition(file["entry"]) == due
        assert nxdata.get_default(file["entry/stack"]).signal_name == "sum"
        assert nxdata.get_default(file["entry/sinogram"]).is_image
        assert ("azimuth_bins" in file["entry/reduction/input"]) == bool(flags)
    data = nxload(job.output).plottable_data
    np.testing.assert_array_equal(data.nxsignal.nxvalue, result.intensity)
    np.testing.assert_array_equal(data.nxerrors.nxvalue, result.errors)
    np.testing.assert_array_equal(data.nxaxes[-1].nxvalue, result.radial)


def test_named_outputs_equal_separate_jobs(job, device):
    stack = job.stack(counts(3))
    (job.folder / "job.toml").write_text(JOB)
    del job.defaults["--npt"]
    job.run(stack, "--job", job.folder / "job.toml", "--device", device)
    with h5py.File(job.output) as file:
        names = {
            name: assert_follows_its_definition(file["entry"][name])
            for name in ("curve", "cake", "left")
        }
    assert list(names.values()) == ["NXazint1d", "NXazint2d", "NXazint1d"]
    assert nxload(job.output).plottable_data.nxpath == "/entry/curve/data"
    together = {name: Result.read(job.output, group=f"/entry/{name}/data") for name in names}
    for name, flags in {
        "curve": ["--npt", 30, "--error-model", "poisson"],
        "cake": ["--npt", 10, "--npt-azim", 6, "--unit", "q_A^-1", "--error-model", "poisson"],
        "left": ["--azimuth-range", 150, -150, "--sigma-clip", 3, "--error-model", "hybrid"],
    }.items():
        alone = job.integrate(stack, *flags, "--device", device)
        np.testing.assert_allclose(together[name].intensity, alone.intensity, rtol=2e-6)
        np.testing.assert_allclose(together[name].errors, alone.errors, rtol=2e-6)
        assert together[name].status == alone.status


@pytest.mark.parametrize(
    "flags",
    ["--unit r_mm", "--unit d_A", "--unit chi_deg", "--unit q_A^-1 --npt-azim 4 --unit-azim r_mm"],
)
def test_axes_that_the_definitions_lack_claim_no_definition(job, flags):
    job.integrate(job.stack(counts(1)), *flags.split())
    with h5py.File(job.output) as file:
        assert "definition" not in file["entry"]
        assert nxdata.get_default(file["entry"]).signal_dataset_name == "I"
