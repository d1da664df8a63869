"""Predict new rows with a saved model, as CSV."""

import argparse

from .. import flags

EXAMPLES = """examples:
  streamlearn predict churn.model customers.csv --id customer --output predictions.csv
  streamlearn predict fraud.model orders.csv --cost fraud=20 --explain 3
  tail -f events.jsonl | streamlearn predict clicks.model -"""


def declare(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s MODEL SOURCE... [flags]"
    parser.add_argument("model", metavar="MODEL", help="a saved model or a checkpoint")
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help=flags.SOURCE_HELP)
    parser.add_argument(
        "--output", metavar="FILE", default="-", help="or a topic; default: standard output"
    )
    parser.add_argument(
        "--explain",
        type=flags.positive_int,
        metavar="K",
        help="add the K features with the largest shares of each row's score",
    )
    flags.declare_costs(parser.add_argument)
    flags.declare_reading(parser)
    flags.declare_kafka(parser)


def run(args: argparse.Namespace) -> int:
    from ..._console.listener import ConsoleListener
    from ..._runs import costs, internals
    from ..._runs.errors import SettingError
    from ..._runs.families import model_of
    from ..._runs.outputs.paths import check_outputs
    from ..._runs.predicting import predict
    from ..._sources import expand
    from .. import advice
    from ..models import announce_compiling

    options, sources = flags.reading_options(args), expand(args.sources)
    check_outputs({"--output": args.output}, [*sources, args.model], streams=["--output"])
    announce_compiling()
    predictor, _ = internals.load(args.model)
    if args.cost:
        try:
            costs.assign(model_of(predictor), dict(args.cost))
            costs.check_were_seen(model_of(predictor))
        except SettingError as error:
            raise advice.about_costs(error) from None
    output = flags.destination(args.output)
    predict(predictor, sources, options, output, ConsoleListener(), n_reasons=args.explain or 0)
    return 0
