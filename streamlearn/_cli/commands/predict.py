"""Predict new rows with a saved model, as CSV."""

import argparse

from .. import flags

EXAMPLES = """examples:
  streamlearn predict churn.model customers.csv --id customer --output predictions.csv
  tail -f events.jsonl | streamlearn predict clicks.model -"""


def declare(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s MODEL SOURCE... [flags]"
    parser.add_argument("model", metavar="MODEL", help="a saved model or a checkpoint")
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help=flags.SOURCE_HELP)
    parser.add_argument(
        "--output", metavar="FILE", default="-", help="or a topic; default: standard output"
    )
    flags.declare_reading(parser)
    flags.declare_kafka(parser)


def run(args: argparse.Namespace) -> int:
    from ..._runs import internals
    from ..._runs.outputs.paths import check_outputs
    from ..._runs.predicting import predict
    from ..._sources import expand
    from ..listener import ConsoleListener
    from ..models import announce_compiling

    options, sources = flags.reading_options(args), expand(args.sources)
    check_outputs({"--output": args.output}, [*sources, args.model], streams=["--output"])
    announce_compiling()
    predictor, _ = internals.load(args.model)
    predict(predictor, sources, options, flags.destination(args.output), ConsoleListener())
    return 0
