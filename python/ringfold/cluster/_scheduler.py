"""The dask scheduler of `ringfold cluster`: its own, or the one at an address."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dask
from distributed import Client, Scheduler, SpecCluster
from distributed.utils import get_ip_interface

from ringfold._errors import Error, UsageError
from ringfold.cluster._fleet import Fleet
from ringfold.cluster._keys import make_keys

LOOPBACK = "127.0.0.1"
# The profiler, which the scheduler has too, would take time from local workers.
_PLAIN_SCHEDULER = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.profile.enabled": False,
}


def _silence_dask() -> None:
    """A lost worker is told in one line of ours, and not in dask's tracebacks."""
    logging.disable()


def address_of(interface: str) -> str:
    try:
        return str(get_ip_interface(interface))
    except ValueError as error:
        raise UsageError(f"--interface: {error}") from None


@contextmanager
def own_scheduler(host: str | None, keys: Path) -> Iterator[Client]:
    """It lives in this process, so that the workers end with it, and admits only the key."""
    _silence_dask()
    security = make_keys(keys)
    # dask always opens a web server. This one is on loopback, and has no pages.
    options = {"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"}
    options |= {"host": host, "port": 0, "protocol": "tls", "security": security}
    with (
        dask.config.set(_PLAIN_SCHEDULER),
        SpecCluster(scheduler={"cls": Scheduler, "options": options}, security=security) as cluster,
        Client(cluster, security=security, set_as_default=False) as client,
    ):
        yield client


@contextmanager
def fleet_at(address: str, most_workers: int | None) -> Iterator[Fleet]:
    _silence_dask()
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise Error(f"{address}: cannot reach a dask scheduler: {error}") from None
    with client:
        yield Fleet(client, most_workers)
