"""Checked keywords as a native request, with arrays and geometries in the place of files."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray

from ringfold import _core
from ringfold._errors import UsageError
from ringfold._export import native_fields
from ringfold._feeds import ArrayFeed, Feed
from ringfold._geometry import GeometrySource
from ringfold._host_arrays import frames_of
from ringfold._keywords import COUNTERS, PER_GEOMETRY, GivenCounter, read_keywords
from ringfold._patterns import Patterns
from ringfold._pyfai_geometry import capture_integrator, is_integrator


class ReadMask(NamedTuple):
    """A mask's pixels, with what its file said about them."""

    pixels: NDArray[Any]
    conventions: tuple[bool, bool, bool]


def geometry_source(value: Any) -> GeometrySource:
    if hasattr(value, "implied_options"):
        source: GeometrySource = value
        return source
    if is_integrator(value):
        return capture_integrator(value)
    raise TypeError(f"poni must be a path or a pyFAI integrator, not {type(value).__name__}")


def capture_geometries(options: dict[str, Any]) -> None:
    """Replaces each live geometry by its present state, and adds the options that it implies."""
    if "poni" not in options:
        return
    sources = [item if isinstance(item, str) else geometry_source(item) for item in options["poni"]]
    options["poni"] = sources
    implied = [{} if isinstance(source, str) else source.implied_options for source in sources]
    # A detector's tolerance goes with its own dummy alone.
    settled = options.keys() | ({"delta_dummy"} if "dummy" in options else set())
    for name in sorted({name for own in implied for name in own} - settled):
        values = [own.get(name) for own in implied]
        each = name in PER_GEOMETRY
        if any(value is None or not (each or value == values[0]) for value in values):
            raise UsageError(f"the detectors differ in their {name}; give {name} as a keyword")
        options.update(read_keywords({name: values if each else values[0]}, [name], "integrate"))


def make_request(
    inputs: Sequence[str] | Feed, options: dict[str, Any], spare_output: str = ""
) -> _core.Request:
    """`options` have been through `read_keywords` and `capture_geometries`."""
    attached: dict[str, Any] = {}

    def name_of(option: str, value: Any) -> str:
        if isinstance(value, str):
            return value
        name = first = value.name if option == "poni" else f"<{option} array>"
        if isinstance(value, GivenCounter):
            name = first = f"<{value.name} array>"
        elif isinstance(value, Patterns):
            name = first = f"<background {value.path or 'result'}>"
        while name in attached:
            name = f"{first} {len(attached) + 1}"
        attached[name] = value
        return name

    named = dict(options)
    for option in sorted(PER_GEOMETRY & options.keys()):
        named[option] = [name_of(option, value) for value in options[option]]
    for option in sorted({"edges", "background", *COUNTERS} & options.keys()):
        value = options[option]
        is_list = isinstance(value, list)
        named[option] = (
            [name_of(option, own) for own in value] if is_list else name_of(option, value)
        )

    if isinstance(inputs, Feed):
        attached["<frames>"], inputs = inputs, ["<frames>"]

    request = _core.Request(inputs, named, spare_output)
    for name, value in attached.items():
        if name in named.get("poni", ()):
            request.attach_geometry(name, value.load())
        elif isinstance(value, GivenCounter):
            request.attach_counter(name, value.name, value.values)
        elif isinstance(value, Patterns):
            request.attach_result(name, native_fields(value))
        elif isinstance(value, ReadMask):
            request.attach_image(name, frames_of(value.pixels))
            request.describe_mask(name, *value.conventions)
        elif isinstance(value, Feed):
            value.attach_to(request, name)
        elif value.ndim > 2:
            ArrayFeed(value).attach_to(request, name)
        else:
            request.attach_image(name, frames_of(value))
    return request
