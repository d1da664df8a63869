"""`train --metrics-port`."""

import argparse
import contextlib
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from .._console import say
from . import flags, network

if TYPE_CHECKING:
    from .._runs.listener import Listener


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("monitoring (needs the extra serve)").add_argument
    add("--metrics-port", type=network.port, metavar="N", help="offer /metrics to Prometheus")
    add("--metrics-host", metavar="HOST", help=f"any but {network.LOOPBACK} needs a token")
    network.declare_token(add)


@contextlib.contextmanager
def listener(args: argparse.Namespace) -> Iterator["Listener"]:
    """One for the console, which also feeds /metrics if that is wanted."""
    from .._console.listener import ConsoleListener, MonitoredListener

    if args.metrics_port is None:
        for name in "metrics_host", "token_file":
            if getattr(args, name) is not None:
                raise ValueError(f"{flags.flag_name(name)} needs --metrics-port")
        yield ConsoleListener()
        return
    network.require_extra()
    host = args.metrics_host or network.LOOPBACK
    port, token = network.claim(host, args.metrics_port, args.token_file)
    from .._server.app import monitor_app
    from .._server.monitor import Monitor

    monitor = Monitor(lambda: monitored.vitals)
    monitored: MonitoredListener = MonitoredListener(partial(monitor.observe, "batch", "ok"))
    app = monitor_app(monitor, token, is_local=token is None)
    with contextlib.closing(port), port.serving(app):
        say(f"Metrics on {port.url}/metrics")
        yield monitored
