"""A Dask cluster in this process, which starts far sooner than one of worker processes."""

import contextlib


@contextlib.contextmanager
def in_process_client():
    """Two workers with a thread each. They listen on loopback only."""
    from distributed import Client, LocalCluster

    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        memory_limit=0,
    )
    with cluster, Client(cluster, set_as_default=False) as client:
        yield client
