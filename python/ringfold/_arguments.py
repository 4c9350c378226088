"""argparse with the manners and the options of the native program."""

import argparse
import re
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from ringfold import _core
from ringfold._errors import UsageError

NATIVE_OPTIONS = {row[0]: row[1:] for row in _core.list_options()}


def _numbers(text: str) -> list[float]:
    try:
        return [float(word) for word in text.split()]
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is not a number") from None


def _shape(text: str) -> list[int] | str:
    if text == "auto":
        return text
    if not re.fullmatch(r"[-+]?\d+ [-+]?\d+", text):
        raise argparse.ArgumentTypeError(f"takes SLOW FAST or auto, not '{text}'")
    return [int(word) for word in text.split()]


_JOINED_FLAGS = "--percentile", "--map", "--sensor"
_VALUES_OF_KIND: dict[str, dict[str, Any]] = {
    "integer": {"type": int},
    "number": {"type": float},
    "numbers": {"type": _numbers},
    "text": {},
    "texts": {"action": "append"},
    "two integers": {"type": _shape},
    "two numbers": {"type": float, "nargs": 2},
}


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


class Parser(argparse.ArgumentParser):
    def __init__(self, examples: Sequence[str], **settings: Any) -> None:
        super().__init__(
            allow_abbrev=False,
            epilog="\n  ".join(["Examples:", *examples]),
            formatter_class=argparse.RawDescriptionHelpFormatter,
            **settings,
        )
        # argparse takes -1e3 and the slice -5: for options.
        self._negative_number_matcher = re.compile(r"-(\.?\d|inf$)")

    def error(self, message: str) -> NoReturn:
        raise UsageError(message)

    def read(self, words: Sequence[str] | None) -> argparse.Namespace:
        """Joins an option's one or two values, for which argparse would take an input too."""
        joined: list[str] = []
        words = sys.argv[1:] if words is None else words
        for word in words:
            is_second = len(joined) > 1 and joined[-2] in _JOINED_FLAGS and joined[-1] != "auto"
            if is_second and re.fullmatch(r"[-+]?\.?\d[\d.e+-]*", word):
                joined[-1] += f" {word}"
            else:
                joined.append(word)
        given, unknown = self.parse_known_intermixed_args(joined)
        if unknown:
            flag = next((word for word in unknown if word.startswith("-")), unknown[0])
            typed = "--" + flag.partition("=")[0].lstrip("-")
            hint = _core.suggestion(typed, list(self._option_string_actions))
            raise UsageError(f"the option {flag} is not supported{hint}")
        _core.check_expanded_globs(words, given.inputs)
        return given


class Once(argparse.Action):
    """argparse would drop all but the last."""

    def __call__(
        self, parser: Any, namespace: argparse.Namespace, values: Any, flag: str | None = None
    ) -> None:
        if getattr(namespace, self.dest) is not None:
            raise UsageError(f"{flag} is given twice")
        setattr(namespace, self.dest, values)


def add_native_option(group: Any, name: str, text: str | None = None) -> None:
    """It is None if it is not given. `text` replaces its help."""
    kind, per_geometry, own_text, default, value_name, _ = NATIVE_OPTIONS[name]
    if text is None:
        text = (f"{own_text} (default: {default})" if default else own_text).replace("%", "%%")
    how: dict[str, Any] = {"action": "store_true", "default": None}
    if kind != "flag":
        how = {"action": "append" if per_geometry else Once, **_VALUES_OF_KIND[kind]}
        how["metavar"] = tuple(value_name.split()) if "nargs" in how else value_name
    group.add_argument(*(["-o"] if name == "output" else []), flag_of(name), help=text, **how)
