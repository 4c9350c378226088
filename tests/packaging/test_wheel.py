"""The wheel of `./run wheel`, installed with pip into new environments outside the checkout."""

import os
import re
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import fabio
import h5py
import hdf5plugin
import numpy as np
import pytest
import tifffile
from commands import run
from detector import V2, Detector
from harness import DATA, ROOT, SHAPE, Result, counts, ringfold

# One worker builds the wheel and the environments, once.
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("wheel")]

# The self-contained wheel is compiled anew, so only `./run check` tests it.
BUNDLED = os.environ.get("RINGFOLD_TEST_WHEEL") == "portable"
needs_bundle = pytest.mark.skipif(not BUNDLED, reason="./run check tests the self-contained wheel")

# What every manylinux system has.
SYSTEM_LIBRARIES = {"libc", "libdl", "libm", "libpthread", "librt", "libgcc_s", "libstdc++", "libz"}


class Environment:
    """A virtual environment that is never activated."""

    def __init__(self, folder, *requirements):
        self.folder = folder
        run(sys.executable, "-m", "venv", "--without-pip", folder)
        self.pip("install", "--no-compile", *requirements)
        (self.packages,) = folder.glob("lib/python*/site-packages")

    def pip(self, *arguments):
        return run(sys.executable, "-m", "pip", "--python", self.folder / "bin/python", *arguments)

    def run(self, program, *arguments, cwd, code=0, **variables):
        variables = {"HOME": str(self.folder), "PATH": "/absent", **variables}
        return run(self.folder / "bin" / program, *arguments, code=code, cwd=cwd, env=variables)

    def python(self, script, cwd, **variables):
        return self.run("python", "-c", script, cwd=cwd, **variables).stdout


@pytest.fixture(scope="module")
def wheel():
    run(ROOT / "run", "wheel", *([] if BUNDLED else ["--unbundled"]))
    (path,) = ROOT.glob("dist/ringfold-*.whl")
    return path


@pytest.fixture(scope="module")
def bare(wheel, tmp_path_factory):
    return Environment(tmp_path_factory.mktemp("bare") / "a venv", wheel)


@pytest.fixture(scope="module")
def full(wheel, tmp_path_factory):
    return Environment(
        tmp_path_factory.mktemp("full"), f"{wheel}[plots,formats]", "h5py", "hdf5plugin"
    )


@pytest.fixture
def frames(job):
    frames = counts(3)
    job.stack(frames)
    return frames


def test_numpy_is_the_only_dependency(bare):
    names = re.findall(r"^([\w-]+)==", bare.pip("list", "--format=freeze").stdout, re.M)
    assert sorted(names) == ["numpy", "ringfold"]


def test_the_package_the_program_and_the_wheel_have_one_version(wheel, bare, tmp_path):
    version = ringfold("--version").stdout.split()[-1]
    assert wheel.name.startswith(f"ringfold-{version}-")
    assert bare.run("ringfold", "--version", cwd=tmp_path).stdout.split()[-1] == version
    assert bare.python("import ringfold; print(ringfold.__version__)", tmp_path).strip() == version


def test_it_holds_every_module_and_the_types_and_nothing_stray(wheel):
    sources = ROOT / "python"
    due = {str(path.relative_to(sources)) for path in sources.rglob("*.py")}
    due |= {"ringfold/py.typed", "ringfold/_core.pyi", "_ringfold_program/ringfold"}
    names = zipfile.ZipFile(wheel).namelist()
    held = {name for name in names if not re.search(r"\.dist-info/|\.libs/|/$", name)}
    assert due <= held
    (module,) = held - due
    assert module.startswith("ringfold/_core.")
    assert ("-cp312-abi3-" in wheel.name) == (sys.version_info >= (3, 12)) == ("abi3" in module)


def test_the_main_job_from_the_command_line(bare, job, frames):
    bare.run("ringfold", *job.arguments("scan.h5"), cwd=job.folder)
    Result.read(job.output).assert_like_pyfai(job.poni, frames)


def test_the_main_job_from_python(bare, job, frames):
    script = """
import ringfold, ringfold.compat
ringfold.integrate("scan.h5", poni="geometry.poni", npt=40, output="out.h5")
print(ringfold.__file__)
"""
    assert Path(bare.python(script, job.folder).strip()).is_relative_to(bare.packages)
    Result.read(job.output).assert_like_pyfai(job.poni, frames)


def test_it_receives_a_stream(bare, job, frames):
    with Detector() as detector:
        program = [bare.folder / "bin/ringfold", *map(str, job.arguments(detector.name))]
        with subprocess.Popen(program) as process:
            detector.send(V2().whole(frames))
    assert process.returncode == 0
    Result.read(job.output).assert_like_pyfai(job.poni, frames)


def test_the_programs_exit_code_and_message_come_through(bare, job, frames):
    done = bare.run("ringfold", *job.arguments("scan.h5", "--unit", "ell"), cwd=job.folder, code=2)
    assert re.fullmatch(r"ringfold: .*ell.*\n", done.stderr)


def test_the_program_ends_quietly_when_its_reader_has_gone(bare):
    reader, writer = os.pipe()
    os.close(reader)
    command = [bare.folder / "bin/ringfold", "devices"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (-signal.SIGPIPE, b"")


def test_the_program_finds_the_environments_plot_command(full, job, frames):
    job.run(job.folder / "scan.h5")
    link = job.folder / "ringfold"
    link.symlink_to(full.folder / "bin/ringfold")
    for program, picture in ("ringfold", "direct.png"), (link, "linked.png"):
        full.run(program, "plot", "out.h5", "-o", picture, cwd=job.folder)
        assert (job.folder / picture).read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("words", "extra"), [(["plot", "out.h5", "-o", "out.png"], "plots"), (["view", "."], "view")]
)
def test_a_command_without_its_extra_names_it(bare, job, frames, words, extra):
    job.run(job.folder / "scan.h5")
    done = bare.run("ringfold", *words, cwd=job.folder, code=1)
    assert f"ringfold[{extra}]" in done.stderr
    assert "Traceback" not in done.stderr


USE_RINGFOLD = """
import ringfold
ringfold.integrate("scan.h5", poni="geometry.poni", npt=40, output="out.h5")
"""
USE_H5PY = """
import h5py, hdf5plugin
with h5py.File("scan.h5") as file:
    frames = file["entry/data/data"][:]
"""
USE_BOTH = """
with h5py.File("copy.h5", "w") as file:
    copy = file.create_dataset("frames", data=frames, **hdf5plugin.Bitshuffle())
    assert copy.id.get_storage_size() < 0.6 * frames.nbytes
with h5py.File("copy.h5") as file, h5py.File("out.h5") as stored:
    assert (file["frames"][:] == frames).all()
    assert (ringfold.open("copy.h5")[:] == frames).all()
    assert (ringfold.read_result("out.h5").intensity == stored["entry/data/I"][:]).all()
"""


@pytest.mark.parametrize(
    "start", [USE_RINGFOLD + USE_H5PY, USE_H5PY + USE_RINGFOLD], ids=["ringfold", "h5py"]
)
def test_it_shares_a_process_with_h5py_whichever_comes_first(full, job, frames, start):
    full.python(start + USE_BOTH, job.folder)
    Result.read(job.output).assert_like_pyfai(job.poni, frames)


def test_hdf5plugins_filters_can_be_lent_to_it(full, job):
    frames = counts(2)
    job.stack(frames, **hdf5plugin.BZip2())
    script = """
import os, hdf5plugin, numpy, ringfold
os.environ["HDF5_PLUGIN_PATH"] = hdf5plugin.PLUGIN_PATH
numpy.save("frames.npy", ringfold.open("scan.h5")[:])
"""
    full.python(script, job.folder)
    np.testing.assert_array_equal(np.load(job.folder / "frames.npy"), frames)


@needs_bundle
@pytest.mark.parametrize("binary", ["_ringfold_program/ringfold", "ringfold/_core.*.so"])
def test_it_loads_only_its_own_libraries_and_no_gpu_driver(bare, binary):
    (path,) = bare.packages.glob(binary)
    listing = run("ldd", path, env={"PATH": os.defpath}).stdout
    places = dict(re.findall(r"(\S+?)\.so\S* => (.*) \(", listing))
    own = {name for name, place in places.items() if "/ringfold.libs/" in place}
    assert "not found" not in listing
    assert any(name.startswith("libhdf5") for name in own)
    assert places.keys() - own <= SYSTEM_LIBRARIES


@needs_bundle
def test_each_bundled_library_has_its_licence_or_is_a_replacement(wheel):
    sizes = {entry.filename: entry.file_size for entry in zipfile.ZipFile(wheel).infolist()}
    notices = set(re.findall(r"/licenses/bundled/(?:lib)?([^/ ]+)/\w", " ".join(sizes)))
    packaged_as = {"crypto": "openssl", "sz": "aec", "blosc2": "c-blosc2", "bz2": "bzip2"}
    packaged_as |= {"lz4": "lz4-c", "jpeg": "jpeg-turbo", "z-ng": "zlib-ng"}
    packaged_as |= {"webp": "webp-base", "sharpyuv": "webp-base", "gcc_new": "gcc", "zmq": "zeromq"}
    pattern = r"ringfold\.libs/lib(.+)-[0-9a-f]{8}\.so.*"
    libraries = [found for name in sizes if (found := re.fullmatch(pattern, name))]
    assert libraries
    for library in libraries:
        if library[1].startswith(("aws-", "xml2", "Lerc")):
            assert sizes[library[0]] < 300_000
        else:
            assert packaged_as.get(library[1], library[1]) in notices


@needs_bundle
def test_it_asks_for_nothing_newer_than_rhel_8_has(wheel, bare):
    assert "-manylinux_2_28_" in wheel.name
    newest = {"GLIBC": (2, 28), "GLIBCXX": (3, 4, 25), "CXXABI": (1, 3, 11), "GCC": (7, 0, 0)}
    binaries = [
        *bare.packages.glob("ringfold*/*.so*"),
        bare.packages / "_ringfold_program/ringfold",
    ]
    needs = run("readelf", "--version-info", "--wide", *binaries).stdout.split("File: ")
    of_system = "".join(part for part in needs if part.partition(".so")[0] in SYSTEM_LIBRARIES)
    versions = set(re.findall(r"Name: (GLIBC|GLIBCXX|CXXABI|GCC)_([\d.]+)", of_system))
    assert versions
    assert [own for own in versions if tuple(map(int, own[1].split("."))) > newest[own[0]]] == []


@needs_bundle
@pytest.mark.parametrize("codec", [{"compression": "lzf"}, hdf5plugin.Blosc(), hdf5plugin.Blosc2()])
def test_it_reads_the_newest_format_and_the_common_filters(bare, job, codec):
    frames = counts(3)
    with h5py.File(job.folder / "scan.h5", "w", libver="latest") as file:
        file.create_dataset(DATA, data=frames, chunks=(1, *SHAPE), **codec)
    bare.run("ringfold", *job.arguments("scan.h5"), cwd=job.folder)
    Result.read(job.output).assert_like_pyfai(job.poni, frames)


@needs_bundle
def test_a_tiff_that_needs_the_absent_lerc_decoder_is_refused(bare, job, frames):
    mask = job.folder / "mask.tif"
    tifffile.imwrite(mask, np.zeros(SHAPE, "u1"))
    with tifffile.TiffFile(mask, mode="r+") as file:
        file.pages[0].tags["Compression"].overwrite(tifffile.COMPRESSION.LERC)
    done = bare.run("ringfold", *job.arguments("scan.h5", "--mask", mask), cwd=job.folder, code=1)
    assert "mask.tif" in done.stderr
    assert "lerc" in done.stderr


def test_fabios_formats_need_the_extra_which_the_refusal_names(bare, full, job):
    (job.folder / "raw").mkdir()
    frames = counts(1)
    fabio.dtrekimage.DtrekImage(frames[0]).write(str(job.folder / "raw/a.img"))
    for words in (["raw/a.img"], ["raw", "-o", "done/"]):
        refusal = bare.run("ringfold", *job.arguments(*words), cwd=job.folder, code=1).stderr
        assert "ringfold[formats]" in refusal
        assert "Traceback" not in refusal
    full.run("ringfold", *job.arguments("raw/a.img"), cwd=job.folder)
    Result.read(job.output).assert_like_pyfai(job.poni, frames)
    script = "import ringfold; print(ringfold.open('raw/a.img')[0].sum())"
    assert int(full.python(script, job.folder)) == frames.sum()
