"""The arguments of `ringfold cluster`."""

import argparse
from collections.abc import Sequence
from typing import Any

from ringfold import _core
from ringfold._arguments import NATIVE_OPTIONS, Once, Parser, add_native_option, flag_of
from ringfold._errors import UsageError
from ringfold.cluster._job import WORKER_TIMEOUT_SECONDS
from ringfold.cluster._order import check_seconds

BATCH_SYSTEMS = "slurm", "oar"
# Each option has the name of its value and its help here.
BATCH_OPTIONS = {
    "queue": ("NAME", "The partition or queue"),
    "account": ("NAME", "The account or project"),
    "walltime": ("HH:MM:SS", "Of each job; one that runs out is replaced (default: 00:30:00)"),
    "cores": ("N", "For each worker (default: a whole node)"),
    "memory": ("SIZE", "For each worker, such as 16G"),
    "gpus": ("N", "For each worker, which must then use them"),
    "directive": ("TEXT", "A further line for the header, as --directive=--qos=long; repeatable"),
    "prologue": ("CODE", "Shell code to run before the worker; repeatable"),
    "interface": ("NAME", "The network interface, here and on the nodes"),
    "logs": ("DIR", "A folder that the nodes share, for logs and keys (default: ringfold-logs)"),
}
_QUEUE_TIMEOUT_SECONDS = 3600.0
# They are read only to be refused with the reason.
_FOR_ONE_PROCESS = "shard", "follow", "idle_timeout"
_TEXTS = {"threads": "Threads of each worker (default: its share of the host's cores)"}


def _make_parser() -> Parser:
    parser = Parser(
        (
            "ringfold cluster RAW --poni ceo2.poni --workers 2 -o PROCESSED/",
            "ringfold cluster RAW --poni ceo2.poni --scheduler slurm --workers 8 -o PROCESSED/",
        ),
        prog="ringfold cluster",
        usage="%(prog)s [OPTIONS] INPUT... -o OUT --scheduler local|slurm|oar|ADDRESS --workers N",
        description="Share a job between dask workers, on SLURM, on OAR or here",
    )
    parser.add_argument("inputs", nargs="*", help=argparse.SUPPRESS)
    add = parser.add_argument_group("the cluster").add_argument
    add(
        "--scheduler",
        action=Once,
        metavar="KIND",
        help="local, slurm, oar, or the address of a dask scheduler (default: local)",
    )
    add(
        "--workers",
        action=Once,
        type=int,
        metavar="N",
        help="Each fills a node or a GPU (default: one for each GPU here, or all at an address)",
    )
    add(
        "--worker-timeout",
        action=Once,
        type=float,
        metavar="S",
        help=f"Give up after S seconds without any worker (default: {WORKER_TIMEOUT_SECONDS:g}, "
        f"or {_QUEUE_TIMEOUT_SECONDS:g} for batch jobs)",
    )
    add(
        "--file-timeout",
        action=Once,
        type=float,
        metavar="S",
        help=f"Wait up to S seconds for a late file (default: {_core.patience_seconds:g})",
    )
    add = parser.add_argument_group("SLURM and OAR").add_argument
    for name, (value, text) in BATCH_OPTIONS.items():
        action = "append" if name in ("directive", "prologue") else Once
        add(
            flag_of(name),
            action=action,
            type=int if value == "N" else str,
            metavar=value,
            help=text,
        )
    add("--print-script", action="store_true", default=None, help="Print a worker's script and end")
    groups: dict[str, Any] = {}
    for name, (*_, heading) in NATIVE_OPTIONS.items():
        if heading not in groups:
            groups[heading] = parser.add_argument_group(f"{heading}, as for integrate")
        group = groups[heading]
        is_hidden = name in _FOR_ONE_PROCESS
        add_native_option(group, name, argparse.SUPPRESS if is_hidden else _TEXTS.get(name))
    group.add_argument("--quiet", action="store_true", help="Print only warnings and errors")
    return parser


def read_arguments(words: Sequence[str]) -> argparse.Namespace:
    """The scheduler and the timeouts get their defaults. Any other that was not given is None."""
    given = _make_parser().read(words)
    if given.scheduler is None:
        given.scheduler = "local"
    is_batch = given.scheduler in BATCH_SYSTEMS
    if not is_batch and given.scheduler != "local" and ":" not in given.scheduler:
        raise UsageError(
            f"--scheduler is '{given.scheduler}', but must be local, slurm, oar, "
            "or an address such as tcp://host:8786"
        )
    for name in (*BATCH_OPTIONS, "print_script"):
        if getattr(given, name) is not None and not is_batch:
            raise UsageError(f"{flag_of(name)} needs --scheduler slurm or oar")
        if getattr(given, name) == "":
            raise UsageError(f"{flag_of(name)} is empty")
    for name in ("workers", "cores", "gpus"):
        if (count := getattr(given, name)) is not None and count < 1:
            raise UsageError(f"{flag_of(name)} is {count}, but must be at least 1")
    if is_batch and given.workers is None and not given.print_script:
        raise UsageError(f"--scheduler {given.scheduler} needs --workers")
    for name, default in (
        ("worker_timeout", _QUEUE_TIMEOUT_SECONDS if is_batch else WORKER_TIMEOUT_SECONDS),
        ("file_timeout", _core.patience_seconds),
    ):
        seconds = getattr(given, name)
        setattr(given, name, default if seconds is None else check_seconds(flag_of(name), seconds))
    return given
