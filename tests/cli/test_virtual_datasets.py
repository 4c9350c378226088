"""Virtual datasets are followed down to their chunks, and a missing source is never data."""

import os

import h5py
import numpy as np
import pytest
from harness import (
    DAMAGED,
    DATA,
    DONE,
    MISSING,
    SHAPE,
    assert_levels,
    counts,
    inspect,
    level_frames,
    write_stack,
)

pytestmark = pytest.mark.readers

LIMA = "/entry_0000/measurement/data"
BLISS = "/1.1/instrument/eiger/data"


def write_virtual(path, shape, mappings, dtype="u2", dataset=DATA, fill=0):
    layout = h5py.VirtualLayout(shape, dtype)
    for where, source in mappings:
        layout[where] = source
    with h5py.File(path, "a") as file:
        file.create_virtual_dataset(dataset, layout, fillvalue=fill)
    return path


def source(folder, name, frames, **storage):
    write_stack(folder / name, frames, **storage)
    return h5py.VirtualSource(name, DATA, frames.shape)


@pytest.fixture
def bliss(job):
    """A proposal file, which links to a dataset file, which maps three Lima files."""
    frames = counts(7)
    mappings = []
    for number, first in enumerate(range(0, 7, 3)):
        name, part = f"scan0001/eiger 100%_{number}.h5", frames[first : first + 3]
        lima = write_stack(job.folder / "sample" / name, part, "/entry_0000/ESRF/eiger/data")
        with h5py.File(lima, "a") as file:
            file[LIMA] = h5py.SoftLink("/entry_0000/ESRF/eiger/data")
        mappings.append(
            (
                np.s_[first : first + len(part)],
                h5py.VirtualSource(name.replace("%", "%%"), LIMA, part.shape),
            )
        )
    with h5py.File(
        write_virtual(job.folder / "sample/sample.h5", frames.shape, mappings, dataset=BLISS), "a"
    ) as file:
        file["/1.1/measurement/eiger"] = h5py.SoftLink(BLISS)
    with h5py.File(job.folder / "proposal.h5", "w") as file:
        file["sample_1.1"] = h5py.ExternalLink("sample/sample.h5", "/1.1")
    return job.folder / "proposal.h5", frames, job.folder / "sample/scan0001/eiger 100%_1.h5"


def test_bliss_stays_on_the_fast_path(job, bliss, device):
    proposal, frames, _ = bliss
    facts = inspect(proposal)
    assert (facts["read_by"], len(facts["files"])) == ({"direct": 7}, 5)
    job.assert_reads(proposal, frames, "--device", device)


@pytest.mark.parametrize(
    ("harm", "status", "reason"),
    [
        (lambda path: path.unlink(), MISSING, "100%_1.h5 is missing"),
        (lambda path: h5py.File(path, "w").close(), MISSING, "has no /entry_0000"),
        (lambda path: os.truncate(path, 3000), DAMAGED, "truncated file"),
        (lambda path: path.write_bytes(b""), DAMAGED, "100%_1.h5: "),
    ],
)
def test_a_lost_source_costs_its_frames_and_shifts_none(job, bliss, harm, status, reason):
    proposal, frames, middle = bliss
    harm(middle)
    result = job.assert_reads(proposal, frames, status=[DONE] * 3 + [status] * 3 + [DONE])
    assert "frames 3 to 5" in result.stderr
    assert reason in result.stderr
    (missing,) = inspect(proposal)["missing_sources"]
    assert reason in missing


def test_a_source_shorter_than_its_mapping(job, bliss):
    proposal, frames, middle = bliss
    middle.unlink()
    write_stack(middle, frames[3:5], LIMA)
    assert (
        "ends before it"
        in job.assert_reads(proposal, frames, status=[DONE] * 5 + [MISSING, DONE]).stderr
    )


def test_links_are_never_resolved_against_the_current_folder(job, bliss):
    proposal, frames, middle = bliss
    elsewhere = job.folder / "elsewhere"
    (elsewhere / "scan0001").mkdir(parents=True)
    middle.rename(elsewhere / "scan0001" / middle.name)
    job.assert_reads(
        "../proposal.h5", frames, status=[DONE] * 3 + [MISSING] * 3 + [DONE], cwd=elsewhere
    )
    (job.folder / "sample").rename(elsewhere / "sample")
    assert "/sample_1.1 -> sample/sample.h5" in job.refusal(proposal, cwd=elsewhere)


def test_sources_are_found_by_prefix_by_last_part_and_beside_a_symbolic_link(job, monkeypatch):
    frames = counts(2)
    write_stack(job.folder / "raw/a.h5", frames[:1])
    write_stack(job.folder / "moved/b.h5", frames[1:])
    mappings = [
        (np.s_[i : i + 1], h5py.VirtualSource(name, DATA, (1, *SHAPE)))
        for i, name in enumerate(["/gone/a.h5", "b.h5"])
    ]
    (job.folder / "link.h5").symlink_to(
        write_virtual(job.folder / "raw/scan.h5", frames.shape, mappings)
    )
    monkeypatch.setenv("HDF5_VDS_PREFIX", str(job.folder / "moved"))
    job.assert_reads(job.folder / "link.h5", frames)


def test_nested_datasets_and_partly_mapped_sources(job):
    frames = counts(6, (50, 60))
    inner = write_virtual(
        job.folder / "inner.h5", (5, 50, 60), [(np.s_[:], source(job.folder, "raw.h5", frames)[1:])]
    )
    mappings = [(np.s_[:2], h5py.VirtualSource(inner.name, DATA, (5, 50, 60))[1::2, 3:40, 10:55])]
    outer = write_virtual(job.folder / "outer.h5", (3, *SHAPE), mappings)
    with h5py.File(outer) as file:
        np.testing.assert_array_equal(file[DATA][:2], frames[2::2, 3:40, 10:55])
        job.assert_reads(outer, file[DATA][:], status=[DONE, DONE, MISSING])


def test_a_loop_of_sources_ends(job):
    for name, other in (("a.h5", "b.h5"), ("b.h5", "a.h5")):
        write_virtual(
            job.folder / name,
            (2, *SHAPE),
            [(np.s_[:], h5py.VirtualSource(other, DATA, (2, *SHAPE)))],
        )
    assert "form a loop" in job.refusal(job.folder / "a.h5")


def test_nxmx_with_strided_writers_and_a_wider_type(job, device):
    frames = counts(8, dtype="u4")
    frames[3, 5:9] = 2**32 - 1
    mappings = []
    with h5py.File(job.folder / "scan.nxs", "w") as file:
        for writer in range(2):
            write_stack(
                job.folder / f"w{writer}.h5",
                frames.reshape(2, 2, 2, *SHAPE)[:, writer].reshape(4, *SHAPE),
                "data",
            )
            file[f"/entry/data/data_00000{writer + 1}"] = h5py.ExternalLink(f"w{writer}.h5", "data")
            mappings.append(
                (
                    h5py.MultiBlockSlice(2 * writer, 4, 2, 2),
                    h5py.VirtualSource(".", f"/entry/data/data_00000{writer + 1}", (4, *SHAPE)),
                )
            )
    master = write_virtual(job.folder / "scan.nxs", frames.shape, mappings, "i4")
    facts = inspect(master)
    assert (facts["type"], facts["read_by"]) == ("uint32", {"direct": 8})
    job.assert_reads(master, np.where(frames == 2**32 - 1, np.nan, frames), "--device", device)


def test_tiled_modules_mask_their_gap_and_need_every_module(job):
    frames = counts(3)
    mappings = [
        (np.s_[:, :15], source(job.folder, "top.h5", frames[:, :15])),
        (np.s_[:2, 20:], source(job.folder, "bottom.h5", frames[:2, 20:], chunks=None)),
    ]
    gap = np.zeros(SHAPE)
    gap[15:20] = 1
    stack = write_virtual(job.folder / "scan.h5", frames.shape, mappings, fill=999)
    job.assert_reads(stack, frames, "--no-detector-mask", status=[DONE, DONE, MISSING], mask=gap)


def test_a_map_over_line_scans_and_single_images(job):
    frames = counts((2, 3))
    mappings = [(0, source(job.folder, "line.h5", frames[0]))]
    mappings += [((1, i), source(job.folder, f"image{i}.h5", frames[1, i])) for i in range(3)]
    stack = write_virtual(job.folder / "scan.h5", frames.shape, mappings)
    assert inspect(stack)["read_by"] == {"direct": 6}
    job.assert_reads(stack, frames)


@pytest.mark.parametrize("numbered", [True, False])
def test_mappings_without_an_end(job, numbered):
    frames = counts(6)
    unlimited = h5py.h5s.UNLIMITED
    target = h5py.h5s.create_simple((0, *SHAPE), (unlimited, *SHAPE))
    target.select_hyperslab((0, 0, 0), (unlimited, 1, 1), (2, 1, 1), (2, *SHAPE))
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    if numbered:
        for block in (0, 2):
            write_stack(job.folder / f"part{block}.h5", frames[2 * block : 2 * block + 2])
        properties.set_virtual(
            target, b"part%b.h5", DATA.encode(), h5py.h5s.create_simple((2, *SHAPE))
        )
    else:
        write_stack(job.folder / "part.h5", frames)
        properties.set_virtual(target, b"part.h5", DATA.encode(), target)
    with h5py.File(job.folder / "scan.h5", "w") as file:
        h5py.h5d.create(file.id, b"data", h5py.h5t.NATIVE_UINT16, target, properties)
    job.assert_reads(
        job.folder / "scan.h5",
        frames,
        status=[DONE, DONE, MISSING, MISSING, DONE, DONE] if numbered else None,
    )


def test_other_mappings_go_through_h5dread_once_their_sources_are_checked(job):
    frames = counts(3, (37, 141))
    mappings = [
        (
            np.s_[i : i + 1, :, parity::2],
            source(job.folder, f"{i}-{parity}.h5", frames[i : i + 1, :, parity::2]),
        )
        for i in range(3)
        for parity in range(2)
    ]
    stack = write_virtual(job.folder / "scan.h5", frames.shape, mappings)
    assert inspect(stack)["read_by"] == {"H5Dread": 3}
    job.assert_reads(stack, frames)
    (job.folder / "1-0.h5").unlink()
    with h5py.File(job.folder / "2-1.h5", "w") as file:
        file.create_dataset(DATA, (1, 37, 70), "u2", chunks=(1, 10, 70))[0, :10] = 1
    job.assert_reads(stack, frames, status=[DONE, MISSING, MISSING])


@pytest.mark.parametrize("whole_source", [True, False])
def test_gaps_within_one_mapping_are_masked_and_the_sources_mask_follows(job, whole_source):
    modules = counts(3, (30, 36))
    bad = counts(1, (30, 36))[0] > 110
    stored = modules if whole_source else np.pad(modules, ((0, 0), (2, 1), (0, 3)))
    write_stack(job.folder / "raw.h5", stored, "entry/instrument/detector/data")
    with h5py.File(job.folder / "raw.h5", "a") as file:
        mask = bad if whole_source else np.pad(bad, ((2, 1), (0, 3)))
        file["entry/instrument/detector/pixel_mask"] = mask.astype("u4")
    raw = h5py.VirtualSource("raw.h5", "entry/instrument/detector/data", stored.shape)
    rows, columns = h5py.MultiBlockSlice(1, 20, 2, 15), h5py.MultiBlockSlice(0, 16, 3, 12)
    mapping = (slice(None), rows, columns), raw if whole_source else raw[:, 2:32, :36]
    stack = write_virtual(job.folder / "scan.h5", (3, *SHAPE), [mapping], fill=77)
    frames, mask = np.zeros((3, *SHAPE), "u2"), np.ones(SHAPE, bool)
    places = np.ix_(np.r_[1:16, 21:36], np.r_[0:12, 16:28, 32:44])
    frames[:, *places], mask[places] = modules, bad
    assert inspect(stack)["read_by"] == {"workers": 3}
    job.assert_reads(stack, frames, mask=mask)


def add_virtual_counter(job, form):
    """Its values are 1 to 6, and its last source is i0_1.h5."""
    values = np.arange(1.0, 7)
    with h5py.File(job.stack(level_frames([60] * 6)), "a") as file:
        creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        creation.set_fill_value(np.array([9.0]))
        space = h5py.h5s.create_simple((6,), (h5py.h5s.UNLIMITED,))
        for number in range(2):
            own = values[number::2] if form == "interleaved" else values[3 * number :][:3]
            with h5py.File(job.folder / f"i0_{number}.h5", "w") as part:
                part.create_dataset("i0", data=own, maxshape=(None,))
            inner = h5py.h5s.create_simple((3,), (h5py.h5s.UNLIMITED,))
            name = f"i0_{number}.h5"
            if form == "interleaved":
                space.select_hyperslab((number,), (h5py.h5s.UNLIMITED,), (2,), (1,))
                inner.select_hyperslab((0,), (h5py.h5s.UNLIMITED,), (1,), (1,))
            elif form == "numbered":
                space.select_hyperslab((0,), (h5py.h5s.UNLIMITED,), (3,), (3,))
                name = "i0_%b.h5"
            else:
                space.select_hyperslab((3 * number,), (3,))
            if form != "numbered" or number == 0:
                creation.set_virtual(space, name.encode(), b"i0", inner)
        h5py.h5d.create(file["entry/data"].id, b"i0", h5py.h5t.NATIVE_DOUBLE, space, creation)
    return job.folder / "scan.h5"


@pytest.mark.parametrize("form", ["joined", "interleaved", "numbered"])
def test_a_virtual_counter_has_its_sources_values_and_never_the_fill_value(job, form):
    stack = add_virtual_counter(job, form)
    assert_levels(job, [60, 30, 20, 15, 12, 10], stack, "--monitor", "i0")
    with h5py.File(job.folder / "i0_1.h5", "a") as part:
        part["i0"].resize((2,))
    assert "scan.h5::/entry/data/i0" in job.refusal(stack, "--monitor", "i0")
    (job.folder / "i0_1.h5").unlink()
    assert "scan.h5::/entry/data/i0" in job.refusal(stack, "--monitor", "i0")
