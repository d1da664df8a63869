"""Predicts the rows of sources, without learning them."""

from contextlib import ExitStack, closing
from pathlib import Path

from .. import _checks
from .._sources import Options
from . import intervals, reasons, serving
from .families import Predictor, classes_of, family_of, model_of
from .listener import Listener
from .outputs import Destination, open_predictions, paths
from .reading import reader_for
from .skipped import Skipped


def predict(
    predictor: Predictor,
    sources: list[str],
    options: Options,
    destination: Destination,
    listener: Listener,
    n_reasons: int = 0,
) -> None:
    """Write each row's prediction. From files, an old output is replaced only if all goes well."""
    _checks.whole("the number of reasons", n_reasons, least=0, most=reasons.MOST_REASONS)
    model = model_of(predictor)
    reader, skipped = reader_for(model, sources, options, listener, labelled=False), Skipped()
    with ExitStack() as stack:
        stack.enter_context(closing(reader))
        id_name = None if reader.lacks_ids() else reader.schema.id  # also checks the first source
        if isinstance(destination, str) and _can_be_written_aside(destination, sources):
            destination = stack.enter_context(paths.replacing(destination))
        classes = classes_of(model)
        extras = [*intervals.columns_of(predictor), *reasons.columns(n_reasons)]
        output = open_predictions(destination, options, id_name, classes, listener, extras=extras)
        stack.enter_context(closing(output))
        batches = reader.batches(
            reasons.BATCH_ROWS if n_reasons else family_of(model).batch_rows,
            ahead=True,
            resumable=False,
        )
        with closing(batches), listener.one_pass():
            for batch in batches:
                listener.pass_on(reader.notes)
                skipped.add(batch.skipped, listener)
                for part in serving.parts(batch, model):
                    answers = serving.predict(predictor, part.features)
                    output.write(part, reasons.explained(answers, model, part.features, n_reasons))
                listener.progress(batch.position["rows"], batch.share_done)
            output.finish()
    listener.pass_on([*reader.notes, *skipped.describe()])


def _can_be_written_aside(name: str, sources: list[str]) -> bool:
    """Not for a pipe or a topic, whose predictions are wanted as the rows come."""
    is_plain_file = Path(name).is_file() and not Path(name).is_symlink()
    return is_plain_file and all(Path(source).is_file() for source in sources)
