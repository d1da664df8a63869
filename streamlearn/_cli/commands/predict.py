"""Predict new rows with a saved model, as CSV."""

import argparse
from contextlib import closing

from .. import flags
from ..console import Progress, say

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
    from ..._sources import expand
    from .. import files, models, serving
    from ..predictions import open_predictions
    from ..skipped import Skipped

    options, sources = flags.reading_options(args), expand(args.sources)
    files.check_outputs({"--output": args.output}, [*sources, args.model])
    model, _ = models.load(args.model)
    reader = models.reader_for(model, sources, options, labelled=False)
    skipped, classes = Skipped(), models.classes(model)
    with (
        closing(reader.batches(serving.rows_at_once(model), ahead=True)) as batches,
        closing(open_predictions(args.output, options, reader.schema.id, classes)) as output,
        Progress() as progress,
    ):
        for batch in batches:
            skipped.add(batch.skipped)
            for part in serving.parts(batch, model):
                output.write(part, serving.predict(model, part.features))
            progress.update(batch.position["rows"], batch.share_done)
        output.finish()
    say(*reader.notes, *skipped.describe())
    return 0
