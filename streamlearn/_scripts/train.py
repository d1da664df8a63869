"""`sl.train`: what the command does, for scripts."""

import contextlib
import copy
import dataclasses
import os
from collections.abc import Iterator, Mapping, Sequence
from threading import Event
from typing import Any

from .. import _checks
from .._console.listener import ConsoleListener
from .._docstrings import inherit_docs
from .._encoding.features import describe
from .._runs import internals, summary
from .._runs.checkpoint import Checkpoint, sole_use
from .._runs.errors import SettingError
from .._runs.families import FAMILIES, Predictor, find_family, implies_quantity, model_of
from .._runs.late.public import LateLabels
from .._runs.late.waiting import Rules
from .._runs.listener import Listener
from .._runs.outputs.paths import check_outputs, separate_save
from .._runs.run import Run
from .._runs.training import Settings, Start, Training
from .._sources import Options, Schema, expand
from .._sources.memory import InMemory, IterableFailed
from .._sources.options import PUBLIC_OPTIONS
from .._text import label_text
from .listener import OnProgress, Warner
from .result import CURE, TrainingResult
from .starts import start_from

Path = str | os.PathLike[str]


class _NamedModels:
    """Where their classes describe an option differently.

    Args:
        loss: What to minimise: "logistic", "hinge" or "squared" for classes, and "squared",
            "absolute", "quantile" or "poisson" for a quantity.
    """


@inherit_docs(
    LateLabels,
    Options,
    _NamedModels,
    *(own for family in FAMILIES.values() for own in (family.classifier, family.regressor)),
)
def train(
    source: Any,
    target: str | int | None = None,
    model: Any = None,
    *,
    checkpoint: Path | None = None,
    checkpoint_every: int | None = None,
    save: Path | None = None,
    report: Path | None = None,
    predictions: Path | None = None,
    progress: bool | OnProgress = False,
    shuffle: bool = False,
    seed: int | None = None,
    positive: Any = None,
    interval: float | None = None,
    **options: Any,
) -> TrainingResult:
    """Train a model on a source in one pass, and score it, as `streamlearn train` does.

    Each row is predicted and then learned, so the scores are those of unseen rows.

    The keyword arguments are of three kinds. Those from `wait_rows` to `max_waiting` are for late
    labels, and need `id`. Those from `task` to `kafka_timeout` say how to read the source. The rest
    are for a model that is given by name, and each model takes those that its class does.

    Args:
        source: Anything that `streamlearn.read` takes; or a pandas, polars or Arrow frame; or an
            iterable of `(x, y)`, of `(x, y, w)`, of dicts that hold their target, or of frames.
        target: The column to predict, by name or by position from 1. By default it is the last, or
            the y of `(x, y)`.
        model: A model, which is taught in place. Or "auto" (the default), "linear", "kernel" or
            "neural", for a new classifier or regressor, whichever suits the labels.
        checkpoint: A file that keeps the state of the run. The same call resumes from it, and puts
            what was learned into `model`. An iterable must then give its rows again from the first.
        checkpoint_every: The number of rows between checkpoints. By default one is written every
            few seconds.
        save: A file to save the trained model in.
        report: A file for the HTML page of scores and plots.
        predictions: A file for each row's prediction.
        progress: True shows progress on standard error. A function is called with the number of
            rows read and the scores so far, which are None while a shuffle is still reading.
        shuffle: Whether to learn the rows in a random order. Set it if they are sorted.
        seed: The seed of the shuffle, and of a model that is given by name.
        positive: Of two classes, the one that ROC AUC, PR AUC and the report's thresholds are
            about. By default it is the larger number, a word like "yes", or else the rarer class.
        interval: For a regression, the level of prediction intervals to learn too, such as 0.9.

    Returns:
        The finished run, with its `model`, its `scores` and `report(path)`.

    Examples:
        >>> from river import datasets
        >>> run = train(datasets.Phishing(), model="linear", radius=5)
        >>> run.scores["rows"], run.scores["error"] < 0.12, run.model.risk.guaranteed
        (1250, True, True)
    """
    sources = expand(source if _names_files(source) else InMemory.of(source))
    rules = Rules(**_taken(options, {field.name for field in dataclasses.fields(Rules)}))
    reading = Options(
        **_taken(options, PUBLIC_OPTIONS),
        target=target,
        default_label=rules.default_label,
        prefers_quantity=implies_quantity(options.get("loss"), interval),
    )
    _checks.flag("shuffle", shuffle)
    files = _checked_files(
        sources, checkpoint=checkpoint, save=save, report=report, predictions=predictions
    )
    start, reading = _start("auto" if model is None else model, options, seed, reading)
    kept = _checkpoint(files["checkpoint"], checkpoint_every)
    settings = Settings(
        sources=sources,
        reading=reading,
        checkpoint=kept,
        predictions=files["predictions"],
        positive=None if positive is None else label_text(positive),
        interval=interval,
        late_labels=_as_typed(rules, reading),
        shuffle_seed=(seed or 0) if shuffle else None,
        keeps_trace=True,
    )
    with sole_use(files["checkpoint"]):
        if kept and (run := kept.load()):
            start = run if model is None and not options else _resumed(run, start, kept.path)
        with _level_with(kept, model):
            result = TrainingResult(_learn(start, settings, _listener(progress)), sources)
    if files["save"] and result.scores["rows"]:
        result.model.save(files["save"])
    if files["report"] and result.scores["rows"]:
        result.report(files["report"])
    return result


def _names_files(source: Any) -> bool:
    names = source if isinstance(source, Sequence) and source else [source]
    return all(isinstance(name, str | os.PathLike) for name in names)


def _taken(options: dict[str, Any], names: set[str]) -> dict[str, Any]:
    """The options with these names, which leave `options`."""
    return {name: options.pop(name) for name in names & options.keys()}


def _checked_files(sources: list[str], **given: Path | None) -> dict[str, str | None]:
    files = {name: None if path is None else os.fspath(path) for name, path in given.items()}
    files["save"] = separate_save(files["save"], files["checkpoint"])
    check_outputs(files, sources, streams=["predictions"] * (files["predictions"] != "-"))
    return files


def _checkpoint(path: str | None, every_rows: int | None) -> Checkpoint | None:
    if every_rows is not None:
        _checks.whole("checkpoint_every", every_rows, least=1)
        _checks.require(path is not None, "checkpoint", path, "a file, with checkpoint_every")
    return None if path is None else Checkpoint(path, every_rows)


def _as_typed(rules: Rules, reading: Options) -> Rules:
    """The rules as `Settings` takes them."""
    if rules != Rules() and reading.id is None:
        raise ValueError("rows can wait for their labels only if id names a column")
    if (rules.wait_seconds is None) != (reading.time is None):
        raise ValueError("wait_seconds and time go together")
    label = rules.default_label
    return dataclasses.replace(rules, default_label=None if label is None else label_text(label))


def _start(
    model: Any, options: dict[str, Any], seed: int | None, reading: Options
) -> tuple[Start, Options]:
    if isinstance(model, str):
        _checks.one_of("model", model, FAMILIES, besides=", or a model")
        family = FAMILIES[model]
        if seed is not None and family.takes("seed", "regression"):
            options = options | {"seed": seed}
        for name in options:
            if not any(family.takes(name, task) for task in ("classification", "regression")):
                raise TypeError(f"neither train nor a model={model!r} has the option {name!r}")
        return lambda schema: _new_model(model, schema, options), _with_declared(reading, options)
    is_ours = issubclass(type(model), Predictor)  # to `isinstance`, a pipeline is its last step
    if not is_ours or find_family(model_of(model)) is None:
        raise TypeError(
            "model must be an Auto, linear, kernel or neural model of one target, or its name, "
            f"not {describe(model)}"
        )
    for name in options:
        raise TypeError(f"train has no option {name!r}; a model's own go to its constructor")
    if not model_of(model).n_learned:
        reading = _with_declared(reading, internals.options(model_of(model)))
    return start_from(model, reading)


def _new_model(name: str, schema: Schema, options: dict[str, Any]) -> Predictor:
    for option in options:
        if not FAMILIES[name].takes(option, schema.task):
            raise ValueError(
                f"{option} is not for {schema.task}, which the labels suggest; give task"
            )
    return FAMILIES[name].estimator(schema.task)(**options)


def _with_declared(reading: Options, model_options: Mapping[str, Any]) -> Options:
    """Options under which the reader takes the model's categorical and text features as such."""
    kinds = {
        str(name): kind
        for option, kind in (("categorical", "category"), ("text", "text"))
        for name in model_options.get(option, ())
    }
    return dataclasses.replace(reading, kinds=kinds | dict(reading.kinds))


def _resumed(run: Run, start: Start, path: str) -> Run:
    """The checkpoint's run, with what it has learned in the model that this call asks for."""
    assert not isinstance(start, Run)
    asked = start if isinstance(start, Predictor) else start(run.schema)
    if difference := internals.difference(asked, run.predictor):
        raise ValueError(f"{path} holds another model, {difference}; resume it so, or delete it")
    n_saved, n_asked = run.model.n_learned, model_of(asked).n_learned
    if n_asked not in (0, n_saved - run.learned, n_saved):
        raise ValueError(
            f"the model has learned {n_asked:,} rows and {path} {n_saved:,}, so resuming would "
            "overwrite it; pass a new model, or another checkpoint"
        )
    run.predictor = internals.with_state_of(run.predictor, asked)
    return run


@contextlib.contextmanager
def _level_with(checkpoint: Checkpoint | None, model: Any) -> Iterator[None]:
    """After an exception, take the caller's model back to where the same call will go on from."""
    before = copy.deepcopy(model) if checkpoint and isinstance(model, Predictor) else None
    try:
        yield
    except BaseException:
        if checkpoint and before is not None:
            run = checkpoint.load()
            internals.with_state_of(run.predictor if run else before, model)
        raise


def _listener(progress: bool | OnProgress) -> Listener:
    if callable(progress):
        return Warner(progress)
    _checks.require(isinstance(progress, bool), "progress", progress, "True, False or a function")
    return ConsoleListener(logs_progress=True) if progress else Warner()


def _learn(start: Start, settings: Settings, listener: Listener) -> Run:
    try:
        with Training(start, settings, listener, Event()) as training:
            training.learn()
    except IterableFailed as error:
        cause = error.__cause__ or error
        raise cause from cause.__cause__
    run = training.run
    run.check_has_learned(can_resume=settings.checkpoint is not None)
    run.check_model()
    if warning := summary.warning(run, CURE):
        _checks.warn(warning, RuntimeWarning)
    try:
        run.check_labels_were_seen(with_costs=True)
    except SettingError as error:  # too late to refuse, as the result would be lost
        _checks.warn(str(error), UserWarning)
    return run
