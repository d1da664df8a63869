"""Predict new rows with a saved model, as CSV."""

import argparse
from contextlib import ExitStack, closing
from pathlib import Path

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
    with ExitStack() as stack:
        stack.enter_context(closing(reader))
        id_name = None if reader.lacks_ids() else reader.schema.id  # also checks the first source
        name, path = args.output, Path(args.output)
        is_plain = name != "-" and path.is_file() and not path.is_symlink()
        if is_plain and all(Path(source).is_file() for source in sources):
            name = stack.enter_context(files.replacing(name))  # a live source's rows cannot wait
        output = stack.enter_context(closing(open_predictions(name, options, id_name, classes)))
        batches = stack.enter_context(
            closing(reader.batches(serving.rows_at_once(model), ahead=True))
        )
        progress = stack.enter_context(Progress())
        for batch in batches:
            while reader.notes:
                say(reader.notes.pop(0))
            skipped.add(batch.skipped)
            for part in serving.parts(batch, model):
                output.write(part, serving.predict(model, part.features))
            progress.update(batch.position["rows"], batch.share_done)
        output.finish()
    say(*reader.notes, *skipped.describe())
    return 0
