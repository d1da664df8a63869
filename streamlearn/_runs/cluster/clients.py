"""Dask itself: starting or joining a cluster, and waiting for its tasks."""

import contextlib
import logging
import pkgutil
from collections.abc import Callable, Iterator
from threading import Event
from typing import TYPE_CHECKING, Any

from ... import __version__
from ..._sources import Stopped
from ..final_check import SORTED_WARNING

if TYPE_CHECKING:
    from distributed import Client, Future

LOOPBACK = "127.0.0.1"
CONNECT_SECONDS = 10
POLL_SECONDS = 0.2
# A terminal interrupts the workers too, but it is for the driver to end them.
IGNORE_INTERRUPTS = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"
IGNORE_SORTED_ROWS = f"import warnings\nwarnings.filterwarnings('ignore', {SORTED_WARNING!r})"
# Dask has glibc give freed memory back at once, and samples each worker's stack every 10 ms.
# A model reuses buffers of a few MB, so that costs a worker about a third of its time.
WORKER_SETTINGS = {
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**27,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**25,
    "distributed.worker.profile.enabled": False,
}


def import_dask() -> Any:
    try:
        import distributed
    except ImportError:
        raise ImportError("clusters need Dask: pip install 'streamlearn[dask]'") from None
    return distributed


@contextlib.contextmanager
def local_client(n_workers: int) -> Iterator["Client"]:
    """Start single-threaded worker processes, which only this machine can reach."""
    dask = import_dask()
    from dask import config

    with config.set(WORKER_SETTINGS):
        cluster = dask.LocalCluster(
            n_workers=n_workers,
            threads_per_worker=1,
            memory_limit=0,  # a worker holds one model, and has nothing that it could spill
            host=LOOPBACK,
            dashboard_address=f"{LOOPBACK}:0",  # None would still listen, on every interface
            scheduler_kwargs={"dashboard": False},
            preload=[IGNORE_INTERRUPTS, IGNORE_SORTED_ROWS],
            silence_logs=logging.CRITICAL,
        )
    with cluster, dask.Client(cluster, set_as_default=False) as client:
        yield client


def remote_client(address: str) -> "Client":
    try:
        return import_dask().Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConnectionError(f"cannot join the scheduler at {address}: {error}") from None


def check_installed(client: "Client", stop: Event) -> None:
    """Refuse a scheduler or workers without this version, as they could not unpickle a task.

    The question itself needs only the standard library. With no worker yet, it goes as a task too,
    which waits for one and makes an adaptive cluster start it.
    """
    question = pkgutil.resolve_name, "streamlearn:__version__"
    _check_versions("the scheduler", lambda: [client.run_on_scheduler(*question)])
    if not client.nthreads():
        _check_versions("a worker", lambda: gather([client.submit(*question, pure=False)], stop))
    _check_versions("a worker", lambda: list(client.run(*question).values()))


def _check_versions(who: str, ask: Callable[[], list[str]]) -> None:
    advice = f"install streamlearn {__version__} on the scheduler and on every worker"
    try:
        versions = ask()
    except (ImportError, AttributeError) as error:
        raise ValueError(f"{who} cannot import streamlearn ({error}); {advice}") from None
    if others := set(versions) - {__version__}:
        raise ValueError(f"{who} has streamlearn {min(others)}; {advice}")


def submit(client: "Client", work: Callable[..., Any], tasks: list[Any]) -> list["Future"]:
    """Each task holds its model, so that it can be run again. Dask would warn of their size."""
    from dask import config

    with config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        return [client.submit(work, *task, pure=False) for task in tasks]


def gather(futures: list["Future"], stop: Event) -> list[Any]:
    """The results in order. An error, or a stop, cancels the rest."""
    dask = import_dask()
    try:
        return [_result(future, stop) for future in futures]
    except dask.KilledWorker:
        raise ChildProcessError(
            "workers keep dying on one shard; they may be out of memory"
        ) from None
    except dask.client.FutureCancelledError:
        raise ConnectionError("the connection to the scheduler was lost") from None
    finally:
        for future in futures:
            future.release()


def _result(future: "Future", stop: Event) -> Any:
    done = Event()
    future.add_done_callback(lambda _: done.set())
    while not stop.is_set():
        if done.wait(POLL_SECONDS):
            return future.result()
    raise Stopped
