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
    parser.add_argument("--output", metavar="FILE", default="-", help="default: standard output")
    flags.declare_reading(parser)


def run(args: argparse.Namespace) -> int:
    from ..._sources import expand
    from .. import files, models, serving
    from ..predictions import PredictionsFile
    from ..skipped import Skipped

    options, sources = flags.reading_options(args), expand(args.sources)
    files.check_outputs({"--output": args.output}, [*sources, args.model])
    model, _ = models.load(args.model)
    reader = models.reader_for(model, sources, options, labelled=False)
    skipped = Skipped()
    with (
        closing(reader.batches(serving.rows_at_once(model), ahead=True)) as batches,
        closing(PredictionsFile(args.output, reader.schema.id, models.classes(model))) as output,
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
