"""The job on a cluster of the user's own."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Unpack

from ringfold import _core
from ringfold._errors import UsageError, warn
from ringfold._keywords import read_keywords, texts
from ringfold._options import JobOptions, PathLike
from ringfold._program import say
from ringfold._progress import Progress
from ringfold._summary import Summary, summarize
from ringfold.cluster._extra import require
from ringfold.cluster._fleet import Fleet
from ringfold.cluster._job import WORKER_TIMEOUT_SECONDS, SharedJob
from ringfold.cluster._observer import Observer
from ringfold.cluster._order import check_seconds, make_order

if TYPE_CHECKING:
    from distributed import Client


def _check_client(client: object) -> None:
    require("distributed")
    from distributed import Client

    if not isinstance(client, Client):
        raise TypeError(f"client must be a dask Client, not {client!r:.60}")
    if client.asynchronous:
        raise UsageError("the client must not be asynchronous")
    if client.status != "running":
        raise UsageError(f"the client is {client.status}")


def integrate_scans(
    inputs: PathLike | Sequence[PathLike] = (),
    *,
    client: "Client",
    worker_timeout: float = WORKER_TIMEOUT_SECONDS,
    file_timeout: float = _core.patience_seconds,
    quiet: bool = False,
    **options: Unpack[JobOptions],
) -> Summary:
    """As `ringfold.integrate_scans`, on the workers of a dask client.

    The workers need this version of ringfold, and must see the files under the same names. So
    `poni`, `mask` and the like are files, and not objects. The cluster is left as it was found.

    The job gives up after `worker_timeout` seconds without any worker, and waits up to
    `file_timeout` seconds for a file that is late. A lost worker gives a `DataWarning`.
    """
    _check_client(client)
    if hasattr(inputs, "shape"):
        raise TypeError("integrate_scans() takes the names of files; an Integrator takes arrays")
    names = texts("inputs", inputs)
    given = read_keywords(options, JobOptions.__optional_keys__, "integrate_scans")
    worker_timeout = check_seconds("worker_timeout", worker_timeout)
    file_timeout = check_seconds("file_timeout", file_timeout)
    order = make_order(names, given, "ringfold.cluster.integrate_scans", file_timeout)
    with Progress(quiet) as progress:
        observer = Observer(warn, lambda text: None if quiet else say(text), progress.update)
        outcome = SharedJob(order, observer).run(lambda: nullcontext(Fleet(client)), worker_timeout)
        if outcome.interruption:
            raise outcome.interruption
    return summarize(outcome.report, names)
