"""What a file says about its pixels holds."""

import json

import h5py
import numpy as np
import pytest
from harness import DATA, SHAPE, add_fields, assert_levels, edf_block, level_frames, ringfold

pytestmark = pytest.mark.readers

SPOT = np.s_[..., 20:23, 30:33]
GROUP = "entry/instrument/detector"


def spotted(value, background=7, dtype="u4"):
    frames = level_frames([background] * 2, dtype)
    frames[SPOT] = value
    return frames


MASKS = spotted(2, 0)
FACTS = {
    "mask": ({"pixel_mask": MASKS[0]}, 9000),
    "second mask": ({"pixel_mask": 0 * MASKS[0], "pixel_mask_2": MASKS[0]}, 9000),
    "a mask for each frame": ({"pixel_mask": MASKS}, 9000),
    "saturation": ({"saturation_value": 8999}, 9000),
    "cutoff": ({"detectorSpecific/countrate_correction_count_cutoff": 8999}, 9000),
    "underload": ({"underload_value": 3}, 2),
}


@pytest.mark.parametrize("link", ["none", "hard", "external", "virtual", "compressed"])
@pytest.mark.parametrize(("fields", "value"), FACTS.values(), ids=FACTS)
def test_facts_follow_the_frames(job, device, fields, value, link):
    group = "entry/instrument/lambda"
    source = job.stack(spotted(value), "source.h5", dataset=f"{group}/data")
    add_fields(source, {f"{group}/{name}": item for name, item in fields.items()})
    scan = source if link in ("none", "hard") else job.folder / "scan.h5"
    if link == "compressed":
        ringfold("compress", source, "-o", scan)
    with h5py.File(scan, "a") as file:
        if link == "hard":
            file[group].attrs["NX_class"] = "NXdetector"
            file[DATA] = file[f"{group}/data"]
        elif link == "external":
            file["1.1/measurement/image"] = h5py.ExternalLink("source.h5", f"{group}/data")
        elif link == "virtual":
            layout = h5py.VirtualLayout((2, *SHAPE), "u4")
            layout[:] = h5py.VirtualSource("source.h5", f"{group}/data", (2, *SHAPE))
            file.create_virtual_dataset("1.1/instrument/big/data", layout)
    assert_levels(job, [7, 7], scan, "--device", device)


def test_a_frames_own_mask_spares_the_others(job):
    masks = MASKS.copy()
    masks[1] = 0
    stack = add_fields(job.stack(spotted(9000)), {f"{GROUP}/pixel_mask": masks})
    intensity = job.integrate(stack, "--no-solid-angle", "--npt", 1).intensity[:, 0]
    np.testing.assert_allclose(intensity, [7, spotted(9000).mean()], rtol=1e-5)


def test_each_input_keeps_its_own_saturation(job, device):
    low = add_fields(job.stack(spotted(500), "low.h5"), {f"{GROUP}/saturation_value": 400})
    high = job.stack(level_frames([500], "u4"), "high.h5")
    assert_levels(job, [7, 7, 500], low, high, "--device", device)


@pytest.mark.parametrize("shape", [(5, 6), (3, *SHAPE)])
def test_a_mask_that_does_not_fit_is_refused(job, shape):
    stack = add_fields(job.stack(spotted(7)), {f"{GROUP}/pixel_mask": np.ones(shape, "u4")})
    assert "pixel_mask" in job.refusal(f"{stack}::{DATA}")
    assert_levels(job, [7, 7], f"{stack}::{DATA}", "--no-detector-mask")


def test_edf_dummies_and_masked_values(job):
    frame, mask = job.folder / "frame.edf", job.folder / "keep.edf"
    frame.write_bytes(edf_block(spotted(999.05, dtype="f4")[0], Dummy=999, DDummy=0.1))
    assert_levels(job, [7], frame)
    mask.write_bytes(edf_block(spotted(0, 1, "u1")[0], masked_value="zero"))
    assert_levels(job, [7, 7], job.stack(spotted(9000)), "--mask", mask)


def test_the_mask_of_a_diffraction_maps_configuration(job):
    worker = {"application": "worker", "version": 5, "mask_file": job.image("mask", MASKS[0]).name}
    config = job.folder / "map.json"
    config.write_text(json.dumps({"diffmap_config_version": 1, "ai": worker}))
    assert_levels(job, [7, 7], job.stack(spotted(9000)), "--config", config)
    config.write_text(json.dumps({"application": "worker", "version": 5, "mask": "mask.npy"}))
    assert "--mask" in job.refusal(job.folder / "scan.h5", "--config", config)
