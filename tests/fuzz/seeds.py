"""Writes the valid inputs from which each fuzz target starts, into a folder for each."""

import bz2
import gzip
import io
import json
import sys
import tempfile
from pathlib import Path

import fabio
import h5py
import hdf5plugin
import numpy as np
import tifffile
from detector import V1, V2
from harness import BSLZ4, counts, edf_block, poni_text
from PIL import Image
from splines import write_spline

SMALL = (5, 9)
SENSOR = {"material": "Si", "thickness": 450e-6}
GEOMETRY = {"dist": 0.1, "poni1": 0.01, "poni2": 0.02, "rot1": 0, "rot2": 0.1, "rot3": 0}
GEOMETRY |= {"wavelength": 1e-10, "detector": "Pilatus1M", "detector_config": {"orientation": 3}}


def stored_chunk(frame, storage):
    with h5py.File(io.BytesIO(), "w") as file:
        dataset = file.create_dataset("data", data=frame, chunks=frame.shape, **storage)
        return dataset.id.read_direct_chunk((0,) * frame.ndim)[1]


def saved(write, *arguments, **options):
    with tempfile.NamedTemporaryFile() as file:
        write(file.name, *arguments, **options)
        return Path(file.name).read_bytes()


def chunks():
    """The order of the codecs is that of the target's."""
    codecs = [hdf5plugin.Bitshuffle(cname=name) for name in ("none", "lz4", "zstd")]
    codecs += [hdf5plugin.LZ4(nbytes=200), {"compression": "gzip"}, {"compression": "lzf"}]
    codecs += [hdf5plugin.Zstd(), hdf5plugin.Blosc(), hdf5plugin.Blosc2()]
    for number, codec in enumerate(codecs):
        for power, rows in (0, 3), (1, 9), (2, 70):
            frame = counts(1, (rows, 37), f"u{1 << power}")[0] // 100
            for as_stream in (0, 64):
                yield bytes([number | as_stream, power, rows]) + stored_chunk(frame, codec)
        more = {"shuffle": True, "fletcher32": True, **codec}
        yield bytes([number | 48, power, rows]) + stored_chunk(frame, more)


def engine_chunks():
    for number, dtype in enumerate(["u1", "i1", "u2", "i2", "u4", "i4"]):
        for target in range(5):
            frame = counts(1, (67, 75), dtype, target)[0] // (20 * target + 38)
            frame[9] = np.iinfo(dtype).max
            yield bytes([target, number]) + stored_chunk(frame, BSLZ4)


def images():
    frames = counts(2, SMALL)
    keys = {"Dummy": -1, "DDummy": 0.5, "counter_mne": "sec mon", "counter_pos": "1 2"}
    plain = edf_block(frames[0], **keys) + edf_block(frames[1], EDF_DataBlockID="1.Image.Error")
    yield from (plain, gzip.compress(plain, mtime=0), bz2.compress(plain))
    yield edf_block(frames[0], gzip.compress(frames[0].tobytes(), mtime=0), Compression="gzip")
    for array in frames, np.asfortranarray(frames.astype(">f4")), frames[0] > 50:
        np.save(buffer := io.BytesIO(), array)
        yield buffer.getvalue()
    cbf = saved(fabio.cbfimage.CbfImage(frames[0].astype("i4") ** 3).write)
    yield cbf
    yield cbf.replace(b"Content-MD5", b"Content-XYZ")
    yield saved(fabio.fit2dmaskimage.Fit2dMaskImage((frames[0] > 50).astype("u1")).write)


def tiffs():
    frames = counts(2, SMALL)
    for options in (
        {},
        {"bigtiff": True, "byteorder": ">"},
        {"tile": (16, 16), "compression": "zlib"},
        {"rowsperstrip": 2, "compression": "zlib", "predictor": True},
        {"imagej": True},
        {"truncate": True},
        {"description": "# Count_cutoff 100 counts"},
    ):
        yield saved(tifffile.imwrite, frames, **options)
    yield saved(tifffile.imwrite, frames[0] > 50)
    yield saved(Image.fromarray(frames[0]).save, "TIFF", compression="tiff_lzw")


def ponis():
    yield poni_text()
    yield poni_text("Eiger2_CdTe_4M", {"sensor": SENSOR}, poni_version=3, Parallax=True)
    yield poni_text("RayonixMx225", {"pixel1": 7.3242e-5, "pixel2": 7.3242e-5, "binning": [2, 2]})
    yield poni_text(config={"splineFile": "a.spline", "max_shape": [9, 9]})
    yield poni_text(Detector_config=None, PixelSize1=1e-4, PixelSize2=1e-4, SplineFile="None")
    yield json.dumps({"poni": GEOMETRY})
    yield poni_text().encode("utf-16")


def configs():
    old = {"nbpt_rad": 100, "do_2D": True, "nbpt_azim": 9, "method": "full_csr", "unit": "q_A^-1"}
    old |= {"do_mask": True, "mask_file": "fabio:///m.edf", "dark_current": "a,b", "val_dummy": -1}
    yield json.dumps(GEOMETRY | old | {"radial_range_min": 1, "radial_range_max": 2})
    new = {"version": 5, "poni": GEOMETRY, "method": [1, "bbox", "csr", "cython", None]}
    new |= {"polarization_description": [0.9, 0.1], "error_model": 2, "azimuth_range": [0, 90]}
    for name, more in ("sigma_clip", {"thres": 3}), ("medfilt1d_ng", {"percentile": [10, 90]}):
        yield json.dumps(new | {"integrator_method": name, "extra_options": more})
    unit = {"name": "qip_nm^-1", "incident_angle": 0.1, "sample_orientation": 2}
    yield json.dumps({"ai": new | {"integrator_class": "FiberIntegrator", "unit_ip": unit}})


def jobs():
    yield """ringfold_job = 1\nponi = "a.poni"\nmask = ["a.npy", "b.npy"]\nframes = [0, "2:9"]
map = [2, 3]\ncopy = ["x"]\nerror_model = "poisson"\nsum = 2\n[outputs.curve]\nnpt = 30
radial_range = [1, 2.5]\n[outputs.cake]\nnpt_azim = 6\npercentile = [20, 80]\nlog_bins = true\n"""
    yield """unit = "qip_nm^-1"\nincident_angle = 0.2\nsigma_clip = 3\n[[geometries]]
inputs = ["a*.h5"]\nponi = 'a.poni'\n[[geometries]]\ninputs = "b.h5::/d"\nponi = "b.poni"\n"""


def texts():
    """The order is that of the target's."""
    short = [saved(lambda name: write_spline(Path(name), SMALL)).decode()]
    short += ["# q\n1 2.5\t3e1\r\n", "0,5,-9:-1:2", "silx:///a.h5?path=/b"]
    short += ["{folder}/{stem}_{entry}.h5", "poni: crc32:1\n--shard: 1/2\n"]
    short += ['Run\n#L t  I0\nfile;"I0 (nA)"\n;[nA]\na.tif;1.500,5\n# x\nb;-2e3\nc;n/a\n']
    short += ['[a]\r\nI0 = "1,5 s";\r\n# I0 2\r\n# Si sensor, thickness 1 m\r\n']
    return (chr(number) + text for number, text in enumerate(short))


def streams():
    frame, mask = counts(1, (4, 6))[0], np.eye(4, 6, dtype="u4")
    for version in (V1, V2):
        series = version(7)
        messages = [series.start(3, frame.shape, mask=mask, saturation=99), series.end()]
        messages += [series.image(1, frame, packing) for packing in ("bslz4", "lz4", "plain")]
        yield from (bytes([version is V1]) + b"\x1f".join(parts) for parts in messages)


SEEDS = {"chunk": chunks, "engine": engine_chunks, "image": images, "tiff": tiffs}
SEEDS |= {"poni": ponis, "config": configs, "job": jobs, "text": texts, "stream": streams}

if __name__ == "__main__":
    for target, seeds in SEEDS.items():
        folder = Path(sys.argv[1], target)
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(seeds()):
            (folder / f"seed{number}").write_bytes(seed.encode() if isinstance(seed, str) else seed)
