"""Parses the command line, runs a command, and turns whatever goes wrong into one line."""

import argparse
import atexit
import gc
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from .. import __version__
from .._console import say
from .commands import compile, inspect, predict, serve, train, tune

COMMANDS = {
    "train": train,
    "predict": predict,
    "serve": serve,
    "inspect": inspect,
    "tune": tune,
    "compile": compile,
}
EXAMPLES = """examples:
  streamlearn train river:Bananas
  streamlearn train churn.csv --target left --save churn.model --report churn.html
  streamlearn predict churn.model customers.csv --output predictions.csv
  streamlearn serve churn.model --checkpoint churn.checkpoint
  streamlearn inspect churn.model

'streamlearn COMMAND --help' lists a command's flags."""

FAILED, MISUSED, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141


class OneLineParser(argparse.ArgumentParser):
    """Reports a mistake on one line, without the usage."""

    def error(self, message: str) -> NoReturn:
        say(f"streamlearn: {message}; see '{self.prog} --help'")
        raise SystemExit(MISUSED)


def build_parser() -> OneLineParser:
    layout = argparse.RawDescriptionHelpFormatter
    parser = OneLineParser(
        prog="streamlearn",
        description="Learn from a file, a pipe or a Kafka topic in one pass.",
        epilog=EXAMPLES,
        formatter_class=layout,
    )
    parser.add_argument("--version", action="version", version=f"streamlearn {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, module in COMMANDS.items():
        command = commands.add_parser(
            name,
            help=module.__doc__,
            description=module.__doc__,
            epilog=module.EXAMPLES,
            formatter_class=layout,
            allow_abbrev=False,  # or each new flag would break some script
        )
        module.declare(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status. Without `argv`, it also tunes the process."""
    try:
        args = build_parser().parse_args(argv)
        if argv is None:
            _prepare_process()
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
            return args.run(args)
    except BrokenPipeError:
        return PIPE_CLOSED
    except KeyboardInterrupt:
        return INTERRUPTED
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        say(f"streamlearn: {place}{error.strerror or error}")
    except MemoryError:
        say("streamlearn: out of memory")
    except ValueError as error:
        say(f"streamlearn: {error}")
    finally:
        _drop_unwritable_output()
    return FAILED


def _prepare_process() -> None:
    """Change settings of the whole process, which a library must leave alone, to save time."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle ones spin on the reader's core
    gc.set_threshold(400_000)  # starting makes about half as many objects, and no garbage
    atexit.register(gc.freeze)
    from .._sources import arrow_pandas  # only now, as it loads NumPy and so BLAS

    arrow_pandas.hide()


def _drop_unwritable_output() -> None:
    """Discard output that cannot be flushed, or Python would complain of it as it exits."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
