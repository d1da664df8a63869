"""Learn a model in one pass, predicting each row before it is learned."""

import argparse

from .. import cluster, flags, monitoring

EXAMPLES = """examples:
  streamlearn train river:Bananas
  streamlearn train churn.csv --target left --save churn.model --report churn.html
  streamlearn train 'logs/*.csv.gz' --model linear --checkpoint logs.checkpoint
  streamlearn train iris.csv --shuffle --save iris.model
  streamlearn train rides.csv --interval 0.9 --predictions predicted.csv
  streamlearn train today.csv --from churn.model --save churn.model
  streamlearn train big.parquet --model kernel --compression nystrom:256 --json
  streamlearn train kafka://localhost:9092/orders --target fraud --id order --checkpoint run
  tail -f events.jsonl | streamlearn train - --target clicked --predictions -"""


def declare(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s SOURCE... [flags]"
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help=flags.SOURCE_HELP)
    add = parser.add_argument_group("results").add_argument
    add("--save", metavar="FILE", help="write the model")
    add("--predictions", metavar="FILE", help="write each row's prediction as CSV; or - or a topic")
    flags.declare_interval(add)
    add("--report", metavar="FILE.html", help="write a page of plots")
    add("--json", action="store_true", help="print the summary as one JSON object")
    add("--positive", metavar="LABEL", help="the class that ROC AUC and PR AUC are about")
    flags.declare_costs(add)
    add = parser.add_argument_group("order").add_argument
    add("--shuffle", action="store_true", help="learn all the rows in a random order, by --seed")
    add = parser.add_argument_group("going on").add_argument
    add("--checkpoint", metavar="FILE", help="keep the run here; the same command resumes it")
    add(
        "--checkpoint-every",
        type=flags.positive_int,
        metavar="ROWS",
        help="default: every few seconds",
    )
    add("--from", dest="start", metavar="MODEL", help="teach new data to a saved model")
    flags.declare_columns(parser)
    flags.declare_reading(parser)
    flags.declare_late_labels(parser)
    flags.declare_kafka(parser)
    flags.declare_model(parser)
    cluster.declare(parser)
    monitoring.declare(parser)


def run(args: argparse.Namespace) -> int:
    from ..training import train

    return train(args)
