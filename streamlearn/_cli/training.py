"""The `train` command: its flags as settings, and what it writes and prints at the end."""

import argparse
import functools
import warnings

from .._console import say, show, show_json
from .._runs import internals, summary
from .._runs.checkpoint import Checkpoint, sole_use
from .._runs.errors import SettingError
from .._runs.families import model_of
from .._runs.final_check import SORTED_WARNING
from .._runs.listener import Listener
from .._runs.outputs.paths import check_outputs, separate_save
from .._runs.position import rows_read
from .._runs.run import Run
from .._runs.training import Settings, Start, Training
from .._sources import Stopped, expand
from .._storage import atomic
from . import advice, cluster, flags, late, models, monitoring
from .signals import StopSignals


def train(args: argparse.Namespace) -> int:
    try:
        settings = _settings(args)
        with sole_use(args.checkpoint), monitoring.listener(args) as listener:
            return _train(args, settings, listener)
    except SettingError as error:
        raise advice.reworded(error, args) from None


def _train(args: argparse.Namespace, settings: Settings, listener: Listener) -> int:
    models.announce_compiling()
    warnings.filterwarnings("ignore", SORTED_WARNING)  # `main` puts the filters back
    with StopSignals("Stopping after this batch.") as signals:
        start = _start(args, settings.checkpoint)
        try:
            training = Training(start, settings, listener, signals.stop)
        except Stopped:
            return signals.status
        with training:
            if isinstance(start, Run):
                say(f"Resuming after row {rows_read(start.position):,}.")
            else:
                say(*training.run.schema.describe())
            if settings.on_cluster:
                cluster.learn(args, training)
            else:
                training.learn()
            _conclude(args, training.run, settings.sources, was_stopped=bool(signals.status))
    return signals.status


def _settings(args: argparse.Namespace) -> Settings:
    """Check the flags, before any work is done."""
    sources = expand(args.sources)
    cluster.check_flags(args, sources)
    if args.checkpoint_every and not args.checkpoint:
        raise ValueError("--checkpoint-every needs --checkpoint FILE")
    rules = late.rules(args)
    _check_outputs(args, sources)
    return Settings(
        sources=sources,
        reading=flags.reading_options(args),
        checkpoint=Checkpoint(args.checkpoint, args.checkpoint_every) if args.checkpoint else None,
        predictions=flags.destination(args.predictions) if args.predictions else None,
        positive=args.positive,
        costs=dict(args.cost or ()),
        interval=args.interval,
        late_labels=rules,
        shuffle_seed=(args.seed or 0) if args.shuffle else None,
        keeps_trace=bool(args.report or args.checkpoint),  # a resumed run may ask for a report
        on_cluster=cluster.is_wanted(args),
    )


def _check_outputs(args: argparse.Namespace, sources: list[str]) -> None:
    if args.json and args.predictions == "-":
        raise ValueError("--json and --predictions - both need standard output; name a file")
    others = {f"--{name}": getattr(args, name) for name in ("checkpoint", "predictions", "report")}
    save = separate_save(args.save, args.checkpoint)
    check_outputs(others | {"--save": save}, sources, streams=["--predictions"])
    if args.start:  # only --save may replace it
        check_outputs(others, [args.start], streams=["--predictions"])


def _start(args: argparse.Namespace, checkpoint: Checkpoint | None) -> Start:
    """The checkpoint's run if there is one, or else the saved model, or else a new model."""
    if checkpoint and (run := checkpoint.load()):
        models.check_flags(models.without_seed(args), run.model, checkpoint.path)
        return run
    if args.start:
        predictor, _ = internals.load(args.start)
        models.check_flags(models.without_seed(args), model_of(predictor), args.start)
        return predictor
    for_model = args if models.takes_seed(args) else models.without_seed(args)
    return functools.partial(models.create, for_model)


def _conclude(args: argparse.Namespace, run: Run, sources: list[str], was_stopped: bool) -> None:
    """Write the files and then print the results, so that a closed stdout cannot cost the files."""
    if was_stopped:
        say("Stopped." + " The same command resumes." * bool(args.checkpoint))
    if run.learned:
        _save(args, run)
        run.check_model()
        _write_report(args, run, sources)
    elif not was_stopped:
        run.check_has_learned(can_resume=bool(args.checkpoint))
    _show_results(args, run)
    if not was_stopped:  # last, so that the model and the results are kept
        run.check_labels_were_seen(with_costs=bool(args.cost))


def _save(args: argparse.Namespace, run: Run) -> None:
    if path := separate_save(args.save, args.checkpoint):
        run.annotated_model().save(path)


def _write_report(args: argparse.Namespace, run: Run, sources: list[str]) -> None:
    if args.report:
        from .._runs import report

        page = report.page(run, sources, advice.cure(args), advice.cost_flag)
        atomic.write(args.report, page.encode())


def _show_results(args: argparse.Namespace, run: Run) -> None:
    cure = advice.cure(args)
    if args.json:
        warning = summary.warning(run, cure)
        say(*run.skipped.describe(), *[f"Warning: {warning}"] * bool(warning))
        show_json(run.results() | {"warning": warning})
    elif args.predictions == "-":
        say(*summary.describe(run, cure))
    else:
        show(summary.describe(run, cure))
