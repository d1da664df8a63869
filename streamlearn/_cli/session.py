"""One `train` command from start to end: what it opens, and what it leaves behind."""

import argparse
from contextlib import ExitStack, closing
from pathlib import Path
from threading import Event

from .._sources import Reader, Stopped, expand
from .._sources.broker import is_topic
from .._sources.schema import listing
from . import cluster, files, flags, late, models, serving, summary
from .checkpoint import Checkpoint
from .console import naming, say, show, show_json
from .metrics import ClassMetrics, ValueMetrics
from .predictions import open_predictions
from .signals import StopSignals
from .trace import Trace
from .training import Run, learn_all


def train(args: argparse.Namespace) -> int:
    sources = expand(args.sources)
    _check_flags(args, sources)
    checkpoint = args.checkpoint and Checkpoint(args.checkpoint, args.checkpoint_every)
    with StopSignals() as signals, ExitStack() as stack:
        try:
            run, reader = _start(args, sources, checkpoint, signals.stop, stack)
        except Stopped:
            return signals.status

        def between() -> None:
            while reader.notes:
                say(reader.notes.pop(0))
            if checkpoint:
                checkpoint.save_if_due(run)

        def keep() -> None:
            if checkpoint:
                checkpoint.save(run)

        if cluster.is_wanted(args):
            fault = cluster.learn_all(args, run, sources, checkpoint, signals.stop)
        else:
            batches = reader.batches(args.checkpoint_every or serving.rows_at_once(run.model))
            fault = learn_all(run, batches, signals.stop.set, between, keep)
            say(*reader.notes)
        keep()
        if run.predictions:
            run.predictions.finish()
        if fault:
            raise fault
        _conclude(args, run, sources, was_stopped=bool(signals.status))
    return signals.status


def _conclude(args: argparse.Namespace, run: Run, sources: list[str], was_stopped: bool) -> None:
    """Files come first, so that a closed stdout cannot cost them."""
    if was_stopped:
        say("Stopped." + " The same command resumes." * bool(args.checkpoint))
    if run.learned:
        _write_files(args, run, sources)
    elif not was_stopped and not (args.checkpoint and run.late and run.late.waiting.rows):
        if run.late and run.late.waiting.rules.wait:
            raise ValueError("nothing was learned: no row came to the end of its wait with a label")
        if run.late and (n_unmatched := run.late.waiting.counts()["unmatched"]):
            raise ValueError(f"nothing was learned: {n_unmatched:,} labels matched no row's id")
        if run.skipped.total and not run.predicted_only:
            raise ValueError(
                f"nothing was learned: every row is malformed, first {run.skipped.listed[0]}"
            )
        raise ValueError("nothing was learned: no row has a label and a weight above 0")
    _show_results(args, run)
    if run.learned and not was_stopped:
        _check_positive_was_seen(run)


def _check_flags(args: argparse.Namespace, sources: list[str]) -> None:
    cluster.check_flags(args, sources)
    if args.checkpoint_every and not args.checkpoint:
        raise ValueError("--checkpoint-every needs --checkpoint FILE")
    late.check_flags(args)
    if args.json and args.predictions == "-":
        raise ValueError("--json and --predictions - both need standard output; name a file")
    others = {f"--{name}": getattr(args, name) for name in ("checkpoint", "predictions", "report")}
    files.check_outputs(others | {"--save": _separate_save(args)}, sources)
    if args.start:  # only --save may replace it
        files.check_outputs(others, [args.start])


def _separate_save(args: argparse.Namespace) -> str | None:
    """A checkpoint is a model file already."""
    if (
        args.save
        and args.checkpoint
        and Path(args.save).resolve() == Path(args.checkpoint).resolve()
    ):
        return None
    return args.save


def _start(
    args: argparse.Namespace,
    sources: list[str],
    checkpoint: Checkpoint | None,
    stop: Event,
    stack: ExitStack,
) -> tuple[Run, Reader]:
    """From the checkpoint if there is one, or else from a saved model, or else afresh."""
    options = flags.reading_options(args)
    model, saved = (checkpoint and checkpoint.load()) or (None, None)
    if model is None and args.start:
        model, _ = models.load(args.start)
    if model is None:
        reader = stack.enter_context(closing(Reader(sources, options, stop=stop)))
        model = models.create(args, reader.schema.task)
    else:
        models.check_flags(args, model, args.checkpoint if saved else args.start)
        position = saved and saved["position"]
        cluster.check_resumable(args, position)
        reader = models.reader_for(model, sources, options, position=position, stop=stop)
        stack.enter_context(closing(reader))

    schema, classes = reader.schema, models.classes(model)
    if args.positive is not None and classes is None:
        raise ValueError("--positive needs --task classification")
    if saved:
        run = Run.from_tree(model, schema, saved)
        if args.positive not in (None, getattr(run.metrics, "positive", None)):
            raise ValueError(f"{args.checkpoint} was not started with --positive {args.positive}")
        is_file = args.predictions not in (None, "-") and not is_topic(args.predictions)
        if is_file and not saved["predictions"]:
            raise ValueError(f"{args.checkpoint} was not writing predictions to a file")
    else:
        metrics = ValueMetrics() if classes is None else ClassMetrics(args.positive)
        run = Run(model, schema, metrics, Trace([]) if args.report or checkpoint else None)
    run.late = late.start(args, schema, saved and saved.get("late"))
    if args.predictions:
        if classes == []:
            default = run.late and run.late.waiting.rules.default_label
            classes = sorted({*reader.first_classes(), default} - {None})
        place = saved and saved["predictions"]
        output = open_predictions(args.predictions, options, schema.id, classes, place)
        run.predictions = stack.enter_context(closing(output))
    say(*([f"Resuming after row {saved['position']['rows']:,}."] if saved else schema.describe()))
    return run, reader


def _write_files(args: argparse.Namespace, run: Run, sources: list[str]) -> None:
    if path := _separate_save(args):
        with naming(path):
            run.annotated_model().save(path)
    if args.report:
        from . import report

        with naming(args.report):
            report.write(args.report, run, sources)


def _show_results(args: argparse.Namespace, run: Run) -> None:
    if args.json:
        say(*run.skipped.describe())
        show_json(run.results())
    elif args.predictions == "-":
        say(*summary.describe(run.results()))
    else:
        show(summary.describe(run.results()))


def _check_positive_was_seen(run: Run) -> None:
    """Only now can it be known, so the model and the other results are kept."""
    metrics = run.metrics
    if not isinstance(metrics, ClassMetrics) or metrics.positive is None:
        return
    if "positive" not in metrics.scores()["metrics"]:
        known = listing([serving.label_text(label) for label in metrics.classes])
        raise ValueError(f"--positive {metrics.positive} is not a label; they are {known}")
