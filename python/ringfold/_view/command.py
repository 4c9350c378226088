"""`ringfold view`."""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path

from ringfold._arguments import Parser
from ringfold._errors import UsageError
from ringfold._plot.extra import require
from ringfold._program import run_program
from ringfold._view.shelf import Shelf

_EXAMPLES = "ringfold view PROCESSED/", "ringfold view out.h5 --port 5006 --no-browser"
# The job that is being watched comes first, wherever the two share a core.
_NICENESS = 10


def _read_arguments(words: Sequence[str] | None) -> argparse.Namespace:
    parser = Parser(
        _EXAMPLES,
        prog="ringfold view",
        description="Show results in a browser, also while they grow",
    )
    parser.add_argument("inputs", nargs=1, metavar="RESULT", help="A result, or a folder of them")
    parser.add_argument(
        "--port", type=int, default=0, metavar="N", help="On loopback (default: any free one)"
    )
    parser.add_argument("--no-browser", action="store_true", help="Only print the page's address")
    given = parser.read(words)
    if not 0 <= given.port < 1 << 16:
        raise UsageError(f"--port is {given.port}, but must be from 0 to 65535")
    return given


def _run(given: argparse.Namespace) -> int:
    shelf = Shelf(Path(given.inputs[0]))
    require("bokeh", "the page", extra="view")
    from ringfold._view.server import serve

    serve(shelf, given.port, not given.no_browser, lambda: os.nice(_NICENESS))
    return 0


def main(words: Sequence[str] | None = None) -> int:
    """Returns the exit code."""
    return run_program(
        lambda: _run(_read_arguments(words)),
        failure="cannot show the page",
        interruption="the page is no longer served",
    )
