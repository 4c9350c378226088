"""TIFF, EDF, CBF, NPY and Fit2D files, as frames, masks, flats and darks."""

import gzip
import os

import fabio
import h5py
import numpy as np
import pytest
import tifffile
from harness import DAMAGED, DONE, SHAPE, counts, inspect, overwrite_bytes, poni_text
from PIL import Image

pytestmark = [pytest.mark.slow, pytest.mark.readers]


def write_npy(path, image):
    with path.open("wb") as file:
        np.save(file, image)


WRITERS = {
    "tiff": tifffile.imwrite,
    "edf": lambda path, image: fabio.edfimage.EdfImage(image).write(str(path)),
    "cbf": lambda path, image: fabio.cbfimage.CbfImage(image).write(str(path)),
    "npy": write_npy,
}


def written(job, kind, image, name="image.dat"):
    """The name never gives the format away."""
    WRITERS[kind](job.folder / name, image)
    return job.folder / name


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "i8", "f4", "f8"])
def test_each_format_and_type(job, kind, dtype):
    if kind == "cbf" and (dtype[0] == "f" or dtype == "i8"):
        dtype = "i4"
    image = counts(1, dtype="i8")[0] ** min(np.dtype(dtype).itemsize, 4)
    image[::5] *= 1 if dtype[0] == "u" else -1
    path = written(job, kind, image.astype(dtype))
    assert inspect(path)["codec"] == kind
    job.assert_reads(path, image.astype(dtype))


@pytest.mark.parametrize(
    "options",
    [
        {"compression": "zlib", "predictor": True},
        {"tile": (16, 32)},
        {"rowsperstrip": 5},
        {"byteorder": ">"},
        {"bigtiff": True},
    ],
)
def test_tiff_variants_with_several_pages(job, options):
    frames = counts(5) * 300
    tifffile.imwrite(job.folder / "stack.tif", frames, photometric="minisblack", **options)
    job.assert_reads(job.folder / "stack.tif", frames)


def test_edf_with_several_frames_and_big_endian(job):
    frames = counts(3) * 300
    header = "{\r\nByteOrder = HighByteFirst ;\r\ndatatype = UnsignedShort ;\r\n"
    header += "Dim_1 = 45 ;\r\nDim_2 = 37 ;\r\nTitle = a{b}c ;"
    (job.folder / "a.edf").write_bytes(
        b"".join(
            f"{header:<509}}}\r\n".encode() + frame.astype(">u2").tobytes() for frame in frames
        )
    )
    job.assert_reads(job.folder / "a.edf", frames)
    os.truncate(job.folder / "a.edf", (job.folder / "a.edf").stat().st_size - 1)
    job.assert_reads(job.folder / "a.edf", frames, status=[DONE, DONE, DAMAGED])


@pytest.mark.parametrize("leading", [(), (3,), (2, 3)])
@pytest.mark.parametrize("order", ["C", "F"])
def test_npy_in_either_order(job, leading, order):
    frames = np.asarray(counts(leading, dtype=">i4"), order=order)
    job.assert_reads(written(job, "npy", frames), frames)


@pytest.mark.parametrize("kind", WRITERS)
def test_a_series_goes_on_past_damaged_files(job, device, kind):
    frames = counts(12, dtype="i4")
    paths = [written(job, kind, frame, f"frame_{index}.img") for index, frame in enumerate(frames)]
    os.truncate(paths[2], 900)
    paths[10].write_bytes(b"")
    status = [DAMAGED if index in (2, 10) else DONE for index in range(12)]
    message = job.assert_reads(
        job.folder / "frame_*.img", frames, "--device", device, status=status
    ).stderr
    assert "frame_2.img, frame 0 (row 2 of the result): damaged" in message
    assert "frame_10.img" in message


def test_a_large_cbf_file_with_differences_of_every_width(job):
    random = np.random.default_rng(0)
    frame = random.integers(0, 100, (301, 403), "i4")
    for share, top in (0.05, 30_000), (0.002, 2**24):
        frame += (random.random(frame.shape) < share) * random.integers(0, top, frame.shape, "i4")
    path = written(job, "cbf", frame)
    job.assert_reads(path, frame[None])
    # An escape in the place of a difference also makes the data end too early.
    overwrite_bytes(path, path.read_bytes().index(b"\x01", 100_000), b"\x80")
    assert "MD5 sum is wrong" in job.refusal(path)


def test_the_md5_sum_of_a_cbf_file_is_checked(job):
    path = written(job, "cbf", np.full(SHAPE, 5, "i4"))
    overwrite_bytes(path, path.read_bytes().index(b"\x0c\x1a\x04\xd5") + 100, b"\x01")
    assert "MD5 sum is wrong" in job.refusal(path)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (gzip.compress(b"{"), "no whole EDF header at byte 0"),
        (
            b"{\nDim_1 = 99999999 ;\nDim_2 = 99999999 ;\n"
            b"DataType = Float ;\nByteOrder = LowByteFirst ;}\n",
            "beyond the limit",
        ),
        (b"{\nDim_1 = 4 ;\nDataType = Float ;\nSize = 3 ;\n}\n", "does not fit"),
        (b"{\nDim_1 = 4 ;\nCompression = Huffman ;\n}\n", "'Huffman' is not supported"),
        (b"{" + b" " * 2_000_000, "no whole EDF header"),
        (b"M\0\0\0A\0\0\0S\0\0\0K\0\0\0" + b"\0\x20\0\0" * 2, "claims an image of 8192x8192"),
        (b"###CBF: VERSION 1.5\n", "no binary section"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\x7f", "the limit is"),
        (
            b"\x93NUMPY\x01\x00\x50\x00{'descr': '<u2', 'fortran_order': False, "
            b"'shape': (99999, 999, 999), }",
            "claims the shape",
        ),
        (
            b"\x93NUMPY\x01\x00\x50\x00{'descr': '<c8', 'fortran_order': False, 'shape': (9, 9), }",
            "'<c8' is not supported",
        ),
        (b"II*\x00\xff\xff\x00\x00", "cannot be read as TIFF"),
        (b"M\0\0\0A\0\0\0S\0\0\0K\0\0\0" + b"\xff" * 8, "beyond the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_headers_that_cannot_be_right(job, content, reason):
    (job.folder / "bad.img").write_bytes(content)
    (line,) = job.refusal(job.folder / "bad.img").splitlines()
    assert "bad.img" in line
    assert reason in line


@pytest.mark.parametrize("kind", WRITERS)
def test_random_damage_to_a_header_is_no_crash(job, kind):
    path = written(job, kind, counts(1, dtype="i4")[0])
    whole, random = path.read_bytes(), np.random.default_rng(0)
    for _ in range(25):
        damaged = np.frombuffer(whole, "u1").copy()
        damaged[random.integers(4, 128 if kind == "npy" else 600, 3)] = random.choice(
            list(b"\0\x01\xff09 ;"), 3
        )
        path.write_bytes(damaged.tobytes())
        assert job.run(path, "--overwrite", code=None).returncode in (0, 1, 3)


@pytest.fixture
def mask():
    return np.random.default_rng(5).random(SHAPE) < 0.3


def write_mask(job, kind, mask):
    path = job.folder / "mask"
    if kind == "fit2d":
        fabio.fit2dmaskimage.Fit2dMaskImage(mask.astype("u1")).write(str(path))
    elif kind == "bilevel":
        Image.fromarray(mask).save(path, "tiff")
    elif kind == "hdf5":
        with h5py.File(path, "w") as file:
            file["other"] = np.zeros(SHAPE)
            dataset = file.create_dataset("mask", SHAPE, bool, chunks=(1, 1))
            for row, column in zip(*mask.nonzero(), strict=True):
                dataset[row, column] = True
        return f"{path}::/mask"
    else:
        # Each of these values would vanish if the mask were narrowed to 8 bits.
        WRITERS[kind](
            path,
            (mask * {"tiff": 0.5, "edf": 256, "cbf": 256, "npy": 2**31}[kind]).astype(
                "i4" if kind == "cbf" else "f4"
            ),
        )
    return path


@pytest.mark.parametrize("kind", [*WRITERS, "fit2d", "bilevel", "hdf5"])
def test_masks_in_each_format(job, mask, kind):
    frames, name = counts(1), write_mask(job, kind, mask)
    stack = job.stack(frames)
    job.assert_reads(stack, frames, "--mask", name, mask=mask)
    job.assert_reads(stack, frames, "--mask", name, "--invert-mask", mask=~mask)


def test_a_mask_that_excludes_most_pixels_is_obeyed_and_reported(job, mask):
    frames = counts(1)
    result = job.assert_reads(
        job.stack(frames), frames, "--mask", written(job, "npy", ~mask), mask=~mask
    )
    assert f"excludes {int(100 * (~mask).mean())}% of the pixels" in result.stderr


def test_a_mask_adds_to_the_detectors_gaps(job):
    job.poni.write_text(poni_text("Pilatus200k"))
    frames, users = counts(1, (407, 487), "i4"), np.zeros((407, 487), bool)
    users[:50] = True
    both = users.copy()
    both[195:212] = True
    job.integrate(job.stack(frames), "--mask", written(job, "npy", users)).assert_like_pyfai(
        job.poni, frames, mask=both
    )


@pytest.mark.parametrize("orientation", [1, 2, 3, 4])
def test_flip_y_applies_to_the_geometry_and_the_mask_alone(job, mask, orientation):
    job.poni.write_text(
        poni_text(
            config={"pixel1": 1e-4, "pixel2": 1e-4, "max_shape": SHAPE, "orientation": orientation}
        )
    )
    frames, dark = counts(2), counts(1, seed=9)[0] / 200
    flags = [
        "--flip-y",
        "--split",
        "bbox",
        "--mask",
        written(job, "npy", mask),
        "--dark",
        written(job, "npy", dark, "dark"),
    ]
    job.integrate(job.stack(frames), *flags).assert_like_pyfai(
        job.poni, frames[:, ::-1], "bbox", mask=mask, dark=dark[::-1].copy()
    )


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize("storage", [{}, {"chunks": None}])
def test_flats_and_darks(job, device, kind, storage):
    frames = counts(2, dtype="u4") + 200
    frames[1, ::4] = 2**32 - 1
    flat, dark = counts(2, dtype="i4" if kind == "cbf" else "f4", seed=3)
    flat[2, 3] = 0
    if kind != "cbf":
        flat[5, 5] = dark[6, 6] = np.nan
    flags = ["--flat", written(job, kind, flat, "flat"), "--dark", written(job, kind, dark, "dark")]
    result = job.integrate(
        job.stack(frames, **storage), *flags, "--error-model", "poisson", "--device", device
    )
    result.assert_like_pyfai(
        job.poni, np.where(frames == 2**32 - 1, np.nan, frames), flat=flat, dark=dark
    )


@pytest.mark.parametrize("flag", ["--mask", "--flat", "--dark"])
def test_an_image_that_cannot_be_used_stops_the_job(job, flag):
    stack = job.stack(counts(1))
    assert "absent.edf: cannot open" in job.refusal(stack, flag, job.folder / "absent.edf")
    assert "geometry.poni: is not an HDF5, TIFF" in job.refusal(stack, flag, job.poni)
    assert "is 45x37, but the frames are 37x45" in job.refusal(
        stack, flag, written(job, "npy", np.ones((45, 37)))
    )
    if flag == "--mask":
        two = written(job, "npy", np.ones((2, *SHAPE)))
        assert "holds 2 images" in job.refusal(stack, flag, two)
    image = written(job, "npy", np.full(SHAPE, np.nan))
    assert "image.dat: the" in job.refusal(stack, flag, image)
    written(job, "npy", np.eye(*SHAPE))
    over_it = ["-o", image, "--unit", "q_A^-1", "--overwrite"]
    assert "does not replace it" in job.refusal(stack, flag, image, *over_it)
    os.truncate(image, 500)
    assert "was it cut short?" in job.refusal(stack, flag, image)
