"""Experiments as acquisition systems leave them, and the comparison of whole results."""

import time

import h5py
import numpy as np
from harness import SHAPE, add_fields, counts, write_stack

LIMA = "/entry_0000/measurement/data"


def write_bliss_scan(master, number, frames, detector="eiger", frames_a_file=3, lima=True):
    """An entry with a virtual dataset over Lima files, a monitor and spectra."""
    layout = h5py.VirtualLayout(frames.shape, frames.dtype)
    for index, first in enumerate(range(0, len(frames), frames_a_file)):
        name = f"scan{number:04}/{detector}_{index:04}.h5"
        own = frames[first : first + frames_a_file]
        if lima:
            write_stack(master.parent / name, own, LIMA)
        layout[first : first + len(own)] = h5py.VirtualSource(name, LIMA, own.shape)
    master.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(master, "a") as file:
        entry = file.require_group(f"{number}.1")
        entry.create_virtual_dataset(f"instrument/{detector}/data", layout)
        entry[f"measurement/{detector}"] = h5py.SoftLink(f"/{number}.1/instrument/{detector}/data")
        if "measurement/i0" not in entry:
            entry["measurement/i0"] = 1.0 + np.arange(len(frames))
            entry["measurement/mca"] = np.ones((len(frames), 64))
    return f"{master}::/{number}.1/instrument/{detector}/data"


def write_dectris(master, frames, frames_a_file=2, data_files=True):
    master.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(master, "w") as file:
        file["entry/instrument/detector/detectorSpecific/nimages"] = len(frames)
        for number, first in enumerate(range(0, len(frames), frames_a_file), 1):
            name = master.name.replace("master", f"data_{number:06}")
            file[f"entry/data/data_{number:06}"] = h5py.ExternalLink(name, "/entry/data/data")
            if data_files:
                write_stack(master.parent / name, frames[first : first + frames_a_file])
    return master


def write_experiment(raw, shape=SHAPE):
    """Returns the input of each scan, by the name that its result should get."""
    bliss = raw / "sample a/set1/set1.h5"
    scans = {
        f"sample a/set1/set1_{number}.1.h5": write_bliss_scan(
            bliss, number, counts(frames, shape, seed=number)
        )
        for number, frames in ((1, 7), (2, 40), (10, 1))
    }
    with h5py.File(raw / "sample a/collection.h5", "w") as file:
        file["set1_1.1"] = h5py.ExternalLink("set1/set1.h5", "/1.1")
    scans["b/run_master.h5"] = write_dectris(raw / "b/run_master.h5", counts(5, shape, seed=3))
    scans["plain.h5"] = write_stack(raw / "plain.h5", counts(19, shape, seed=4))
    return scans


def write_corrected_job(job):
    """Returns an aborted zigzag scan, and the keywords of a job that has every correction."""
    line, step = np.divmod(np.arange(37), 8)
    counters = {"y": line, "x": np.where(line % 2, 7 - step, step), "t": 0.3 + step / 20}
    stack = add_fields(job.stack(counts(37)), {f"entry/{k}": v for k, v in counters.items()})
    log, cell = job.folder / "log.csv", job.folder / "cell.h5"
    log.write_text("i0\n" + "\n".join(map(str, range(1, 38))))
    options = {"error_model": "poisson", "sensor": ("Si", 450), "monitor": [f"{log}::i0", "t"]}
    job.run(stack, *flags_of(options), "-o", cell)
    options |= {"background": cell, "background_scale": 0.5, "transmission": "t", "thickness": 2}
    return stack, options | {"map": "auto", "copy": ["y", "x"]}


def flags_of(options):
    """A list repeats its flag, and a tuple holds the values of one."""
    return [
        word
        for name, values in options.items()
        for value in (values if isinstance(values, list) else [values])
        for word in (
            "--" + name.replace("_", "-"),
            *(value if isinstance(value, tuple) else [value]),
        )
    ]


def results_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def contents(path):
    """Every dataset and attribute, but for those that say how and when the job was run."""
    found = {}

    def note(name, item):
        found[f"{name} attributes"] = {key: repr(value) for key, value in item.attrs.items()}
        if isinstance(item, h5py.Dataset):
            value = item[()]
            found[name] = repr(value) if item.dtype.kind == "O" else (item.shape, value.tobytes())

    with h5py.File(path, locking=False) as file:
        note("/", file)
        file.visititems(note)
    varying = {"date", "command", "output", "resume", "overwrite", "threads", "device", "report"}
    varying |= {"follow", "idle_timeout", "detector", "output_template", "poni"}
    return {
        name: value
        for name, value in found.items()
        if "reduction/" not in name
        or name.split("/")[-1].removesuffix(" attributes") not in varying
    }


def assert_same_result(path, due_path):
    found, due = contents(path), contents(due_path)
    assert found.keys() == due.keys()
    assert [name for name in due if found[name] != due[name]] == []


def assert_like_single_jobs(job, folder, scans, *flags):
    """The folder holds what one process makes of each scan alone, and a master file."""
    assert results_in(folder) == {*scans, "master.h5"}
    for name, scan in scans.items():
        job.integrate(scan, *flags)
        assert_same_result(folder / name, job.output)
    with h5py.File(folder / "master.h5") as master:
        assert {master.get(entry, getlink=True).filename for entry in master} == set(scans)


def wait_until(condition, process=None):
    """The limit only keeps a failure from hanging."""
    for _ in range(12_000):
        ended = process is not None and process.poll() is not None
        if value := condition():
            return value
        assert not ended, process.stderr.read() if process.stderr else "it has ended"
        time.sleep(0.01)
    raise TimeoutError
