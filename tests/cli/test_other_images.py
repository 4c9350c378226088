"""Images that gzip or bzip2 has packed, and the formats that fabio reads for ringfold."""

import bz2
import gzip
import importlib
import io
import os
import shutil
from pathlib import Path

import fabio
import numpy as np
import pytest
import tifffile
from harness import (
    DAMAGED,
    DONE,
    MISSING,
    PROGRAM,
    ROOT,
    SHAPE,
    Result,
    assert_levels,
    counts,
    edf_block,
    level_frames,
)

pytestmark = [pytest.mark.readers, pytest.mark.threads]

PACKERS = {"gz": gzip.compress, "bz2": bz2.compress}


@pytest.fixture(autouse=True)
def _reader_on_the_path(monkeypatch):
    """A sanitizer's build has none beside it."""
    monkeypatch.setenv("PATH", f"{ROOT}/.venv/bin:{os.environ['PATH']}")


def content_of(kind, frames):
    if kind == "edf":
        return b"".join(map(edf_block, frames))
    buffer = io.BytesIO()
    if kind == "npy":
        np.save(buffer, frames)
    else:
        tifffile.imwrite(buffer, frames, photometric="minisblack")
    return buffer.getvalue()


@pytest.mark.parametrize("packing", PACKERS)
@pytest.mark.parametrize("kind", ["edf", "tif", "npy"])
def test_a_packed_series_whose_files_differ_in_length(job, kind, packing):
    frames = counts(7)
    for number, part in enumerate(np.split(frames, [1, 4, 5])):
        packed = PACKERS[packing](content_of(kind, part))
        (job.folder / f"a_{number}.{kind}.{packing}").write_bytes(packed)
    job.assert_reads(job.folder / f"a_*.{packing}", frames)


@pytest.mark.parametrize("packing", PACKERS)
def test_streams_that_follow_each_other_are_one_file(job, packing):
    frames, pack = counts(2), PACKERS[packing]
    content = content_of("edf", frames)
    (job.folder / "a.dat").write_bytes(pack(content[:999]) + pack(content[999:]) + bytes(20))
    job.assert_reads(job.folder / "a.dat", frames)


@pytest.mark.parametrize("packing", PACKERS)
def test_a_cut_a_flipped_and_an_absent_file_each_cost_their_own_row(job, packing):
    frames = counts(7)
    files = [bytearray(PACKERS[packing](edf_block(frame))) for frame in frames]
    del files[1][-9:]
    files[2][900] ^= 4
    for number in (0, 1, 2, 3, 5, 6):
        (job.folder / f"a_{number}.edf.{packing}").write_bytes(files[number])
    status = [DONE, DAMAGED, DAMAGED, DONE, MISSING, DONE, DONE]
    job.assert_reads(job.folder / "a_*", frames, status=status)


def test_a_folders_series_may_be_packed_in_part_and_its_headers_count(job):
    (raw := job.folder / "raw").mkdir()
    for number, frame in enumerate(level_frames([8, 12, 16])):
        content = edf_block(frame, mon=number + 1)
        if number < 2:
            (raw / f"a_{number}.edf.gz").write_bytes(gzip.compress(content))
        if number > 0:
            (raw / f"a_{number}.edf").write_bytes(content)
    mask = job.folder / "mask.edf.bz2"
    mask.write_bytes(bz2.compress(edf_block(np.eye(*SHAPE, dtype="u1"))))
    assert_levels(job, [8, 6, 16 / 3], raw, "--monitor", "mon", "--mask", mask)


def test_a_packed_hdf5_file_is_refused_with_the_remedy(job):
    (job.folder / "a.h5.gz").write_bytes(gzip.compress(job.stack(counts(1)).read_bytes()))
    assert "unpack it first" in job.refusal(job.folder / "a.h5.gz")


FORMATS = {
    "a.img": "dtrekimage.DtrekImage",
    "a.sfrm": "bruker100image.Bruker100Image",
    "a.0001": "brukerimage.BrukerImage",
    "a.mar2300": "mar345image.Mar345Image",
    "b.img": "OXDimage.OxdImage",
    "a.esperanto": "esperantoimage.EsperantoImage",
    "a.pgm": "pnmimage.PnmImage",
}


def write_with_fabio(path, kind, frame, **header):
    module, name = kind.split(".")
    image = getattr(importlib.import_module(f"fabio.{module}"), name)(data=frame)
    image.header.update(header)
    if module == "mar345image":
        image.byteorder = "<"
    image.write(str(path))
    return path


@pytest.mark.slow
@pytest.mark.parametrize("name", FORMATS)
def test_fabios_formats_give_its_pixels_and_a_cut_file_gives_none(job, name):
    path = write_with_fabio(job.folder / name, FORMATS[name], counts(1, (64, 64))[0])
    job.assert_reads(path, fabio.open(path).data)
    path.write_bytes(path.read_bytes()[:-1500])
    assert name in job.refusal(path)


@pytest.mark.slow
def test_a_folder_of_them_packed_or_not_with_a_counter_in_the_header(job):
    (raw := job.folder / "raw").mkdir()
    for number, frame in enumerate(level_frames([8, 12, 16, 20])):
        write_with_fabio(raw / f"a_{number}.img", FORMATS["a.img"], frame, TIME=4)
    (raw / "a_1.img.gz").write_bytes(gzip.compress((raw / "a_1.img").read_bytes()))
    (raw / "a_1.img").unlink()
    (raw / "a_2.img").write_bytes(b"{\nHEADER_BYTES")
    job.run(raw, "-o", job.folder / "done", "--monitor", "time", "--no-solid-angle", code=3)
    result = Result.read(job.folder / "done/a.h5")
    assert result.status == [DONE, DONE, DAMAGED, DONE]
    np.testing.assert_allclose(result.intensity[:, 20], [2, 3, np.nan, 5], rtol=1e-6)


@pytest.mark.slow
def test_a_ge_stack_with_a_blank_header(job):
    path = job.folder / "a.ge2"
    path.write_bytes(bytes(8192) + level_frames([100, 200], shape=(2048, 2048)).tobytes())
    assert_levels(job, [100, 200], path, "--split", "no")


def test_a_reader_that_dies_is_reported_and_without_one_the_extra_is_named(job, monkeypatch):
    path = write_with_fabio(job.folder / "a.img", FORMATS["a.img"], counts(1)[0])
    (programs := job.folder / "bin").mkdir()
    monkeypatch.setattr("harness.PROGRAM", Path(shutil.copy(PROGRAM, programs)))
    monkeypatch.setenv("PATH", "/absent")
    assert "pip install 'ringfold[formats]'" in job.run(path, code=1).stderr
    (programs / "ringfold-fabio").write_text("#!/bin/sh\nprintf x >&0\n")
    (programs / "ringfold-fabio").chmod(0o755)
    assert "fabio crashed or hung on it" in job.run(path, code=1).stderr


@pytest.mark.parametrize(
    "options", [{}, {"bigtiff": True}, {"byteorder": ">"}, {"bigtiff": True, "byteorder": ">"}]
)
def test_each_page_of_a_tiff_is_found_directly(job, options):
    frames = counts(6)
    tifffile.imwrite(job.folder / "a.tif", frames, compression="zlib", **options)
    job.assert_reads(job.folder / "a.tif", frames[[5, 1]], "--frames", "5,1")


@pytest.mark.parametrize("shape", [(2, 3, 37, 45), (1100, 31, 41), (4, 520, 510)])
def test_fortran_order_across_the_blocks_in_which_it_is_sorted(job, shape):
    frames = counts(shape[:-2], shape[-2:], ">i4")
    due = job.integrate(job.image("c", frames), "--npt", 500).intensity
    found = job.integrate(job.image("f", np.asfortranarray(frames)), "--npt", 500).intensity
    np.testing.assert_array_equal(found, due)
