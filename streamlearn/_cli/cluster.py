"""`train --workers` and `train --scheduler`. Dask is imported only once one of them is given."""

import argparse
from threading import Event
from typing import TYPE_CHECKING

from . import flags
from .console import Progress, count, say

if TYPE_CHECKING:
    from .._sources import InputError
    from .checkpoint import Checkpoint
    from .training import Run

# These need the rows in one place, or in one order.
_SINGLE_PROCESS_FLAGS = ("predictions", "report", "checkpoint_every", "id")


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
    from .._cluster import clients, shards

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


def check_resumable(args: argparse.Namespace, position: dict[str, object] | None) -> None:
    """A cluster's checkpoint has a place for each shard, and a single process's has one."""
    if position and ("shards" in position) != is_wanted(args):
        verb = "without" if is_wanted(args) else "with"
        raise ValueError(
            f"{args.checkpoint} was made {verb} --workers or --scheduler; resume it so"
        )


def learn_all(
    args: argparse.Namespace,
    run: "Run",
    sources: list[str],
    checkpoint: "Checkpoint | None",
    stop: Event,
) -> "InputError | None":
    """A stop, or a fault in the input, leaves the run as it was after its last whole round."""
    from .._cluster import clients
    from .._cluster.rounds import Rounds
    from .._merging.combine import check_alike
    from .._sources import InputError, Stopped
    from . import summary

    check_alike([run.model])
    n_workers = args.workers and min(args.workers, len(sources))
    connection = (
        clients.local_client(n_workers) if n_workers else clients.remote_client(args.scheduler)
    )
    try:
        with connection as client, Progress() as progress:
            if not client.nthreads():
                say("Waiting for a worker to join.")
            rounds = Rounds(client, run, sources, flags.reading_options(args), n_workers, stop)
            is_short = len(sources) < (args.workers or 2)
            say(
                f"Learning {count(len(sources), 'file')} as {count(len(rounds.shards), 'shard')}."
                + " A file is never split, so more workers need more files." * is_short
            )
            for notes in rounds:
                say(*notes)
                if checkpoint:
                    checkpoint.save(run)
                n_rows = sum(shard.n_rows for shard in rounds.shards)
                progress.update(n_rows, None, summary.running_error(run.metrics))
    except InputError as fault:
        return fault
    except Stopped:
        pass
    return None
