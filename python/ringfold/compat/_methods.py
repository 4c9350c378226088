"""pyFAI's spellings of a method. Only the splitting and the device make a difference here."""

import re
from typing import Any, NamedTuple

from ringfold._errors import UsageError

_SPLITS = ("no", "bbox", "full")
_ALGORITHMS = ("histogram", "csr", "csc", "lut")
_IMPLEMENTATIONS = ("python", "cython", "opencl")
_ALIASES = {
    "nosplit": "no",
    "splitbbox": "bbox",
    "histo": "histogram",
    "numpy": "python",
    "ocl": "opencl",
}
_WILDCARDS = ("none", "", "*", "any", "all")
# Names that imply a splitting. pyFAI takes "CSR" or "splitPixel" for no splitting at all.
_OLD_NAMES = {
    "numpy": ("no", "histogram", "python"),
    "python": ("no", "histogram", "python"),
    "cython": ("no", "histogram", "cython"),
    "splitpixel": ("full", "histogram", "cython"),
    "csr": ("bbox", "csr", "cython"),
    "lut": ("bbox", "lut", "cython"),
}


class Method(NamedTuple):
    split: str
    algo: str
    impl: str
    # The ringfold device that runs it.
    device: str


def _word(value: object) -> str:
    word = str(value).strip().lower()
    return _ALIASES.get(word, word)


def _refusal(method: object, fault: str) -> UsageError:
    return UsageError(f"the method {method!r} {fault}; write one like ('bbox', 'csr', 'cython')")


def _parts_of_name(name: str) -> tuple[Any, ...]:
    """Of "csr", "full_csr", "csr_ocl_0,1" or "bbox split, CSR, cython"."""
    if name in _OLD_NAMES:
        return _OLD_NAMES[name]
    if name.count(",") == 2:
        return tuple(part.strip().partition(" ")[0] for part in name.split(","))
    split = algorithm = implementation = None
    target: Any = None
    for word in map(_word, name.split("_")):
        if word in (*_SPLITS, "pseudo") and not split:
            split = word
        elif word in _ALGORITHMS and not algorithm:
            algorithm = word
        elif word in _IMPLEMENTATIONS and not implementation:
            implementation = word
        elif word in ("cpu", "gpu", "any", "all") or re.fullmatch(r"\d+,\d+", word):
            target = tuple(map(int, word.split(","))) if "," in word else word
        else:
            raise _refusal(name, "is unknown")
    if implementation == "opencl" and not split:
        split = "bbox" if algorithm in ("csr", "lut") else "no"
    return split, algorithm, implementation, target


def _parts(method: Any) -> tuple[Any, ...]:
    """The splitting, the algorithm, the implementation and perhaps the target."""
    if method is None:
        return "full", "histogram", "cython"
    if isinstance(method, str):
        return _parts_of_name(method)
    if isinstance(method, Method):
        return *method[:3], (0, int(method.device[5:])) if ":" in method.device else method.device
    if hasattr(method, "weighted_average"):
        if not method.weighted_average:
            raise _refusal(method, "asks for an unweighted average, which is not supported")
        *parts, target = tuple(method.method)[1:]
        return *parts, "cpu" if _word(method.target_type) == "cpu" else target
    if isinstance(method, tuple | list) and len(method) in (3, 4, 5):
        # Five begin with the dimension.
        return tuple(method[-4:])
    raise TypeError(f"method must be a name or (split, algorithm, implementation), not {method!r}")


def _opencl_device(method: object, target: Any) -> str:
    if isinstance(target, tuple | list) and len(target) == 2:
        return f"cuda:{int(target[1])}"
    if _word(target) == "cpu":
        return "cpu"
    if _word(target) in ("gpu", "cuda", *_WILDCARDS):
        return "cuda"
    raise _refusal(method, "has an unknown target")


def read_method(method: Any) -> Method:
    *words, target = (*_parts(method), None)[:4]
    split, algorithm, implementation = map(_word, words)
    algorithm = "histogram" if algorithm in _WILDCARDS else algorithm
    implementation = "cython" if implementation in _WILDCARDS else implementation
    if split == "pseudo":
        raise _refusal(method, "asks for pseudo splitting, which is not supported")
    if split in _WILDCARDS:
        raise _refusal(method, "does not say how pixels are split")
    if split not in _SPLITS or algorithm not in _ALGORITHMS:
        raise _refusal(method, "is unknown")
    if implementation not in _IMPLEMENTATIONS:
        raise _refusal(method, "has an unknown implementation")
    if implementation == "opencl":
        return Method(split, algorithm, implementation, _opencl_device(method, target))
    if _word(target) not in ("cpu", *_WILDCARDS):
        raise _refusal(method, "has a target, which only OpenCL takes")
    return Method(split, algorithm, implementation, "cpu")
