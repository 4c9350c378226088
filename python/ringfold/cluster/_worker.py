"""The program of a worker that `ringfold cluster` starts. It ends when the scheduler does.

dask's own would open a web server on the network, and watch a memory that it cannot free.
"""

import argparse
import asyncio
import faulthandler
import logging
import os
import resource
import sys
import threading
import time
from pathlib import Path

import dask
from distributed import Security, Worker
from distributed.comm import get_address_host
from distributed.utils import get_ip

from ringfold.cluster._keys import load_keys

_SAVING_SECONDS = 5.0


def _read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("scheduler")
    parser.add_argument("--keys", type=Path, required=True)
    parser.add_argument("--death-timeout", type=float, default=60.0)
    parser.add_argument("--ends-with-input", action="store_true")
    # dask-jobqueue always gives the last two, which are for tasks written in Python.
    for flag in ("--name", "--interface", "--local-directory", "--nthreads", "--memory-limit"):
        parser.add_argument(flag)
    return parser.parse_args()


def _await_keys(folder: Path, seconds: float) -> Security:
    deadline = time.monotonic() + seconds
    while True:
        try:
            return load_keys(folder)
        except FileNotFoundError:
            if time.monotonic() > deadline:
                sys.exit(f"{folder}: is not there; the client has ended, or --logs is not shared")
        time.sleep(0.5)


def _end_with_input() -> None:
    os.read(0, 1)
    time.sleep(_SAVING_SECONDS)
    os._exit(1)


async def _serve(given: argparse.Namespace, security: Security) -> None:
    # Without a host, dask would listen on every interface.
    host = None if given.interface else get_ip(get_address_host(given.scheduler))
    async with Worker(
        given.scheduler,
        name=given.name,
        security=security,
        host=host,
        interface=given.interface,
        local_directory=given.local_directory,
        death_timeout=given.death_timeout,
        nthreads=1,
        memory_limit=0,
        dashboard_address="127.0.0.1:0",
    ) as worker:
        await worker.finished()


def main() -> None:
    given = _read_arguments()
    # The client quotes the log's last line as the cause of a loss.
    logging.getLogger("distributed").setLevel(logging.WARNING)
    faulthandler.enable()
    if given.ends_with_input:
        threading.Thread(target=_end_with_input, daemon=True).start()
    # As in the native program, stacks of many small files then go in full batches.
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    dask.config.set(
        {
            "distributed.worker.http.routes": [],
            "distributed.worker.profile.enabled": False,
            "distributed.diagnostics.nvml": False,
        }
    )
    asyncio.run(_serve(given, _await_keys(given.keys, given.death_timeout)))
    # A task that is stuck on a file system must not keep the job's node.
    os._exit(0)


if __name__ == "__main__":
    main()
