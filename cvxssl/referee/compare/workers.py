"""Where the splits run: in this process, in several, or on a Dask cluster."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from numbers import Integral

from joblib import Parallel, parallel_config

from cvxssl.errors import CvxsslError, InputError

_CONNECT_SECONDS = 10


def as_n_jobs(n_jobs: object) -> int:
    if not isinstance(n_jobs, Integral) or isinstance(n_jobs, bool) or n_jobs == 0:
        raise InputError(f"n_jobs must be a number of processes, or -1 for all cores, not {n_jobs!r}.")
    return int(n_jobs)


@contextmanager
def workers(cluster: object, n_jobs: int) -> Iterator[Parallel]:
    """A cluster's workers are all used."""
    if cluster is None:
        yield Parallel(n_jobs=n_jobs, return_as="generator")
        return
    with ExitStack() as stack:
        stack.enter_context(parallel_config(backend="dask", client=_client(cluster, stack)))
        yield Parallel(n_jobs=-1, return_as="generator")


def _client(cluster: object, stack: ExitStack) -> object:
    """The user's client, or one that is closed with ``stack``."""
    try:
        from distributed import Client
    except ImportError as error:
        raise CvxsslError("A cluster needs Dask. Install it with: pip install distributed") from error
    if isinstance(cluster, Client):
        return cluster
    address = _address_of(cluster)
    if address is None:
        raise InputError(f"cluster must be a Dask scheduler's address, as in tcp://HOST:PORT, not {cluster!r}.")
    try:
        return stack.enter_context(Client(cluster, set_as_default=False, timeout=_CONNECT_SECONDS))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error


def _address_of(cluster: object) -> str | None:
    """None unless it is whole. Dask would fill in a host or a port, and the data must go only where the user says."""
    if isinstance(cluster, str):
        _, _, location = cluster.rpartition("://")
        host, _, port = location.rpartition(":")
        if host.strip() and port.isdigit():
            return cluster
    address = getattr(cluster, "scheduler_address", None)
    if isinstance(address, str):
        return address
    return None
