"""`train --workers` and `train --scheduler`. Dask is imported only once one of them is given."""

import argparse
from contextlib import suppress
from typing import TYPE_CHECKING

from .._console import say
from .._text import count
from . import flags

if TYPE_CHECKING:
    from .._runs.training import Training

# These need the rows in one place, or in one order.
_SINGLE_PROCESS_FLAGS = (
    "predictions",
    "report",
    "checkpoint_every",
    "id",
    "interval",
    "metrics_port",
)


def declare(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("clusters (need Dask, and a file or more for each worker)")
    add = group.add_mutually_exclusive_group().add_argument
    add("--workers", type=flags.positive_int, metavar="N", help="start N local processes")
    add("--scheduler", metavar="ADDRESS", help="join a Dask cluster, such as tcp://HOST:8786")


def is_wanted(args: argparse.Namespace) -> bool:
    return args.workers is not None or args.scheduler is not None


def check_flags(args: argparse.Namespace, sources: list[str]) -> None:
    if not is_wanted(args):
        return
    from .._runs.cluster import clients, shards

    for name in _SINGLE_PROCESS_FLAGS:
        if getattr(args, name, None) is not None:
            raise ValueError(f"{flags.flag_name(name)} does not work with --workers or --scheduler")
    if args.scheduler == "":
        raise ValueError("--scheduler needs an address, such as tcp://HOST:8786")
    shards.shareable(sources)
    try:
        clients.import_dask()
    except ImportError as error:
        raise ValueError(error) from None


def learn(args: argparse.Namespace, training: "Training") -> None:
    """Start or join a cluster, and learn on it to the end of the sources or to a stop."""
    from .._merging.combine import check_alike
    from .._runs.cluster import clients
    from .._runs.cluster.rounds import Rounds
    from .._sources import Stopped

    check_alike([training.run.model])
    n_files = len(training.settings.sources)
    n_workers = args.workers and min(args.workers, n_files)
    connection = (
        clients.local_client(n_workers) if n_workers else clients.remote_client(args.scheduler)
    )
    with suppress(Stopped), connection as client:
        if not client.nthreads():
            say("Waiting for a worker to join.")
        rounds = Rounds(client, training, n_workers)
        is_short = n_files < (args.workers or 2)
        say(
            f"Learning {count(n_files, 'file')} as {count(len(rounds.shards), 'shard')}."
            + " A file is never split, so more workers need more files." * is_short
        )
        for _ in rounds:
            pass
