"""`ringfold accelerate`: runs a program whose Python processes all call `ringfold.accelerate()`."""

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

_START_UP_FOLDER = Path(__file__).with_name("start_up")
_EXAMPLES = """Examples:
  ringfold accelerate reduce.py scan.h5
  ringfold accelerate pyFAI-integrate --no-gui -j azimint.json image_0.tif
"""


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="ringfold accelerate",
        usage="%(prog)s PROGRAM [ARGUMENTS]",
        description="Runs a program that uses pyFAI, unchanged, with its integration done by\n"
        "ringfold. The last line says how many calls that were, and why the others were not.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "command",
        metavar="PROGRAM [ARGUMENTS]",
        nargs=argparse.REMAINDER,
        help="a Python script or an installed program",
    )
    return parser


def _command_line(program: str, arguments: list[str]) -> list[str] | None:
    is_file = Path(program).is_file()
    if is_file and program.endswith(".py"):
        return [sys.executable, "--", program, *arguments]
    # The environment that ringfold is installed in need not be activated.
    folders = os.pathsep.join([*os.get_exec_path(), str(Path(sys.executable).parent)])
    if found := shutil.which(program, path=folders):
        return [found, *arguments]
    return [sys.executable, "--", program, *arguments] if is_file else None


def _run(command: list[str], tallies: str) -> int:
    paths = [str(_START_UP_FOLDER), *filter(None, [os.environ.get("PYTHONPATH")])]
    added = {"PYTHONPATH": os.pathsep.join(paths), "RINGFOLD_TALLIES": tallies}
    # The terminal sends these to the program as well.
    for number in (signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
    started: list[subprocess.Popen[bytes]] = []
    pending: list[int] = []

    def pass_on(number: int, _: object = None) -> None:
        if started:
            started[0].send_signal(number)
        else:
            pending.append(number)

    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, pass_on)
    with subprocess.Popen(command, env=os.environ | added, close_fds=False) as program:
        started.append(program)
        for early in pending:
            pass_on(early)
        code = program.wait()
    return code if code >= 0 else 128 - code


def _summary(tallies: str) -> str:
    counts: Counter[str] = Counter()
    for path in Path(tallies).iterdir():
        counts.update(json.loads(path.read_text() or "{}"))
    obstacles = sorted(reason for reason, calls in counts.items() if reason and not calls)
    total = counts.total()
    parts = [f"accelerated {counts['']:,} of {total:,} call{'s' * (total != 1)}", *obstacles]
    reasons = [f"{calls:,} for {why}" for why, calls in counts.most_common() if why and calls]
    if reasons:
        parts.append(f"pyFAI ran {', '.join(reasons)}")
    return "; ".join(parts)


def main() -> int:
    parser = _parser()
    words = parser.parse_args().command
    words = words[1:] if words[:1] == ["--"] else words
    if not words:
        parser.error("name the program to run")
    command = _command_line(words[0], words[1:])
    if command is None:
        print(f"ringfold: {words[0]}: is neither a file nor a program in PATH", file=sys.stderr)
        return 1
    with tempfile.TemporaryDirectory(prefix="ringfold-", ignore_cleanup_errors=True) as tallies:
        try:
            code = _run(command, tallies)
        except OSError as error:
            print(f"ringfold: {words[0]}: cannot run: {error.strerror}", file=sys.stderr)
            return 1
        print(f"ringfold: {_summary(tallies)}", file=sys.stderr)
    return code
